"""Eggnet's coding of boxes, and its two ways of running."""

import msgspec
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from sclerobench.catalog.lookup import model_card
from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.opencv import cv2
from sclerobench.core.provenance import ModelInfo
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.zoo.backends import eggnet
from sclerobench.zoo.backends.eggnet import CELL, cell_boxes, decode, encode
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.pixels import with_longer_side
from sclerobench.zoo.sources import external_source
from sclerobench.zoo.training import train

CARD = model_card("egg-detection", "eggnet")
SIDES = st.floats(14, 60)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 9), st.floats(0, 9), SIDES, SIDES), max_size=4))
def test_outputs_that_meet_the_targets_decode_to_the_boxes(eggs):
    boxes = [[70 * n + x, y, 70 * n + x + w, y + h] for n, (x, y, w, h) in enumerate(eggs)]
    boxes, outputs = torch.tensor(boxes).reshape(-1, 4), torch.zeros(5, 9, 36)
    heat, box, share = encode(boxes, outputs)
    assert share.sum().item() == pytest.approx(len(boxes), abs=1e-4)
    offsets = ((box[:, :2] + box[:, 2:]) / 2 - cell_boxes(outputs)[:, :2] - CELL / 2) / CELL
    sides = ((box[:, 2:] - box[:, :2]) / CELL).clamp(min=1e-3).log()
    cells = torch.column_stack([heat.logit(1e-4), offsets, sides])
    found = decode(cells.T.reshape(5, 9, 36), (0.5, 0.25), (600, 300))
    in_order = found.xyxy[found.xyxy[:, 0].argsort()]
    np.testing.assert_allclose(in_order, boxes.numpy() * [2, 4, 2, 4], atol=0.01)


def test_damaged_weights_do_not_pass_for_an_empty_dish():
    assert np.isnan(decode(torch.full((5, 4, 4), torch.nan), (1, 1), (32, 32)).scores).all()


@pytest.mark.parametrize("shape", [(1571, 2047), (90, 120), (3, 5000), (1, 1), (4001, 333)])
def test_shrinking_by_halves_keeps_every_place(shape):
    rows, columns = np.indices(shape, np.float32) + 0.5
    small, zoom = with_longer_side(np.dstack([columns, rows]), 320)
    assert max(small.shape) == 320
    expected = np.dstack(np.indices(small.shape[:2])[::-1] + 0.5)
    assert np.abs(small * zoom - expected).max() <= max(0.5, max(zoom) / 2)


def dish(seed):
    rng, image = np.random.default_rng(seed), np.full((180, 240), 200, np.uint8)
    centres = np.add([[50, 50], [170, 60], [110, 130]], rng.integers(-12, 12, (3, 2)))
    for centre in centres.tolist():
        cv2.circle(image, centre, 18, 60, cv2.FILLED)
    return image, np.hstack([centres - 18, centres + 19])


def test_it_learns_and_runs_without_mmdet_as_it_does_with(tmp_path):
    config, out = tmp_path / "short.py", tmp_path / "trained.safetensors"
    config.write_text(
        f"_base_ = [{config_path(CARD).as_posix()!r}]\n"
        "model = dict(pretrained=False)\ntrain_cfg = dict(max_iters=120)\n"
    )
    samples = [Sample(f"dish{n}", path=tmp_path / f"{n}.png") for n in range(6)]
    for seed, sample in enumerate(samples):
        Image.fromarray(dish(seed)[0]).save(sample.path)
    truth = Boxes.from_images(samples, [dish(seed)[1] for seed in range(6)], "egg")
    card = msgspec.structs.replace(CARD, schedules={"short": str(config)})
    data = {"training": Dataset(name="dishes", truth=truth), "validation": None, "classes": ["egg"]}
    places = {"work_dir": tmp_path, "out": out, "info": ModelInfo(name="eggnet")}
    train(TrainingJob(card=card, schedule="short", seed=0, **data, **places))

    image, boxes = dish(99)
    (alone,) = eggnet.load(card, out).predict([image])
    (with_mmdet,) = external_source(config, out).load().predict([image])
    np.testing.assert_allclose(alone.xyxy[:3], with_mmdet.xyxy[:3], atol=0.05)
    np.testing.assert_allclose(alone.scores[:3], with_mmdet.scores[:3], atol=1e-3)
    best = alone.xyxy[:3]
    np.testing.assert_allclose(best[best[:, 0].argsort()], boxes[boxes[:, 0].argsort()], atol=8)
