"""Each reader beside the group: the modal age, or the median of measurements."""

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.evidence import Estimate
from sclerobench.stats.agreement.metrics import METRICS
from sclerobench.stats.agreement.sums import Items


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
