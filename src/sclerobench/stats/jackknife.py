"""The delete-one-specimen jackknife, with Student's t."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

import numpy as np
import scipy

from sclerobench.core.arrays import Floats, Ints

MIN_FOR_INTERVAL = 5
MAX_GROUPS = 200
MIN_FOR_SKEW = 10
_SKEW_FACTOR = 2
"""A few specimens understate the skew of a long tail. See scripts/check_calibration.py."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """What is left out together: a specimen, or past `MAX_GROUPS` a fixed group of them."""

    specimen: Ints
    """Each sample's specimen, counted from 0."""
    specimens: int
    """Zero where they are not known."""

    @classmethod
    def of(cls, specimens: Sequence[str] | None, samples: int) -> Self:
        if specimens is None:
            return cls(np.zeros(samples, dtype=np.int64), 0)
        if len(specimens) != samples:
            raise ValueError(f"{len(specimens)} specimens were given for {samples} samples.")
        # Dealt in the order of a hash: the order of samples cannot matter, and names that sort
        # by river or year do not make the groups more alike than chance would.
        names = sorted(
            set(specimens), key=lambda name: blake2b(name.encode(errors="replace")).digest()
        )
        place = {name: index for index, name in enumerate(names)}
        return cls(np.array([place[name] for name in specimens], dtype=np.int64), len(names))

    @property
    def groups(self) -> Ints:
        return self.specimen % MAX_GROUPS

    @property
    def gives_intervals(self) -> bool:
        return self.specimens >= MIN_FOR_INTERVAL

    @property
    def weights(self) -> Floats:
        """A row of ones, then a row without each group if there are enough for an interval."""
        count = max(1, min(self.specimens, MAX_GROUPS))
        whole = np.ones((1, count))
        return np.vstack([whole, 1 - np.eye(count)]) if self.gives_intervals else whole


@dataclass(frozen=True, eq=False)
class Jackknife:
    """A statistic on each row of `Grouping.weights`: the whole set, then each group left out."""

    rows: Floats
    allow_for_skew: bool = True
    least_slopes: tuple[float, float] = (0.0, 0.0)
    """Known beforehand: the variance grows at least this fast as the truth falls, and rises."""

    @property
    def value(self) -> float:
        return float(self.rows[0])

    @property
    def standard_error(self) -> float:
        """NaN with too few specimens, or where the value rests on one of them alone."""
        left_out = self.rows[1:]
        if not len(left_out) or not np.isfinite(self.rows).all():
            return math.nan
        return math.sqrt((len(left_out) - 1) * left_out.var())

    def bounds(self, tail: float) -> tuple[float, float]:
        """The lower and upper bound that each leave out this probability.

        Student's bounds, but for the one towards a long tail. As in a score interval, that one
        uses the variance that the statistic would have if the bound were the truth.
        """
        t = float(scipy.special.stdtrit(len(self.rows) - 2, 1 - tail))
        leans = (self._slope(side) * t * t / 2 for side in (-1, 1))
        below, above = (math.hypot(t * self.standard_error, each) + each for each in leans)
        return self.value - below, self.value + above

    def distance(self, point: float) -> float:
        """How many standard errors the value lies above a point, were that point the truth."""
        gap = self.value - point
        variance = self.standard_error**2 + abs(gap) * self._slope(1 if gap < 0 else -1)
        return gap / math.sqrt(variance) if variance else math.copysign(math.inf, gap)

    def _slope(self, side: int) -> float:
        """How fast the variance grows as the truth moves that way from the value."""
        left_out, known = self.rows[1:], self.least_slopes[side > 0]
        if not self.allow_for_skew or len(left_out) < MIN_FOR_SKEW or not self.standard_error > 0:
            return known
        pull = left_out.mean() - left_out
        lean = side * _SKEW_FACTOR * ((pull / np.linalg.norm(pull)) ** 3).sum()
        # 1 is the lean of a count of one rare event, and no real tail is worse than that.
        return max(known, float(min(1, lean)) * self.standard_error)
