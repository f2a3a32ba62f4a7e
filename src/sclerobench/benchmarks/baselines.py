"""The papers' models as they were really trained. That is slow, so their records stand in."""

from sclerobench.benchmarks.contenders import Contender
from sclerobench.benchmarks.evaluation import Evaluation
from sclerobench.benchmarks.records import Run, read_runs
from sclerobench.catalog.cards import ModelCard
from sclerobench.catalog.lookup import card_names, model_card
from sclerobench.core.progress import notify
from sclerobench.core.provenance import ModelInfo
from sclerobench.core.settings import shipped_folder

_LONGEST_FIRST = ("full", "standard")


def cost_of(run: Run) -> str | None:
    """The time that its training takes, where that is too long to do unasked."""
    card = _card_of(run.model)
    cost = card.costs.get(run.model.schedule or "") if card else None
    return cost and cost + " for each fold" * run.cross_validated


def is_undertrained(info: ModelInfo) -> bool:
    """Whether this is a paper's model that has had only a few minutes, or has learnt nothing."""
    card, failed = _card_of(info), info.check is not None and info.check.is_failure
    return card is not None and card.origin == "paper" and (info.schedule == "quick" or failed)


def baseline_among(runs: list[Run]) -> Run | None:
    """The longest training of a paper's model."""
    long = [
        run
        for schedule in _LONGEST_FIRST
        for run in runs
        if run.model.schedule == schedule and cost_of(run)
    ]
    papers = (run for run in long if (card := _card_of(run.model)) and card.origin == "paper")
    return next(papers, None)


def recorded_in_place_of(contender: Contender, evaluation: Evaluation) -> Contender:
    """The shipped record of a paper's model on this very data, or else the contender as it is."""
    benchmark, card = evaluation.benchmark, evaluation.card
    if not (benchmark and card and isinstance(contender, str)):
        return contender
    if contender not in card_names(ModelCard, benchmark.name):
        return contender
    if not model_card(benchmark.name, contender).costs:
        return contender
    files = (shipped_folder("results") / benchmark.name / card.name).glob(f"{contender}-*.json")
    runs = [run for file in sorted(files) for run in read_runs(file)]
    run = baseline_among([x for x in runs if x.model.name == contender and _suits(x, evaluation)])
    if run is None:
        return contender
    notify(
        f"{contender} on {card.name} is the record of its {run.model.schedule} schedule. "
        f"Training it takes {cost_of(run)}."
    )
    return run


def _suits(run: Run, evaluation: Evaluation) -> bool:
    """Whether training it as the options ask would only repeat this run."""
    asked, dataset = evaluation.options, evaluation.dataset
    return (
        asked.schedule in (None, run.model.schedule)
        and asked.seed in (None, run.model.seed)
        and asked.folds == run.settings.folds
        and asked.val_data is None
        and (run.cross_validated or not asked.cross_validate)
        and (not run.cross_validated or list(dataset.specimens or ()) == run.specimens)
        and dataset.truth.fingerprint() == run.provenance.truth_hash
    )


def _card_of(info: ModelInfo) -> ModelCard | None:
    benchmark, name = info.benchmark or "", info.name.partition("::")[0]
    return model_card(benchmark, name) if name in card_names(ModelCard, benchmark) else None
