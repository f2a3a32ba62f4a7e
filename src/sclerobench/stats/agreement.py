"""Agreement among readers. Readings have a row an item, a column a reader, and NaN for none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np
import scipy

from sclerobench.core.arrays import Array, Bools, Floats, Ints, ratio
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.stats.estimates import TAIL, bounded, defined, jackknifed
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL, Jackknife
from sclerobench.stats.proportions import share_bounds

LIMIT_IN_DEVIATIONS = 1.96
_ROUNDING = 1e-10

METRICS = {
    "agreement": Metric("Agreement", "higher", decimals=4),
    "pairwise_agreement": Metric("Agreement of two readers", "higher", decimals=4),
    "modal_agreement": Metric("Agreement with the modal age", "higher", decimals=4),
    "within_one": Metric("Agreement within 1", "higher", decimals=4),
    "ape": Metric("APE, %", "lower", high=math.inf, decimals=2),
    "acv": Metric("ACV, %", "lower", high=math.inf, decimals=2),
    "cohen_kappa": Metric("Cohen's kappa", "higher", low=-1, decimals=4),
    "fleiss_kappa": Metric("Fleiss' kappa", "higher", low=-1, decimals=4),
    "mean_difference": Metric("Mean difference", "zero", -math.inf, math.inf),
    "mean_gap": Metric("Mean absolute difference", "lower", high=math.inf),
    "lower_limit": Metric("Lower limit of agreement", "zero", -math.inf, math.inf),
    "upper_limit": Metric("Upper limit of agreement", "zero", -math.inf, math.inf),
    "r2": Metric("R2", "higher", decimals=4),
    "icc": Metric("ICC", "higher", low=-1, decimals=4),
}

TESTS = {
    "mcnemar": "McNemar",
    "evans_hoenig": "Evans-Hoenig",
    "bowker": "Bowker",
    "paired_t": "Paired t",
}


class BiasTest(msgspec.Struct, frozen=True):
    """All None where the readings leave the test undefined, as when none differ."""

    statistic: float | None = None
    df: int | None = None
    p: float | None = None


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
        from scipy.sparse import csr_array  # Slow to import, and `bench score` does without it.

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


# Classes, given as any numbers that tell them apart.


def class_agreement(items: Items) -> dict[str, Estimate]:
    """The share of items on which all agree, Fleiss' kappa, and Cohen's for two readers.

    With missing readings, each item counts once and is judged by the readers who saw it.
    """
    item, reader = np.nonzero(items.read)
    classes, label = np.unique(items.readings[item, reader], return_inverse=True)
    readers = items.read.sum(axis=1)
    equal_pairs = sum((items.readings == each[:, None]).sum(axis=1) for each in items.readings.T)
    observed = items.mean((equal_pairs - readers) / (readers * (readers - 1)))
    count = items.sum(np.ones(len(items)))

    pooled = items.tally(item, label, 1 / readers[item], len(classes))
    rows = {"fleiss_kappa": _kappa(observed, items.product_of_sums(pooled, pooled), count)}
    if items.readings.shape[1] == 2:
        first, second = (
            items.tally(item[own], label[own], np.ones(len(items)), len(classes))
            for own in (reader == 0, reader == 1)
        )
        rows["cohen_kappa"] = _kappa(observed, items.product_of_sums(first, second), count)
    else:
        rows["pairwise_agreement"] = observed
    return {"agreement": items.share(items.spread == 0)} | {
        name: items.estimate(each, METRICS[name]) for name, each in rows.items()
    }


def cross_table(first: Floats, second: Floats) -> tuple[Floats, Ints]:
    """The values in use, and how often the first reader gave row i and the second column j."""
    values, index = np.unique(np.append(first, second), return_inverse=True)
    counts = np.zeros((len(values), len(values)), dtype=np.int64)
    np.add.at(counts, tuple(index.reshape(2, -1)), 1)
    return values, counts


def _kappa(observed: Floats, chance_pairs: Floats, count: Floats) -> Floats:
    # Rounded so that one class alone gives exactly no disagreement by chance, and no kappa.
    by_chance = np.round(1 - ratio(chance_pairs, count**2), 12)
    return 1 - ratio(1 - observed, by_chance)


# Ages and counts.


def percent_errors(readings: Floats) -> dict[str, Floats]:
    """Each row's average percent error and coefficient of variation. Readings are never negative.

    A fish that all readers call 0 counts as one with no error.
    """
    readers = np.isfinite(readings).sum(axis=1)
    mean = np.nansum(readings, axis=1) / readers
    departure = np.nan_to_num(readings - mean[:, None])
    percent = 100 / np.where(mean > 0, mean, 1)
    return {
        "ape": np.abs(departure).sum(axis=1) / readers * percent,
        "acv": np.sqrt((departure**2).sum(axis=1) / (readers - 1)) * percent,
    }


def age_precision(items: Items) -> dict[str, Estimate]:
    return {"within_one": items.share(items.spread <= 1)} | {
        name: items.estimate(items.mean(each), METRICS[name])
        for name, each in percent_errors(items.readings).items()
    }


def symmetry_tests(items: Items) -> dict[str, BiasTest]:
    """Whether one of two readers reads higher, with no correction for continuity.

    The tests differ in what they pool: all disagreements, those of one size, or those of one
    pair of ages.
    """
    ordered = np.sort(items.readings, axis=1)
    return {
        "mcnemar": _symmetry(items, np.zeros((len(items), 1))),
        "evans_hoenig": _symmetry(items, np.diff(ordered)),
        "bowker": _symmetry(items, ordered),
    }


def _symmetry(items: Items, pool_keys: Floats) -> BiasTest:
    direction = np.sign(items.readings[:, 1] - items.readings[:, 0])
    differing = np.flatnonzero(direction)
    if not len(differing):
        return BiasTest()
    pools, pool = np.unique(pool_keys[differing], axis=0, return_inverse=True)
    balance = items.tally(differing, pool.ravel(), direction[differing], len(pools))
    excess = balance.sum(axis=0)
    if items.specimens == len(items):
        statistic, freedom = (excess**2 / np.bincount(pool.ravel())).sum(), len(pools)
    else:
        # The same score test, with its variance taken between specimens rather than items.
        scaled, _, freedom, _ = np.linalg.lstsq((balance.T @ balance).toarray(), excess)
        statistic = excess @ scaled
    if not freedom:
        return BiasTest()
    return BiasTest(float(statistic), int(freedom), float(scipy.special.chdtrc(freedom, statistic)))


# Measurements. A difference is the second reader's value minus the first's.


def mean_difference(items: Items) -> Estimate:
    return items.estimate(items.mean(_differences(items)), METRICS["mean_difference"])


def limits_of_agreement(items: Items) -> dict[str, Estimate]:
    """Bland and Altman's limits, between which 95% of differences are expected."""
    differences = _differences(items)
    variance = ratio(_scatter(items, differences, differences), items.sum(np.ones(len(items))) - 1)
    mean, reach = items.mean(differences)[0], LIMIT_IN_DEVIATIONS * math.sqrt(variance[0])
    return {
        "lower_limit": Estimate(defined(float(mean - reach))),
        "upper_limit": Estimate(defined(float(mean + reach))),
    }


