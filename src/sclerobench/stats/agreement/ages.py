"""Precision and bias of ages and counts."""

import numpy as np
from scipy.special import chdtrc

from sclerobench.core.arrays import Floats
from sclerobench.core.evidence import Estimate
from sclerobench.stats.agreement.metrics import METRICS, BiasTest
from sclerobench.stats.agreement.sums import Items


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
    return BiasTest(float(statistic), int(freedom), float(chdtrc(freedom, statistic)))
