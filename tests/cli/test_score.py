"""`bench score` and `bench list`, as a user runs them."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
from scipy.stats import t

from rings import found, ring_truth, write_coco
from sclerobench import api
from sclerobench.tasks.detection import voc


@pytest.fixture
def sscd(shared):
    folder = shared / "data/sscd-example"
    return "--data", folder, "--predictions", folder / "detections.csv"


def values(outcome):
    return {name: each["value"] for name, each in outcome.json["results"][0]["metrics"].items()}


def test_sscd_reference_values(bench, sscd):
    outcome = bench("score", "circuli", *sscd, "--json")
    expected = {"tp": 455, "fp": 38, "fn": 17, "ap50": 0.9556889388, "f1": 0.9430051813}
    expected |= {"mce": 1.3752957790, "mce_median": 1.2004877379}
    assert {name: values(outcome)[name] for name in expected} == pytest.approx(expected, abs=1e-10)
    assert "18 transects had no truth" in outcome.err
    (result,) = outcome.json["results"]
    assert (result["samples"], result["specimens"], result["simulated"]) == (7, 5, False)
    ap = result["metrics"]["ap50"]
    assert (ap["value"] - ap["low"]) / t.ppf(0.975, 4) == pytest.approx(0.0202915706, abs=1e-10)
    tests = result["kruskal_wallis"]["angle"]
    assert tests["precision"] == pytest.approx({"h": 2.2857, "p": 0.3189}, abs=1e-4)
    assert tests["recall"] == pytest.approx({"h": 1.1429, "p": 0.5647}, abs=1e-4)


def test_sscd_by_other_protocols(bench, sscd):
    got = values(bench("score", *sscd, "--evaluator", "coco", "--json"))
    assert (got["ap50"], got["ap"]) == pytest.approx((0.9420332271, 0.4849346873), abs=1e-10)
    (scored,) = api.score("circuli", data=sscd[1], predictions=sscd[3]).scored
    exclusive = voc.evaluate(scored.truth, scored.marks, threshold=None, inclusive_pixels=False)
    assert [exclusive.totals()[name] for name in ("tp", "fp", "fn")] == [451, 42, 21]


def test_sscd_flags_on_a_copy_of_the_labels(bench, sscd, tmp_path):
    labels = shutil.copytree(sscd[1] / "anns", tmp_path / "anns")
    flags = ("--anns_dir", labels, "--img_dir", sscd[1] / "imgs", "--dets_csv", sscd[3])
    outcome = bench(
        "score", "circuli", *flags, "--iou_threshould", 0.5, "--output_dir", tmp_path / "out"
    )
    assert outcome.status == 0
    with (tmp_path / "out/results_by_image.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["imageName", "GT", "TP", "FP", "FN", "MCE", "class"]
    assert [sum(int(row[name]) for row in rows) for name in ("GT", "TP")] == [472, 455]
    assert values(bench("score", "circuli", *flags, "--difficult", "ignore", "--json"))["tp"] == 454


def test_list_and_score_import_nothing_heavy(tmp_path):
    truth = ring_truth(6)
    files = write_coco(tmp_path / "t.json", truth), write_coco(tmp_path / "p.json", found(truth))
    for arguments in (
        ["list"],
        ["score", "circuli", "--data", files[0], "--predictions", files[1]],
    ):
        command = [sys.executable, "-X", "importtime", "-m", "sclerobench", *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "sclerobench.core.errors" in imported
        assert not imported & {"torch", "mmengine", "cv2", "scipy.stats", "matplotlib", "pandas"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("score circuli --data absent/x --predictions p.json", "no such file"),
        ("score circulli --data t.json --predictions p.json", "Did you mean 'circuli'"),
        ("run circuli --data t.json --model yolo3", "Did you mean 'yolov3'"),
        ("run circuli --data sscd-exmple", "Did you mean 'sscd-example'"),
        ("run circuli --data sscd-example", "bench data fetch sscd-example"),
        ("score --evaluator cocoa --data t.json --predictions p.json", "Did you mean 'coco'"),
        ("score circuli --data t.json --predictions cut.json", "cut.json"),
        ("score circuli --data xml --predictions p.json", "a.xml"),
        ("score circuli --data t.json --predictions other.json", "fish0_0, fish0_90"),
        ("score circuli --data t.json --predictions other.json", "elsewhere"),
        ("score circuli --data t.json --predictions p.json --by angel", "Did you mean 'angle'"),
        ("score circuli --data t.json --predictions p.json --threshold nan", "must be a number"),
        ("score circuli --data t.json --predictions p.json --iou 50", "at most 1"),
        (
            "score circuli --data t.json --predictions p.json --save t.json",
            "would replace the input",
        ),
        ("score circuli --data t.json --predictions p.json --val-data t.json", "other specimens"),
        ("run circuli --data t.json --model peaks", "--images"),
        ("compare circuli p.json p.json --data t.json", "--specimen"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(bench, tmp_path, monkeypatch, line, cause):
    monkeypatch.chdir(tmp_path)
    truth = ring_truth(2)
    write_coco(tmp_path / "t.json", truth)
    write_coco(tmp_path / "other.json", found({"elsewhere": truth["fish0_0"]}))
    (tmp_path / "cut.json").write_text(
        write_coco(tmp_path / "p.json", found(truth)).read_text()[:300]
    )
    (tmp_path / "xml").mkdir()
    (tmp_path / "xml/a.xml").write_text("<annotation><object></annotation>")
    outcome = bench(*line.split())
    assert (outcome.status, outcome.out, len(outcome.err.splitlines())) == (2, "", 1)
    assert cause in outcome.err
    assert "unexpected" not in outcome.err


def test_ids_outside_the_rule_get_no_intervals(bench, tmp_path):
    truth = {f"photo {index}": boxes for index, boxes in enumerate(ring_truth(6).values())}
    files = ("--data", write_coco(tmp_path / "t.json", truth))
    files += ("--predictions", write_coco(tmp_path / "p.json", found(truth, 0.1)))
    outcome = bench("score", "circuli", *files, "--json")
    assert "low" not in outcome.json["results"][0]["metrics"]["f1"]
    assert "--specimen" in outcome.err
    table = tmp_path / "fish.csv"
    table.write_text(
        "file,fish,river\n" + "".join(f"photo {i}.png,{i // 2},{i % 2}\n" for i in range(12))
    )
    more = ("--metadata", table, "--specimen", "fish", "--by", "river", "--json")
    (result,) = bench("score", "circuli", *files, *more).json["results"]
    assert (result["specimens"], list(result["strata"]["river"])) == (6, ["0", "1"])
    assert result["metrics"]["f1"]["low"] < result["metrics"]["f1"]["value"]


def test_threshold_from_validation_data(bench, tmp_path):
    test = ring_truth(5)
    validation = {f"other{name}": boxes for name, boxes in ring_truth(3, seed=5).items()}
    marks = {
        name: ([*boxes, [390, 0, 399, 16]], [0.9] * len(boxes) + [0.7])
        for name, boxes in (test | validation).items()
    }
    files = ["--data", write_coco(tmp_path / "test.json", test)]
    files += ["--predictions", write_coco(tmp_path / "p.json", marks), "--json"]
    assert values(bench("score", "circuli", *files))["fp"] == 10
    outcome = bench(
        "score", "circuli", *files, "--val-data", write_coco(tmp_path / "v.json", validation)
    )
    assert outcome.json["results"][0]["threshold"] == pytest.approx(0.8)
    assert values(outcome)["fp"] == 0


def test_list_names_what_is_absent(bench):
    assert "bench data fetch sscd-example" in bench("list", "datasets").out
    assert "yolov3" in {each["name"] for each in json.loads(bench("list", "--json").out)["models"]}
