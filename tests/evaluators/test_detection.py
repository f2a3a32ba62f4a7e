"""Matching and weighted metrics, against plain loops and published values."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclerobench import api
from sclerobench.core.join import align
from sclerobench.datasets.reader import read_annotations, read_dataset
from sclerobench.stats.estimates import estimate
from sclerobench.tasks.detection import coco, voc
from sclerobench.tasks.detection import evidence as average_precision
from sclerobench.tasks.detection import matching as overlap

seeds = st.integers(0, 10_000)


def values(evidence):
    return {name: each.value for name, each in estimate(evidence, None).items()}


def crowded_case(seed, images=5):
    rng = np.random.default_rng(seed)

    def corners(count):
        start = rng.integers(-10, 20, (count, 2))
        return np.hstack([start, start + rng.integers(8, 25, (count, 2))]).astype(float)

    truth = {f"image{index}": corners(rng.integers(1, 12)) for index in range(images)}
    counts = rng.integers(0, 20, images)
    return truth, {
        name: (corners(count), rng.integers(1, 10, count) / 10)
        for name, count in zip(truth, counts, strict=True)
    }


def voc_by_loops(truth, predicted):
    def iou(a, b):
        sides = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
        shared = (sides + 1).prod() if (sides >= 0).all() else 0
        return shared / ((a[2:] - a[:2] + 1).prod() + (b[2:] - b[:2] + 1).prod() - shared)

    marks = [(name, *each) for name, pair in predicted.items() for each in zip(*pair, strict=True)]
    taken, hits = set(), []
    for name, box, _ in sorted(marks, key=lambda mark: -mark[2]):
        overlaps = [iou(box, each) for each in truth[name]]
        best = (name, int(np.argmax(overlaps)))
        hits.append(max(overlaps) >= 0.5 and best not in taken)
        taken |= {best} if hits[-1] else set()
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    area = sum(precision[index:].max() for index, hit in enumerate(hits) if hit)
    return {"tp": sum(hits), "ap50": area / sum(map(len, truth.values()))}


def evaluate(protocol, truth, predicted, threshold=None):
    return protocol.evaluate(
        *align(api.boxes(truth), api.boxes(predicted))[:2], threshold=threshold
    )


@given(seeds)
def test_voc_equals_plain_loops(seed):
    truth, predicted = crowded_case(seed)
    expected, ours = voc_by_loops(truth, predicted), values(evaluate(voc, truth, predicted))
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("protocol", [voc, coco])
@given(seed=seeds)
def test_zero_weight_and_selection_equal_scoring_without_the_image(protocol, seed):
    truth, predicted = crowded_case(seed)
    whole = evaluate(protocol, truth, predicted, 0.3)
    del truth["image0"], predicted["image0"]
    expected = values(evaluate(protocol, truth, predicted, 0.3))
    assert values(whole.select(np.arange(1, 5))) == pytest.approx(expected)
    for name, rows in whole.reduce(np.arange(5), 1 - np.eye(5)).items():
        assert rows[0] == pytest.approx(
            np.nan if expected[name] is None else expected[name], nan_ok=True
        )


@pytest.mark.parametrize("protocol", [voc, coco])
def test_working_in_blocks_changes_nothing(protocol, monkeypatch):
    case = crowded_case(3, images=40)
    expected = values(evaluate(protocol, *case))
    monkeypatch.setattr(average_precision, "_CELLS_AT_ONCE", 3)
    monkeypatch.setattr(overlap, "_PAIRS_AT_ONCE", 7)
    assert values(evaluate(protocol, *case)) == pytest.approx(expected, abs=1e-12)


@given(seeds)
def test_best_threshold_has_the_highest_f1(seed):
    evidence = evaluate(voc, *crowded_case(seed))
    f1 = [values(replace(evidence, threshold=each / 10))["f1"] for each in range(1, 10)]
    assert values(replace(evidence, threshold=evidence.best_threshold()))["f1"] == max(f1)


BOX, FAR = [10, 10, 30, 30], [100, 100, 120, 120]


@pytest.mark.parametrize("protocol", [voc, coco])
class TestKnownFaults:
    def test_over_100_objects_all_found(self, protocol):
        boxes = np.array([[x, 0, x + 8, 20] for x in range(0, 2500, 10)])
        got = values(evaluate(protocol, {"a": boxes}, {"a": (boxes, np.linspace(1, 0.1, 250))}))
        assert [got.get(name, 1) for name in ("ap50", "ap", "ar", "f1")] == pytest.approx([1] * 4)

    def test_a_prediction_on_an_empty_image_is_false(self, protocol):
        got = values(
            evaluate(protocol, {"a": [BOX], "b": []}, {"a": ([BOX], [0.5]), "b": ([BOX], [0.9])})
        )
        assert (got["tp"], got["fp"], got["ap50"]) == (1, 1, pytest.approx(0.5))

    def test_no_predictions(self, protocol):
        got = values(evaluate(protocol, {"a": [BOX]}, {"a": ([], [])}))
        assert (got["ap50"], got["recall"], got["precision"], got["mce"]) == (0, 0, None, None)

    def test_the_higher_of_two_scores_is_the_hit(self, protocol):
        got = values(evaluate(protocol, {"a": [BOX]}, {"a": ([BOX, [13, 10, 33, 30]], [0.5, 0.9])}))
        assert (got["tp"], got["fp"], got["mce"]) == (1, 1, 3)

    def test_tied_scores_go_in_file_order(self, protocol):
        orders = ([BOX, FAR], [FAR, BOX])
        got = [values(evaluate(protocol, {"a": [BOX]}, {"a": (x, [0.5, 0.5])})) for x in orders]
        assert [each["ap50"] for each in got] == pytest.approx([1, 0.5])

    @pytest.mark.parametrize("flag", ["ignore", "crowd"])
    @pytest.mark.parametrize("marked", [[BOX], [BOX, FAR]])
    def test_flagged_truth_is_neither_hit_nor_miss(self, protocol, flag, marked):
        truth = replace(api.boxes({"a": [BOX, FAR]}), **{flag: np.array([False, True])})
        predicted = api.boxes({"a": (marked, [0.5, 0.9][: len(marked)])})
        got = values(protocol.evaluate(truth, predicted, threshold=None))
        assert (got["tp"], got["fp"], got["fn"], got["ap50"]) == (1, 0, 0, pytest.approx(1))

    def test_people_get_no_ap(self, protocol):
        got = values(evaluate(protocol, {"a": [BOX]}, {"a": [BOX]}))
        assert (got["ap50"], got["f1"]) == (None, 1)


PADILLA = {
    "sample": ("padilla-sample/groundtruths", "padilla-sample/detections"),
    "toy": ("padilla-toy/gts_vocpascal_format", "padilla-toy/dets_classname_abs_xywh"),
}


@pytest.mark.parametrize(
    ("name", "iou", "expected", "tolerance"),
    [
        ("sample", 0.3, (0.2456866805, 0.2683982684), 1e-10),
        ("toy", 0.5, (0.8958, 0.8864), 5e-5),
        ("toy", 0.75, (0.5097, 0.4924), 5e-5),
    ],
)
def test_padilla_reference_values(shared, name, iou, expected, tolerance):
    truth_path, predicted_path = (shared / "formats" / each for each in PADILLA[name])
    truth = read_dataset(truth_path, format="text-xywh" if name == "sample" else None).truth
    truth, predicted, _ = align(truth, read_annotations(predicted_path, format="text-xywh"))
    for levels, value in zip((None, 11), expected, strict=True):
        evidence = voc.evaluate(truth, predicted, threshold=None, iou=iou, recall_levels=levels)
        assert values(evidence)[evidence.ap_name] == pytest.approx(value, abs=tolerance)
