"""A paper's model is a rival only once it is really trained, and then its record stands in."""

import json

import pytest

from sclerobench.benchmarks import baselines, leaderboard, train
from sclerobench.core.errors import InputError
from sclerobench.core.settings import shipped_folder

ROWS = shipped_folder("results") / "circuli" / "simulated-transects"


def compared(bench, first, second):
    records = (ROWS / f"{name}.json" for name in (first, second))
    line = ("compare", "circuli", *records, "--data", "simulated-transects", "--json")
    return bench(*line).json["results"][0]


def test_the_difference_is_given_but_no_win_is_claimed(bench):
    for pair in (
        ("yolov3-quick-seed0", "ringnet-full-seed0"),
        ("ringnet-full-seed0", "yolov3-quick-seed0"),
    ):
        result = compared(bench, *pair)
        assert result["differences"]["f1"]["low"] * result["differences"]["f1"]["high"] > 0
        assert result["better"] is None
        assert "yolov3 is undertrained" in result["conclusion"]


def test_a_win_over_another_model_is_still_claimed(bench):
    assert compared(bench, "peaks", "ringnet-full-seed0")["better"] == "ringnet"


@pytest.fixture
def long_row(tmp_path, monkeypatch):
    """The only shipped row: the marks of a quick training, under the name of a long one."""
    record = json.loads((ROWS / "yolov3-quick-seed0.json").read_bytes())
    record["runs"][0]["model"]["schedule"] = "standard"
    record["runs"][0]["provenance"]["hardware"] = "another machine"
    file = tmp_path / "results/circuli/simulated-transects/yolov3-standard-seed0.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(record))

    def refuse(recipe, *_):
        raise InputError(f"It would train {recipe.schedule}.")

    for module in (baselines, leaderboard):
        monkeypatch.setattr(module, "shipped_folder", lambda name: tmp_path / name)
    monkeypatch.setattr(train, "weights_for", refuse)
    monkeypatch.chdir(tmp_path)
    return file


RIVALS = ("compare", "circuli", "yolov3", ROWS / "ringnet-full-seed0.json")


def test_compare_takes_the_long_record_and_may_claim_a_win(bench, long_row):
    outcome = bench(*RIVALS, "--data", "simulated-transects", "--json")
    (result,) = outcome.json["results"]
    by_file = compared(bench, "yolov3-quick-seed0", "ringnet-full-seed0")
    assert result["differences"] == by_file["differences"]
    assert result["better"] == "ringnet"
    assert "the record of its standard schedule" in outcome.err


def test_another_training_or_other_labels_are_not_answered_from_the_record(bench, long_row):
    line = (*RIVALS, "--data", "simulated-transects")
    assert "It would train quick" in bench(*line, "--schedule", "quick").err
    assert "It would train quick" in bench(*line, "--seed", 1).err
    long_row.write_text(long_row.read_text().replace('"truth_hash": "', '"truth_hash": "0'))
    assert "It would train quick" in bench(*line).err


def test_every_row_is_run_again_but_a_long_one_is_only_scored(bench, long_row, monkeypatch):
    monkeypatch.setattr(leaderboard, "all_cards", lambda *_: [])
    assert bench("run", "circuli", "--all", "--save", "again").status == 0
    old, new = (
        json.loads(file.read_bytes())["runs"][0]
        for file in (long_row, next((long_row.parents[3] / "again").rglob("*.json")))
    )
    assert new["result"]["metrics"]["ap50"] == pytest.approx(old["result"]["metrics"]["ap50"])
    assert new["provenance"]["hardware"] == "another machine"
    page = (long_row.parents[3] / "LEADERBOARD.md").read_text(encoding="utf-8")
    assert "The baseline is yolov3 (standard)" in page
    assert "on one CPU core" in page
    assert "It would train standard" in bench("run", "circuli", "--all", "--retrain").err


def test_no_quick_row_is_added_for_a_model_that_needs_hours(long_row):
    assert [job.model for job in leaderboard.leaderboard_jobs("focus")] == ["orientation"]
