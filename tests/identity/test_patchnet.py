"""Patchnet and RootSIFT on patterns whose turn, size and light are known."""

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from skimage.transform import AffineTransform, warp

from fish import add_card, save, shipped_card
from sclerobench.api import measure_identity
from sclerobench.catalog.lookup import model_card
from sclerobench.core.settings import shipped_folder
from sclerobench.datasets.simulators import skins
from sclerobench.measure.identity.catalogue import encoder_for
from sclerobench.zoo.checkpoints import read_tensors
from sclerobench.zoo.identity import patch_training
from sclerobench.zoo.networks.patchnet import Patchnet, turned
from sclerobench.zoo.sources import card_source


@pytest.fixture(scope="module")
def model():
    return encoder_for(None).model


def maze(owner):
    """Each fish has its own stripes, and all have one eye and one ruler."""
    waves = gaussian_filter(np.random.default_rng(owner).normal(size=(240, 320)), 3)
    grey = 0.5 + 0.15 * np.tanh(waves * 40)
    rows, columns = np.indices(grey.shape)
    grey[np.hypot(rows - 70, columns - 240) < 25] = 0.05
    grey[210:] = np.random.default_rng(0).integers(2, size=32).repeat(10)
    return (grey[..., None] * (250, 200, 140)).astype(np.uint8)


def seen_again(image, degrees, zoom=1.0):
    middle = np.array(image.shape[1::-1]) / 2
    turn = AffineTransform(rotation=np.radians(degrees), scale=(zoom, zoom * 1.08))
    whole = AffineTransform(translation=(-140, -140)) + turn + AffineTransform(translation=middle)
    pixels = warp(image, whole, output_shape=(280, 280), cval=0.6) ** 1.4 * (150, 190, 230)
    return pixels.astype(np.uint8)


def test_a_quarter_turn_of_the_image_turns_each_descriptor():
    network = Patchnet().eval()
    image = torch.randn(1, 33, 33, 3)
    with torch.no_grad():
        (terms, _, odds), (later, _, later_odds) = map(
            network.describe, (image, image.rot90(-1, (1, 2)))
        )
    moved = torch.arange(25).view(5, 5).rot90(-1).flatten()
    quarter, none = torch.tensor([[[0.0, 1]]]), torch.tensor([[[1.0, 0]]])
    assert torch.allclose(turned(terms, quarter)[:, moved], turned(later, none), atol=1e-4)
    assert torch.allclose(odds[:, moved], later_odds, atol=1e-4)


def test_a_fish_is_found_at_any_angle_and_size_and_shared_marks_count_for_nothing(model):
    gallery = np.stack(model.predict([maze(owner) for owner in range(8)]))
    index = model.index(gallery, np.arange(8))
    for owner, (degrees, zoom) in enumerate([(0, 1), (23, 0.7), (112, 1.4), (200, 1), (290, 0.85)]):
        query = model.encode(seen_again(maze(owner), degrees, zoom))
        scores, others = index.search(query, np.full(8, True)), np.arange(8) != owner
        assert scores[owner] > 3 * index.search(query, others)[others].max()


def test_the_few_fish_of_a_small_catch_are_not_taken_for_repeats(tmp_path):
    for owner in range(12):
        save(tmp_path / f"known/{owner}.png", maze(owner))
    for name, pixels in (("a", maze(20)), ("b", seen_again(maze(20), 50)), ("c", maze(21))):
        save(tmp_path / f"catch/{name}.png", pixels)
    options = {"gallery": tmp_path / "known", "threshold": 25, "pictures": False}
    found = measure_identity(tmp_path / "catch", tmp_path / "out", **options)
    assert [row["group"] for row in found] == ["group 1", "group 1", None]


def test_one_fish_under_two_names_fits_both(model):
    gallery = np.stack(model.predict([maze(owner) for owner in (0, 0, *range(1, 7))]))
    query = model.encode(seen_again(maze(0), 70))
    scores = model.index(gallery, np.arange(8)).search(query, np.full(8, True))
    assert scores[:2].min() > 3 * scores[2:].max()


@pytest.mark.parametrize("name", ["patchnet", "rootsift"])
def test_a_pair_is_scored_by_its_pattern_whatever_the_image(name):
    model = card_source(model_card("reid", name)).load()
    odd = [np.zeros((1, 1), np.uint8), np.zeros((900, 3, 3), np.uint8), np.full((50, 50), 9, "u2")]
    images = [seen_again(maze(1), 140), maze(1)[..., 0].astype(np.uint16) * 257, maze(2), *odd]
    query, *known = model.predict(images)
    own, *others = model.compare(query, np.stack(known))
    assert own > 2 * max(others)
    assert np.isfinite(model.compare(known[-1], np.stack(known))).all()


