"""What matching leaves behind. Every statistic is computed from this, for any task."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Self

import msgspec
import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats, Ints, ratio


@dataclass(frozen=True)
class Metric:
    """A metric's heading, its range, and which way is better ('zero': nearer to it)."""

    title: str
    better: Literal["higher", "lower", "zero"]
    low: float = 0.0
    high: float = 1.0
    decimals: int = 3
    log_odds: bool = False
    """It crowds against 1, so its interval is worked out on the scale of log-odds."""
    log: bool = False
    """It is a ratio of two rates, so its interval is worked out on its logarithm."""

    @classmethod
    def count(cls, title: str, better: Literal["higher", "lower"]) -> Self:
        return cls(title, better, high=math.inf, decimals=0)


class Estimate(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value with its 95% interval. An undefined value is None, never 0 or NaN."""

    value: float | None
    low: float | None = None
    high: float | None = None


ThresholdSource = Literal["user", "validation", "model", "benchmark"]


class Threshold(NamedTuple):
    value: float | None = None
    source: ThresholdSource | None = None


class Detail(msgspec.Struct, frozen=True, omit_defaults=True):
    """A sentence, with a table under it if there is a header."""

    name: str
    text: str
    header: tuple[str, ...] = ()
    rows: tuple[tuple[str | int | float | None, ...], ...] = ()


class Evidence(ABC):
    """Per-sample outcomes, in the order of the truth's samples. NaN means undefined.

    Subclasses are dataclasses of arrays and plain values, so that a run record can hold them.
    """

    METRICS: ClassVar[dict[str, Metric]]
    """Every name that the methods below can return, in the order to show them."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of samples."""

    @abstractmethod
    def reduce(self, groups: Ints, weights: Floats) -> dict[str, Floats]:
        """The metrics that take an interval, once for each row of `weights`.

        Sample i belongs to group `groups[i]`, and row k counts group g `weights[k, g]` times.
        A row of ones gives the plain values; ones less an identity matrix give a jackknife.
        """

    @abstractmethod
    def totals(self) -> dict[str, float]:
        """The metrics that take no interval, such as counts and medians."""

    @abstractmethod
    def per_sample(self) -> dict[str, Floats]:
        """The metrics that have a value on a single image, one value a sample."""

    @abstractmethod
    def select(self, samples: Ints) -> Self:
        """The evidence of these samples alone, in this order."""

    def best_threshold(self) -> float | None:
        """The threshold that does best on this evidence, where the task has one."""
        return None

    def scores_by_truth(self) -> tuple[Array, Array] | None:
        """The scores of the true cases and of the false ones, where the truth fixes the cases."""
        return None

    def cut_at(self, floor: float) -> Self | None:
        """As if nothing under this score had been reported. None where that would mislead."""
        return None

    @property
    def positive_class(self) -> str | None:
        """The class that precision and recall are about, where one was chosen."""
        return None

    def strata(self) -> dict[str, dict[str, Self]]:
        """Parts that cut across samples, such as pairs by time gap: column, level, evidence."""
        return {}

    def details(self) -> list[Detail]:
        """Small tables and facts to show with the metrics, such as a confusion matrix."""
        return []

    def bearing(self) -> dict[str, Bools]:
        """The samples that can move each metric, where that is not all of them.

        A recall of 1 on two positives among 200 specimens rests on those two.
        """
        return {name: ~np.isnan(values) for name, values in self.per_sample().items()}

    def outcomes(self) -> dict[str, Bools]:
        """Each sample's success, for the metrics that are a plain proportion of samples."""
        return {}


def weighted_sum(values: Array, groups: Ints, weights: Floats) -> Floats:
    """One value a sample, added up under each row of the groups' weights."""
    return weights @ np.bincount(groups, values, weights.shape[1])


def weighted_means(by_name: dict[str, Floats], groups: Ints, weights: Floats) -> dict[str, Floats]:
    """Each metric's mean over the samples on which it is not NaN."""
    return {
        name: ratio(*(weighted_sum(x, groups, weights) for x in (np.nan_to_num(v), np.isfinite(v))))
        for name, v in by_name.items()
    }
