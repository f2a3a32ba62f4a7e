"""Every shipped card is sound, and a bad card is refused."""

import json

import pytest
import yaml

from rings import ring_truth, write_coco, write_images
from sclerobench.benchmarks.evaluation import evaluation_on
from sclerobench.benchmarks.options import Options
from sclerobench.catalog import lookup
from sclerobench.catalog.cards import BenchmarkCard, DatasetCard, EvaluatorCard, ModelCard
from sclerobench.core.errors import InputError
from sclerobench.core.settings import shipped_folder
from sclerobench.tasks.task import evaluator_module, task_named
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.sources import card_source

BENCHMARKS = lookup.all_cards(BenchmarkCard)
MODELS = [card for each in BENCHMARKS for card in lookup.all_cards(ModelCard, each.name)]


def metrics_of(evaluator):
    return evaluator_module(evaluator.protocol).EVIDENCE.METRICS.keys()


@pytest.mark.parametrize("card", BENCHMARKS, ids=lambda card: card.name)
def test_a_benchmark_names_what_exists(card):
    evaluator = lookup.evaluator_card(card.evaluator)
    assert evaluator.task == card.task
    assert {*card.metrics, *card.margins} <= metrics_of(evaluator)
    assert any(lookup.dataset_card(name).simulator for name in card.datasets)
    recommended = lookup.model_card(card.name, card.recommended)
    assert card_source(recommended) or "quick" in recommended.schedules, "it must work at once"
    assert recommended.weights or lookup.dataset_card(card.training_data).simulator
    if card.evaluator == "ages":
        assert lookup.model_card(card.name, "median").origin == "baseline"
    elif card.task == "classification":
        assert card.positive in card.classes
        assert lookup.model_card(card.name, "majority").origin == "baseline"


@pytest.mark.parametrize("card", lookup.all_cards(EvaluatorCard), ids=lambda card: card.name)
def test_an_evaluator_gates_its_own_metrics(card):
    assert card.margins.keys() <= metrics_of(card)


@pytest.mark.parametrize("card", MODELS, ids=lambda card: f"{card.benchmark}/{card.name}")
def test_a_model_has_its_configs_and_small_simulated_weights(card):
    assert not card.schedules or {"quick", "full"} <= card.schedules.keys()
    assert all(config_path(card, schedule).is_file() for schedule in card.schedules)
    if card.weights:
        assert (lookup.card_folder(card) / card.weights).stat().st_size < 5e6
        # Shipped weights may learn from published tables of measurements, and from no real image.
        has_images = task_named(lookup.benchmark_card(card.benchmark).task).has_images
        assert {each.simulated for each in card_source(card).info.trained_on} == {has_images}


@pytest.mark.parametrize(
    "card", [x for x in lookup.all_cards(DatasetCard) if x.files], ids=lambda card: card.name
)
def test_a_real_data_set_has_its_cards_checksums_and_counts(card, shared):
    benchmark = next((each for each in BENCHMARKS if card.name in each.datasets), None)
    evaluation = evaluation_on(shared / "data" / card.name, benchmark, Options())
    assert evaluation.card.name == card.name, "only an exact copy is given the card"
    assert len(set(evaluation.dataset.specimens)) == card.counts.specimens


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("mine", {"colour": "red"}, "unknown field `colour`"),
        ("mine", {"citation": ""}, "citation"),
        ("mine", {"task": "juggling"}, "task"),
        ("mine", {"name": "other"}, "file's name"),
        ("mine", {"metrics": json.loads("[" * 60 + "]" * 60)}, "nested"),
        ("circuli", {}, "taken"),
    ],
)
def test_a_bad_card_is_refused(tmp_path, monkeypatch, name, change, cause):
    card = yaml.safe_load(shipped_folder("benchmarks/circuli.yaml").read_text())
    (tmp_path / "benchmarks").mkdir()
    (tmp_path / f"benchmarks/{name}.yaml").write_text(
        yaml.safe_dump(card | {"name": name} | change)
    )
    monkeypatch.setenv("SCLEROBENCH_CARDS", str(tmp_path))
    with pytest.raises(InputError, match=cause):
        lookup.benchmark_card(name)


def test_an_installed_package_adds_cards_and_a_back_end(bench, tmp_path):
    package, listing = tmp_path / "lab_cards", tmp_path / "lab_cards-1.dist-info"
    (package / "zoo/circuli").mkdir(parents=True)
    (package / "__init__.py").write_text(
        "from rings import BarFinder\ndef load(card, weights): return BarFinder()"
    )
    (package / "zoo/circuli/bars.yaml").write_text(
        "{name: bars, version: 1, title: Bars, benchmark: circuli, backend: lab, origin: baseline}"
    )
    listing.mkdir()
    (listing / "METADATA").write_text("Name: lab-cards\nVersion: 1")
    (listing / "entry_points.txt").write_text(
        "[sclerobench.cards]\nlab = lab_cards\n[sclerobench.zoo.backends]\nlab = lab_cards"
    )
    truth = ring_truth(2)
    labels = write_coco(write_images(tmp_path / "data", truth) / "labels.json", truth)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        lookup._plug_ins.cache_clear()
        outcome = bench("run", "circuli", "--model", "bars", "--data", labels, "--json")
    lookup._plug_ins.cache_clear()
    assert outcome.json["results"][0]["metrics"]["f1"]["value"] == 1
