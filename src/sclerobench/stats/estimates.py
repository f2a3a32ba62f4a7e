"""Values and paired differences with 95% intervals, for any evidence."""

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from sclerobench.core.arrays import Bools, Floats
from sclerobench.core.evidence import Estimate, Evidence, Metric
from sclerobench.stats.jackknife import Grouping, Jackknife
from sclerobench.stats.proportions import PairedProportions, share_bounds, wilson

TAIL = 0.025
"""What a 95% interval leaves out on each side."""


@dataclass(frozen=True, eq=False)
class Resampled:
    """One contender's metrics on the whole set, and with each specimen left out."""

    metrics: dict[str, Metric]
    grouping: Grouping
    rows: dict[str, Floats]
    totals: dict[str, float]
    outcomes: dict[str, Bools]
    bearing: dict[str, Bools]

    @classmethod
    def of(cls, evidence: Evidence, specimens: Sequence[str] | None) -> "Resampled":
        """Kept while the evidence lives, since a comparison asks for it three times."""
        if id(evidence) not in _KEPT:
            weakref.finalize(evidence, _KEPT.pop, id(evidence), None)
        kept, key = _KEPT.setdefault(id(evidence), {}), tuple(specimens or ())
        if key not in kept:
            kept[key] = cls._computed(evidence, specimens)
        return kept[key]

    @classmethod
    def _computed(cls, evidence: Evidence, specimens: Sequence[str] | None) -> Self:
        grouping = Grouping.of(specimens, len(evidence))
        return cls(
            metrics=evidence.METRICS,
            grouping=grouping,
            rows=evidence.reduce(grouping.groups, grouping.weights),
            totals=evidence.totals(),
            outcomes=evidence.outcomes() if grouping.gives_intervals else {},
            bearing=evidence.bearing() if grouping.gives_intervals else {},
        )

    @property
    def names(self) -> list[str]:
        return [name for name in self.metrics if name in self.rows or name in self.totals]

    def value(self, name: str) -> float:
        """NaN if the metric is undefined or absent."""
        return float(self.rows[name][0] if name in self.rows else self.totals.get(name, math.nan))

    def estimate(self, name: str) -> Estimate:
        if name not in self.rows:
            return _plain(self.totals[name])
        metric, rows = self.metrics[name], self.rows[name]
        if name not in self.outcomes:
            count = self.grouping.specimens
            if name in self.bearing:
                count = len(np.unique(self.grouping.specimen[self.bearing[name]])) or count
            return jackknifed(Jackknife(rows), metric, count)
        bounds = share_bounds(self.outcomes[name], self.grouping.specimen, TAIL)
        return bounded(float(rows[0]), bounds, metric.low, metric.high)

    def minus(self, first: Self, name: str) -> Jackknife | PairedProportions:
        """The paired difference in a metric that both have in `rows`."""
        if name in self.outcomes and name in first.outcomes:
            return PairedProportions.of(
                first.outcomes[name], self.outcomes[name], self.grouping.specimen
            )
        is_score = (self.metrics[name].low, self.metrics[name].high) == (0, 1)
        step = self._one_mark(first) if is_score else 0.0
        return Jackknife(self.rows[name] - first.rows[name], least_slopes=(step, step))

    def _one_mark(self, first: Self) -> float:
        """What one mark is worth, where an image has about one and a study may see no change.

        Zero for contenders that are alike in every metric, down to their errors of position.
        """
        marks = self.totals.get("tp", 0) + self.totals.get("fn", 0)
        alike = all(
            np.array_equal(rows, first.rows.get(name, []), equal_nan=True)
            for name, rows in self.rows.items()
        )
        return 1 / marks if 0 < marks < 2 * len(self.grouping.specimen) and not alike else 0.0

    def difference(self, first: Self, name: str) -> Estimate:
        if name not in self.rows or name not in first.rows:
            return _plain(self.value(name) - first.value(name))
        paired, span = self.minus(first, name), self.metrics[name].high - self.metrics[name].low
        return bounded(paired.value, paired.bounds(TAIL), -span, span)


_KEPT: dict[int, dict[tuple[str, ...], Resampled]] = {}
"""By the evidence's identity, since a dataclass of arrays may have no hash."""


def estimate(evidence: Evidence, specimens: Sequence[str] | None) -> dict[str, Estimate]:
    """Every metric. There is no interval under five specimens, or where they are not known."""
    resampled = Resampled.of(evidence, specimens)
    return {name: resampled.estimate(name) for name in resampled.names}


def differences(
    first: Evidence, second: Evidence, specimens: Sequence[str] | None
) -> dict[str, Estimate]:
    """Second minus first, paired by specimen, in the metrics that both have."""
    before, after = Resampled.of(first, specimens), Resampled.of(second, specimens)
    return {name: after.difference(before, name) for name in after.names if name in before.names}


def jackknifed(jackknife: Jackknife, metric: Metric, specimens: int) -> Estimate:
    """A value with its jackknife interval, kept inside the metric's range."""
    value, bounds = jackknife.value, jackknife.bounds(TAIL)
    if value in (metric.low, metric.high) and jackknife.standard_error == 0:
        # Every specimen is perfect, or every one a failure, and the jackknife claims certainty.
        if (metric.low, metric.high) != (0, 1):
            return _plain(value)
        bounds = wilson(value, specimens, TAIL)
    elif metric.log and (jackknife.rows > 0).all():
        low, high = np.exp(
            Jackknife(np.log(jackknife.rows), allow_for_skew=False).bounds(TAIL)
        ).tolist()
        bounds = low, high
    elif metric.log_odds and 0 < value < 1:
        # Stretched by the slope at the value, since a row that reaches 1 has no log-odds.
        stretched = scipy.special.logit(value) + (jackknife.rows - value) / (value * (1 - value))
        low, high = scipy.special.expit(
            Jackknife(stretched, allow_for_skew=False).bounds(TAIL)
        ).tolist()
        bounds = min(low, bounds[0]), max(high, bounds[1])
    return bounded(value, bounds, metric.low, metric.high)


def bounded(value: float, bounds: tuple[float, float], low: float, high: float) -> Estimate:
    """A value with its interval kept inside a range, or without one where that is undefined."""
    if not all(map(math.isfinite, (value, *bounds))):
        return _plain(value)
    return Estimate(value, min(value, max(low, bounds[0])), max(value, min(high, bounds[1])))


def defined(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _plain(value: float) -> Estimate:
    return Estimate(defined(value))
