"""Scoring and comparing from COCO files, in one process with the other evaluators."""

import contextlib
import io
import time
from functools import partial

import faster_coco_eval
import hotcoco
import pycocotools.coco
import pycocotools.cocoeval
from inputs import write_photographs, write_transects

from sclerobench import api
from sclerobench.reports.document import Heading, Table

PEERS = {
    "hotcoco": (hotcoco.COCO, hotcoco.COCOeval),
    "faster-coco-eval": (faster_coco_eval.COCO, faster_coco_eval.COCOeval_faster),
    "pycocotools": (pycocotools.coco.COCO, pycocotools.cocoeval.COCOeval),
}
ENOUGH_SECONDS, MOST_REPEATS = 2, 5


def best_seconds(work, clock=time.perf_counter):
    times = []
    while sum(times) < ENOUGH_SECONDS and len(times) < MOST_REPEATS:
        start = clock()
        with contextlib.redirect_stdout(io.StringIO()):
            work()
        times.append(clock() - start)
    return min(times)


def evaluated(peer, truth, *results):
    """With the peer's own defaults, which stop at 100 detections an image."""
    read, evaluator = PEERS[peer]
    labels = read(str(truth))
    evaluations = [evaluator(labels, labels.loadRes(str(each)), "bbox") for each in results]
    for each in evaluations:
        each.evaluate()
    return evaluations


def peer_score(peer, truth, results):
    (evaluation,) = evaluated(peer, truth, results)
    evaluation.accumulate()
    evaluation.summarize()


def hotcoco_compare(truth, *results):
    hotcoco.compare(*evaluated("hotcoco", truth, *results), n_bootstrap=1000)


def beside_peers(folder, seed):
    scoring, comparing = [], []
    for size in (813, 8130):
        truth, first, second = write_transects(folder / str(size), size, seed)
        theirs = [best_seconds(partial(peer_score, peer, truth, first)) for peer in PEERS]
        # Its time is linear in the resamples and the images, and a minute at the larger size.
        resampled = size == 813 and best_seconds(partial(hotcoco_compare, truth, first, second))
        for evaluator in ("voc50", "coco"):
            given = {"data": truth, "evaluator": evaluator}
            ours = best_seconds(partial(api.score, predictions=first, **given))
            scoring.append([f"{size:,}", evaluator, *ratios(ours, theirs)])
            if resampled:
                compare = partial(api.compare, None, first, second, specimen="(.+)_", **given)
                comparing.append(
                    [f"{size:,}", evaluator, *ratios(best_seconds(compare), [resampled])]
                )
    return [
        Heading("Scoring, without intervals"),
        Table(["Transects", "Protocol", "Ours", *PEERS], scoring),
        Heading("Comparing two models, with intervals"),
        Table(["Transects", "Protocol", "Ours", "hotcoco, 1,000 resamples"], comparing),
    ]


def many_classes(folder, seed):
    rows = []
    for classes in (1, 20, 80):
        truth, results = write_photographs(folder / str(classes), classes, seed)
        ours = partial(api.score, data=truth, predictions=results, evaluator="coco")
        theirs = partial(peer_score, "hotcoco", truth, results)
        rows.append([str(classes)])
        for clock in (time.process_time, time.perf_counter):
            rows[-1] += ratios(best_seconds(ours, clock), [best_seconds(theirs, clock)])
    header = ["Classes", "Ours, CPU", "hotcoco, CPU", "Ours, elapsed", "hotcoco, elapsed"]
    return [Heading("Scoring photographs with many classes"), Table(header, rows)]


def ratios(ours, theirs):
    return [f"{ours:.2f} s", *(f"{each:.2f} s ({each / ours:.1f}x)" for each in theirs)]
