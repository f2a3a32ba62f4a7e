"""`bench compare` and `bench gate` on prediction files."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import t

from rings import found, ring_truth, write_coco, write_images

SPECIMEN = ("--specimen", "(.+)_")


@pytest.fixture
def gate(bench, tmp_path):
    def run(truth, baseline, candidate, *more):
        files = {"data": truth, "baseline": baseline, "candidate": candidate}
        flags = [
            part
            for name, marks in files.items()
            for part in (
                f"--{name}",
                write_coco(tmp_path / name / f"{name}.json", marks)
                if isinstance(marks, dict)
                else marks,
            )
        ]
        return bench("gate", "circuli", *flags, *SPECIMEN, *more)

    return run


@pytest.mark.parametrize(
    ("scales", "miss", "status", "verdict"),
    [
        (25, 0.05, 0, "PASS"),
        (25, 0.4, 1, "FAIL"),
        (3, 0.05, 3, "INCONCLUSIVE"),
        (12, 0.05, 3, "INCONCLUSIVE"),
    ],
)
def test_verdicts_and_statuses(gate, tmp_path, scales, miss, status, verdict):
    truth = ring_truth(scales)
    reports = ("--junit", tmp_path / "gate.xml", "--summary", tmp_path / "gate.md", "--json")
    outcome = gate(truth, found(truth, 0.05), found(truth, miss), *reports)
    (result,) = outcome.json["results"]
    assert (outcome.status, result["verdict"]) == (status, verdict)
    assert verdict in (tmp_path / "gate.md").read_text(encoding="utf-8")
    failures = ElementTree.parse(tmp_path / "gate.xml").findall(".//failure")
    assert {each.get("type") for each in failures} == {verdict} - {"PASS"}
    if verdict == "PASS":
        assert result["unseen_share"] == pytest.approx(1 - 0.05 ** (1 / scales))


def test_fixed_set_and_margins(gate):
    truth = ring_truth(3)
    worse = found(truth, 0.15)
    assert gate(truth, found(truth), worse, "--fixed-set").status == 1
    outcome = gate(
        truth, found(truth), worse, "--fixed-set", "--margin", "f1=0.3", "--margin", "ap50=0.3"
    )
    assert outcome.status == 0
    assert "no claim about new specimens" in outcome.out


def test_no_output_or_nan_never_passes(gate, tmp_path):
    truth = ring_truth(25)
    nothing = found(truth, 1.0)
    assert gate(truth, found(truth), nothing, "--fixed-set").status == 1
    assert "finds almost nothing" in gate(truth, found(truth, 0.95), found(truth)).err
    broken = found(truth)
    broken["fish3_0"][1][0] = np.nan
    assert gate(truth, found(truth), broken).status == 2
    assert "model:" in gate(truth, found(truth), truth).err
    unscored = write_coco(tmp_path / "unscored.json", truth)
    assert gate(truth, found(truth), f"model:{unscored}").status == 3, "no scores, so no AP"


def test_a_stale_baseline_cannot_let_a_worse_candidate_pass(gate):
    truth = ring_truth(40)
    stale = dict(list(found(truth).items())[:44])
    assert gate(truth, stale, found(truth, 0.2)).status == 1


def test_renamed_training_images_are_refused(gate, tmp_path):
    truth = ring_truth(25)
    images = write_images(tmp_path / "images", truth)
    training = write_images(tmp_path / "training", {"old_0": ring_truth(1, seed=9)["fish0_0"]})
    flags = ("--images", images, "--trained-on", training, "--junit", tmp_path / "gate.xml")
    assert gate(truth, found(truth), found(truth), *flags).status == 0
    shutil.copy(images / "fish7_90.png", training / "renamed_0.png")
    outcome = gate(truth, found(truth), found(truth), *flags)
    assert outcome.status == 2
    assert "fish7_90" in outcome.err
    assert not (tmp_path / "gate.xml").read_text(), "the earlier PASS must not remain"


def test_a_pinned_baseline_is_rescored_against_todays_labels(bench, gate, tmp_path):
    truth, pinned = ring_truth(25), tmp_path / "pinned.json"
    labels, marks = (
        write_coco(tmp_path / "t.json", truth),
        write_coco(tmp_path / "p.json", found(truth)),
    )
    bench("score", "circuli", "--data", labels, "--predictions", marks, "--save", pinned)
    assert tmp_path.name not in pinned.read_text()
    corrected = {name: boxes[1:] for name, boxes in truth.items()}
    (result,) = gate(corrected, pinned, found(corrected), "--json").json["results"]
    assert (result["baseline"]["metrics"]["fp"]["value"], result["verdict"]) == (50, "PASS")
    grown = ring_truth(26)
    outcome = gate(grown, pinned, found(grown))
    assert outcome.status == 2
    assert "fish25_0" in outcome.err


def test_paired_difference_equals_a_jackknife_by_hand(bench, tmp_path):
    truth = ring_truth(8)
    sides = {"good": found(truth, 0.05), "poor": found(truth, 0.3, seed=2)}
    files = [write_coco(tmp_path / f"{name}.json", marks) for name, marks in sides.items()]
    data = ("--data", write_coco(tmp_path / "t.json", truth), *SPECIMEN)
    (result,) = bench("compare", "circuli", *files, *data, "--json").json["results"]
    good, poor = (np.array([len(x[0]) for x in side.values()]) for side in sides.values())
    by_scale = (poor - good).reshape(8, 2).sum(axis=1) / 40
    half = t.ppf(0.975, 7) * by_scale.std(ddof=1) / np.sqrt(8)
    expected = {
        "value": by_scale.mean(),
        "low": by_scale.mean() - half,
        "high": by_scale.mean() + half,
    }
    assert result["differences"]["recall"] == pytest.approx(expected)
    assert result["better"] == "good.json"
    assert (
        result["most_different"][0]["id"]
        == list(truth)[np.argmin(poor / (poor + 20) - good / (good + 20))]
    )
    same = bench("compare", "--evaluator", "voc50", files[0], files[0], *data)
    assert "Neither is shown to be better" in same.out


def test_different_floors_also_give_ap_at_the_common_one(bench, tmp_path):
    truth = ring_truth(6)
    low = {name: (boxes, [0.1] * 10 + [0.8] * 10) for name, boxes in truth.items()}
    cut = {name: (boxes[10:], [0.8] * 10) for name, boxes in truth.items()}
    files = [write_coco(tmp_path / f"{name}.json", x) for name, x in (("low", low), ("cut", cut))]
    data = ("--data", write_coco(tmp_path / "t.json", truth), *SPECIMEN, "--json")
    (result,) = bench("compare", "circuli", *files, *data).json["results"]
    assert result["differences"]["ap50"]["value"] == pytest.approx(-0.5)
    assert result["common_floor"]["floor"] == 0.8
    assert result["common_floor"]["differences"]["ap50"]["value"] == 0


def test_against_people_who_read_some_of_the_images(bench, tmp_path):
    truth = ring_truth(30)
    careless = {name: boxes[4:] for name, boxes in list(truth.items())[:44]}
    contenders = [
        write_coco(tmp_path / f"{name}.json", marks)
        for name, marks in (("model", found(truth, 0.1)), ("careless", careless), ("exact", truth))
    ]
    contenders[1:] = [f"labeller:{each}" for each in contenders[1:]]
    data = ("--data", write_coco(tmp_path / "t.json", truth), *SPECIMEN)
    first, second = bench("compare", "circuli", *contenders, *data, "--json").json["results"]
    assert (first["samples"], first["baseline"]["samples"], second["samples"]) == (44, 44, 60)
    assert (first["verdict"], second["verdict"]) == ("PASS", "FAIL")
    assert "as good as a person" in first["conclusion"]
    assert first["metrics"]["ap50"]["value"] is None
    assert first["per_image"]["model"]["fn"]["median"] == 4
    assert second["against_labeller"]["f1"] == second["baseline"]["metrics"]["f1"]
    text = bench("compare", "circuli", *contenders[:2], *data).out
    assert "44 transects that both cover" in text
    assert "176 (4; 4 to 4)" in text
