"""Score intervals for proportions, which hold where failures are too rare for a jackknife.

Where a specimen has several outcomes, the counts shrink to what independent ones would be worth.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from sclerobench.core.arrays import Array, Bools, Ints

_HALVINGS = 50


def share_bounds(successes: Bools, specimen: Ints, tail: float) -> tuple[float, float]:
    """Wilson's bounds on the share of successes, given each outcome's specimen."""
    share = float(successes.mean())
    trials = len(successes) / _design_effect(successes, specimen, share * (1 - share))
    return wilson(share, trials, tail)


def wilson(share: float, trials: float, tail: float) -> tuple[float, float]:
    """Wilson's bounds, each leaving out the probability `tail`."""
    z = float(scipy.special.ndtri(1 - tail))
    centre, total = share * trials + z * z / 2, trials + z * z
    reach = z * math.sqrt(trials * share * (1 - share) + z * z / 4)
    # Rounding must not put a bound on the wrong side of a share of exactly 0 or 1.
    return min(share, (centre - reach) / total), max(share, (centre + reach) / total)


@dataclass(frozen=True)
class PairedProportions:
    """The second proportion minus the first, by the score test of Tango (1998)."""

    value: float
    lost: float
    """The share of pairs in which only the first succeeds."""
    pairs: float

    @classmethod
    def of(cls, first: Bools, second: Bools, specimen: Ints) -> Self:
        change = second.astype(np.int64) - first
        value = float(change.mean())
        lost = float(-np.bincount(specimen, change).clip(max=0).sum() / len(change))
        variance = 2 * lost + value * (1 - value)
        return cls(value, lost, len(change) / _design_effect(change, specimen, variance))

    def distance(self, point: float) -> float:
        """How many standard errors the value lies above a point, were that point the truth."""
        gap = self.value - point
        if abs(point) >= 1:
            return math.copysign(math.inf, gap)
        linear = (2 - self.value) * point - self.value - 2 * self.lost
        root = math.sqrt(max(0, linear**2 + 8 * self.lost * point * (1 - point)))
        likeliest_lost = (root - linear) / 4
        variance = (2 * likeliest_lost + point * (1 - point)) / self.pairs
        return gap / math.sqrt(variance) if variance > 0 else 0.0

    def bounds(self, tail: float) -> tuple[float, float]:
        """The lower and upper bound that each leave out this probability."""
        z = float(scipy.special.ndtri(1 - tail))
        return self._furthest_within(z, -1.0), self._furthest_within(z, 1.0)

    def _furthest_within(self, z: float, outside: float) -> float:
        # Bisected here, since importing scipy.optimize would double the time of `bench score`.
        inside = self.value
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            if abs(self.distance(middle)) <= z:
                inside = middle
            else:
                outside = middle
        return inside


def _design_effect(outcomes: Array, specimen: Ints, variance: float) -> float:
    """How many outcomes are worth one independent one. Exactly 1 with one a specimen.

    One specimen that fails as a whole is assumed besides those seen: without it, a study that
    met no failure would take its images for independent.
    """
    sizes = np.bincount(specimen)
    typical_size = (sizes**2).sum() / len(outcomes)
    scatter = (np.bincount(specimen, outcomes - outcomes.mean()) ** 2).sum()
    return max(1.0, float((scatter + typical_size**2) / (len(outcomes) * variance + typical_size)))
