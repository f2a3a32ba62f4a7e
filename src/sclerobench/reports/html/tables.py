"""The tables that only a report has: several runs side by side, and where each came from."""

from collections.abc import Mapping

from sclerobench.benchmarks.rescore import Rescored
from sclerobench.benchmarks.results import Scored
from sclerobench.reports.document import Block, Table, with_interval
from sclerobench.reports.results import main_metrics, strata_blocks
from sclerobench.stats.estimates import differences
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL


def side_by_side(runs: Mapping[str, Scored]) -> list[Block]:
    """Each run's main metrics, then its paired differences from the first."""
    (leader, first), *others = runs.items()
    columns = main_metrics(first)
    titles = [metric.title for metric in columns.values()]
    rows = [
        [name, *(with_interval(each.result.metrics.get(x), m) for x, m in columns.items())]
        for name, each in runs.items()
    ]
    blocks: list[Block] = [Table(["Model", *titles], rows)]
    if (first.result.specimens or 0) >= MIN_FOR_INTERVAL:
        blocks.append("In brackets: 95% intervals, with the specimen as the unit.")
    blocks += [
        f"Do not rely on the scores of {name}: {each.result.leakage.detail}."
        for name, each in runs.items()
        if each.result.leakage and each.result.leakage.status == "found"
    ]
    if not others:
        return blocks
    rows = [
        [name, *(with_interval(gaps.get(x), m, signed=True) for x, m in columns.items())]
        for name, each in others
        for gaps in [differences(first.evidence, each.evidence, first.specimens)]
    ]
    blocks.append(Table([f"Minus {leader}", *titles], rows))
    blocks.append("A difference is shown to be real only where its paired interval leaves out 0.")
    if len({each.result.score_floor for each in runs.values()} - {None}) > 1:
        blocks.append(
            "These runs stop at different lowest scores, which alone moves AP. "
            "The compare command gives AP at a common floor."
        )
    return blocks


def strata_tables(run: Rescored) -> list[Block]:
    """Without the column of counts where a record alone does not say which image is where."""

    def mended(table: Table) -> Table:
        if any(table.header[0] in sample.strata for sample in run.scored.truth.samples):
            return table
        header, *rows = ([row[0], *row[2:]] for row in (table.header, *table.rows))
        return Table(header, rows)

    return [mended(each) if isinstance(each, Table) else each for each in strata_blocks(run.scored)]


def provenance_table(run: Rescored) -> Table:
    info, entry = run.scored.submission.info, run.scored.submission
    trained_on = [
        data.name + (" (simulated)" if data.simulated else "") for data in info.trained_on or ()
    ]
    facts = {
        "Trained on": ", ".join(trained_on),
        "Cross-validated": entry.cross_validated and "yes, leaving out each specimen",
        "Schedule": info.schedule,
        "Seed": None if info.seed is None else str(info.seed),
        "Pretraining": info.pretraining,
        "Parameters": info.parameters and f"{info.parameters:,}",
        "Hash of the weights": info.weights_hash,
        "Seconds an image": entry.seconds_per_image and f"{entry.seconds_per_image:.3g}",
    }
    if run.run:
        made = run.run.provenance
        facts |= {
            "Recorded": made.time,
            "Hardware": made.hardware,
            "Versions": ", ".join(f"{name} {version}" for name, version in made.versions.items()),
            "Commit": made.commit,
        }
    return Table(["Provenance", "Value"], [[name, str(x)] for name, x in facts.items() if x])
