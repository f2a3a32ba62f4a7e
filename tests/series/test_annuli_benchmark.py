"""The annuli benchmark: its evaluator, its models, and the commands that they run through."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_bipartite_matching
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import sclerobench.api as api
from sclerobench.core.annotations import Sample
from sclerobench.datasets.simulators.scale import growth
from sclerobench.stats.estimates import estimate
from sclerobench.tasks.series.annotations import Ageing, Circuli, Series
from sclerobench.tasks.series.annuli import evaluate
from sclerobench.zoo.sources import trained_source

CIRCULI = Circuli(np.arange(1.0, 61) * 10)


def scored(true, given):
    samples = [Sample(str(number)) for number in range(len(true))]
    truth = Series.of(samples, true, [CIRCULI] * len(true))
    return evaluate(truth, Series.of(samples, given), threshold=None)


def values(done):
    return {name: each["value"] for name, each in done.json["results"][0]["metrics"].items()}


def test_the_metrics_of_four_fish_worked_by_hand():
    true = [
        Ageing(annuli=(300,), first_marine=100, sea_age=1),
        Ageing(annuli=(50, 300), first_marine=100, sea_age=2),
        Ageing(annuli=(300, 500), first_marine=100),
        Ageing(annuli=(300,), first_marine=100),
    ]
    given = [
        Ageing(annuli=(320,), first_marine=120, sea_age=1, confidence=0.99),
        Ageing(annuli=(290, 590), first_marine=130, sea_age=2, confidence=0.6, flags=("x",)),
        Ageing(annuli=(330,), first_marine=100, sea_age=1, confidence=0.99),
        Ageing(),
    ]
    metrics = {name: each.value for name, each in estimate(scored(true, given), None).items()}
    assert metrics == pytest.approx(
        {
            "agreement": 1 / 4,
            "f1": 2 * 2 / (5 + 4),
            "age_agreement": 2 / 4,
            "first_marine": 2 / 4,
            "ok_share": 2 / 4,
            "ok_agreement": 1 / 2,
        }
    )


@given(*[st.sets(st.integers(1, 20), min_size=1, max_size=6).map(sorted)] * 2)
def test_matching_finds_as_many_pairs_as_scipy(true, found):
    near = csr_matrix(np.abs(np.subtract.outer(true, found)) <= 2)
    given = Ageing(annuli=tuple(found), numbered=True)
    evidence = scored([Ageing(annuli=tuple(10.0 * each for each in true))], [given])
    assert evidence.matched[0] == np.sum(maximum_bipartite_matching(near) >= 0)


def test_a_model_that_gives_only_ages_has_no_f1():
    evidence = scored([Ageing(annuli=(300,))] * 2, [Ageing(age=1), Ageing(age=2)])
    assert {k: v.value for k, v in estimate(evidence, None).items()} == {
        "agreement": 0.5,
        "age_agreement": 0.5,
    }


def test_run_compare_gate_and_report_on_a_users_table(bench, write, aged):
    data = ("--data", write("fish.csv", aged))
    ours = bench("run", "annuli", *data, "--json", "--save", "ours.json")
    assert values(ours)["age_agreement"] >= 0.9
    assert ours.json["results"][0]["leakage"]["status"] == "none"
    ones = write("ones.csv", [{"id": row["id"], "sea_age": 1} for row in aged])
    assert values(bench("score", "annuli", *data, "--predictions", ones, "--json")) == {
        "agreement": 0.5,
        "age_agreement": 0.5,
    }
    assert bench("compare", "annuli", "ours.json", "dips", *data).status == 0
    candidate = ("--candidate", f"model:{ones}", "--baseline", "ours.json")
    assert bench("gate", "annuli", *candidate, *data).status == 1
    assert bench("run", "annuli", "--model", "dips", *data, "--save", "dips.json").status == 0
    assert bench("report", "dips.json", *data, "--out", "report.html").status == 0
    assert "wrong count of annuli" in Path("report.html").read_text()


def test_the_output_of_measure_scores_as_the_model_does(bench, write, aged):
    data = ("--data", write("fish.csv", aged))
    bench("measure", "annuli", "fish.csv", "--species", "atlantic-salmon", "--out", "out")
    direct = values(bench("run", "annuli", *data, "--json"))
    marks, ages = (
        values(bench("score", "annuli", *data, "--predictions", name, "--json"))
        for name in ("out", "out/summary.csv")
    )
    assert (marks["agreement"], marks["f1"]) == (direct["agreement"], direct["f1"])
    assert (ages["age_agreement"], ages["ok_share"]) == (
        direct["age_agreement"],
        direct["ok_share"],
    )


def test_distances_in_another_unit_are_refused(bench, write, aged):
    pixels = write("px.csv", [{"id": row["id"], "annulus_distance_1": 900} for row in aged])
    done = bench("score", "annuli", "--data", write("fish.csv", aged), "--predictions", pixels)
    assert (done.status, "unit" in done.err) == (2, True)


def test_two_readers_agree(bench, write, aged):
    later = [row | {"annulus_1": row["annulus_1"] + 3 * (n < 6)} for n, row in enumerate(aged)]
    files = write("a.csv", aged), write("b.csv", later)
    metrics = values(bench("agree", *files, "--evaluator", "annuli", "--json"))
    assert (metrics["agreement"], metrics["f1"]) == (1, pytest.approx(54 / 60))


def test_a_split_reads_back_and_leakage_is_found_in_any_unit(bench, write, aged):
    assert (
        bench(
            "data", "split", write("fish.csv", aged), "--benchmark", "annuli", "--out", "s"
        ).status
        == 0
    )
    bench("train", "annuli", "--model", "majority", "--data", "s", "--out", "m")
    model = ("run", "annuli", "--model", "m/majority.safetensors", "--json", "--data")
    assert bench(*model, "s").json["results"][0]["leakage"]["status"] == "none"
    renamed = [
        {k: v * 1000 if k[0] == "c" else v for k, v in row.items()} | {"id": f"x{row['id']}"}
        for row in aged
    ]
    assert (
        bench(*model, write("um.csv", renamed)).json["results"][0]["leakage"]["status"] == "found"
    )


def test_the_discriminant_analysis_is_scikit_learns(write):
    rng = np.random.default_rng(1)
    ages = rng.integers(1, 3, 300)
    fish = [
        Circuli(
            np.cumsum(rng.uniform(1, 3, 10 + age)),
            rng.normal(90 + 8 * age, 9),
            rng.choice(["a", "b"]),
        )
        for age in ages
    ]
    rows = [
        {"id": number, "age": age, "length": each.length, "site": each.site}
        | {f"c{n}": at for n, at in enumerate(each.positions, 1)}
        for number, (age, each) in enumerate(zip(ages, fish, strict=True))
    ]
    weights = api.train("annuli", model="discriminant", data=write("fish.csv", rows), out="m")
    ours = [each.age for each in trained_source("annuli", str(weights)).load().predict(fish)]
    variables = [(*(x.positions[[-1, 7]] - x.positions[1]), x.length, x.site == "b") for x in fish]
    theirs = QuadraticDiscriminantAnalysis().fit(variables, ages).predict(variables)
    # We divide the covariance by n - 1, as R does, which moves a fish on the boundary.
    assert np.sum(ours != theirs) <= 1


def test_the_simulators_constants_are_those_of_the_training_years(shared, monkeypatch):
    monkeypatch.setenv("SCLEROBENCH_DATA", str(shared / "data"))
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/check_annuli.py"))
    assert script["tagged_stages"]() == (growth.TAGGED_STAGES, growth.TAGGED_SEA_SPACING_MM)
