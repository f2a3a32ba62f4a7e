"""A comparison, or a gate's verdict: as a document, in plain words, as JSON and as JUnit XML."""

from collections.abc import Iterator, Sequence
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
    Number,
    Table,
    formatted,
    interval,
    number,
    to_text,
    with_enough_decimals,
    with_interval,
)
from sclerobench.reports.results import (
    contender_lines,
    data_lines,
    data_title,
    main_metrics,
    names_of,
    result_json,
    side_by_side,
)
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL
from sclerobench.stats.verdicts import ROUNDING, Check

SUITE = "sclerobench gate"


def comparison_blocks(comparison: Comparison, *, gate: bool = False) -> Iterator[Block]:
    first, second = comparison.first, comparison.second
    names = ["Baseline", "Candidate"] if gate else names_of([first, second])
    title = f"{second.result.model} against {first.result.model} on {data_title(first)}"
    yield Heading(f"{comparison.verdict.outcome}: {title}" if gate else title)
    yield from data_lines(first)
    yield from comparison.notices
    for name, each in zip(names, (first, second), strict=True):
        yield from contender_lines(each.result, f"{name}: ")
    judged = gate or comparison.against_person is not None
    columns = first.result.metrics, second.result.metrics, shown_differences(comparison, gate=gate)
    yield _paired_table(names, first.evidence.METRICS, columns, judged=judged)
    yield from _floor_blocks(comparison, names, judged=judged)
    floors = {first.result.score_floor, second.result.score_floor} - {None}
    if len(floors) > 1 and not comparison.common_floor:
        yield "The two keep scores down to different limits, which alone changes AP."
        yield "Their scores are on different scales, so they cannot be cut at the same limit."
    yield from _specimen_blocks(comparison, names)
    if comparison.against_person and not gate:
        yield from _person_blocks(comparison, comparison.against_person, names)
    if different := comparison.most_different:
        metric = first.evidence.METRICS[different[0].metric]
        rows = [[x.id, number(x.first, metric), number(x.second, metric)] for x in different]
        yield Table([f"Where they differ most, in {metric.title}", *names], rows, "most-different")
    if judged:
        yield from _check_blocks(comparison)
    yield conclusion(comparison, gate=gate)


