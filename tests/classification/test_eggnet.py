"""Eggnet's coding of boxes, its zooms and tiles, and its checkpoints."""

import msgspec
import numpy as np
import pytest
import skimage.data
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from sclerobench import api
from sclerobench.benchmarks.train import shipped_weights
from sclerobench.catalog.lookup import model_card
from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.opencv import cv2
from sclerobench.core.provenance import ModelInfo
from sclerobench.datasets.simulators.trays import photograph_tray
from sclerobench.measure.counts import Egg, lowered_to_gap
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.zoo.backends import eggnet
from sclerobench.zoo.backends.eggnet import CELL, decode
from sclerobench.zoo.checkpoints import read_info
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.networks.eggnet.crops import TurnEggs, visible_parts
from sclerobench.zoo.networks.eggnet.training import cell_boxes, encode
from sclerobench.zoo.pixels import with_longer_side

CARD = model_card("egg-detection", "eggnet")
SIDES = st.floats(14, 60)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 9), st.floats(0, 9), SIDES, SIDES), max_size=4))
def test_outputs_that_meet_the_targets_decode_to_the_boxes(eggs):
    boxes = [[70 * n + x, y, 70 * n + x + w, y + h] for n, (x, y, w, h) in enumerate(eggs)]
    boxes, outputs = torch.tensor(boxes).reshape(-1, 4), torch.zeros(1, 5, 9, 36)
    wanted = torch.ones(1, len(boxes), dtype=torch.bool)
    heat, box, share, _ = (each[0] for each in encode(boxes[None], wanted, outputs))
    assert share.sum().item() == pytest.approx(len(boxes), abs=1e-4)
    offsets = ((box[:, :2] + box[:, 2:]) / 2 - cell_boxes(outputs)[0, :, :2] - CELL / 2) / CELL
    sides = ((box[:, 2:] - box[:, :2]) / CELL).clamp(min=1e-3).log()
    cells = torch.column_stack([heat.logit(1e-4), offsets, sides])
    found = decode(cells.T.reshape(5, 9, 36).numpy(), (0.5, 0.25), (600, 300))
    in_order = found.xyxy[found.xyxy[:, 0].argsort()]
    np.testing.assert_allclose(in_order, boxes.numpy() * [2, 4, 2, 4], atol=0.01)


def test_damaged_weights_do_not_pass_for_an_empty_dish():
    assert np.isnan(decode(np.full((5, 4, 4), np.nan), (1, 1), (32, 32)).scores).all()


@pytest.mark.parametrize("shape", [(1571, 2047), (90, 120), (3, 5000), (1, 1), (4001, 333)])
def test_shrinking_by_halves_keeps_every_place(shape):
    rows, columns = np.indices(shape, np.float32) + 0.5
    small, zoom = with_longer_side(np.dstack([columns, rows]), 320)
    assert max(small.shape) == 320
    expected = np.dstack(np.indices(small.shape[:2])[::-1] + 0.5)
    assert np.abs(small * zoom - expected).max() <= max(0.5, max(zoom) / 2)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(-30, 130), st.floats(-30, 130), SIDES, SIDES)
def test_a_cut_egg_gets_the_box_of_its_pixels(x, y, width, height):
    rows, columns = (np.indices((500, 500)) + 0.5) / 5
    inside = np.hypot((columns - x) / width, (rows - y) / height) <= 0.5
    whole = np.array([[x - width / 2, y - height / 2, x + width / 2, y + height / 2]])
    (box,), (is_seen,) = visible_parts(whole, (100, 100))
    if is_seen:
        drawn = [each(axis[inside]) for each in (np.min, np.max) for axis in (columns, rows)]
        np.testing.assert_allclose(box, drawn, atol=1)
    else:
        assert not inside.any() or min(np.ptp(columns[inside]), np.ptp(rows[inside])) < 2.5


