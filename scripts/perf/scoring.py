"""Scoring and comparing from COCO files, in one process with the other evaluators."""

import math
import sys
from functools import partial
from typing import NamedTuple

import faster_coco_eval
import hotcoco
import pycocotools.coco
import pycocotools.cocoeval
from inputs import write_dishes, write_photographs, write_transects
from timing import beside

from sclerobench import api
from sclerobench.datasets.reader import read_dataset
from sclerobench.reports.document import Code, Heading, Table

PEERS = {
    "hotcoco": (hotcoco.COCO, hotcoco.COCOeval),
    "faster-coco-eval": (faster_coco_eval.COCO, faster_coco_eval.COCOeval_faster),
    "pycocotools": (pycocotools.coco.COCO, pycocotools.cocoeval.COCOeval),
}
RESAMPLES = 1000


class Shape(NamedTuple):
    title: str
    write: object
    count: int
    options: dict
    most: int = 100
    """The peers' cap on detections. We have none, so theirs is raised until it drops nothing."""
    peers: int = len(PEERS)
    """How many of them finish within half a minute."""

    def files(self, harness):
        home = harness.inputs(self.write, self.count, **self.options)
        return [home / f"{name}.json" for name in ("truth", "first", "second")]


STRIPS = Shape("813 strips", write_transects, 813, {}, most=150, peers=2)
DISHES = Shape("50 crowded dishes", write_dishes, 50, {}, most=1200, peers=2)
PHOTOGRAPHS = [
    Shape("3,000 photographs, 1 class", write_photographs, 3000, {"classes": 1}),
    Shape("3,000 photographs, 80 classes", write_photographs, 3000, {"classes": 80}),
]
SHAPES = [
    STRIPS._replace(title="81 strips", count=81, peers=3),
    STRIPS,
    STRIPS._replace(title="8,130 strips", count=8130, peers=1),
    DISHES,
    *PHOTOGRAPHS,
    Shape(
        "The same, with masks", write_photographs, 3000, {"classes": 80, "outlines": True}, peers=2
    ),
]


def evaluated(peer, most, truth, *results):
    read, evaluator = PEERS[peer]
    labels = read(str(truth))
    evaluations = [evaluator(labels, labels.loadRes(str(each)), "bbox") for each in results]
    for each in evaluations:
        each.params.maxDets = [1, 10, most]
        each.evaluate()
    return evaluations


def peer_ap50(peer, most, truth, results):
    (evaluation,) = evaluated(peer, most, truth, results)
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[1]


def hotcoco_compare(most, *files):
    hotcoco.compare(*evaluated("hotcoco", most, *files), n_bootstrap=RESAMPLES)


def scoring(harness):
    rows = []
    for shape in SHAPES:
        truth, results, _ = shape.files(harness)
        ours, scored = harness.seconds(
            partial(api.score, data=truth, predictions=results, evaluator="coco")
        )
        cells = dict.fromkeys(PEERS, "")
        for peer in list(PEERS)[: shape.peers]:
            theirs, ap50 = harness.seconds(partial(peer_ap50, peer, shape.most, truth, results))
            if not math.isclose(ap50, scored.metrics["ap50"].value, abs_tol=1e-6):
                sys.exit(f"No timing: on {shape.title}, {peer} gives another AP50, {ap50}.")
            cells[peer] = beside(ours, theirs)
        rows.append([shape.title, f"{ours:.3f} s", *cells.values()])
    return [Heading("Scoring"), Table(["Input", "Ours", *PEERS], rows)]


def comparing(harness):
    rows = []
    for shape in (STRIPS, DISHES, PHOTOGRAPHS[-1]):
        truth, *results = files = shape.files(harness)
        given = {"data": truth, "evaluator": "coco", "specimen": "image"}
        ours, _ = harness.seconds(partial(api.compare, None, *results, **given))
        theirs, _ = harness.seconds(partial(hotcoco_compare, shape.most, *files))
        rows.append([shape.title, f"{ours:.2f} s", beside(ours, theirs)])
    header = ["Input", "Ours", f"hotcoco, {RESAMPLES:,} resamples"]
    return [Heading("Comparing two models, with intervals"), Table(header, rows)]


def formats(harness):
    truth, _, _ = STRIPS.files(harness)
    rows = []
    for to in ("coco", "voc", "yolo"):
        if not (out := harness.folder / f"as-{to}").exists():
            api.convert(truth, out, to=to, labels_only=True)
        seconds, dataset = harness.seconds(partial(read_dataset, out))
        rows.append([Code(to), f"{len(dataset.truth):,}", f"{seconds:.2f}"])
    return [Heading("Reading labels"), Table(["Format", "Boxes", "Seconds"], rows)]
