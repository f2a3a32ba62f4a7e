"""The boundary protocol, against an assignment solver and cases with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage.filters import threshold_otsu

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError
from sclerobench.tasks.segmentation.annotations import Masks, above_otsu
from sclerobench.tasks.segmentation.boundary import evaluate, matched_pixels

POINTS = st.lists(st.tuples(st.integers(0, 14), st.integers(0, 14)), unique=True, max_size=50)


def rows(*which, value=255):
    mask = np.zeros((60, 200), np.uint8)
    mask[list(which)] = value
    return mask


def evidence(truths, outputs, threshold=None):
    samples = tuple(Sample(str(number)) for number in range(len(truths)))
    truth, predicted = (Masks(samples=samples, arrays=tuple(side)) for side in (truths, outputs))
    return evaluate(truth, predicted, threshold=threshold)


def metrics(truth, output, threshold=None):
    found = evidence([truth], [output], threshold).per_sample()
    return {name: values[0] for name, values in found.items()}


@given(POINTS, POINTS, st.sampled_from([1, 2, 4]))
def test_matching_agrees_with_the_hungarian_method(first, second, tolerance):
    first, second = (np.array(each, dtype=np.int64).reshape(-1, 2) for each in (first, second))
    allowed = cdist(first, second) <= tolerance
    best = allowed[linear_sum_assignment(allowed, maximize=True)].sum()
    assert matched_pixels(first, second, tolerance) == best


@pytest.mark.parametrize(("shift", "near", "far"), [(0, 1, 1), (2, 1, 1), (3, 0, 1), (5, 0, 0)])
def test_a_shifted_line_counts_up_to_the_tolerance(shift, near, far):
    found = metrics(rows(30), rows(30 + shift))
    assert (found["boundary_f"], found["boundary_f_4px"]) == (near, far)
    assert found["mean_distance"] == shift
    assert found["dice"] == found["iou"] == (shift == 0)


def test_a_doubled_line_is_half_false():
    found = metrics(rows(30), rows(29, 31))
    assert (found["precision"], found["recall"]) == (0.5, 1)


def test_thickness_buys_no_hits_and_costs_overlap():
    assert metrics(rows(30), rows(*range(30, 45)))["boundary_f"] < 0.05
    centred = metrics(rows(30), rows(*range(26, 35)))
    assert (centred["dice"], centred["iou"]) == pytest.approx((2 / 10, 1 / 9))
    assert metrics(rows(30), rows(*range(60)))["boundary_f"] == 0


def test_otsu_finds_a_faint_line_and_a_threshold_overrides_it():
    faint = rows(30, value=40) + np.random.default_rng(0).integers(6, size=(60, 200), dtype="u1")
    assert metrics(rows(30), faint)["boundary_f"] == 1
    assert metrics(rows(30), faint, threshold=0.5)["recall"] == 0


@given(st.integers(0, 10_000))
def test_otsu_agrees_with_scikit_image(seed):
    values = (255 * np.random.default_rng(seed).beta(0.4, 2, (40, 40))).astype(np.uint8)
    assert np.array_equal(above_otsu(values), values > threshold_otsu(values))


def test_drawing_nothing_is_never_rewarded():
    found = metrics(rows(30), None)
    assert (found["boundary_f"], found["mean_distance"]) == (0, np.hypot(60, 200))
    assert np.isnan(found["precision"])
    assert np.isnan(metrics(rows(), rows())["boundary_f"])


def test_labels_mean_the_same_in_any_encoding():
    stray = rows(30) | rows(10, value=17)
    for label in (stray, rows(30, value=1), rows(30) > 0, rows(30).astype(np.uint16) * 257):
        assert metrics(label, rows(30))["boundary_f"] == 1


def test_weights_pool_the_pixels_of_each_group():
    found = evidence([rows(30), rows(10, 30), rows(5)], [rows(30), rows(10), rows(50)])
    reduced = found.reduce(np.array([0, 0, 1]), np.array([[1.0, 1], [1, 0], [0, 1]]))
    assert reduced["recall"] == pytest.approx([2 / 4, 2 / 3, 0])
    assert found.totals() == {"tp": 400, "fp": 200, "fn": 400}
    assert found.select(np.array([1])).totals() == {"tp": 200, "fp": 0, "fn": 200}


@pytest.mark.parametrize(
    ("truth", "output", "message"),
    [
        (rows(30), rows(30)[:50], "200x50 px, but the truth is 200x60"),
        (~rows(30), rows(30), "invert it"),
        (rows(30, value=38), rows(30), "have the value 38"),
    ],
)
def test_masks_that_cannot_be_scored_are_refused(truth, output, message):
    with pytest.raises(InputError, match=message):
        metrics(truth, output)
