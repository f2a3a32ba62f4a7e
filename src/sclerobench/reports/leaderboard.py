"""LEADERBOARD.md, from run records alone."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from statistics import fmean

from sclerobench.benchmarks.baselines import baseline_among, cost_of, is_undertrained
from sclerobench.benchmarks.leaderboard import Row, Standings, Verification, contender_of, standings
from sclerobench.benchmarks.records import Run
from sclerobench.catalog.cards import BenchmarkCard
from sclerobench.core.errors import counted
from sclerobench.core.evidence import Metric
from sclerobench.core.files import require_free, write_file
from sclerobench.core.settings import shipped_folder
from sclerobench.reports.document import (
    Block,
    Code,
    Heading,
    Number,
    Table,
    formatted,
    number,
    to_text,
    with_interval,
)
from sclerobench.reports.views import Document

_MARKER = "<!-- Written by `bench leaderboard` from run records. Do not edit. -->"
_HOW_TO_READ = (
    "Brackets hold 95% intervals over specimens. A rank is a range: one model is placed above "
    "another only where their paired interval in the first metric excludes zero. With fewer than "
    "five specimens there is no interval and no rank.",
    "The rank at equal budget leaves out the models that trained for longer than the quick "
    "schedule. A model that was trained from several seeds is shown with its first seed, and a "
    "table below gives the mean and range of all.",
)
_METRICS_ACROSS_SETTINGS = 2


class Leaderboard(Document):
    """Of a folder of records, or else of the shipped ones."""

    def __init__(self, runs: Path | None) -> None:
        self.standings = standings(runs or shipped_folder("results"))

    def blocks(self) -> Iterator[Block]:
        yield Heading("Leaderboard", 1)
        yield from _best_models(self.standings)
        yield Heading("How to read the tables")
        yield from _HOW_TO_READ
        for name, group in groupby(self.standings, key=_benchmark):
            parts = list(group)
            card = parts[0].benchmark
            yield Heading(f"{name}: {card.title}" if card else name)
            for part in parts:
                yield from _table_blocks(part)
            yield from _settings_blocks(parts)
            if card and card.paper_figures:
                yield from _paper_blocks(card, parts[0].rows[0].run.evidence().METRICS)

    def to_markdown(self) -> str:
        return f"{_MARKER}\n\n{super().to_markdown()}"

    def save(self, out: Path, *, overwrite: bool) -> Path:
        """An earlier leaderboard is replaced; any other file only with `overwrite`."""
        require_free(out, overwrite, _MARKER)
        write_file(out, self.to_markdown(), overwrite=True)
        return out


def _benchmark(table: Standings) -> str:
    return table.rows[0].run.result.benchmark or "No benchmark"


def _best_models(tables: list[Standings]) -> Iterator[Block]:
    real = [table for table in tables if table.kind != "simulated"]
    if rows := [row for table in real if (row := _best_model(table))]:
        yield "The model with the best score on each real data set:"
        header = ["Benchmark", "Data set", "Specimens", "Model", "Metric", "Score (95% interval)"]
        yield Table([*header, "Models that may be as good"], rows, "models", keys=2)
    if any(table.kind == "stand-in" for table in real):
        yield "A stand-in is real data with the same task, but on another subject."
    if others := sorted(set(map(_benchmark, tables)) - set(map(_benchmark, real))):
        yield f"These have results on simulated data only: {', '.join(others)}."


def _best_model(table: Standings) -> list[str] | None:
    """Not a person, nor a model that has seen the data or was scored on only some of it."""
    lead, metric = next(iter(table.columns.items()))
    total = max(len(row.run.ids) for row in table.rows)
    fair = [
        row
        for row in table.rows
        if (leakage := row.run.result.leakage) and leakage.status != "found"
        if len(row.run.ids) == total and row.metrics[lead].value is not None
    ]
    if not fair:
        return None
    best, *others = fair
    result, tied = best.run.result, sum(not x.overall or x.overall[0] == 1 for x in others)
    return [
        _benchmark(table),
        result.dataset + (" (stand-in)" if table.kind == "stand-in" else ""),
        formatted(result.specimens),
        _row_name(best.run, table),
        metric.title,
        with_interval(best.metrics[lead], metric),
        f"{tied} of {len(others)}" if best.overall else "not tested",
    ]


def _row_name(run: Run, table: Standings) -> str:
    leakage, total = run.result.leakage, max(len(row.run.ids) for row in table.rows)
    notes = (
        run.model.schedule,
        run.kind == "published" and "published predictions",
        run.cross_validated and "cross-validated",
        len(run.ids) < total and f"on {len(run.ids)} images",
        leakage and leakage.status == "found" and "HAS SEEN THIS DATA",
    )
    shown = ", ".join(note for note in notes if note)
    return f"{run.model.name} ({shown})" if shown else run.model.name


def _table_blocks(table: Standings) -> list[Block]:
    result, card = table.rows[0].run.result, table.card
    blocks: list[Block] = [Heading(f"{result.dataset} ({table.kind}, {result.evaluator})", 3)]
    if card:
        licence = card.licence.removesuffix(".")
        credit = "" if card.simulator else f" Source: {card.citation} Licence: {licence}."
        blocks.append(f"{card.title}. {card.note}".strip() + credit)
    whole = max((row.run.result for row in table.rows), key=lambda each: each.samples)
    noun = table.benchmark.image_noun if table.benchmark else "image"
    specimens = f" from {counted(whole.specimens, 'specimen')}" if whole.specimens else ""
    blocks.append(f"{counted(whole.samples, noun)}{specimens}.")
    titles = [metric.title for metric in table.columns.values()]
    mixed = any(row.rank != row.overall for row in table.rows)
    places = ["Rank, equal budget", "Rank, any budget"] if mixed else ["Rank"]
    scores = [
        [
            *([_rank(row.rank), _rank(row.overall)][: len(places)]),
            _row_name(row.run, table),
            *(with_interval(row.metrics[name], metric) for name, metric in table.columns.items()),
        ]
        for row in table.rows
    ]
    blocks.append(Table([*places, "Model", *titles], scores, _name(table), keys=len(places) + 1))
    blocks += [*_specimen_blocks(table), *_seed_blocks(table), *_stratum_blocks(table)]
    header = ["Model", "Trained on", "Pretraining", "Parameters", "Threshold", "ms per image"]
    details = [_details(row.run, table) for row in table.rows]
    blocks.append(
        Table([*header, "Command", "Row, for --verify"], details, _name(table, "details"))
    )
    if hardware := sorted(
        {x.run.provenance.hardware for x in table.rows if x.run.seconds_per_image}
    ):
        blocks.append(f"Times are medians, without reading the file, on {'; '.join(hardware)}.")
    return [*blocks, *_baseline_blocks(table)]


def _baseline_blocks(table: Standings) -> Iterator[Block]:
    runs = [row.run for row in table.rows]
    if baseline := baseline_among(runs):
        yield f"The baseline is {_row_name(baseline, table)}, the paper's network and recipe."
    for run in runs:
        if cost := cost_of(run):
            yield f"Training {_row_name(run, table)} takes {cost}."
        if is_undertrained(run.model):
            yield f"{_row_name(run, table)} is undertrained, and is not its paper's result."


def _name(table: Standings, part: str = "") -> str:
    return f"{_benchmark(table)} {table.rows[0].run.result.dataset} {part}"


def _rank(places: tuple[int, int] | None) -> str:
    if places is None:
        return ""
    best, worst = places
    return str(best) if best == worst else f"{best}-{worst}"


def _details(run: Run, table: Standings) -> list[str]:
    model, seconds = run.model, run.seconds_per_image
    data = dict.fromkeys(each.name for each in model.trained_on or ())
    trained = ", ".join(data) + " (other specimens)" * run.cross_validated
    unknown = "not known" if model.trained_on is None and run.kind != "labeller" else "none"
    return [
        _row_name(run, table),
        trained or unknown,
        model.pretraining or unknown,
        f"{model.parameters:,}" if model.parameters else "",
        "" if run.result.threshold is None else f"{run.result.threshold:.3g}",
        "" if seconds is None else f"{seconds * 1000:,.{int(seconds < 0.01)}f}",
        Code(_command(run, table)),
        Code(run.row),
    ]


def _command(run: Run, table: Standings) -> str:
    if (contender := contender_of(run)) is None:
        return ""
    model, by_default = run.model, table.card and table.card.cross_validate
    parts = (
        f"bench run {run.result.benchmark} --model {contender} --data {run.result.dataset}",
        model.schedule and f"--schedule {model.schedule}",
        model.seed and f"--seed {model.seed}",
        run.cross_validated and not by_default and "--cross-validate",
        run.result.threshold_source == "user" and f"--threshold {run.result.threshold}",
        table.benchmark
        and table.benchmark.evaluator != run.result.evaluator
        and f"--evaluator {run.result.evaluator}",
    )
    return " ".join(part for part in parts if part)


def _paper_blocks(card: BenchmarkCard, metrics: dict[str, Metric]) -> list[Block]:
    names = list(dict.fromkeys(name for figure in card.paper_figures for name in figure.metrics))
    rows = [
        [figure.label, *(f"{figure.metrics[x]:g}" if x in figure.metrics else "" for x in names)]
        for figure in card.paper_figures
    ]
    titles = [metrics[name].title if name in metrics else name for name in names]
    return [
        Heading("The paper's own figures", 3),
        f"Measured on other data, so not ranked. {card.citation}",
        Table(["", *titles], rows, f"{card.name} paper"),
    ]


def _specimen_blocks(table: Standings) -> list[Block]:
    specimens = list(table.rows[0].by_specimen)
    lead, metric = next(iter(table.columns.items()))
    rows = []
    for row in table.rows:
        values = [row.by_specimen.get(each, {}).get(lead) for each in specimens]
        mean = fmean(x or 0 for x in values) if values and None not in values else None
        rows.append([_row_name(row.run, table), *(number(x, metric) for x in (*values, mean))])
    return (
        [
            Table(
                [f"{metric.title} by specimen", *specimens, "Mean"], rows, _name(table, "specimens")
            )
        ]
        if specimens
        else []
    )


def _seed_blocks(table: Standings) -> list[Block]:
    def spread(row: Row, name: str, metric: Metric) -> str:
        values = [x for run in row.seeds if (x := run.result.metrics[name].value) is not None]
        if len(values) < len(row.seeds):
            return number(None, metric)
        figures = {"": fmean(values), " lowest": min(values), " highest": max(values)}
        mean, low, high = (number(each, metric) for each in figures.values())
        return Number.of(f"{mean} ({low} to {high})", {**figures})

    rows = [
        [
            _row_name(row.run, table),
            str(len(row.seeds)),
            *(spread(row, *x) for x in table.columns.items()),
        ]
        for row in table.rows
        if len(row.seeds) > 1
    ]
    header = ["Over seeds: mean (range)", "Seeds", *(each.title for each in table.columns.values())]
    return [Table(header, rows, _name(table, "seeds"))] if rows else []


def _stratum_blocks(table: Standings) -> list[Block]:
    """Only the lead metric has its interval, or the table would not fit a page."""
    blocks: list[Block] = []
    lead = next(iter(table.columns))
    for stratum, names in (table.benchmark.tabulate if table.benchmark else {}).items():
        metrics = table.rows[0].run.evidence().METRICS
        found = [(row.run, row.run.result.strata.get(stratum, {})) for row in table.rows]
        rows = [
            [level, _row_name(run, table)]
            + [
                with_interval(levels[level][name], metrics[name])
                if name == lead
                else number(levels[level][name].value, metrics[name])
                for name in names
            ]
            for level in sorted({level for _, levels in found for level in levels})
            for run, levels in found
            if level in levels
        ]
        if rows:
            titles = [metrics[name].title for name in names]
            blocks.append(
                Table([stratum.capitalize(), "Model", *titles], rows, _name(table, stratum), keys=2)
            )
    return blocks


def _settings_blocks(tables: list[Standings]) -> list[Block]:
    """What the same weights, at the same threshold, lose between the benchmark's two settings."""
    card = tables[0].benchmark
    by_data = {table.card.name: table for table in tables if table.card}
    if not (card and card.settings and by_data.keys() >= set(card.settings)):
        return []
    home, away = (by_data[name] for name in card.settings)
    columns = list(home.columns.items())[:_METRICS_ACROSS_SETTINGS]
    rows = [
        [_row_name(before.run, home), metric.title, *_change(before, after, name, metric)]
        for name, metric in columns
        for before in home.rows
        for after in away.rows
        if _identity(before.run) == _identity(after.run)
    ]
    if not rows:
        return []
    return [
        Heading(f"Across settings ({away.kind})", 3),
        "Each model keeps its weights and its threshold.",
        Table(["Model", "Metric", *card.settings, "Change"], rows, f"{card.name} settings", keys=2),
    ]


def _identity(run: Run) -> object:
    return run.model.name, run.model.weights_hash, run.result.threshold


def _change(before: Row, after: Row, name: str, metric: Metric) -> list[str]:
    old, new = before.metrics[name], after.metrics[name]
    change = None if old.value is None or new.value is None else new.value - old.value
    return [*(with_interval(x, metric) for x in (old, new)), number(change, metric, signed=True)]


def verification_text(verification: Verification) -> str:
    rows = [
        [name, *(formatted(value, ".4f") for value in values)]
        for name, values in verification.values.items()
    ]
    outcome = "holds" if verification.holds else "DOES NOT HOLD"
    summary = f"{verification.row} {outcome} to a tolerance of {verification.tolerance:g}."
    return to_text([Table(["Metric", "Recorded", "Now"], rows), summary])
