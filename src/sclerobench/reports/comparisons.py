"""A comparison, or a gate's verdict, as a document and as JSON."""

from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec
import numpy as np

from sclerobench.benchmarks.compare import Comparison
from sclerobench.benchmarks.results import Metrics, Scored
from sclerobench.core.errors import printable
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.reports.document import (
    Block,
    Heading,
    Table,
    interval,
    number,
    to_text,
    with_interval,
)
from sclerobench.reports.results import (
    contender_lines,
    data_lines,
    data_title,
    main_metrics,
    result_json,
)
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL
from sclerobench.stats.verdicts import ROUNDING, Check


def which_is_better(comparison: Comparison) -> str:
    first, second = comparison.first.result, comparison.second.result
    metric = comparison.first.evidence.METRICS[comparison.lead_metric]
    gap = comparison.differences.get(comparison.lead_metric)
    if gap is None or gap.value is None:
        return f"No verdict: {metric.title} is undefined for one of them."
    size = f"{second.model} minus {first.model} is {number(gap.value, metric, signed=True)}"
    if gap.low is None:
        return (
            f"No verdict: in {metric.title}, {size}, but it takes {MIN_FOR_INTERVAL} specimens "
            "or more to tell that from chance."
        )
    size += f" (95% interval {interval(gap, metric, signed=True)})"
    if better := comparison.better:
        claim = f"{better.result.model} is better in {metric.title}{_on_simulation(comparison)}"
        return f"{claim}: {size}.{_leak_caveat(comparison)}"
    return (
        f"Neither is shown to be better in {metric.title}: {size}. "
        f"That does not show that they are equal.{_leak_caveat(comparison)}"
    )


def as_good_as_a_person(comparison: Comparison) -> str:
    sides = [comparison.first, comparison.second]
    model, person = sides if comparison.second.submission.kind == "labeller" else sides[::-1]
    name, other, outcome = model.result.model, person.result.model, comparison.verdict.outcome
    if outcome == "FAIL":
        claim = f"{name} is worse than {other}"
    elif outcome == "INCONCLUSIVE":
        claim = f"{name} is not shown to match {other}, nor to fall short"
    elif person.result.simulated:
        claim = f"{name} is no worse than {other}, which says nothing about people"
    elif model.submission.kind == "labeller" or _leak_caveat(comparison):
        claim = f"{name} is no worse than {other}"
    else:
        claim = f"{name} is as good as a person ({other}), within the margin"
    return f"{outcome}: {claim}. {_grounds(comparison)}{_leak_caveat(comparison)}"


def gate_conclusion(comparison: Comparison) -> str:
    claim = {
        "PASS": "the candidate is no worse than the baseline, within the margins",
        "FAIL": "the candidate should not replace the baseline",
        "INCONCLUSIVE": "this data can neither clear nor reject the candidate",
    }[comparison.verdict.outcome]
    return (
        f"{comparison.verdict.outcome}: {claim}{_on_simulation(comparison)}. {_grounds(comparison)}"
    )


def check_sentence(comparison: Comparison, check: Check) -> str:
    title = comparison.first.evidence.METRICS[check.metric].title
    needed = check.specimens_needed
    return f"{title}: {check.reason}" + (
        f"; about {needed:,} specimens are needed." if needed else "."
    )


def _grounds(comparison: Comparison) -> str:
    verdict = comparison.verdict
    sentences = [
        check_sentence(comparison, x) for x in verdict.checks if x.outcome == verdict.outcome
    ]
    if verdict.fixed_set:
        sentences.append("This compares plain values, and makes no claim about new specimens.")
    if verdict.unseen_share is not None:
        sentences.append(
            f"With {verdict.specimens:,} specimens, a failure on up to "
            f"{verdict.unseen_share:.1%} of them could have gone unseen."
        )
    return " ".join(sentences)


def _on_simulation(comparison: Comparison) -> str:
    return ", on simulated data" if comparison.first.result.simulated else ""


def _leak_caveat(comparison: Comparison) -> str:
    results = (comparison.first.result, comparison.second.result)
    return "".join(
        f" Do not rely on this: {each.model} has seen some of this data."
        for each in results
        if each.leakage and each.leakage.status == "found"
    )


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
    if comparison.second.submission.kind != "labeller":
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
    header = [f"{metric.title} by {comparison.first.evaluation.specimen_noun}", *names]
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
    person = names[1] if comparison.second.submission.kind == "labeller" else names[0]
    direct = [
        [metric.title, with_interval(against.result.metrics[name], metric)]
        for name, metric in main_metrics(against).items()
        if against.result.metrics[name].value is not None
    ]
    noun = against.evaluation.image_noun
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


SUITE = "sclerobench gate"


def junit_xml(comparison: Comparison) -> str:
    """INCONCLUSIVE is a failure too, of its own type: CI systems show a skipped test as green."""
    checks, result = comparison.verdict.checks, comparison.second.result
    counts = {
        "tests": str(len(checks)),
        "failures": str(sum(check.outcome != "PASS" for check in checks)),
        "errors": "0",
    }
    root = Element("testsuites", {"name": SUITE} | counts)
    suite = SubElement(root, "testsuite", {"name": printable(result.dataset)} | counts)
    for check in checks:
        name = f"{check.metric} within {check.margin:g} of the baseline"
        case = SubElement(suite, "testcase", classname=printable(result.model), name=name)
        if check.outcome != "PASS":
            message = printable(check_sentence(comparison, check))
            SubElement(case, "failure", type=check.outcome, message=message).text = message
    SubElement(suite, "system-out").text = to_text(comparison_blocks(comparison, gate=True))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
