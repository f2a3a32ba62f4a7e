"""The delete-one-specimen jackknife, with Student's t."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

import numpy as np
from scipy.special import stdtrit

from sclerobench.core.arrays import Floats, Ints

MIN_FOR_INTERVAL = 5
MAX_GROUPS = 200


@dataclass(frozen=True, eq=False)
class Grouping:
    """What is left out together: a specimen, or past `MAX_GROUPS` a fixed group of them."""

    groups: Ints
    """Each sample's group."""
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
        group = {name: place % MAX_GROUPS for place, name in enumerate(names)}
        return cls(np.array([group[name] for name in specimens], dtype=np.int64), len(names))

    @property
    def gives_intervals(self) -> bool:
        return self.specimens >= MIN_FOR_INTERVAL

    @property
    def one_sample_each(self) -> bool:
        return self.specimens == len(self.groups)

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
        """The lower and upper bound that each leave out this probability."""
        reach = self.standard_error * float(stdtrit(len(self.rows) - 2, 1 - tail))
        return self.value - reach, self.value + reach

    def distance(self, point: float) -> float:
        """How many standard errors the value lies above a point."""
        gap = self.value - point
        return gap / self.standard_error if self.standard_error else math.copysign(math.inf, gap)
