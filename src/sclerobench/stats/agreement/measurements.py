"""Agreement of measurements. A difference is the second reader's value minus the first's."""

import math

import numpy as np
from scipy.special import stdtr

from sclerobench.core.arrays import Array, Floats, ratio
from sclerobench.core.evidence import Estimate
from sclerobench.stats.agreement.metrics import METRICS, BiasTest
from sclerobench.stats.agreement.sums import Items
from sclerobench.stats.estimates import TAIL, bounded, defined
from sclerobench.stats.jackknife import Jackknife

LIMIT_IN_DEVIATIONS = 1.96
_ROUNDING = 1e-10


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
    return BiasTest(t, items.specimens - 1, float(2 * stdtr(items.specimens - 1, -abs(t))))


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