def paired_t(items: Items) -> BiasTest:
    """Student's paired test. Where items share a specimen, the specimens are its units."""
    differences = _differences(items)
    if items.specimens < 2 or np.ptp(differences) <= _ROUNDING * np.abs(items.readings).max():
        return BiasTest()
    sums, sizes = np.bincount(items.specimen, differences), np.bincount(items.specimen)
    without_each = (sums.sum() - sums) / (len(items) - sizes)
    t = Jackknife(np.append(differences.mean(), without_each), allow_for_skew=False).distance(0)
    if not math.isfinite(t):
        return BiasTest()
    return BiasTest(
        t, items.specimens - 1, float(2 * scipy.special.stdtr(items.specimens - 1, -abs(t)))
    )


def r_squared(items: Items) -> Estimate:
    """The square of Pearson's correlation. Two items always give 1, so it needs three."""
    if len(items) < 3:
        return Estimate(None)
    first, second = items.readings.T
    spreads = _scatter(items, first, first) * _scatter(items, second, second)
    r = ratio(_scatter(items, first, second), np.sqrt(spreads)).clip(-1, 1)
    low, high = _correlation_bounds(r)
    nearest_zero = 0 if low < 0 < high else min(low**2, high**2)
    return bounded(float(r[0] ** 2), (nearest_zero, max(low**2, high**2)), 0, 1)