def test_a_box_turns_with_its_egg():
    image, seen = np.zeros((20, 30, 3), np.uint8), set()
    image[2:7, 4:13] = 255
    for seed in range(60):
        np.random.seed(seed)
        turned = TurnEggs()({"img": image, "boxes": np.array([[4.0, 2, 13, 7]])})
        x, y, width, height = cv2.boundingRect(turned["img"][..., 0])
        assert turned["boxes"].tolist() == [[x, y, x + width, y + height]]
        seen.add((x, y))
    assert len(seen) == 8


@pytest.mark.parametrize("degrees", [0, 20, 45, 90])
def test_the_diameter_of_an_oval_egg_is_the_same_however_it_lies(degrees):
    outline = cv2.ellipse2Poly((0, 0), (3000, 1000), degrees, 0, 360, 1)
    egg = Egg([*np.min(outline, axis=0), *np.max(outline, axis=0)], score=1, cut=False)
    assert egg.diameter == pytest.approx(np.sqrt((6000**2 + 2000**2) / 2), rel=1e-3)


@pytest.mark.parametrize(
    ("scores", "count"),
    [
        ([0.8, 0.7, 0.65, 0.55, 0.1], 4),
        ([0.8, 0.7, 0.65, 0.55, 0.45, 0.35, 0.28], 3),
        ([0.62, 0.55, 0.55, 0.55], 1),
        ([0.55, 0.55], 0),
        ([], 0),
    ],
)
def test_a_weak_egg_counts_only_with_its_clutch_and_above_a_gap(scores, count):
    scores = np.array(scores)
    assert (scores >= lowered_to_gap(0.6, scores)).sum() == count


def dish(radius, across=6, down=4, seed=0):
    """Shaded orange eggs on white, and their boxes."""
    places = np.indices((across, down)).reshape(2, -1).T * 2.6 + 2
    centres = radius * (places + np.random.default_rng(seed).uniform(-0.25, 0.25, places.shape))
    image = np.full(
        (round(radius * (2.6 * down + 2)), round(radius * (2.6 * across + 2)), 3), 235, np.uint8
    )
    for centre in (16 * (centres - 0.5)).round().astype(int).tolist():
        for share, colour in ((1, (170, 80, 30)), (0.85, (200, 105, 40)), (0.6, (220, 125, 50))):
            cv2.circle(
                image, centre, round(16 * radius * share), colour, cv2.FILLED, cv2.LINE_AA, 4
            )
    return image, np.hstack([centres - radius, centres + radius])


def counted(image, **options):
    weights = shipped_weights(CARD)
    (found,) = eggnet.EggnetModel(CARD, weights, **options).predict([image])
    return found.xyxy[found.scores >= lowered_to_gap(read_info(weights).threshold, found.scores)]


@pytest.mark.parametrize("radius", [7, 16, 45, 130])
def test_the_shipped_weights_find_eggs_of_any_size(radius):
    image, boxes = dish(radius)
    found = counted(image)
    assert len(found) == len(boxes)
    assert np.abs(found[:, None] - boxes).max(axis=2).min(axis=0).max() < 0.25 * radius


def test_a_large_photograph_gives_the_same_eggs_however_it_is_tiled():
    image, boxes = dish(16, across=30, down=20)
    whole, *tiled = (counted(image, tile=side) for side in (1600, 640, 208))
    assert len(whole) == len(boxes)
    for found in tiled:
        assert len(found) == len(whole)
        assert np.abs(found[:, None] - whole).max(axis=2).min(axis=0).max() < 0.5


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (300, 200, 3)])
def test_an_empty_photograph_has_no_eggs(shape):
    assert len(counted(np.random.default_rng(0).integers(10, 14, shape).astype(np.uint8))) == 0


