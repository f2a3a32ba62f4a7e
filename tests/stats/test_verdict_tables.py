"""What a verdict prints is what it judged."""

import csv
import re

import numpy as np
import pytest
from scipy import stats


def write_boxes(path, found, scored):
    """Image i has its first `found[i]` rings of 20."""
    with path.open("w", newline="") as file:
        rows = [
            [f"f{image}.png", 20 * ring, 0, 20 * ring + 10, 10, *[0.9] * scored]
            for image, count in enumerate(found)
            for ring in range(count)
        ]
        header = ["image", "xmin", "ymin", "xmax", "ymax", *["score"] * scored]
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture
def judge(bench, tmp_path):
    def run(baseline, candidate, *flags, person=False):
        truth = write_boxes(tmp_path / "truth.csv", [20] * len(baseline), False)
        old = write_boxes(tmp_path / "old.csv", baseline, not person)
        new = write_boxes(tmp_path / "new.csv", candidate, True)
        shared = ("--data", truth, "--specimen", "image", *flags)
        if person:
            return bench("compare", "circuli", new, f"labeller:{old}", *shared)
        return bench("gate", "circuli", "--baseline", old, "--candidate", new, *shared)

    return run


def f1_rows(text):
    """The ends of the last interval on each row of F1: the difference's, then the loss's."""
    rows = [
        re.findall(r"([-+][\d.]+) to ([-+][\d.]+)", x) for x in text.splitlines() if x[:3] == "F1 "
    ]
    return [[float(end) for end in row[-1]] for row in rows if row]


@pytest.mark.parametrize("person", [False, True])
def test_a_nearly_perfect_candidate_shows_one_interval(judge, person):
    baseline, candidate = [20] * 17 + [3] * 3, [20] * 19 + [19]

    difference, loss = f1_rows(judge(baseline, candidate, person=person).out)
    (result,) = judge(baseline, candidate, "--json", person=person).json["results"]

    check = next(each for each in result["checks"] if each["metric"] == "f1")
    gap = result["differences"]["f1"]
    assert loss == (difference if person else [-difference[1], -difference[0]])
    assert check["bound"] == pytest.approx(gap["high"] if person else -gap["low"])
    assert loss[1] > check["margin"]
    assert check["outcome"] == "INCONCLUSIVE"


@pytest.mark.parametrize("seed", range(6))
def test_the_outcome_can_be_read_from_the_interval(judge, seed):
    random = np.random.default_rng(seed)
    baseline, candidate = (random.binomial(20, p, 24) for p in (0.9, 0.96 - 0.04 * seed))

    (result,) = judge(baseline, candidate, "--json").json["results"]

    for check in result["checks"]:
        gap, margin = result["differences"][check["metric"]], check["margin"]
        read = (
            "PASS" if gap["low"] >= -margin else "FAIL" if gap["high"] < -margin else "INCONCLUSIVE"
        )
        assert check["outcome"] == read


def test_a_margin_just_under_the_bound_gets_more_decimals(judge):
    baseline, candidate = [18, 19, 20, 17] * 6, [19, 17, 20, 17] * 6
    (result,) = judge(baseline, candidate, "--json").json["results"]
    bound = next(each["bound"] for each in result["checks"] if each["metric"] == "f1")

    for margin in (bound - 2e-6, bound + 2e-6):
        _, loss = f1_rows(judge(baseline, candidate, "--margin", f"f1={margin}").out)
        assert (loss[1] > margin) == (bound > margin)


def test_with_a_low_score_the_interval_is_students_at_ninety_percent(judge):
    baseline, candidate = np.array([8, 9, 7, 10, 6, 9]), np.array([7, 9, 8, 7, 6, 5])

    (result,) = judge(baseline, candidate, "--json").json["results"]

    oracle = stats.ttest_rel(candidate / 20, baseline / 20).confidence_interval(0.9)
    gap = result["differences"]["recall"]
    assert (gap["low"], gap["high"]) == pytest.approx(oracle)
