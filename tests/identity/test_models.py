"""The simulator and the zoo of identity, through the commands that a user gives."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from fish import add_card, folders, pattern, shipped_card, shoal
from sclerobench.benchmarks.records import read_runs
from sclerobench.catalog.lookup import model_card
from sclerobench.core.images import read_image
from sclerobench.core.settings import shipped_folder
from sclerobench.datasets.simulators.trout import simulate
from sclerobench.tasks.identity.pairing import TURNS, individuals_of, turned
from sclerobench.zoo.identity import descriptors
from sclerobench.zoo.identity.batches import Curriculum, DrawPairs
from sclerobench.zoo.identity.descriptors import straightened
from sclerobench.zoo.networks.spotnet import Spotnet
from sclerobench.zoo.sources import card_source


def trout(folder, split="val", **options):
    folder.mkdir(exist_ok=True)
    return simulate(split, folder, seed=5, **options)


def test_a_simulated_fish_depends_on_its_seed_split_and_number_alone(tmp_path):
    def first_image(name, split, count):
        made = trout(tmp_path / name, split, fish={split: count}, passages={split: [2, 1]})
        assert [len(each.clips) for each in individuals_of(made.truth)] == [2] * count
        return made.samples[0].path.read_bytes()

    assert first_image("a", "val", 1) == first_image("b", "val", 3) != first_image("c", "test", 1)


def test_histograms_have_the_papers_sizes_and_ignore_what_they_should():
    image = np.random.default_rng(0).integers(1, 255, (128, 128, 3), dtype=np.uint8)
    assert (descriptors.hog(image).shape, descriptors.lbp(image).shape) == ((2048,), (36,))
    assert descriptors.lbp(image).sum() == pytest.approx(1)
    assert descriptors.lbp(turned(image, 90)) == pytest.approx(descriptors.lbp(image), abs=1e-3)
    padded = np.pad(image, ((0, 50), (9, 0), (0, 0)))
    assert (descriptors.colours(padded) == descriptors.colours(image)).all()
    assert (descriptors.colours(image.astype(np.uint16) * 257) == descriptors.colours(image)).all()


@pytest.mark.parametrize("turn", TURNS[2:])
def test_a_turned_image_is_laid_flat_again(turn):
    image = np.kron(pattern(3), np.ones((3, 3, 1), np.uint8))
    found = descriptors.resized(straightened(turned(image, turn)), (144, 72)).astype(int)
    assert min(np.abs(each - image).mean() for each in (found, found[::-1, ::-1])) < 8
    assert not straightened(np.zeros((5, 5), np.uint8)).any()


@given(st.integers(0, 5), st.integers(0, 99))
def test_the_curriculum_bounds_the_gap_of_matched_pairs(step, seed):
    draw = DrawPairs(individuals=2)
    loader = SimpleNamespace(dataset=SimpleNamespace(pipeline=SimpleNamespace(transforms=[draw])))
    Curriculum(share=0.5).before_train(
        SimpleNamespace(iter=step, max_iters=10, train_dataloader=loader)
    )
    np.random.seed(seed)
    (individual,) = individuals_of(shoal([9]))
    gaps = [np.diff(draw.draw(individual))[0] for _ in range(40)]
    assert (min(gaps) >= 0, max(gaps)) == (True, step)


def test_patches_are_matched_as_a_plain_search_would():
    network = Spotnet((64, 32), patches=20).eval()
    with torch.inference_mode():
        features = network.encode(torch.rand(3, 3, 32, 64))
        scores = network.compare(features[:2], features)
    patches = features.numpy().reshape(3, 20, -1)
    for (first, second), score in np.ndenumerate(scores.numpy()):
        cosines = 1 - cdist(patches[first, :, 1:], patches[second, :, 1:], "cosine")
        both = (
            cosines.max(axis=1) @ patches[first, :, 0] + cosines.max(axis=0) @ patches[second, :, 0]
        )
        assert score == pytest.approx(both / 2, abs=1e-5)


def test_the_shipped_model_takes_any_image(tmp_path):
    model = card_source(model_card("reid", "spotnet")).load()
    image = read_image(trout(tmp_path, fish={"val": 1}, photographs=1).samples[0].path)
    odd = [image[..., 1], np.zeros((1, 1), np.uint8), np.zeros((900, 3, 3), np.uint8)]
    plain, deep, *rest = model.predict([image, image.astype(np.uint16) * 257, *odd])
    assert deep == pytest.approx(plain, abs=1e-4)
    assert np.isfinite(model.compare(plain, np.stack(rest))).all()


def test_measure_finds_trout_in_a_setting_that_the_model_never_saw(bench, tmp_path):
    made = trout(tmp_path / "made", fish={"val": 8}, photographs=3)
    (tmp_path / "catch").mkdir()
    for number, sample in enumerate(made.samples):
        home = tmp_path / ("catch" if number % 3 == 2 else f"known/{sample.specimen}")
        home.mkdir(parents=True, exist_ok=True)
        shutil.copy(sample.path, home)
    command = ("measure", "identity", tmp_path / "catch", "--gallery", tmp_path / "known", "--out")
    outcome = bench(*command, tmp_path / "out", "--json")
    assert sum(x["query"].startswith(x["candidate"]) for x in outcome.json["results"]) >= 7
    assert (outcome.status, outcome.json["counts"]["check"]) == (0, 8)


@pytest.mark.parametrize(
    ("model", "base", "change"),
    [("siamese", "quick", "pretrained=False"), ("spotnet", "finetune", "patches=8")],
)
def test_a_network_trains_on_a_users_folders(bench, tmp_path, monkeypatch, model, base, change):
    card = shipped_card(
        f"zoo/reid/{model}.yaml", name="tiny", schedules={"quick": "tiny.py"}, weights=None
    )
    add_card(tmp_path, "zoo/reid", card)
    (tmp_path / "zoo/reid/tiny.py").write_text(
        f"_base_ = {shipped_folder(f'configs/reid/{model}_{base}.py').as_posix()!r}\n"
        f"model = dict(size=(64, 32), {change})\n"
        "_base_.train_pipeline[0].individuals = 3\n"
        "_base_.train_pipeline[-1].size = (64, 32)\n"
        "train_cfg = dict(max_iters=2)\nparam_scheduler = []\n"
    )
    monkeypatch.setenv("SCLEROBENCH_CARDS", str(tmp_path))
    start = ["--init", shipped_folder("zoo/reid/spotnet.safetensors")] * (model == "spotnet")
    data = folders(tmp_path / "fish", 10, images=2)
    trained = bench(
        "train",
        "reid",
        "--model",
        "tiny",
        "--keep-failed",
        "--data",
        data,
        "--out",
        tmp_path,
        *start,
    )
    assert trained.status == 0, trained.err
    others = folders(tmp_path / "others", 5, images=2, first=20)
    for folder, leakage in ((others, "none"), (data, "found")):
        run = bench(
            "run", "reid", "--model", tmp_path / "tiny.safetensors", "--data", folder, "--json"
        )
        (result,) = run.json["results"]
        assert (result["leakage"]["status"], result["threshold_source"]) == (leakage, "model")


def test_a_baseline_reaches_the_leaderboard_by_gap_and_across_settings(
    bench, tmp_path, monkeypatch
):
    fish = {"train": 6, "val": 3, "test": 5}
    for name, images, options in (
        ("wet", 30, {"passages": {"train": [3], "val": [3], "test": [6]}}),
        ("dry", 10, {"photographs": 2}),
    ):
        counts, options = (
            {"samples": images, "specimens": 5},
            options | {"seed": images, "fish": fish},
        )
        card = shipped_card(
            "datasets/simulated-trout.yaml", name=name, counts=counts, options=options
        )
        add_card(tmp_path, "datasets", card)
    sets = {"datasets": ["wet", "dry"], "settings": ["wet", "dry"], "training_data": "wet"}
    add_card(tmp_path, "benchmarks", shipped_card("benchmarks/reid.yaml", name="small", **sets))
    add_card(tmp_path, "zoo/small", shipped_card("zoo/reid/hog-svm.yaml", benchmark="small"))
    monkeypatch.setenv("SCLEROBENCH_CARDS", str(tmp_path))
    assert bench("run", "small", "--model", "hog-svm", "--save", tmp_path / "runs").status == 0
    assert (
        bench("leaderboard", "--runs", tmp_path / "runs", "--out", tmp_path / "BOARD.md").status
        == 0
    )
    page = (tmp_path / "BOARD.md").read_text(encoding="utf-8")
    dry, wet = (read_runs(each)[0].result for each in sorted((tmp_path / "runs").rglob("*.json")))
    assert wet.strata["gap"]["1"]["auc"].value > 0.6
    for gap, metrics in (*wet.strata["gap"].items(), ("apart", dry.metrics)):
        assert f"| {gap} | hog-svm (quick) | {metrics['accuracy'].value:.3f} |" in page
    change = dry.metrics["auc"].value - wet.metrics["auc"].value
    assert f"| {change:+.3f} |" in page.partition("Across settings")[2]


def test_with_no_validation_data_a_model_decides_at_even_odds(bench, tmp_path):
    options = ("--model", "colour-control", "--cross-validate", "--folds", 2, "--json")
    (result,) = bench("run", "reid", "--data", folders(tmp_path, 8), *options).json["results"]
    assert (result["threshold"], result["threshold_source"]) == (0, "model")


def test_other_data_cannot_choose_the_threshold_of_a_model_that_the_run_trains(bench, tmp_path):
    own, other = folders(tmp_path / "own", 8), folders(tmp_path / "other", 8, first=10)
    options = ("--model", "colour-control", "--cross-validate", "--folds", 2)
    outcome = bench("run", "reid", "--data", own, "--val-data", other, *options)
    assert outcome.status == 2
    assert "Leave out --val-data" in outcome.err