def test_eggs_are_counted_and_measured_with_an_overlay(bench, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    image, _ = dish(20)
    # The last column of eggs is cut in half.
    Image.fromarray(image[:, :300]).save(folder / "tray.png")
    Image.fromarray(np.full((200, 200), 240, np.uint8)).save(folder / "empty.png")
    (folder / "broken.jpg").write_bytes(b"no image")
    run = bench(
        "measure", "eggs", folder, "--um-per-pixel", 100, "--out", tmp_path / "out", "--json"
    )
    rows = {row["image"].rpartition("/")[2]: row for row in run.json["results"]}
    assert (run.status, rows["broken.jpg"]["status"]) == (4, "failed")
    assert rows["tray.png"]["count"] == pytest.approx(24, abs=1)
    assert (rows["tray.png"]["cut"], rows["empty.png"]["count"]) == (4, 0)
    assert rows["tray.png"]["median_diameter_mm"] == pytest.approx(4, rel=0.1)
    assert (rows["tray.png"]["status"], rows["empty.png"]["flags"]) == ("check", "untested no_egg")
    assert (tmp_path / "out" / rows["tray.png"]["overlay"]).is_file()
    eggs = api.measure_eggs(folder, tmp_path / "out").to_frame("eggs")
    assert eggs["diameter_px"].isna().sum() == 4
    assert eggs["diameter_mm"].isna().all()


def test_grass_has_no_eggs(tmp_path):
    Image.fromarray(skimage.data.grass()).save(photograph := tmp_path / "grass.png")
    row = api.measure_eggs(photograph, tmp_path / "out").to_frame("counts").iloc[0]
    assert row["count"] == 0
    assert "no_egg" in row["flags"]


def test_many_doubtful_blobs_get_no_count(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    Image.fromarray(skimage.data.gravel()).save(folder / "gravel.png")
    result = api.measure_eggs(folder, tmp_path / "out")
    row = result.to_frame("counts").iloc[0]
    assert row[["count", "median_diameter_px"]].isna().all()
    assert "unclear" in row["flags"]
    assert result.to_frame("eggs").empty


def test_it_learns_tiny_eggs_among_empty_images_from_nothing(tmp_path):
    config, out = tmp_path / "short.py", tmp_path / "trained.safetensors"
    config.write_text(
        f"_base_ = [{config_path(CARD, 'quick').as_posix()!r}]\n"
        "model = dict(pretrained=False, keep_statistics=None)\n"
        "optim_wrapper = dict(paramwise_cfg=None)\n"
        "train_dataloader = dict(batch_size=4)\ntrain_cfg = dict(max_iters=120)\n"
    )
    samples = [Sample(f"dish{n}", path=tmp_path / f"{n}.png") for n in range(30)]
    drawn = [dish(4, seed=seed) for seed in range(3)]
    drawn += [(np.full_like(drawn[0][0], 235), [])] * 27
    for sample, (image, _) in zip(samples, drawn, strict=True):
        Image.fromarray(image).save(sample.path)
    truth = Boxes.from_images(samples, [boxes for _, boxes in drawn], "egg")
    card = msgspec.structs.replace(CARD, schedules={"short": str(config)})
    data = {"training": Dataset(name="dishes", truth=truth), "validation": None, "classes": ["egg"]}
    places = {"work_dir": tmp_path, "out": out, "info": ModelInfo(name="eggnet")}
    eggnet.train(TrainingJob(card=card, schedule="short", seed=0, **data, **places))

    image, boxes = dish(4, seed=99)
    (found,) = eggnet.load(card, out).predict([image])
    assert read_info(out).object_size == pytest.approx(8)
    assert np.abs(found.xyxy[:24, None] - boxes).max(axis=2).min(axis=0).max() < 2.5


def test_a_simulated_tray_is_the_same_each_time_and_its_boxes_lie_in_it():
    for seed in range(12):
        (image, boxes, _), (again, *_) = photograph_tray(seed), photograph_tray(seed)
        assert np.array_equal(image, again)
        assert ((boxes >= 0) & (boxes <= image.shape[1::-1] * 2)).all()
