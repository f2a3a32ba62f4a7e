"""The leaderboard's further tables: by specimen, over seeds, by stratum and across settings."""

from statistics import fmean

from sclerobench.benchmarks.records import Run
from sclerobench.benchmarks.standings import Row, Standings
from sclerobench.core.evidence import Metric
from sclerobench.reports.document import Block, Heading, Table
from sclerobench.reports.numbers import number, with_interval

_METRICS_ACROSS_SETTINGS = 2


def row_name(run: Run, table: Standings) -> str:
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


def specimen_blocks(table: Standings) -> list[Block]:
    specimens = list(table.rows[0].by_specimen)
    lead, metric = next(iter(table.columns.items()))
    rows = []
    for row in table.rows:
        values = [row.by_specimen.get(each, {}).get(lead) for each in specimens]
        mean = fmean(x or 0 for x in values) if values and None not in values else None
        rows.append([row_name(row.run, table), *(number(x, metric) for x in (*values, mean))])
    return [Table([f"{metric.title} by specimen", *specimens, "Mean"], rows)] if specimens else []


def seed_blocks(table: Standings) -> list[Block]:
    def spread(row: Row, name: str, metric: Metric) -> str:
        values = [x for run in row.seeds if (x := run.result.metrics[name].value) is not None]
        if len(values) < len(row.seeds):
            return number(None, metric)
        mean, low, high = (number(f(values), metric) for f in (fmean, min, max))
        return f"{mean} ({low} to {high})"

    rows = [
        [
            row_name(row.run, table),
            str(len(row.seeds)),
            *(spread(row, *x) for x in table.columns.items()),
        ]
        for row in table.rows
        if len(row.seeds) > 1
    ]
    header = ["Over seeds: mean (range)", "Seeds", *(each.title for each in table.columns.values())]
    return [Table(header, rows)] if rows else []


def stratum_blocks(table: Standings) -> list[Block]:
    """Only the lead metric has its interval, or the table would not fit a page."""
    blocks: list[Block] = []
    lead = next(iter(table.columns))
    for stratum, names in (table.benchmark.tabulate if table.benchmark else {}).items():
        metrics = table.rows[0].run.evidence().METRICS
        found = [(row.run, row.run.result.strata.get(stratum, {})) for row in table.rows]
        rows = [
            [level, row_name(run, table)]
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
            blocks.append(Table([stratum.capitalize(), "Model", *titles], rows))
    return blocks


def settings_blocks(tables: list[Standings]) -> list[Block]:
    """What the same weights, at the same threshold, lose between the benchmark's two settings."""
    card = tables[0].benchmark
    by_data = {table.card.name: table for table in tables if table.card}
    if not (card and card.settings and by_data.keys() >= set(card.settings)):
        return []
    home, away = (by_data[name] for name in card.settings)
    columns = list(home.columns.items())[:_METRICS_ACROSS_SETTINGS]
    rows = [
        [row_name(before.run, home), metric.title, *_change(before, after, name, metric)]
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
        Table(["Model", "Metric", *card.settings, "Change"], rows),
    ]


def _identity(run: Run) -> object:
    return run.model.name, run.model.weights_hash, run.result.threshold


def _change(before: Row, after: Row, name: str, metric: Metric) -> list[str]:
    old, new = before.metrics[name], after.metrics[name]
    change = None if old.value is None or new.value is None else new.value - old.value
    return [*(with_interval(x, metric) for x in (old, new)), number(change, metric, signed=True)]
