"""Score intervals, for a proportion with one outcome a specimen."""

import math
from dataclasses import dataclass
from typing import Self

from scipy.special import ndtri

from sclerobench.core.arrays import Bools

_HALVINGS = 50


def wilson(successes: int, trials: int, tail: float) -> tuple[float, float]:
    """Wilson's bounds, each leaving out the probability `tail`."""
    z = float(ndtri(1 - tail))
    centre = successes + z * z / 2
    reach = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    share, total = successes / trials, trials + z * z
    # Rounding must not put a bound on the wrong side of a share of exactly 0 or 1.
    return min(share, (centre - reach) / total), max(share, (centre + reach) / total)


@dataclass(frozen=True)
class PairedProportions:
    """The second proportion minus the first, by the score test of Tango (1998)."""

    gained: int
    lost: int
    pairs: int

    @classmethod
    def of(cls, first: Bools, second: Bools) -> Self:
        return cls(int((second & ~first).sum()), int((first & ~second).sum()), len(first))

    @property
    def value(self) -> float:
        return (self.gained - self.lost) / self.pairs

    def distance(self, point: float) -> float:
        """How many standard errors the value lies above a point, were that point the truth."""
        gap = self.value - point
        if abs(point) >= 1:
            return math.copysign(math.inf, gap)
        linear = (2 * self.pairs - self.gained + self.lost) * point - self.gained - self.lost
        root = math.sqrt(max(0, linear**2 + 8 * self.pairs * self.lost * point * (1 - point)))
        likeliest_lost = (root - linear) / (4 * self.pairs)
        variance = (2 * likeliest_lost + point * (1 - point)) / self.pairs
        return gap / math.sqrt(variance) if variance > 0 else 0.0

    def bounds(self, tail: float) -> tuple[float, float]:
        """The lower and upper bound that each leave out this probability."""
        z = float(ndtri(1 - tail))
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
