"""Rings marked as points or short lines."""

import math

import numpy as np
import pytest
import roifile
from hypothesis import given
from hypothesis import strategies as st
from label_files import coco, put, refusal, score

from sclerobench.core.annotations import Sample
from sclerobench.datasets.shapes import Collector
from sclerobench.tasks.detection.annotations import Category
from sclerobench.tasks.detection.points import evaluate

POINTS = st.lists(st.tuples(st.floats(0, 40), st.floats(0, 9)), max_size=12)


def clicked(points, scores=None):
    marks = Collector([Category()])
    marks.sample(Sample("a"))
    for index, point in enumerate(points):
        marks.points("a", Category(), point, score=scores and scores[index])
    return marks.boxes()


@given(POINTS, POINTS, st.randoms())
def test_scored_points_match_as_a_plain_loop_does(truth, predicted, random):
    scores = [random.choice([0.2, 0.5, 0.9]) for _ in predicted]
    free, errors = list(truth), []
    for index in sorted(range(len(predicted)), key=lambda each: -scores[each]):
        distances = [math.dist(predicted[index], each) for each in free]
        if min(distances, default=99) <= 5:
            errors.append(min(distances))
            del free[distances.index(min(distances))]
    evidence = evaluate(clicked(truth), clicked(predicted, scores), threshold=None)
    assert evidence.totals()["tp"] == len(errors)
    assert evidence.error.sum() == pytest.approx(sum(errors))


@given(st.integers(0, 999))
def test_two_people_agree_equally_either_way_and_in_any_order(seed):
    first, second = np.random.default_rng(seed).uniform(0, 30, (2, 15, 2))
    results = [
        evaluate(clicked(a), clicked(b), threshold=None).error.sum()
        for a, b in ((first, second), (second, first), (first, second[::-1]))
    ]
    assert results == pytest.approx([results[0]] * 3)


@pytest.fixture
def imagej_rings(tmp_path):
    """ImageJ counts from pixel centres, so these lie at x = 20.5, 40.5, 60.5 and 90.5."""
    points = roifile.ImagejRoi.frompoints([[20, 3], [40, 25], [90, 14]], name="points")
    points.roitype = roifile.ROI_TYPE.POINT
    tick = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.LINE, name="tick", x1=60, y1=4, x2=60, y2=24)
    roifile.roiwrite(tmp_path / "a_RoiSet.zip", [points, tick])
    return tmp_path / "a_RoiSet.zip"


def test_a_detectors_boxes_against_clicks(bench, tmp_path, imagej_rings):
    centres = {21: 0.9, 42: 0.8, 96: 0.7, 63: 0.6}
    model = coco(
        tmp_path, {"a": [("circulus", x - 6, 0, x + 6, 28, s) for x, s in centres.items()]}
    )
    assert "--evaluator points" in refusal(bench, imagej_rings, model)
    metrics = score(bench, imagej_rings, model, "--evaluator", "points")
    assert (metrics["tp"], metrics["fp"], metrics["fn"], metrics["mce"]) == (3, 1, 1, 1.5)
    assert metrics["ap"] == pytest.approx((1 + 1 + 3 / 4) / 4)


def test_along_a_transect_height_is_immaterial(bench, tmp_path, imagej_rings):
    second = put(tmp_path / "a.csv", " ,X,Y\n1,21,14\n2,41,14\n3,61,20\n4,91,14")
    assert score(bench, imagej_rings, second, "--evaluator", "points")["tp"] == 2
    metrics = score(bench, imagej_rings, second, "--evaluator", "points-along")
    assert (metrics["f1"], metrics["mce"]) == (1, 0.5)
