"""The jackknife for statistics that are made of sums, exact for any number of specimens."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from sclerobench.core.arrays import Array, Bools, Floats, Ints, ratio
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.stats.estimates import TAIL, bounded, defined, jackknifed
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL, Jackknife
from sclerobench.stats.proportions import share_bounds


@dataclass(frozen=True, eq=False)
class Items:
    """The items that at least two of the readers read. Sums come as `Jackknife.rows`."""

    readings: Floats
    specimen: Ints
    """Each item's specimen, counted from 0."""
    specimens: int

    @classmethod
    def of(cls, readings: Floats, specimens: Sequence[str] | None = None) -> Self:
        """Without specimens, each item is its own."""
        usable = np.isfinite(readings).sum(axis=1) >= 2
        names = np.arange(len(readings)) if specimens is None else np.asarray(specimens)
        distinct, specimen = np.unique(names[usable], return_inverse=True)
        return cls(readings[usable], specimen, len(distinct))

    def __len__(self) -> int:
        return len(self.readings)

    @property
    def read(self) -> Bools:
        return np.isfinite(self.readings)

    @property
    def spread(self) -> Floats:
        """Each item's highest reading less its lowest."""
        spread: Floats = np.nanmax(self.readings, axis=1) - np.nanmin(self.readings, axis=1)
        return spread

    def sum(self, values: Array) -> Floats:
        each = np.bincount(self.specimen, values, minlength=self.specimens)
        return self._rows(each.sum(), each.sum() - each)

    def mean(self, values: Array) -> Floats:
        return ratio(self.sum(values), self.sum(np.ones(len(self))))

    def tally(self, items: Ints, kinds: Ints, amounts: Array, width: int) -> Any:
        """A sparse table of the amounts, with a row a specimen and a column a kind."""
        return csr_array((amounts, (self.specimen[items], kinds)), shape=(self.specimens, width))

    def product_of_sums(self, first: Any, second: Any) -> Floats:
        """The inner product of two tallies' column sums."""
        left, right = first.sum(axis=0), second.sum(axis=0)
        without = left @ right - first @ right - second @ left + (first * second).sum(axis=1)
        return self._rows(left @ right, without)

    def estimate(self, rows: Floats, metric: Metric) -> Estimate:
        """With Student's own interval, as other software gives it and the paired test implies."""
        found = jackknifed(Jackknife(rows, allow_for_skew=False), metric, self.specimens)
        # Readings that never vary here may vary on the next fish.
        return Estimate(found.value) if found.low == found.high else found

    def share(self, successes: Bools) -> Estimate:
        if self.specimens < MIN_FOR_INTERVAL:
            return Estimate(defined(float(self.mean(successes)[0])))
        return bounded(float(successes.mean()), share_bounds(successes, self.specimen, TAIL), 0, 1)

    def _rows(self, whole: float, without_each: Array) -> Floats:
        return np.append(whole, without_each if self.specimens >= MIN_FOR_INTERVAL else [])
