import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sclerobench.catalog.lookup import card_folder, model_card
from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.provenance import ModelInfo
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.voc import evaluate
from sclerobench.zoo.backends import mmdet, ringnet
from sclerobench.zoo.backends.ringnet import SCORE_FLOOR, decode, encode
from sclerobench.zoo.checkpoints import read_info, write_checkpoint
from sclerobench.zoo.configs import config_path, fingerprint
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.openmmlab.build import read_config
from sclerobench.zoo.ridge_maps import HEIGHT, ridge_map
from sclerobench.zoo.sources import card_source
from sclerobench.zoo.training import train

CARD = model_card("circuli", "ringnet")
WEIGHTS = card_folder(CARD) / CARD.weights


@pytest.fixture(scope="module", params=["ringnet", "peaks"])
def source(request):
    return card_source(model_card("circuli", request.param))


@pytest.fixture(scope="module")
def strips():
    return [simulate_scale(seed).transect(90) for seed in range(9000, 9012)]


def bars(centres, height=28, length=700):
    """Dark upright bars six pixels wide."""
    cover = np.clip(3.5 - np.abs(np.arange(length)[:, None] + 0.5 - centres), 0, 1).sum(axis=1)
    return np.tile(200 - 170 * cover, (height, 1)).astype(np.uint8)


def accepted_centres(source, image):
    found = source.load().predict([image])[0]
    return found.xyxy[found.scores >= source.info.threshold][:, [0, 2]].mean(axis=1)


@given(st.lists(st.tuples(st.floats(6, 40), st.floats(6, 30)), max_size=30))
def test_decoding_undoes_encoding(gaps_and_widths):
    gaps, widths = np.reshape(gaps_and_widths, (-1, 2)).T
    centres, rows = 15 + np.cumsum(gaps), np.ones_like(gaps)
    boxes = np.column_stack([centres - widths / 2, rows, centres + widths / 2, rows * HEIGHT])
    heat, box = encode(boxes, 1300)
    logit = np.log((heat + 1e-6) / (1 - heat + 1e-6))
    np.testing.assert_allclose(
        decode(np.vstack([logit, box]), (1300, HEIGHT)).xyxy, boxes, atol=1e-3
    )


def test_damaged_outputs_do_not_pass_for_an_empty_strip():
    assert np.isnan(decode(np.full((5, 40), np.nan), (40, HEIGHT)).scores).tolist() == [True]


def test_ink_ignores_depth_polarity_and_exposure(strips):
    grey = strips[0].image[..., 1]
    for other in (255 - grey, grey.astype(np.uint16) * 257, grey.astype(np.uint16) * 16):
        np.testing.assert_allclose(ridge_map(other), ridge_map(grey), atol=1e-3)


@pytest.mark.parametrize("zoom", [0.75, 1, 2])
def test_bars_are_found_where_they_were_drawn(source, zoom):
    centres = (30 + np.cumsum(np.random.default_rng(0).uniform(16, 24, 28))) * zoom
    found = accepted_centres(source, bars(centres, round(28 * zoom), round(700 * zoom)))
    np.testing.assert_allclose(found, centres, atol=0.6 * zoom)


def test_f1_on_fresh_simulated_scales(source, strips):
    samples = [Sample(id=str(index)) for index in range(len(strips))]
    boxes, scores, _ = zip(*source.load().predict([each.image for each in strips]), strict=True)
    totals = evaluate(
        Boxes.from_images(samples, [each.boxes for each in strips], "circulus"),
        Boxes.from_images(samples, boxes, "circulus", scores),
        threshold=source.info.threshold,
    ).totals()
    assert 2 * totals["tp"] / (2 * totals["tp"] + totals["fp"] + totals["fn"]) > 0.92


@pytest.mark.parametrize("shape", [(1, 1), (30, 1), (1, 50), (200, 3, 3), (28, 900, 3)])
@pytest.mark.parametrize("level", [0, 180])
def test_a_flat_strip_of_any_shape_has_no_circuli(source, shape, level):
    assert len(accepted_centres(source, np.full(shape, level, np.uint8))) == 0


@pytest.mark.parametrize("noise", [1, 4, 15])
def test_ringnet_sees_no_circuli_in_noise(noise):
    image = np.random.default_rng(0).normal(170, noise, (28, 1500)).astype(np.uint8)
    assert len(accepted_centres(card_source(CARD), image)) == 0


def test_the_light_back_end_agrees_with_mmdet(strips):
    config = read_config(config_path(CARD, "full"))
    images = [strips[0].image]
    (heavy,) = mmdet.Detector(config, WEIGHTS).predict(images)
    (light,) = ringnet.load(CARD, WEIGHTS).predict(images)
    np.testing.assert_allclose(light.xyxy, heavy.xyxy, atol=0.01)
    np.testing.assert_allclose(light.scores, heavy.scores, atol=1e-3)
    assert config.model.test_cfg.score_thr == SCORE_FLOOR


def test_prediction_does_not_import_torch():
    code = "import sys, sclerobench.zoo.backends.ringnet; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_shipped_weights_are_small_current_and_from_simulated_data():
    info = read_info(WEIGHTS)
    assert WEIGHTS.stat().st_size < 5e6
    assert (info.schedule, info.seed, info.config_hash) == ("full", 0, fingerprint(CARD, "full"))
    assert {each.name for each in info.trained_on} == {"simulated-transects"}


def test_other_weights_are_refused(tmp_path):
    path = tmp_path / "other.safetensors"
    write_checkpoint(path, {"weight": np.zeros(3)}, ModelInfo(name="other"), ["circulus"])
    with pytest.raises(InputError, match="not weights of ringnet"):
        ringnet.load(CARD, path)


def test_a_few_steps_of_training_learn_to_find_bars(tmp_path):
    config = tmp_path / "short.py"
    config.write_text(
        f"_base_ = {config_path(CARD, 'quick').as_posix()!r}\n"
        "train_cfg = dict(max_iters=70)\ntrain_dataloader = dict(batch_size=2)\n"
    )
    centres = 20 + np.cumsum(np.random.default_rng(1).uniform(14, 26, (2, 30)), axis=1)
    path, out = tmp_path / "bars.png", tmp_path / "trained.safetensors"
    Image.fromarray(bars(centres[0])).save(path)
    boxes = [[centre - 5, 1, centre + 5, 28] for centre in centres[0]]
    truth = Boxes.from_images([Sample("bars", path=path)], [boxes], "circulus")
    job = TrainingJob(
        card=msgspec.structs.replace(CARD, schedules={"short": str(config)}),
        training=Dataset(name="bars", truth=truth),
        validation=None,
        classes=["circulus"],
        schedule="short",
        seed=0,
        work_dir=tmp_path,
        out=out,
        info=ModelInfo(name="ringnet"),
    )
    train(job)
    (found,) = ringnet.load(CARD, out).predict([bars(centres[1])])
    np.testing.assert_allclose(
        found.xyxy[found.scores > 0.5][:, ::2].mean(axis=1), centres[1], atol=1
    )
