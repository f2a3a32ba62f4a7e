"""Agreement on classes, which are given as any numbers that tell them apart."""

import numpy as np

from sclerobench.core.arrays import Floats, Ints, ratio
from sclerobench.core.evidence import Estimate
from sclerobench.stats.agreement.metrics import METRICS
from sclerobench.stats.agreement.sums import Items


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
