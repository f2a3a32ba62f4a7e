"""How much worse one contender is than another, and the verdicts and ranks that follow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, Protocol

import msgspec
import numpy as np
import scipy

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, UnknownNameError
from sclerobench.core.evidence import Estimate, Evidence, Metric
from sclerobench.stats.estimates import TAIL, Resampled, bounded, defined
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL, Jackknife

Outcome = Literal["PASS", "FAIL", "INCONCLUSIVE"]

MIN_FOR_PASS = 20
RISK = 0.05
ROUNDING = 1e-12
"""So that 0.95 - 0.93 is within a margin of 0.02."""
_PLANNED_POWER = 0.8
_MOST_WORTH_PLANNING = 100_000


class Loss(Protocol):
    """Positive where the candidate is worse. Bounds are NaN where none can be given."""

    @property
    def value(self) -> float: ...

    def bounds(self, tail: float) -> tuple[float, float]: ...

    def distance(self, point: float) -> float: ...


def plain_loss(metric: Metric, baseline: float, candidate: float) -> float:
    if metric.better == "zero":
        return abs(candidate) - abs(baseline)
    return baseline - candidate if metric.better == "higher" else candidate - baseline


def paired_loss(baseline: Resampled, candidate: Resampled, name: str) -> Loss:
    """The loss in a metric that both have in `rows`."""
    match baseline.metrics[name].better:
        case "higher":
            return baseline.minus(candidate, name)
        case "lower":
            return candidate.minus(baseline, name)
        case "zero":
            return _FurtherFromZero(baseline.rows[name], candidate.rows[name])


def gated_loss(baseline: Resampled, candidate: Resampled, name: str) -> Loss:
    """As `paired_loss`, but wary of a study that happened to miss the candidate's failures."""
    loss, metric = paired_loss(baseline, candidate, name), baseline.metrics[name]
    is_score = (metric.low, metric.high, metric.better) == (0, 1, "higher")
    if not (isinstance(loss, Jackknife) and is_score):
        return loss
    # Easy specimens show both a small loss and a small spread. A score near 1 varies as a
    # proportion does, so a candidate that was really at the margin would vary more.
    score, error = candidate.value(name), loss.standard_error
    growth = (2 * score - 1) / max(score * (1 - score), 1e-12)
    falling, rising = loss.least_slopes
    return replace(loss, least_slopes=(falling, max(rising, error * min(1, growth * error))))


@dataclass(frozen=True, eq=False)
class _FurtherFromZero:
    """|candidate| - |baseline|, bounded one sign at a time: a jackknife cannot see the corner."""

    baseline: Floats
    candidate: Floats

    @property
    def value(self) -> float:
        return self._as_observed.value

    def distance(self, point: float) -> float:
        return self._as_observed.distance(point)

    def bounds(self, tail: float) -> tuple[float, float]:
        low, high = Jackknife(self.baseline).bounds(TAIL)
        signs = [1] if low > 0 else [-1] if high < 0 else [1, -1]
        # Either of the baseline's signs may excuse the candidate, so the two share the risk.
        by_sign = [
            [
                Jackknife(own * self.candidate - other * self.baseline).bounds(tail / len(signs))
                for other in signs
            ]
            for own in (1, -1)
        ]
        lower, upper = (max(min(pair[end] for pair in row) for row in by_sign) for end in (0, 1))
        return lower, upper

    @property
    def _as_observed(self) -> Jackknife:
        own, other = (math.copysign(1, rows[0]) for rows in (self.candidate, self.baseline))
        return Jackknife(own * self.candidate - other * self.baseline)


class Check(msgspec.Struct, frozen=True, kw_only=True):
    """The test of one metric."""

    metric: str
    margin: float
    baseline: float | None
    candidate: float | None
    difference: float | None
    """Candidate minus baseline."""
    loss: float | None
    """How much worse the candidate is. Negative where it is better."""
    bound: float | None = None
    """The largest loss that the one-sided 95% bound allows. A PASS needs it within the margin."""
    least_loss: float | None = None
    """The one-sided 95% bound on the other side. A FAIL has it beyond the margin."""
    outcome: Outcome = "INCONCLUSIVE"
    reason: str = ""
    specimens_needed: int | None = None
    """In all, for four chances in five of a decision if the loss stays as it was measured."""


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """FAIL if any check fails, PASS if all pass."""

    outcome: Outcome
    checks: tuple[Check, ...]
    specimens: int | None
    unseen_share: float | None
    """With a PASS: a failure on up to this share of specimens could have gone unseen."""
    fixed_set: bool = False
    """Plain values were compared, which says nothing about new specimens."""
    differences: dict[str, Estimate] = {}
    """Candidate minus baseline, between the two one-sided 95% bounds that the checks use."""


def judge(
    baseline: Evidence,
    candidate: Evidence,
    specimens: Sequence[str] | None,
    margins: Mapping[str, float],
    *,
    fixed_set: bool = False,
    same_model: bool = False,
) -> Verdict:
    """Test that the candidate loses no more than its margin in each of these metrics.

    Two classifiers may give the same answers here and differ on the next specimen, so equal
    outcomes show no more than their number allows. `same_model` says that they cannot differ.
    """
    before, after = Resampled.of(baseline, specimens), Resampled.of(candidate, specimens)
    if same_model and all(map(np.array_equal, before.outcomes.values(), after.outcomes.values())):
        after = replace(after, outcomes={})
    _check_margins(margins, before, fixed_set)
    checks = tuple(
        _check(before, after, name, margin, fixed_set) for name, margin in margins.items()
    )
    outcomes = {check.outcome for check in checks}
    outcome: Outcome = (
        "FAIL" if "FAIL" in outcomes else "PASS" if outcomes == {"PASS"} else "INCONCLUSIVE"
    )
    count = before.grouping.specimens
    return Verdict(
        outcome=outcome,
        checks=checks,
        specimens=count or None,
        unseen_share=1 - RISK ** (1 / count) if outcome == "PASS" and not fixed_set else None,
        fixed_set=fixed_set,
        differences={
            name: _difference(before, after, name, fixed_set)
            for name in after.names
            if name in before.names
        },
    )