def test_an_image_with_no_patches_can_be_searched_for_and_among(model):
    gallery = np.stack(model.predict([maze(0), np.zeros((9000, 1), np.uint8)]))
    index = model.index(gallery, np.arange(2))
    assert index.search(gallery[1], np.full(2, True)).tolist() == [0, 0]
    assert index.search(gallery[0], np.full(2, True)).argmax() == 0


def test_a_recapture_is_laid_over_its_first_photograph(model):
    first = np.pad(maze(3), ((20, 20), (0, 0), (0, 0)), "edge")
    pair = patch_training.overlay(first, seen_again(first, 75), model)
    middle = np.s_[80:200, 100:200, 1]
    assert np.corrcoef(pair.first[middle].ravel(), pair.second[middle].ravel())[0, 1] > 0.8


def test_the_places_that_training_is_told_show_the_same_skin():
    random = np.random.default_rng(0)
    for _ in range(20):
        first, second = skins.draw_view(random), skins.draw_view(random)
        places = patch_training._places(first, second)
        inside = ((places > 0) & (places < skins.SIDE - 1)).all(axis=1)
        x, y = places[inside].round().astype(int).T
        assert (
            np.abs(second.source[y, x] - first.source[::8, ::8].reshape(-1, 2)[inside]).max() < 1.2
        )


@pytest.mark.parametrize("start", ["scratch", shipped_folder("zoo/reid/patchnet.safetensors")])
def test_it_trains_on_a_users_recaptures(bench, tmp_path, monkeypatch, start):
    card = shipped_card("zoo/reid/patchnet.yaml", name="tiny", schedules={"quick": "tiny.py"})
    add_card(tmp_path, "zoo/reid", card | {"weights": None})
    (tmp_path / "zoo/reid/tiny.py").write_text(
        f"_base_ = {shipped_folder('configs/reid/patchnet_finetune.py').as_posix()!r}\n"
        "train_cfg = dict(max_iters=2)\nparam_scheduler = []\n"
        "pretraining = {'train_cfg.max_iters': 1}\n"
    )
    monkeypatch.setenv("SCLEROBENCH_CARDS", str(tmp_path))
    for owner, split in enumerate(["train"] * 3 + ["val"] * 2):
        save(tmp_path / f"fish/{split}/{owner}/a.png", maze(owner))
        save(tmp_path / f"fish/{split}/{owner}/b.png", seen_again(maze(owner), 40))
    options = ("--data", tmp_path / "fish", "--out", tmp_path, "--init", start, "--keep-failed")
    outcome = bench("train", "reid", "--model", "tiny", *options)
    assert outcome.status == 0, outcome.err
    shipped, trained = (
        read_tensors(each)["backbone.0.0.weight"].ravel()
        for each in (shipped_folder("zoo/reid/patchnet.safetensors"), tmp_path / "tiny.safetensors")
    )
    assert (0.9 < np.corrcoef(shipped, trained)[0, 1] < 1) == (start != "scratch")


def test_the_threshold_of_simulated_fish_is_not_used_on_real_ones(bench, tmp_path):
    for owner in range(6):
        folder = tmp_path / ("test" if owner < 3 else "other") / str(owner)
        save(folder / "a.png", maze(owner))
        save(folder / "b.png", seen_again(maze(owner), 40))
    command = ("run", "reid", "--data", tmp_path / "test", "--json")
    (alone,) = bench(*command, "--save", tmp_path / "run.json").json["results"]
    (again,) = bench(*command, "--model", tmp_path / "run.json").json["results"]
    for result in (alone, again):
        assert (result["threshold"], result["metrics"]["f1"]["value"]) == (None, None)
        assert result["metrics"]["top1"]["value"] == 1
    (tuned,) = bench(*command, "--val-data", tmp_path / "other").json["results"]
    assert tuned["threshold_source"] == "validation"
    assert tuned["metrics"]["precision"]["value"] == 1


def test_a_photograph_with_no_pattern_is_neither_a_match_nor_a_new_fish(tmp_path):
    rows = ["image,individual,occasion"]
    for owner in range(20):
        image = maze(owner)
        image[:, : 12 * owner] = 255
        for year, pixels in enumerate((image, seen_again(image, 30))):
            rows.append(f"{save(tmp_path / f'{owner}_{year}.png', pixels).name},{owner},{year}")
    (tmp_path / "known.csv").write_text("\n".join(rows))
    save(tmp_path / "catch/blank.png", np.zeros((240, 320, 3), np.uint8))
    save(tmp_path / "catch/blurred.png", gaussian_filter(maze(3), (25, 25, 0)))
    found = measure_identity(
        tmp_path / "catch", tmp_path / "out", gallery=tmp_path / "known.csv", pictures=False
    )
    assert [(row["decision"], row["flags"]) for row in found] == [
        ("undecided", "unlike_gallery")
    ] * 2
