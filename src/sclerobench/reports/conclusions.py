"""Verdicts in plain words. None claims more than its interval supports."""

from sclerobench.benchmarks.comparing import Comparison
from sclerobench.reports.numbers import interval, number
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL
from sclerobench.stats.verdicts import Check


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
    model, person = sides if comparison.second.entry.kind == "labeller" else sides[::-1]
    name, other, outcome = model.result.model, person.result.model, comparison.verdict.outcome
    if outcome == "FAIL":
        claim = f"{name} is worse than {other}"
    elif outcome == "INCONCLUSIVE":
        claim = f"{name} is not shown to match {other}, nor to fall short"
    elif person.result.simulated:
        claim = f"{name} is no worse than {other}, which says nothing about people"
    elif model.entry.kind == "labeller" or _leak_caveat(comparison):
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
