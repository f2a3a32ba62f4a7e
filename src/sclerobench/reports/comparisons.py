"""A comparison, or a gate's verdict, as a document and as JSON."""

from typing import Any

import msgspec
import numpy as np

from sclerobench.benchmarks.comparing import Comparison
from sclerobench.benchmarks.result import Metrics, Scored
from sclerobench.core.evidence import Metric
from sclerobench.reports.conclusions import as_good_as_a_person, gate_conclusion, which_is_better
from sclerobench.reports.document import Block, Heading, Table
from sclerobench.reports.numbers import number, with_interval
from sclerobench.reports.results import (
    contender_lines,
    data_lines,
    data_title,
    main_metrics,
    result_json,
)


def conclusion(comparison: Comparison, *, gate: bool) -> str:
    if gate:
        return gate_conclusion(comparison)
    return (as_good_as_a_person if comparison.against_person else which_is_better)(comparison)


def comparison_blocks(comparison: Comparison, *, gate: bool = False) -> list[Block]:
    first, second = comparison.first, comparison.second
    names = ("Baseline", "Candidate") if gate else _names(comparison)
    title = f"{second.result.model} against {first.result.model} on {data_title(first)}"
    blocks: list[Block] = [
        Heading(f"{comparison.verdict.outcome}: {title}" if gate else title),
        *data_lines(first),
        *comparison.notices,
        *contender_lines(first.result, f"{names[0]}: "),
        *contender_lines(second.result, f"{names[1]}: "),
    ]
    metrics = first.evidence.METRICS
    blocks.append(
        _paired_table(
            names, metrics, first.result.metrics, second.result.metrics, comparison.differences
        )
    )
    if floor := comparison.common_floor:
        blocks.append(f"A higher score floor alone costs AP. With both cut at {floor.floor:g}:")
        blocks.append(_paired_table(names, metrics, floor.first, floor.second, floor.differences))
    blocks += _specimen_table(comparison, names)
    if comparison.against_person and not gate:
        blocks += _person_blocks(comparison, comparison.against_person, names)
    if different := comparison.most_different:
        metric = metrics[different[0].metric]
        rows = [[x.id, number(x.first, metric), number(x.second, metric)] for x in different]
        header = [f"Where they differ most, in {metric.title}", *names]
        blocks.append(Table(header, rows))
    if gate or comparison.against_person:
        blocks.append(_checks_table(comparison))
    return [*blocks, conclusion(comparison, gate=gate)]


def comparison_json(comparison: Comparison, *, gate: bool = False) -> dict[str, Any]:
    """The second contender's result, with the first's under `baseline`."""
    better, person, verdict = comparison.better, comparison.against_person, comparison.verdict
    document = result_json(comparison.second) | {
        "baseline": comparison.first.result,
        "differences": comparison.differences,
        "verdict": verdict.outcome,
        "conclusion": conclusion(comparison, gate=gate),
        "better": better and better.result.model,
        "checks": verdict.checks,
        "fixed_set": verdict.fixed_set,
        "unseen_share": verdict.unseen_share,
        "most_different": comparison.most_different,
        "common_floor": comparison.common_floor,
        "notices": [*comparison.notices, *comparison.second.result.notices],
    }
    if person:
        spreads = {"baseline": _spread(comparison.first), "model": _spread(comparison.second)}
        document |= {"against_labeller": person.result.metrics, "per_image": spreads}
    plain: dict[str, Any] = msgspec.to_builtins(document)
    return plain


def _names(comparison: Comparison) -> tuple[str, str]:
    first, second = comparison.first.result.model, comparison.second.result.model
    return (first, second) if first != second else (f"{first} (first)", f"{second} (second)")


def _paired_table(
    names: tuple[str, str],
    metrics: dict[str, Metric],
    first: Metrics,
    second: Metrics,
    gaps: Metrics,
) -> Table:
    rows = [
        [
            metrics[name].title,
            with_interval(first[name], metrics[name]),
            with_interval(second[name], metrics[name]),
            with_interval(gap, metrics[name], signed=True),
        ]
        for name, gap in gaps.items()
        if (first[name].value, second[name].value) != (None, None)
    ]
    return Table(["Metric (95% interval)", *names, "Difference"], rows)


def _specimen_table(comparison: Comparison, names: tuple[str, str]) -> list[Block]:
    first, second = comparison.first.result.by_specimen, comparison.second.result.by_specimen
    lead = comparison.lead_metric
    metric = comparison.first.evidence.METRICS[lead]
    rows = [[name, *(number(x[name].get(lead), metric) for x in (first, second))] for name in first]
    header = [f"{metric.title} by {comparison.first.exam.specimen_noun}", *names]
    return [Table(header, rows)] if rows else []


def _person_blocks(comparison: Comparison, against: Scored, names: tuple[str, str]) -> list[Block]:
    """The circuli paper's Table 3, then the model scored against the second person."""
    sides = (comparison.first, comparison.second)
    metrics, spreads = against.evidence.METRICS, [_spread(each) for each in sides]

    def cell(scored: Scored, spread: dict[str, float | None], name: str) -> str:
        metric = metrics[name]
        # The median of counts can lie halfway between two.
        median, low, high = (
            f"{round(value, 1):g}"
            if value is not None and not metric.decimals
            else number(value, metric)
            for value in (spread["median"], spread["p5"], spread["p95"])
        )
        return f"{number(scored.result.metrics[name].value, metric)} ({median}; {low} to {high})"

    rows = [
        [
            metrics[name].title,
            *(cell(x, s[name], name) for x, s in zip(sides, spreads, strict=True)),
        ]
        for name in spreads[0]
    ]
    person = names[1] if comparison.second.entry.kind == "labeller" else names[0]
    direct = [
        [metric.title, with_interval(against.result.metrics[name], metric)]
        for name, metric in main_metrics(against).items()
        if against.result.metrics[name].value is not None
    ]
    noun = against.exam.image_noun
    return [
        f"Each against the truth: overall (median a {noun}; 5th to 95th percentile).",
        Table(["Metric", *names], rows),
        Table([f"With {person} as the truth", against.result.model], direct),
    ]


def _spread(scored: Scored) -> dict[str, dict[str, float | None]]:
    """Percentiles of each per-image metric."""
    points = {"min": 0, "p5": 5, "median": 50, "p95": 95, "max": 100}
    found = {}
    for name, values in scored.evidence.per_sample().items():
        known = values[~np.isnan(values)]
        found[name] = {
            key: float(np.percentile(known, at)) if len(known) else None
            for key, at in points.items()
        }
    return found


def _checks_table(comparison: Comparison) -> Table:
    rows = []
    for check in comparison.verdict.checks:
        metric = comparison.first.evidence.METRICS[check.metric]
        loss, bound = (number(each, metric, signed=True) for each in (check.loss, check.bound))
        rows.append([metric.title, loss, bound, f"{check.margin:g}", check.outcome])
    return Table(["Gated metric", "Loss", "At most (one-sided 95%)", "Margin", "Outcome"], rows)
