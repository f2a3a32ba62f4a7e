import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sclerobench.catalog.lookup import dataset_card
from sclerobench.core.annotations import Sample
from sclerobench.core.errors import UnknownNameError
from sclerobench.core.images import read_image
from sclerobench.datasets.simulators import scales, transects
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.simulators.scale.growth import LifeHistory
from sclerobench.datasets.simulators.scales import scale_seeds
from sclerobench.datasets.transects import SSCD_ANGLES, cut_transect
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.voc import evaluate

SEEDS = st.integers(0, 2**32)
QUICK = settings(max_examples=20)


def centres(boxes):
    return (boxes[:, 0] + boxes[:, 2]) / 2


@pytest.fixture(scope="module")
def strips():
    return [simulate_scale(seed).transect(SSCD_ANGLES[seed % 5]) for seed in range(150)]


def test_a_seed_fixes_the_picture_and_the_labels():
    first, again, other = (simulate_scale(seed).transect(45) for seed in (3, 3, 4))
    for mine, repeated in zip(first, again, strict=True):
        np.testing.assert_array_equal(mine, repeated)
    assert not np.array_equal(first.boxes, other.boxes)


def test_the_second_labeller_disagrees_as_in_table_3_of_the_paper(strips):
    samples = [Sample(id=str(index)) for index in range(len(strips))]
    first = Boxes.from_images(samples, [strip.boxes for strip in strips], "circulus")
    second = Boxes.from_images(samples, [strip.second_boxes for strip in strips], "circulus")
    totals = evaluate(first, second, threshold=None).totals()
    assert totals["tp"] / len(second) == pytest.approx(6060 / (6060 + 546), abs=0.015)
    assert totals["tp"] / len(first) == pytest.approx(6060 / (6060 + 259), abs=0.012)
    assert totals["mce_median"] == pytest.approx(0.71, abs=0.07)


def test_transects_hold_about_as_many_circuli_as_the_papers(strips):
    assert np.mean([len(strip.boxes) for strip in strips]) == pytest.approx(58_023 / 813, rel=0.1)


def test_boxes_are_centred_on_the_ridges_in_the_picture():
    shifts = np.arange(-3, 4)
    brightness = np.zeros(len(shifts))
    for seed in range(20):
        strip = simulate_scale(seed, look="impression").transect(90)
        profile = strip.image[..., 1].mean(axis=0)
        # A curved ridge, as near the focus, has most of its ink in the outer half of its box.
        straight = (strip.boxes[:, 0] > 200) & (strip.boxes[:, 2] - strip.boxes[:, 0] < 12)
        at = centres(strip.boxes[straight])[:, None] + shifts
        brightness += np.interp(at, np.arange(len(profile)) + 0.5, profile).sum(axis=0)
    curve, slope, _ = np.polyfit(shifts, brightness, 2)
    assert curve > 0
    assert abs(slope / (2 * curve)) < 0.15


def test_a_window_shows_what_the_cutter_takes_from_the_whole_photograph():
    scale = simulate_scale(5, look="impression", magnification=0.6, winters_at_sea=1)
    whole = scale.render()
    for angle in (45, 90, 180):
        window = scale.transect(angle).image
        cut = cut_transect(whole, scale.focus, angle, len(window))
        assert np.corrcoef(cut[..., 1].ravel(), window[..., 1].ravel())[0, 1] > 0.97


@QUICK
@given(SEEDS)
def test_boxes_agree_with_the_circuli_along_the_same_line(seed):
    scale = simulate_scale(seed, heading=90, magnification=1)
    strip = scale.transect(90)
    misses = np.abs(centres(strip.boxes)[:, None] - scale.circuli(90)).min(axis=1)
    assert np.median(misses) < 1.5
    assert (strip.boxes[:, 2:] > strip.boxes[:, :2]).all()


@QUICK
@given(SEEDS, st.integers(1, 4))
def test_annuli_lie_where_the_circuli_crowd(seed, winters):
    scale = simulate_scale(seed, winters_at_sea=winters)
    circuli, annuli = scale.circuli(scale.heading), scale.annuli(scale.heading)
    assert len(annuli) == scale.winters_at_sea == winters
    spacings = np.convolve(np.diff(circuli), np.ones(5) / 5, "same")
    at_sea = spacings[scale.growth.river_circuli :]
    assert np.interp(annuli, circuli[1:], spacings).mean() < 0.9 * np.quantile(at_sea, 0.75)


@QUICK
@given(SEEDS, st.floats(0, 360), st.integers(200, 4000), st.integers(200, 4000))
def test_the_scale_fits_any_frame(seed, heading, width, height):
    scale = simulate_scale(seed, size=(width, height), heading=heading)
    assert ((scale.outline > 0) & (scale.outline < (width, height))).all()
    np.testing.assert_allclose(scale.focus_box.reshape(2, 2).mean(axis=0), scale.focus)


def test_another_life_history_needs_only_its_spacings():
    even = LifeHistory(20, np.full(50, 18.0), river_circuli=0, river_winters=(), sea_winters=())
    scale = simulate_scale(1, growth=even, magnification=1)
    assert len(scale.annuli(scale.heading)) == 0
    assert np.median(np.diff(scale.circuli(scale.heading))) == pytest.approx(18, rel=0.25)


def test_no_scale_is_in_two_splits_or_on_both_cards():
    options = [dataset_card(name).options for name in ("simulated-transects", "simulated-scales")]
    parts = [
        scale_seeds(split, each["scales"], each["first_seed"])
        for each in options
        for split in ("train", "val", "test")
    ]
    assert [len(part) for part in parts] == [280, 80, 40] * 2
    assert len(set().union(*parts)) == 800
    with pytest.raises(UnknownNameError, match="train"):
        scale_seeds("training", 10, 0)


def test_data_sets_describe_the_files_that_they_write(tmp_path):
    cut = transects.simulate("val", tmp_path, scales=10, transects_per_scale=2, first_seed=0)
    whole = scales.simulate("test", tmp_path, scales=10, width=300, height=200, first_seed=0)
    assert cut.specimens == ["sim7", "sim7", "sim8", "sim8"]
    assert all(each.id == f"{each.specimen}_{each.strata['angle']}" for each in cut.samples)
    assert cut.simulated
    assert whole.simulated
    assert len(whole.truth) == len(whole.samples) == 1
    for sample in (*cut.samples, *whole.samples):
        assert read_image(sample.path).shape[1::-1] == sample.size


def test_the_frozen_test_set_has_not_drifted():
    """If this fails on purpose, raise the version on both cards and retrain."""
    strips = [simulate_scale(seed).transect(90) for seed in range(1360, 1364)]
    assert [len(strip.boxes) for strip in strips] == [113, 45, 84, 62]
    assert [strip.image.mean() for strip in strips] == pytest.approx(
        [149.82, 136.44, 73.62, 115.89], abs=0.05
    )
