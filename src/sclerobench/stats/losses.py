"""How much worse one contender is than another, whichever way a metric is better."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

from sclerobench.core.arrays import Floats
from sclerobench.core.evidence import Metric
from sclerobench.stats.estimates import TAIL, Resampled
from sclerobench.stats.jackknife import Jackknife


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
