"""The COCO protocol against pycocotools."""

import contextlib
import io
import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from sclerobench.core.join import align
from sclerobench.datasets.reader import read_annotations, read_dataset
from sclerobench.stats.estimates import estimate
from sclerobench.tasks.detection import coco


def random_case(seed):
    """Crowds, empty images, over 100 boxes, tied scores and exactly tied overlaps."""
    rng = np.random.default_rng(seed)
    grid = [10, 1, 0.1][seed % 3]
    images = [int(each) for each in rng.permutation(30)[:6] + 1]
    truth, found = [], []
    for image, count in zip(images, [0, 130, *rng.integers(0, 25, 4)], strict=True):
        for _ in range(count + 3):
            box = np.append(rng.uniform(0, 150, 2), rng.uniform(10, rng.choice([40, 160]), 2))
            place = {
                "image_id": image,
                "category_id": int(rng.choice([1, 2, 5], p=[0.8, 0.1, 0.1])),
            }
            if len(truth) < 400 and count:
                bbox = (np.round(box / grid) * grid).round(1).tolist()
                area = bbox[2] * bbox[3] * rng.choice([1, 0.6])
                crowd = int(rng.random() < 0.06)
                truth.append(
                    place | {"id": len(truth) + 1, "bbox": bbox, "area": area, "iscrowd": crowd}
                )
            for _ in range(rng.integers(0, 4)):
                moved = np.abs(np.round((box + rng.normal(0, 3, 4)) / grid) * grid).round(1)
                found.append(place | {"bbox": moved.tolist(), "score": round(rng.random(), 2)})
    document = {
        "info": {},
        "images": [{"id": image, "file_name": f"{image}.png"} for image in images],
        "categories": [{"id": each, "name": f"class {each}"} for each in (1, 2, 5, 9)],
        "annotations": truth,
    }
    return document, [found[index] for index in rng.permutation(len(found))]


def pycocotools_values(truth_file, results_file):
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(str(truth_file))
        truth.dataset.setdefault("info", {})
        oracle = COCOeval(truth, truth.loadRes(str(results_file)), "bbox")
        oracle.params.maxDets = [1, 10, 10_000]
        oracle.evaluate()
        oracle.accumulate()

    def mean(values):
        return values[values > -1].mean() if (values > -1).any() else None

    precision, recall = oracle.eval["precision"][..., 2], oracle.eval["recall"]
    values = {"ap50": mean(precision[0, ..., 0]), "ap75": mean(precision[5, ..., 0])}
    values |= {"ar1": mean(recall[..., 0, 0]), "ar10": mean(recall[..., 0, 1])}
    for size, suffix in enumerate(["", "_small", "_medium", "_large"]):
        values[f"ap{suffix}"] = mean(precision[..., size])
        values[f"ar{suffix}"] = mean(recall[..., size, 2])
    return values


def our_values(truth_file, results_file):
    truth, predicted, _ = align(read_dataset(truth_file).truth, read_annotations(results_file))
    evidence = coco.evaluate(truth, predicted, threshold=None)
    return {name: each.value for name, each in estimate(evidence, None).items()}


@pytest.mark.parametrize("seed", range(9))
def test_twelve_numbers_equal_pycocotools(seed, tmp_path):
    files = tmp_path / "truth.json", tmp_path / "results.json"
    for file, content in zip(files, random_case(seed), strict=True):
        file.write_text(json.dumps(content))
    expected, ours = pycocotools_values(*files), our_values(*files)
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_published_values_of_val2014(shared):
    folder = shared / "formats/coco/val2014-100"
    files = folder / "gts.json", folder / "results.json"
    expected, ours = pycocotools_values(*files), our_values(*files)
    assert [ours["ap"], ours["ap50"], ours["ap75"]] == pytest.approx(
        [0.503647, 0.696973, 0.571667], abs=1e-6
    )
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-9)
