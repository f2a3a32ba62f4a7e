"""A small share of scripts/check_calibration.py. Its tables are in docs/methods/statistics.md."""

import importlib
from pathlib import Path

import pytest


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    return importlib.import_module("check_calibration")


def test_the_simulated_transects_have_the_circuli_papers_error_rates(script):
    baseline, _, _ = script.Transects(script.Change(), size=600).study(script.np.arange(600))
    found = script.estimate(baseline, None)

    assert found["precision"].value == pytest.approx(0.90, abs=0.02)
    assert found["recall"].value == pytest.approx(0.94, abs=0.02)


@pytest.mark.parametrize("index", [0, 2, 5, 6])
def test_a_model_at_the_margin_seldom_passes_on_forty_specimens(script, index):
    case = script.CASES[index]
    population = case.population(case.change, size=400 if index == 0 else 20_000)

    for loss, (passes, _, covers, _) in script.rates(case, population, 40, studies=300).values():
        assert loss == pytest.approx(0.02, abs=0.005)
        # The limits of 8% and 92%, eased by two standard errors of so few studies.
        assert passes <= 11
        assert covers >= 89


def test_with_one_mark_an_image_only_the_same_marks_pass_on_forty_equal_outcomes(script):
    population = script.ONE_MARK(script.Change(), size=400)
    alike = script.np.flatnonzero(population.right[0] == population.right[1])[:40]
    baseline, other, specimens = population.study(alike)
    again, _, _ = population.study(alike)

    assert script.judge(baseline, other, specimens, {"f1": 0.02}).outcome == "INCONCLUSIVE"
    assert script.judge(baseline, again, specimens, {"f1": 0.02}).outcome == "PASS"
