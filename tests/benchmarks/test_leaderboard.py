"""Run records, and the leaderboard that is made from them."""

import json

import pytest

from rings import found, ring_truth, write_coco
from sclerobench.benchmarks.records import read_folder, read_runs
from sclerobench.core.errors import InputError
from sclerobench.core.settings import shipped_folder
from sclerobench.stats.estimates import estimate


@pytest.fixture
def runs(bench, tmp_path):
    truth = ring_truth(12)
    labels = write_coco(tmp_path / "esk.json", truth)
    for name, miss, seed in (("good", 0.05, 1), ("alike", 0.05, 2), ("poor", 0.5, 3)):
        marks = write_coco(tmp_path / f"{name}.json", found(truth, miss, seed))
        bench(
            "score",
            "circuli",
            "--data",
            labels,
            "--predictions",
            marks,
            "--save",
            tmp_path / "runs",
        )
    return tmp_path / "runs"


def test_rank_ranges_and_check(bench, runs, tmp_path):
    page = tmp_path / "BOARD.md"
    assert bench("leaderboard", "--runs", runs, "--out", page).status == 0
    for row in ("| 1-2 | good.json |", "| 1-2 | alike.json |", "| 3 | poor.json |"):
        assert row in page.read_text(encoding="utf-8")
    assert bench("leaderboard", "--runs", runs, "--out", page, "--check").status == 0
    next(runs.rglob("poor*")).unlink()
    assert bench("leaderboard", "--runs", runs, "--out", page, "--check").status == 1
    assert bench("leaderboard", "--runs", runs, "--out", page).status == 0


def test_someone_elses_page_is_not_overwritten(bench, runs, tmp_path):
    page = tmp_path / "notes.md"
    page.write_text("mine")
    assert bench("leaderboard", "--runs", runs, "--out", page).status == 2
    assert page.read_text() == "mine"


def test_a_later_or_damaged_record_is_refused(runs):
    path = next(runs.rglob("good*"))
    content = path.read_text()
    path.write_text(json.dumps(json.loads(content) | {"version": 99}))
    with pytest.raises(InputError, match="99"):
        read_runs(path)
    path.write_text(content[:500])
    with pytest.raises(InputError, match="not a whole run record"):
        read_runs(path)


def test_the_projects_leaderboard_is_current(bench):
    assert bench("leaderboard", "--check", "--out", shipped_folder("LEADERBOARD.md")).status == 0


def test_pretrained_weights_have_no_rank_at_equal_budget():
    page = shipped_folder("LEADERBOARD.md").read_text(encoding="utf-8")
    rows = [line.split("|") for line in page.splitlines() if line.count("|") > 4]
    ranks = {row[1].strip() for row in rows if row[3].strip() in ("orientation", "bandnet")}
    assert ranks == {""}


def test_shipped_rows_of_one_data_set_share_its_labels():
    runs = read_folder(shipped_folder("results"))
    tables = {(run.result.benchmark, run.result.dataset) for run in runs}
    labels = {(run.result.benchmark, run.result.dataset, run.provenance.truth_hash) for run in runs}
    assert len(labels) == len(tables)


def test_shipped_records_follow_from_their_evidence():
    for run in read_folder(shipped_folder("results")):
        again = estimate(run.evidence(), run.specimens)
        recorded = {name: each.value for name, each in run.result.metrics.items()}
        assert {name: again[name].value for name in recorded} == pytest.approx(recorded)
        assert (run.predictions is None) == (run.kind == "published")


@pytest.mark.parametrize("row", ["sscd", "peaks"])
def test_verify_reruns_a_row(bench, shared, monkeypatch, tmp_path, row):
    monkeypatch.setenv("SCLEROBENCH_DATA", str(shared / "data"))
    name = f"circuli/sscd-example/{row}"
    assert bench("leaderboard", "--verify", name).status == 0
    record = json.loads(shipped_folder(f"results/{name}.json").read_text(encoding="utf-8"))
    record["runs"][0]["result"]["metrics"]["f1"]["value"] -= 0.01
    (tmp_path / "moved.json").write_text(json.dumps(record))
    assert bench("leaderboard", "--runs", tmp_path, "--verify", name).status == 1
