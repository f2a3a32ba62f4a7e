"""No command harms its input, trains on held-out images, or reuses stale work."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from rings import BarFinder, found, ring_truth, write_coco, write_images
from sclerobench import api
from sclerobench.benchmarks import predict
from sclerobench.benchmarks.evaluation import evaluations
from sclerobench.benchmarks.options import Options
from sclerobench.core.images import image_hashes
from sclerobench.core.provenance import _without_comments
from sclerobench.zoo.checkpoints import read_info
from sclerobench.zoo.sources import object_source


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "data split set --out set --labels-only",
        "data split set --out set/again",
        "data split set/train --out set --benchmark circuli",
        "data split set --out link",
        "data convert set --out set --labels-only",
        "data convert set --out ./set/../set --to voc",
        "data convert labels.json --out labels.json",
        "data convert labels.json --images set --out set --labels-only",
        "data convert found.json --truth labels.json --out labels.json",
        "data convert found.json --truth labels.json --out found.json",
        "score circuli --data labels.json --predictions found.json --save found.json",
        "score circuli --data set --predictions found.json --save set/test/annotations.json",
        "score circuli --data set --predictions found.json --out set",
        "run circuli --data labels.json --model run.json --save run.json",
        "gate circuli --data set --baseline run.json --candidate found.json --junit run.json",
        "gate circuli --data set --baseline run.json --candidate found.json --summary found.json",
    ],
)
def test_no_output_replaces_an_input(bench, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    truth = ring_truth(6)
    labels = write_coco(tmp_path / "labels.json", truth)
    marks = write_coco(tmp_path / "found.json", found(truth))
    api.split(labels, "set", images=write_images(tmp_path / "photos", truth), benchmark="circuli")
    api.score("circuli", data=labels, predictions=marks, save="run.json")
    (tmp_path / "link").symlink_to("set")
    before = snapshot(tmp_path)
    outcome = bench(*command.split(), "--overwrite")
    assert (outcome.status, "input" in outcome.err) == (2, True)
    assert snapshot(tmp_path) == before


@pytest.fixture
def fish(tmp_path):
    """Class folders, split by folder: 24 fish to train on, 8 to validate and 8 to test."""
    for number in range(40):
        split = "train" if number < 24 else "val" if number < 32 else "test"
        folder = tmp_path / "fish" / split / ("wild" if number % 2 else "farmed")
        folder.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number).integers(0, 255, (32, 32), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / f"f{number}.png")
    return {"data": tmp_path / "fish", "specimen": "image"}


def test_leaving_a_specimen_out_keeps_the_splits(fish, tmp_path):
    path = api.train("origin", "majority", out=tmp_path / "out", leave_out=["f0"], **fish)
    training, validation = read_info(path).trained_on
    assert set(training.specimens) == {f"f{n}" for n in range(1, 24)}
    assert set(validation.specimens) == {f"f{n}" for n in range(24, 32)}


def test_leaving_a_specimen_out_is_audited(fish, tmp_path):
    folder = fish["data"] / "train" / "farmed"
    (folder / "copy.png").write_bytes((folder / "f0.png").read_bytes())
    with pytest.raises(api.BenchError, match="leak"):
        api.train("origin", "majority", out=tmp_path / "out", leave_out=["f0"], **fish)


@pytest.fixture
def twins(tmp_path):
    """Sixteen fish and no splits. Each has a mirrored copy, which passes for another fish."""
    for number in range(16):
        folder = tmp_path / "twins" / ("wild" if number % 2 else "farmed")
        folder.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number).integers(0, 255, (64, 64), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / f"f{number}.png")
        Image.fromarray(pixels[::-1]).save(folder / f"f{number}-again.png")
    return {"data": tmp_path / "twins", "specimen": "image"}


def is_in_pairs(names):
    return set(Counter(name.partition("-")[0] for name in names).values()) == {2}


def test_the_validation_split_that_we_choose_keeps_copies_together(twins, tmp_path):
    path = api.train("origin", "majority", out=tmp_path / "out", **twins)
    training, validation = read_info(path).trained_on
    assert len(training.specimens) + len(validation.specimens) == 32
    assert is_in_pairs(training.specimens)
    assert is_in_pairs(validation.specimens)


def test_folds_keep_copies_together(twins, tmp_path, monkeypatch):
    monkeypatch.setenv("SCLEROBENCH_CACHE", str(tmp_path / "cache"))
    assert len(api.run("origin", "majority", folds=3, **twins).by_image()) == 32
    checkpoints = list((tmp_path / "cache").rglob("*.safetensors"))
    assert len(checkpoints) == 3
    for path in checkpoints:
        assert all(is_in_pairs(part.specimens) for part in read_info(path).trained_on)


def test_cross_validation_leaves_the_test_split_alone(fish):
    results = api.run("origin", "majority", folds=2, **fish)
    assert set(results.by_image()["id"]) == {f"f{n}" for n in range(32)}
    seen = {each for part in results.scored[0].submission.info.trained_on for each in part.images}
    assert seen.isdisjoint(image_hashes(fish["data"] / "test" / "wild" / "f33.png"))


def test_starting_weights_may_not_have_seen_the_test_split(fish, tmp_path):
    first = api.train("origin", "majority", out=tmp_path / "first", **fish)
    (fish["data"] / "train" / "wild" / "f1.png").rename(fish["data"] / "test" / "wild" / "f1.png")
    with pytest.raises(api.BenchError, match="has seen the test images"):
        api.train("origin", "majority", out=tmp_path / "second", init=first, **fish)
    with pytest.raises(api.BenchError, match="would replace the input"):
        api.train("origin", "majority", out=tmp_path / "first", init=first, overwrite=True, **fish)


def test_the_code_version_follows_code_and_not_comments():
    plain = _without_comments(b"def blur(x):\n    return x * 2\n")
    assert plain == _without_comments(
        b'"""Filters."""\ndef blur(x):\n    """Why."""\n    return x * 2  # so\n'
    )
    assert plain != _without_comments(b"def blur(x):\n    return x * 3\n")
    assert _without_comments(b"colour = '#f00'") != _without_comments(b"colour = '#0f0'")


def test_an_interrupted_prediction_resumes(tmp_path, monkeypatch):
    class Interrupted(BarFinder):
        seen, limit = 0, 70

        def find(self, image):
            self.seen += 1
            if self.seen > self.limit:
                raise KeyboardInterrupt
            return super().find(image)

    monkeypatch.setattr(predict, "_SECONDS_BETWEEN_SAVES", -1)
    truth, model = ring_truth(50), Interrupted()
    labels = write_coco(write_images(tmp_path, truth) / "labels.json", truth)
    (evaluation,) = evaluations("circuli", labels, Options())
    source = replace(object_source(model), cache_key=str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        predict.predict(source, evaluation.dataset)
    model.seen = 0
    marks = predict.predict(source, evaluation.dataset).marks
    assert model.seen == 100 - 64, "two batches were kept"
    assert np.array_equal(marks.xyxy, evaluation.dataset.truth.xyxy)


def test_a_console_that_lacks_a_letter_still_gets_the_result(tmp_path):
    truth = ring_truth(2)
    labels = write_coco(tmp_path / "labels.json", truth)
    rows = "".join(f"{name},Łeba\n" for name in truth)
    (tmp_path / "fish.csv").write_text(f"image,river\n{rows}", encoding="utf-8")
    flags = ["--data", labels, "--predictions", labels, "--metadata", tmp_path / "fish.csv"]
    done = subprocess.run(
        [sys.executable, "-m", "sclerobench", "score", "circuli", *flags, "--by", "river"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert (done.returncode, b"\\u0141eba" in done.stdout) == (0, True)
