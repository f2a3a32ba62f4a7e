"""A comparison, or a gate's verdict, as a document and as JSON."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from sclerobench.benchmarks.comparing import Comparison
from sclerobench.benchmarks.result import Metrics, Scored
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.reports.conclusions import as_good_as_a_person, gate_conclusion, which_is_better
from sclerobench.reports.document import Block, Heading, Table
from sclerobench.reports.numbers import interval, number, with_interval
from sclerobench.reports.results import (
    contender_lines,
    data_lines,
    data_title,
    main_metrics,
    result_json,
)
from sclerobench.stats.verdicts import ROUNDING, Check

_MOST_DECIMALS = 8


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
    judged = gate or comparison.against_person is not None
    gaps = _differences(comparison, gate=gate)
    level = "90%" if judged else "95%"
    blocks.append(
        _paired_table(names, metrics, first.result.metrics, second.result.metrics, gaps, level)
    )
    if floor := comparison.common_floor:
        blocks.append(f"A higher score floor alone costs AP. With both cut at {floor.floor:g}:")
        # A verdict shows no interval of a difference but the one that it was judged by.
        gaps = {k: Estimate(v.value) if judged else v for k, v in floor.differences.items()}
        blocks.append(_paired_table(names, metrics, floor.first, floor.second, gaps, level))
    blocks += _specimen_table(comparison, names)
    if comparison.against_person and not gate:
        blocks += _person_blocks(comparison, comparison.against_person, names)
    if different := comparison.most_different:
        metric = metrics[different[0].metric]
        rows = [[x.id, number(x.first, metric), number(x.second, metric)] for x in different]
        header = [f"Where they differ most, in {metric.title}", *names]
        blocks.append(Table(header, rows))
    if judged:
        blocks += _check_blocks(comparison)
    return [*blocks, conclusion(comparison, gate=gate)]


def comparison_json(comparison: Comparison, *, gate: bool = False) -> dict[str, Any]:
    """The second contender's result, with the first's under `baseline`."""
    better, person, verdict = comparison.better, comparison.against_person, comparison.verdict
    document = result_json(comparison.second) | {
        "baseline": comparison.first.result,
        "differences": _differences(comparison, gate=gate),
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


def _differences(comparison: Comparison, *, gate: bool) -> Metrics:
    """Second minus first. Beside a verdict, their intervals are the ones that it was judged by."""
    if not (gate or comparison.against_person):
        return comparison.differences
    judged = comparison.verdict.differences
    if comparison.second.entry.kind != "labeller":
        return judged
    # The person is the verdict's baseline, but stands second here.
    return {
        name: Estimate(*(x and -x for x in (each.value, each.high, each.low)))
        for name, each in judged.items()
    }


def _names(comparison: Comparison) -> tuple[str, str]:
    first, second = comparison.first.result.model, comparison.second.result.model
    return (first, second) if first != second else (f"{first} (first)", f"{second} (second)")


def _paired_table(
    names: tuple[str, str],
    metrics: dict[str, Metric],
    first: Metrics,
    second: Metrics,
    gaps: Metrics,
    level: str,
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
    if all(gap.low is None for gap in gaps.values()):
        return Table(["Metric (95% interval)", *names, "Difference"], rows)
    return Table(["Metric (95% interval)", *names, f"Difference ({level} interval)"], rows)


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


def _check_blocks(comparison: Comparison) -> list[Block]:
    rows, checks = [], comparison.verdict.checks
    for check in checks:
        metric = _exact_enough(comparison.first.evidence.METRICS[check.metric], check)
        loss = Estimate(check.loss, check.least_loss, check.bound)
        shown = number(loss.value, metric, signed=True), interval(loss, metric, signed=True)
        rows.append([metric.title, *shown, f"{check.margin:g}", check.outcome])
    table = Table(["Gated metric", "Loss", "90% interval", "Margin", "Outcome"], rows)
    if all(check.bound is None for check in checks):
        return [table]
    return [
        table,
        "A PASS needs the whole interval of the loss to be within the margin.",
        "Each end of a 90% interval is a one-sided 95% bound.",
    ]


def _exact_enough(metric: Metric, check: Check) -> Metric:
    """With enough decimals that rounding takes no figure to the other side of the margin."""
    figures = [x for x in (check.loss, check.least_loss, check.bound) if x is not None]
    limit = check.margin + ROUNDING
    for decimals in range(metric.decimals, _MOST_DECIMALS):
        if all((round(x, decimals) > limit) == (x > limit) for x in figures):
            break
    return replace(metric, decimals=decimals)
