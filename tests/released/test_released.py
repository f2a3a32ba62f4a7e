"""What a release stored must open in every later one. Each release wrote its folder here."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from sclerobench import api
from sclerobench.benchmarks.records import read_runs
from sclerobench.core.annotations import Sample
from sclerobench.tasks.identity.annotations import Identities, Sighting
from sclerobench.zoo.checkpoints import read_info

FIRST = Path(__file__).with_name("0.1.0")


def test_a_record_keeps_its_settings_and_scores():
    (run,) = read_runs(FIRST / "run.json")
    options = run.options()
    assert (options.evaluator, options.iou, options.threshold) == ("voc50", 0.6, 0.6)
    assert run.evidence().totals()["tp"] == run.result.metrics["tp"].value == 19
    again = api.score(
        "circuli", data=FIRST / "labels.json", predictions=FIRST / "run.json", iou=0.6
    )
    assert again.metrics == run.result.metrics


def test_a_record_gives_a_report_and_a_leaderboard_without_its_labels(tmp_path):
    page = api.report(FIRST / "run.json", out=tmp_path / "report.html").read_text(encoding="utf-8")
    board = api.leaderboard(FIRST, tmp_path / "board.md").read_text(encoding="utf-8")
    assert "0.776" in page
    assert "0.776" in board


def test_a_record_of_a_later_format_is_refused_by_name(tmp_path):
    text = (FIRST / "run.json").read_text().replace('"version":1', '"version":99', 1)
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(api.BenchError, match="sclerobench-runs 99"):
        read_runs(tmp_path / "run.json")


def test_the_same_fish_keep_the_hash_that_puts_old_and_new_records_in_one_table():
    def hashed(**stated):
        sightings = (Sighting("one", "clip", 3, "trout", **stated), Sighting("two"))
        return Identities(samples=(Sample("a"), Sample("b")), sightings=sightings).fingerprint()

    assert hashed() == "91eea1be345c16726ae0"
    assert len({hashed(), hashed(side="left"), hashed(occasion="2020")}) == 3


def test_a_split_keeps_its_specimens():
    scored = api.score(
        "circuli", data=FIRST / "split", predictions=FIRST / "run.json", split="train"
    )
    assert (scored[0].samples, scored[0].specimens) == (3, 3)


def test_a_checkpoint_runs():
    assert read_info(FIRST / "majority.safetensors").benchmark == "origin"
    truth = api.labels({"a": "wild", "b": "wild", "c": "wild", "d": "farmed"})
    images = {name: np.full((8, 8), 9, np.uint8) for name in "abcd"}
    results = api.run("origin", FIRST / "majority.safetensors", data=truth, images=images)
    assert results.metrics["accuracy"].value == 0.75


def test_the_outside_record_and_split(shared, tmp_path):
    stored, data = shared / "released" / "0.1.0", shared / "data" / "sscd-example"
    results = api.score("circuli", data=data, predictions=stored / "baseline.json")
    assert results.metrics["f1"].value == pytest.approx(0.9738, abs=5e-5)
    copy = shutil.copytree(stored / "split", tmp_path / "split")
    found = [
        api.score("circuli", data=copy, predictions=stored / "baseline.json", split=split)[0]
        for split in ("train", "val", "test", "all")
    ]
    assert [each.samples for each in found] == [5, 1, 1, 7]
    assert found[-1].specimens == 5