def several_models(comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """Comparisons of one model with each of several, on the same images, as one table."""
    first = comparisons[0].first
    scored = [first, *(each.second for each in comparisons)]
    names = names_of(scored)
    yield Heading(f"{len(scored)} models on {data_title(first)}")
    yield from data_lines(first)
    yield from dict.fromkeys(notice for each in comparisons for notice in each.notices)
    for name, each in zip(names, scored, strict=True):
        yield from contender_lines(each.result, f"{name}: ")
    yield from side_by_side(dict(zip(names, scored, strict=True)))
    for name, comparison in zip(names[1:], comparisons, strict=True):
        yield from _floor_blocks(comparison, [names[0], name], judged=False)
    yield from map(_which_is_better, comparisons)
    yield "No interval is adjusted for the number of models."


def comparison_json(comparison: Comparison, *, gate: bool = False) -> dict[str, Any]:
    """The second contender's result, with the first's under `baseline`."""
    better, person, verdict = comparison.better, comparison.against_person, comparison.verdict
    document = result_json(comparison.second) | {
        "baseline": comparison.first.result,
        "differences": shown_differences(comparison, gate=gate),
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


def shown_differences(comparison: Comparison, *, gate: bool) -> Metrics:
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


def _paired_table(
    names: Sequence[str], metrics: dict[str, Metric], columns: Sequence[Metrics], *, judged: bool
) -> Table:
    first, second, gaps = columns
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
    own_level = judged and any(gap.low is not None for gap in gaps.values())
    difference = "Difference (90% interval)" if own_level else "Difference"
    return Table(["Metric (95% interval)", *names, difference], rows, "metrics")


def _floor_blocks(comparison: Comparison, names: Sequence[str], *, judged: bool) -> Iterator[Block]:
    if floor := comparison.common_floor:
        yield f"Leaving out low scores lowers AP. With both cut at a score of {floor.floor:g}:"
        # A verdict shows no interval of a difference but the one that it was judged by.
        gaps = {k: Estimate(v.value) if judged else v for k, v in floor.differences.items()}
        metrics, columns = comparison.first.evidence.METRICS, (floor.first, floor.second, gaps)
        yield replace(_paired_table(names, metrics, columns, judged=judged), name="common-floor")


def _specimen_blocks(comparison: Comparison, names: Sequence[str]) -> Iterator[Block]:
    first, second = comparison.first.result.by_specimen, comparison.second.result.by_specimen
    lead = comparison.lead_metric
    metric = comparison.first.evidence.METRICS[lead]
    rows = [[name, *(number(x[name].get(lead), metric) for x in (first, second))] for name in first]
    if rows:
        header = [f"{metric.title} by {comparison.first.evaluation.specimen_noun}", *names]
        yield Table(header, rows, "specimens")


def _person_blocks(
    comparison: Comparison, against: Scored, names: Sequence[str]
) -> Iterator[Block]:
    """The circuli paper's Table 3, then the model scored against the second person."""
    sides = [(each, _spread(each)) for each in (comparison.first, comparison.second)]
    metrics = against.evidence.METRICS
    rows = [
        [
            metrics[name].title,
            *(_with_spread(x.result.metrics[name], own[name], metrics[name]) for x, own in sides),
        ]
        for name in sides[0][1]
    ]
    noun = against.evaluation.image_noun
    yield f"Each against the truth: overall (the median {noun}; 5th to 95th percentile)."
    yield Table(["Metric", *names], rows, "percentiles")
    person = names[1] if comparison.second.submission.kind == "labeller" else names[0]
    rows = [
        [metric.title, with_interval(against.result.metrics[name], metric)]
        for name, metric in main_metrics(against).items()
        if against.result.metrics[name].value is not None
    ]
    yield Table([f"With {person} as the truth", against.result.model], rows, "against-person")


def _with_spread(overall: Estimate, spread: dict[str, float | None], metric: Metric) -> Number:
    figures = {f" {name}": spread[name] for name in ("median", "p5", "p95")}
    # The median of counts can lie halfway between two.
    median, low, high = (
        number(x, metric) if metric.decimals else formatted(x and round(x, 1), "g")
        for x in figures.values()
    )
    text = f"{number(overall.value, metric)} ({median}; {low} to {high})"
    return Number.of(text, {"": overall.value} | figures)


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


def _check_blocks(comparison: Comparison) -> Iterator[Block]:
    rows, checks = [], comparison.verdict.checks
    for check in checks:
        metric = _exact_enough(comparison.first.evidence.METRICS[check.metric], check)
        loss = Estimate(check.loss, check.least_loss, check.bound)
        shown = number(loss.value, metric, signed=True), interval(loss, metric, signed=True)
        rows.append([metric.title, *shown, formatted(check.margin, "g"), check.outcome])
    yield Table(["Gated metric", "Loss", "90% interval", "Margin", "Outcome"], rows, "verdict")
    if any(check.bound is not None for check in checks):
        yield "A PASS needs the upper end of the interval to be within the margin."
        yield "Each end of a 90% interval is a one-sided 95% bound."


def _exact_enough(metric: Metric, check: Check) -> Metric:
    """With enough decimals that rounding takes no figure to the other side of the margin."""
    figures = [x for x in (check.loss, check.least_loss, check.bound) if x is not None]
    limit = check.margin + ROUNDING
    return with_enough_decimals(
        metric, lambda decimals: all((round(x, decimals) > limit) == (x > limit) for x in figures)
    )


def conclusion(comparison: Comparison, *, gate: bool) -> str:
    """In plain words, which claim no more than the interval supports."""
    if gate:
        return _gate_conclusion(comparison)
    return (_as_good_as_a_person if comparison.against_person else _which_is_better)(comparison)


def _which_is_better(comparison: Comparison) -> str:
    first, second = comparison.first.result, comparison.second.result
    metric = comparison.first.evidence.METRICS[comparison.lead_metric]
    gap = comparison.differences.get(comparison.lead_metric)
    if gap is None or gap.value is None:
        return f"No verdict: {metric.title} has no value for one of them."
    size = f"{second.model} minus {first.model} is {number(gap.value, metric, signed=True)}"
    if gap.low is None:
        return (
            f"No verdict: in {metric.title}, {size}, but it takes {MIN_FOR_INTERVAL} specimens "
            "or more to know that this is not chance."
        )
    size += f" (95% interval {interval(gap, metric, signed=True)})"
    if better := comparison.better:
        claim = f"{better.result.model} is better in {metric.title}{_on_simulation(comparison)}"
        return f"{claim}: {size}.{_leak_caveat(comparison)}"
    if ahead := comparison.ahead:
        behind = second if ahead is comparison.first else first
        return (
            f"No win is claimed. In {metric.title}{_on_simulation(comparison)}, {size}, but "
            f"{behind.model} is undertrained beside the model that its paper tested. Train it with "
            f"--schedule standard, and compare that checkpoint.{_leak_caveat(comparison)}"
        )
    return (
        f"Neither is shown to be better in {metric.title}: {size}. "
        f"That does not show that they are equal.{_leak_caveat(comparison)}"
    )


def _as_good_as_a_person(comparison: Comparison) -> str:
    sides = [comparison.first, comparison.second]
    model, person = sides if comparison.second.submission.kind == "labeller" else sides[::-1]
    name, other, outcome = model.result.model, person.result.model, comparison.verdict.outcome
    if outcome == "FAIL":
        claim = f"{name} is worse than {other}"
    elif outcome == "INCONCLUSIVE":
        claim = f"this data cannot tell whether {name} is as good as {other}"
    elif person.result.simulated:
        claim = f"{name} is no worse than {other}, which says nothing about people"
    elif model.submission.kind == "labeller" or _leak_caveat(comparison):
        claim = f"{name} is no worse than {other}"
    else:
        claim = f"{name} is as good as a person ({other}), within the margin"
    return f"{outcome}: {claim}. {_grounds(comparison)}{_leak_caveat(comparison)}"


def _gate_conclusion(comparison: Comparison) -> str:
    claim = {
        "PASS": "the candidate is no worse than the baseline, within the margins",
        "FAIL": "the candidate should not replace the baseline",
        "INCONCLUSIVE": "this data cannot tell whether the candidate is good enough",
    }[comparison.verdict.outcome]
    return (
        f"{comparison.verdict.outcome}: {claim}{_on_simulation(comparison)}. {_grounds(comparison)}"
    )


def _check_sentence(comparison: Comparison, check: Check) -> str:
    title = comparison.first.evidence.METRICS[check.metric].title
    needed = check.specimens_needed
    return f"{title}: {check.reason}" + (
        f". About {needed:,} specimens are needed." if needed else "."
    )


def _grounds(comparison: Comparison) -> str:
    verdict = comparison.verdict
    sentences = [
        _check_sentence(comparison, x) for x in verdict.checks if x.outcome == verdict.outcome
    ]
    if verdict.fixed_set:
        sentences.append("This compares plain values, and makes no claim about new specimens.")
    if verdict.unseen_share is not None:
        sentences.append(
            f"With {verdict.specimens:,} specimens, a failure on up to "
            f"{verdict.unseen_share:.1%} of them could have been missed."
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
            message = printable(_check_sentence(comparison, check))
            SubElement(case, "failure", type=check.outcome, message=message).text = message
    SubElement(suite, "system-out").text = to_text(comparison_blocks(comparison, gate=True))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
