"""Classifiers that learn nothing, and controls that learn too much."""

import numpy as np
import pytest
from PIL import Image

EACH = ("--specimen", "image")
pytestmark = pytest.mark.usefixtures("small_models")


@pytest.fixture
def fish(tmp_path, stripes):
    return stripes(tmp_path / "fish", {"farmed": 20, "wild": 20})


def test_shuffled_classes_fail_but_the_baseline_still_trains(bench, fish, tmp_path):
    files = sorted(fish.rglob("*.png"))
    for file, other in zip(files, np.random.default_rng(0).permutation(len(files)), strict=True):
        file.rename(files[other].with_name(file.name))
    line = ("train", "origin", "--data", fish, *EACH, "--out", tmp_path / "out", "--model")
    run = bench(*line, "probe")
    assert run.status == 1
    assert "always giving the commonest class" in " ".join(run.err.split())
    assert not list((tmp_path / "out").glob("*.safetensors"))
    assert [bench(*line, model).status for model in ("majority", "corners")] == [0, 0]
    scored = bench(
        "run", "origin", "--model", "probe", "--data", fish, *EACH, "--folds", 3, "--json"
    )
    assert "The training of probe failed" in str(scored.json["results"][0]["notices"])


@pytest.mark.parametrize("darker", [0, 60])
def test_a_background_that_gives_the_class_away_is_called_out(bench, fish, tmp_path, darker):
    for file in (fish / "wild").iterdir():
        Image.open(file).point(lambda grey: max(0, grey - darker)).save(file)
    options = ("origin", "--data", fish, *EACH, "--model")
    trained = bench("train", *options, "probe", "--out", tmp_path / "out")
    scored = bench("run", *options, "corners", "--folds", 3, "--json").json["results"][0]
    assert trained.status == 0
    assert (tmp_path / "out" / "probe.curves.png").exists()
    for said in (" ".join(trained.err.split()), str(scored["notices"])):
        assert ("The control 'corners' sees only" in said) == bool(darker)