def intraclass_correlation(items: Items) -> Estimate:
    """ICC(2,1), which counts an offset between readers as error, on the items that all read."""
    complete = items.read.all(axis=1)
    items = Items.of(items.readings[complete], list(items.specimen[complete].astype(str)))
    if len(items) < 3:
        return Estimate(None)
    readers, count = items.readings.shape[1], items.sum(np.ones(len(items)))
    means = items.readings.mean(axis=1)
    offsets = (items.readings - means[:, None]).T
    between_items = ratio(readers * _scatter(items, means, means), count - 1)
    between_readers = count * sum(items.mean(each) ** 2 for each in offsets) / (readers - 1)
    residual = sum(_scatter(items, each, each) for each in offsets) / (readers - 1)
    error = ratio(residual, count - 1)
    icc = ratio(
        between_items - error,
        between_items + (readers - 1) * error + ratio(readers * (between_readers - error), count),
    )
    return bounded(float(icc[0]), _correlation_bounds(icc), -1, 1)


def _differences(items: Items) -> Floats:
    return items.readings[:, 1] - items.readings[:, 0]


def _scatter(items: Items, first: Array, second: Array) -> Floats:
    """The sum of products about the means. Exactly 0 where only rounding is left of it."""
    if len(items):
        first, second = first - np.median(first), second - np.median(second)
    products = items.sum(first * second)
    scatter = products - items.sum(first) * items.mean(second)
    return np.where(np.abs(scatter) <= _ROUNDING * abs(products[0]), 0, scatter)


def _correlation_bounds(rows: Floats) -> tuple[float, float]:
    """On Fisher's scale, where a correlation's error is about symmetric."""
    if not (np.abs(rows) < 1 - _ROUNDING).all():
        return math.nan, math.nan
    low, high = Jackknife(np.arctanh(rows), allow_for_skew=False).bounds(TAIL)
    return math.tanh(low), math.tanh(high)


# Each reader beside the group.


def modal(readings: Floats) -> Floats:
    """Each row's commonest reading. A tie goes to the lowest."""
    votes = sum((readings == each[:, None]) * 1 for each in readings.T)
    most = np.max(votes, axis=1, keepdims=True)
    lowest: Floats = np.where(votes == most, readings, np.inf).min(axis=1)
    return lowest


def modal_agreement(items: Items) -> Estimate:
    """The share of all readings that equal their item's mode."""
    item, reader = np.nonzero(items.read)
    pairs = np.column_stack([modal(items.readings)[item], items.readings[item, reader]])
    each_reading = Items(pairs, items.specimen[item], items.specimens)
    return each_reading.share(each_reading.spread == 0)


def mean_gap(items: Items) -> Estimate:
    """How far apart two readings of one item lie, averaged over its pairs and then over items."""
    readers = items.read.sum(axis=1)
    gaps = sum(np.nansum(np.abs(items.readings - x[:, None]), axis=1) for x in items.readings.T)
    return items.estimate(items.mean(gaps / (readers * (readers - 1))), METRICS["mean_gap"])


def beside_consensus(items: Items, *, measured: bool) -> list[Items]:
    """For each reader, items with two columns: the group's reading, then the reader's own."""
    centre = np.nanmedian(items.readings, axis=1) if measured else modal(items.readings)
    specimens = items.specimen.astype(str).tolist()
    return [Items.of(np.column_stack([centre, own]), specimens) for own in items.readings.T]
