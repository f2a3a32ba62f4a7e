"""The cards of the real stand-ins, and the options that change what a record means."""

import pytest

from sclerobench import api
from sclerobench.benchmarks.evaluation import evaluation_on
from sclerobench.benchmarks.leakage import check_recorded
from sclerobench.benchmarks.options import Options
from sclerobench.benchmarks.records import read_runs
from sclerobench.benchmarks.train import folds_of
from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.provenance import TrainingData


@pytest.fixture
def real_data(shared, monkeypatch):
    monkeypatch.setenv("SCLEROBENCH_DATA", str(shared / "data"))


@pytest.mark.usefixtures("real_data")
def test_the_embryos_are_eggs_of_80_photographs_folded_by_group():
    evaluation = evaluation_on("embryos-coco", benchmark_card("egg-detection"), Options())
    assert list(map(str, evaluation.dataset.truth.classes)) == ["egg"]
    assert len({each.file.partition(".rf.")[0] for each in evaluation.dataset.samples}) == 80
    assert [len(fold) for fold in folds_of(evaluation.benchmark, evaluation)] == [4, 4]
    assert len(evaluation.dataset.truth) == evaluation.card.counts.crops


@pytest.mark.usefixtures("real_data")
def test_the_cut_outs_are_the_same_fish_in_the_same_folds():
    origin = benchmark_card("origin")
    whole, cut = (
        evaluation_on(x, origin, Options()) for x in ("herring-otoliths", "herring-otolith-cutouts")
    )
    assert whole.dataset.truth.names == cut.dataset.truth.names
    assert folds_of(origin, whole) == folds_of(origin, cut)


def test_training_on_an_otolith_leaks_into_its_cut_out():
    truth = api.labels({"403_1": "IC", "403_2": "IC"}, specimens={"403_1": "a", "403_2": "b"})
    seen = [TrainingData("herring-otoliths", specimens=("a",))]
    found = check_recorded(Dataset(name="herring-otolith-cutouts", truth=truth), seen)
    assert (found.status, found.images) == ("found", ("403_1",))


def test_an_absent_derived_set_names_the_one_to_fetch(bench):
    run = bench("run", "origin", "--data", "herring-otolith-cutouts")
    assert (run.status, "bench data fetch herring-otoliths" in run.err) == (2, True)


def test_a_record_keeps_the_positive_class_that_was_asked_for(tmp_path):
    truth = api.labels({"a": "not hatched", "b": "hatched"})
    (path,) = api.score("egg-hatch", data=truth, predictions=truth, positive="not hatched").save(
        tmp_path
    )
    assert read_runs(path)[0].options().positive == "not hatched"


def test_a_models_own_output_is_no_training_data(tmp_path):
    guesses = {f"egg{n}": {"a": n % 2, "b": 1 - n % 2} for n in range(8)}
    with pytest.raises(InputError, match="have scores"):
        api.train("egg-hatch", "majority", data=api.labels(guesses), specimen="image", out=tmp_path)


def test_a_model_stands_beside_a_person_who_gives_no_probabilities(bench, tmp_path):
    truth, model = tmp_path / "truth.csv", tmp_path / "model.csv"
    fates = ["hatched", "not hatched"] * 5
    truth.write_text(
        "image,label,reader1\n" + "".join(f"e{n},{x},hatched\n" for n, x in enumerate(fates))
    )
    model.write_text(
        "image,p_hatched\n" + "".join(f"e{n},{0.9 - n % 2 * 0.8}\n" for n in range(10))
    )
    options = ("--data", truth, "--specimen", "image")
    assert "reader1" in bench("compare", "egg-hatch", model, "labeller:reader1", *options).out
    run = bench("compare", "egg-hatch", model, "labeller:reader1", *options, "--json")
    differences = run.json["results"][-1]["differences"]
    assert (differences["accuracy"]["value"], differences["auc"]["value"]) == (-0.5, None)
