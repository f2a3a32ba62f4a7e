"""The coral networks, and running them over large images."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sclerobench.catalog.cards import ModelCard
from sclerobench.catalog.lookup import all_cards, card_folder, model_card
from sclerobench.datasets.simulators.skeletons import simulate_slice
from sclerobench.tasks.segmentation.annotations import above_otsu, thinned
from sclerobench.tasks.segmentation.boundary import matched_pixels
from sclerobench.zoo import boundaries
from sclerobench.zoo.backends import bandnet, mmseg
from sclerobench.zoo.boundaries import crests, grey_levels, map_in_tiles
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.openmmlab.build import build_network, read_config
from sclerobench.zoo.sources import trained_source


@pytest.fixture(scope="module")
def made():
    return simulate_slice(np.random.default_rng(3), 320)


def lines_of(model, image):
    (output,) = trained_source("coral", model).load().predict([image])
    return thinned(above_otsu(output))


def agreement(first, second, tolerance):
    pairs = matched_pixels(np.argwhere(first), np.argwhere(second), tolerance)
    return 2 * pairs / (first.sum() + second.sum())


@given(st.integers(40, 300), st.integers(40, 300))
def test_tiles_give_what_the_whole_image_does(height, width):
    image = np.random.default_rng(0).random((height, width), dtype=np.float32)

    def smooth(window):
        return ndimage.gaussian_filter(window, 2, mode="mirror")

    tiled = map_in_tiles(smooth, image, tile=64, halo=32)
    # The last rows and columns also see the padding beyond the image.
    assert np.array_equal(tiled[:-8, :-8], smooth(image)[:-8, :-8])


@pytest.mark.parametrize("model", ["bandnet", "ridges"])
def test_tiles_leave_no_seams(model, made, monkeypatch):
    image = np.pad(made.image, ((0, 0), (0, 640)), mode="symmetric")
    whole = lines_of(model, image)
    monkeypatch.setattr(boundaries, "TILE", 256)
    assert agreement(whole, lines_of(model, image), 0) > 0.995


@pytest.mark.parametrize(("model", "least"), [("bandnet", 0.6), ("ridges", 0.3)])
def test_bands_are_found_in_any_window_of_grey(model, least, made):
    found = lines_of(model, made.image)
    assert agreement(made.boundaries, found, 2) > least
    assert agreement(found, lines_of(model, made.image // 16 + 31_000), 1) > 0.98


def test_faint_and_close_crests_survive_otsu():
    rows = np.arange(80, dtype=np.float32)[:, None] + np.zeros(100, np.float32)
    heights = {20: 0.9, 29: 0.9, 60: 0.3}
    strength = sum(top * np.exp(-((rows - row) ** 2) / 8) for row, top in heights.items())
    found = thinned(above_otsu(crests(strength, floor=0.2, prominence=0.02)))
    assert np.flatnonzero(found[:, 50]).tolist() == list(heights)


def test_bandnet_is_the_same_network_with_and_without_mmseg(made):
    card = model_card("coral", "bandnet")
    weights = card_folder(card) / card.weights
    (through_mmseg,) = mmseg.load(card, weights).predict([made.image])
    plain = bandnet.load(card, weights).nearness(made.image, grey_levels(made.image), flips=[()])
    # One enlarges the logits and the other the probabilities, so they differ a little.
    assert np.abs(plain - through_mmseg).mean() < 0.01


@pytest.mark.parametrize(("name", "millions"), [("unet", 27.9), ("unet-skips", 31.0)])
def test_the_papers_network_has_its_size_and_schedule(name, millions):
    config = read_config(config_path(model_card("coral", name), "full"))
    count = sum(each.numel() for each in build_network(config).parameters())
    assert count / 1e6 == pytest.approx(millions, abs=0.05)
    assert config.train_cfg.max_iters * config.train_dataloader.batch_size == 20_000
    assert config.optim_wrapper.optimizer.lr == 1e-4


def test_every_network_has_the_same_quick_budget():
    budgets = set()
    for card in all_cards(ModelCard, "coral"):
        if card.schedules:
            config = read_config(config_path(card, "quick"))
            (crop,) = [step for step in config.train_pipeline if step.type == "CropBands"]
            budgets.add((config.train_cfg.max_iters, config.train_dataloader.batch_size, crop.size))
    assert len(budgets) == 1
