"""The egg and origin simulators, and the models that read them with no training."""

import numpy as np
import pytest
import torch
from torchvision.ops import box_iou

from sclerobench.datasets.simulators import eggs, origins
from sclerobench.datasets.simulators.egg import (
    FOCUS_TYPES,
    photograph,
    photograph_dish,
    simulate_egg,
)
from sclerobench.tasks.classification.crops import crop
from sclerobench.zoo.backends.circles import find_eggs, nearest_centre
from sclerobench.zoo.classifiers.frames import Framing, central_egg
from sclerobench.zoo.model import Detections


def test_an_egg_is_the_same_every_time_and_at_every_focus():
    shots = [photograph(simulate_egg(5), focus) for focus in (*FOCUS_TYPES, FOCUS_TYPES[0])]
    assert np.array_equal(shots[0].image, shots[3].image)
    assert not np.array_equal(shots[0].image, shots[1].image)
    assert np.array_equal(shots[0].boxes, shots[2].boxes)


def test_fates_follow_defects_and_readers_are_about_as_good_as_the_papers():
    laid = eggs.split_eggs("train", 1500)
    hatches = np.array([egg.hatches for egg in laid])
    kinds = [{each.kind for each in egg.defects} for egg in laid]
    assert hatches[["peeling" in each for each in kinds]].mean() < 0.35
    assert hatches[[each == {"bubble"} for each in kinds]].mean() > 0.85
    assert all(egg.hatches for egg in laid if egg.survives)
    accuracy = (np.array([egg.readings for egg in laid]) == hatches[:, None]).mean(axis=0)
    assert accuracy.mean() == pytest.approx(0.72, abs=0.04)


def test_no_egg_is_in_two_splits():
    seeds = [{egg.seed for egg in eggs.split_eggs(x, 400)} for x in ("train", "val", "test")]
    assert len(set.union(*seeds)) == 1200


@pytest.mark.parametrize("seed", range(6))
def test_the_central_egg_is_found_and_its_crop_is_not_cut_down_to_the_droplet(seed):
    taken = photograph(simulate_egg(seed), FOCUS_TYPES[seed % 3])
    assert central_egg(taken.image) == pytest.approx(taken.boxes[0], abs=5)
    assert central_egg(taken.image.astype(np.uint16) * 16) == pytest.approx(taken.boxes[0], abs=5)
    close_up = crop(taken.image, taken.boxes[0])
    box = central_egg(close_up)
    assert box is None or box[2] - box[0] > 0.85 * len(close_up)


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (200, 300, 3)])
def test_a_blank_image_has_no_egg_and_can_still_be_framed(shape):
    blank = np.zeros(shape, np.uint8)
    assert len(find_eggs(blank).scores) == 0
    for subject in ("whole", "egg", "lengthwise", "corners"):
        framing = Framing(size=(16, 32), subject=subject, z_score=True)
        assert np.array_equal(framing.standardised(framing.frame(blank)), np.zeros((3, 16, 32)))


def test_the_confident_box_nearest_the_centre_is_the_egg():
    boxes = np.array([[0, 0, 20, 20], [90, 40, 110, 60], [120, 40, 140, 60]])
    found = Detections(boxes, np.array([1, 0.2, 0.7]))
    assert [nearest_centre(found, (100, 200), cut) for cut in (0.1, 0.5, 1.1)] == [1, 2, None]


@pytest.mark.parametrize("degrees", [20, 90, 135])
def test_an_oval_is_laid_lengthwise(degrees):
    rows, columns = np.mgrid[-150:150, -150:150]
    turned = (columns + 1j * rows) * np.exp(-1j * np.radians(degrees))
    oval = np.hypot(turned.real / 120, turned.imag / 45) < 1
    boxed = oval[oval.any(axis=1)][:, oval.any(axis=0)].astype(np.uint8) * 200
    frame = Framing(size=(80, 208), subject="lengthwise").frame(np.pad(boxed, 10))[..., 0] > 100
    assert frame.any(axis=0).sum() > 2.3 * frame.any(axis=1).sum()


def test_a_dish_is_repeatable_and_holds_things_that_are_no_eggs():
    dishes = [photograph_dish(simulate_egg(seed), "contour") for seed in (*range(12), 0)]
    assert np.array_equal(dishes[0].image, dishes[-1].image)
    counts = [len(dish.boxes) for dish in dishes]
    assert (min(counts) <= 3, max(counts) >= 12) == (True, True)
    false = 0
    for dish in dishes:
        found = find_eggs(dish.image)
        circles = torch.from_numpy(found.xyxy[found.scores > 0.6])
        false += int((box_iou(circles, torch.from_numpy(dish.boxes)).amax(dim=1) < 0.5).sum())
    assert false > 3


def test_the_farmed_share_is_the_papers(tmp_path):
    made = origins.simulate("val", tmp_path, scales={"val": 59}, width=48, height=36)
    lives = [each.strata["life"] for each in made.samples]
    assert (made.truth.counts.tolist(), lives.count("early escapee")) == ([5, 54], 1)
