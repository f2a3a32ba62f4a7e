"""A folder of run records, arranged into the rows of a leaderboard, and rows run again."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from sclerobench.benchmarks.baselines import cost_of
from sclerobench.benchmarks.data import how_to_get, is_present
from sclerobench.benchmarks.options import Options
from sclerobench.benchmarks.records import Run, read_folder
from sclerobench.benchmarks.rescore import cards_of
from sclerobench.benchmarks.results import Metrics, Values
from sclerobench.benchmarks.run import Job, run
from sclerobench.benchmarks.score import by_specimen
from sclerobench.catalog.cards import BenchmarkCard, DatasetCard, ModelCard
from sclerobench.catalog.lookup import (
    all_cards,
    benchmark_card,
    card_names,
    dataset_card,
    evaluator_card,
    model_card,
)
from sclerobench.core.errors import InputError, UnknownNameError
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.core.progress import notify
from sclerobench.core.settings import shipped_folder
from sclerobench.stats.estimates import estimate
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL
from sclerobench.stats.verdicts import rank_ranges
from sclerobench.zoo.sources import card_source

SAME_WEIGHTS_TOLERANCE = 0.002
RETRAINED_TOLERANCE = 0.03
"""Training does not repeat bit for bit on another processor."""
_KINDS = ("real", "stand-in", "simulated")


@dataclass(frozen=True)
class Row:
    seeds: list[Run]
    """The same model trained from each seed. The row shows the lowest seed, never the best."""
    metrics: Metrics
    by_specimen: dict[str, Values]
    rank: tuple[int, int] | None
    """Among the rows that had the same budget: the `quick` schedule, or no training of ours."""
    overall: tuple[int, int] | None
    """Among all rows, whatever they were trained on."""

    @property
    def run(self) -> Run:
        return self.seeds[0]


@dataclass(frozen=True)
class Standings:
    """The rows that were scored by one protocol on the same truth, best first."""

    benchmark: BenchmarkCard | None
    card: DatasetCard | None
    columns: dict[str, Metric]
    rows: list[Row]

    @property
    def kind(self) -> str:
        simulated = self.rows[0].run.result.simulated
        return self.card.kind if self.card else "simulated" if simulated else "real"


@dataclass(frozen=True)
class Verification:
    row: str
    tolerance: float
    values: dict[str, tuple[float | None, float | None]]
    """Metric to its recorded and its new value."""

    @property
    def holds(self) -> bool:
        return all(
            old == new if old is None or new is None else abs(old - new) <= self.tolerance
            for old, new in self.values.values()
        )


def standings(folder: Path) -> list[Standings]:
    """One table for each benchmark, data set and protocol; real data first."""
    tables = defaultdict(list)
    for each in read_folder(folder):
        result = each.result
        # Scores are comparable only on the same labels, grouped into the same specimens.
        key = (result.benchmark or "", result.dataset, result.evaluator, each.provenance.truth_hash)
        tables[(*key, each.specimens is None)].append(each)
    found = [_table(tables[key]) for key in sorted(tables)]
    return sorted(found, key=lambda t: (t.rows[0].run.result.benchmark or "", _KINDS.index(t.kind)))


def verify(folder: Path, row: str) -> Verification:
    """Run a row again, training it if its weights are not cached."""
    runs = {each.row: each for each in read_folder(folder)}
    if row not in runs:
        raise UnknownNameError("row", row, runs)
    old = runs[row]
    if (contender := contender_of(old)) is None:
        raise InputError(f"{row} was not run by name on a named data set, so cannot be run again.")
    options = replace(old.options(), no_cache=True)
    (new,) = run(Job(old.result.benchmark, contender, old.result.dataset, options))
    same = new.submission.info.weights_hash == old.model.weights_hash
    values = {
        name: (old.result.metrics[name].value, new.result.metrics[name].value)
        for name in new.evaluation.margins
    }
    return Verification(row, SAME_WEIGHTS_TOLERANCE if same else RETRAINED_TOLERANCE, values)


def leaderboard_jobs(
    benchmark: str | None, *, no_cache: bool = False, retrain: bool = False
) -> list[Job]:
    """Every shipped row, and every zoo model that lacks one, on the data sets that are present.

    A row that takes hours to train is scored from its record, unless `retrain` is given.
    """
    names = [benchmark_card(benchmark).name] if benchmark else card_names(BenchmarkCard)
    jobs, recorded, usual = [], set(), Options(no_cache=no_cache)
    for each in read_folder(shipped_folder("results")):
        name, data = each.result.benchmark, each.result.dataset
        if name in names and (contender := contender_of(each)):
            marks = each if cost_of(each) and not retrain else contender
            jobs.append(Job(name, marks, data, replace(each.options(), no_cache=no_cache)))
            recorded.add((name, contender, data))
    for name in names:
        # A new row of a model that needs hours would say only that `quick` is too short.
        models = [card.name for card in all_cards(ModelCard, name) if not card.costs]
        wanted = product([name], models, benchmark_card(name).datasets)
        jobs += [Job(*row, usual, optional=True) for row in wanted if row not in recorded]
    cards = [dataset_card(name) for name in sorted({str(job.data) for job in jobs})]
    absent = {card.name: card for card in cards if not is_present(card)}
    for card in absent.values():
        notify(how_to_get(card))
    return [job for job in jobs if job.data not in absent]


def contender_of(each: Run) -> str | None:
    """What to give `bench run` to make this record again, where a name will do."""
    (benchmark, card), name = cards_of(each), each.model.name
    if benchmark is None or card is None or card.name != each.result.dataset:
        return None
    if each.kind == "labeller":
        return each.settings.labeller and f"labeller:{each.settings.labeller}"
    if each.kind == "published":
        return name
    if name not in card_names(ModelCard, benchmark.name):
        return None
    # Shipped weights may have learnt from more than the benchmark's own training data.
    shipped = card_source(model_card(benchmark.name, name))
    learnt = shipped.info.trained_on if shipped else None
    usual = {benchmark.training_data, *(data.name for data in learnt or ())}
    if each.cross_validated or card.own_training:
        usual.add(card.name)
    as_usual = {data.name for data in each.model.trained_on or ()} <= usual
    return name if as_usual else None


def _table(runs: list[Run]) -> Standings:
    first, (benchmark, card) = runs[0].result, cards_of(runs[0])
    card = card if card and card.name == first.dataset else None
    groups = _by_recipe(runs)
    evidences = [seeds[0].evidence() for seeds in groups]
    names = benchmark.metrics if benchmark and benchmark.evaluator == first.evaluator else ()
    if names and card and card.metrics:
        names = card.metrics
    if not names:
        gated = evaluator_card(runs[0].settings.evaluator).margins
        names = (*gated, "ap", "f1", "precision", "recall")
    given = {name for each in runs for name in each.result.metrics}
    columns = {name: evidences[0].METRICS[name] for name in names if name in given}
    lead = next(iter(columns))

    whole = max(runs, key=lambda each: len(each.ids))
    ranked = [
        index
        for index, (each, *_) in enumerate(groups)
        if (each.ids, each.specimens) == (whole.ids, whole.specimens) and _is_ranked(each)
    ]

    def places(among: list[int]) -> dict[int, tuple[int, int] | None]:
        found = rank_ranges([evidences[index] for index in among], whole.specimens, lead)
        return dict(zip(among, found, strict=True))

    overall = places(ranked)
    equal_budget = [x for x in ranked if _is_within_quick_budget(groups[x][0])]
    ranks = overall if equal_budget == ranked else places(equal_budget)
    rows = []
    for index, (seeds, evidence) in enumerate(zip(groups, evidences, strict=True)):
        specimens = seeds[0].specimens
        few = specimens if len(set(specimens or ())) < MIN_FOR_INTERVAL else None
        # A model that gives only ages has no score for the places of annuli.
        metrics = dict.fromkeys(columns, Estimate(None)) | estimate(evidence, specimens)
        values = by_specimen(evidence, few or [])
        rows.append(Row(seeds, metrics, values, ranks.get(index), overall.get(index)))
    sign = -1 if columns[lead].better == "higher" else 1
    rows.sort(key=lambda row: (not _is_ranked(row.run), sign * (row.metrics[lead].value or 0)))
    return Standings(benchmark, card, columns, rows)


def _is_within_quick_budget(run: Run) -> bool:
    # Weights from a pretraining script name their data, but no schedule.
    return run.model.schedule == "quick" or not (run.model.schedule or run.model.trained_on)


def _is_ranked(each: Run) -> bool:
    """People stand beside the models, and a model that has seen the test set earns no place."""
    return each.result.leakage is not None and each.result.leakage.status != "found"


def _by_recipe(runs: list[Run]) -> list[list[Run]]:
    """Runs that differ in their seed alone belong to one row."""
    groups: list[tuple[object, list[Run]]] = []
    for each in sorted(runs, key=lambda each: (each.model.seed or 0, each.row)):
        model = each.model
        data = [data.name for data in model.trained_on or ()]
        recipe = (model.name, model.schedule, model.config_hash, each.cross_validated, data)
        for known, seeds in groups:
            if known == recipe and model.seed not in {other.model.seed for other in seeds}:
                seeds.append(each)
                break
        else:
            groups.append((recipe, [each]))
    return [seeds for _, seeds in groups]