def _difference(before: Resampled, after: Resampled, name: str, fixed_set: bool) -> Estimate:
    metric, value = before.metrics[name], after.value(name) - before.value(name)
    if fixed_set or name not in before.rows or name not in after.rows:
        return Estimate(defined(value))
    paired = (
        after.minus(before, name) if metric.better == "zero" else gated_loss(before, after, name)
    )
    low, high = paired.bounds(RISK)
    span = metric.high - metric.low
    return bounded(value, (-high, -low) if metric.better == "higher" else (low, high), -span, span)


def _check_margins(margins: Mapping[str, float], baseline: Resampled, fixed_set: bool) -> None:
    if not margins:
        raise InputError("No metric is gated. Give a margin, such as --margin f1=0.02.")
    for name, margin in margins.items():
        if name not in baseline.metrics:
            raise UnknownNameError("metric", name, baseline.metrics)
        span = baseline.metrics[name].high - baseline.metrics[name].low
        if not 0 <= margin < span:
            limit = f" and under {span:g}" if math.isfinite(span) else ", and finite"
            raise InputError(f"The margin for {name} is {margin:g}. It must be 0 or more{limit}.")
        if name in baseline.totals and not fixed_set:
            raise InputError(f"{name} has no interval, so it can be gated only with --fixed-set.")


def _check(before: Resampled, after: Resampled, name: str, margin: float, fixed_set: bool) -> Check:
    baseline, candidate = before.value(name), after.value(name)
    loss = plain_loss(before.metrics[name], baseline, candidate)
    check = Check(
        metric=name,
        margin=margin,
        baseline=defined(baseline),
        candidate=defined(candidate),
        difference=defined(candidate - baseline),
        loss=defined(loss),
    )
    count = before.grouping.specimens
    if check.loss is None:
        whose = "candidate" if check.candidate is None else "baseline"
        return msgspec.structs.replace(check, reason=f"it has no value for the {whose}")
    if fixed_set:
        within = loss <= margin + ROUNDING
        reason = f"on these images the loss is {'not ' if within else ''}more than {margin:g}"
        return msgspec.structs.replace(check, outcome="PASS" if within else "FAIL", reason=reason)
    if not count:
        return msgspec.structs.replace(check, reason="the images' specimens are not known")
    if count < MIN_FOR_INTERVAL:
        reason = f"an interval needs {MIN_FOR_INTERVAL} specimens, and a PASS needs {MIN_FOR_PASS}"
        return msgspec.structs.replace(check, reason=reason, specimens_needed=MIN_FOR_PASS)
    return _tested(check, gated_loss(before, after, name), count, before.metrics[name])


def _tested(check: Check, loss: Loss, count: int, metric: Metric) -> Check:
    least, most = loss.bounds(RISK)
    if not math.isfinite(least + most):
        return msgspec.structs.replace(check, reason="its value depends on only one specimen")
    span = metric.high - metric.low
    check = msgspec.structs.replace(check, bound=min(most, span), least_loss=max(least, -span))
    if least > check.margin + ROUNDING:
        return msgspec.structs.replace(
            check, outcome="FAIL", reason=f"the loss is more than {check.margin:g}"
        )
    if most > check.margin + ROUNDING:
        reason = f"there is too little data to tell whether the loss is more than {check.margin:g}"
    elif count < MIN_FOR_PASS:
        reason = f"the interval is within the margin, but a PASS needs {MIN_FOR_PASS} specimens"
    else:
        reason = f"the loss is not more than {check.margin:g}"
        return msgspec.structs.replace(check, outcome="PASS", reason=reason)
    needed = _specimens_needed(loss.distance(check.margin), count)
    return msgspec.structs.replace(check, reason=reason, specimens_needed=needed)


def _specimens_needed(distance: float, count: int) -> int | None:
    """None where the loss is so near the margin that no real study would decide it."""
    wanted = float(scipy.special.ndtri(1 - RISK) + scipy.special.ndtri(_PLANNED_POWER))
    if count * wanted**2 > _MOST_WORTH_PLANNING * distance**2:
        return None
    return max(MIN_FOR_PASS, count + 1, math.ceil(count * (wanted / distance) ** 2))


def rank_ranges(
    evidences: Sequence[Evidence], specimens: Sequence[str] | None, metric: str
) -> list[tuple[int, int] | None]:
    """Each contender's best and worst place, from 1, on the same samples.

    One is placed above another only where their paired 95% interval excludes zero.
    None for an undefined value, and for all under five specimens.
    """
    resampled = [Resampled.of(evidence, specimens) for evidence in evidences]
    ranked = [
        index
        for index, each in enumerate(resampled)
        if each.grouping.gives_intervals
        and metric in each.rows
        and math.isfinite(each.value(metric))
    ]
    best, worst = dict.fromkeys(ranked, 1), dict.fromkeys(ranked, len(ranked))
    for first, second in combinations(ranked, 2):
        least, most = paired_loss(resampled[first], resampled[second], metric).bounds(TAIL)
        if least > ROUNDING or most < -ROUNDING:
            winner, loser = (first, second) if least > ROUNDING else (second, first)
            best[loser] += 1
            worst[winner] -= 1
    return [(best[each], worst[each]) if each in best else None for each in range(len(evidences))]
