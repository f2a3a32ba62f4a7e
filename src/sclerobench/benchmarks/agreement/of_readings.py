"""The statistics that each kind of reading gets, among all readers and for each pair."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from sclerobench.benchmarks.agreement.study import Agreement, Kind, Readings, Study
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.stats.agreement import ages, classes, measurements
from sclerobench.stats.agreement.metrics import METRICS, BiasTest
from sclerobench.stats.agreement.sums import Items

MAX_READERS = 60


def study_readings(readings: Readings) -> Study:
    everyone = range(len(readings.readers))
    if len(everyone) > MAX_READERS:
        raise InputError(f"More than {MAX_READERS} readers. Each needs a column, not a row.")
    overall = _among(readings, everyone)
    if overall is None:
        raise InputError(f"{readings.name}: no item has readings from two readers.")
    notices = [*readings.notices, *_class_notices(readings)]
    if gaps := [f"{name} {count:,}" for name, count in overall.missing.items() if count]:
        notices.append(f"Missing readings: {some_of(gaps, MAX_READERS)}.")
    if lone := len(readings.values) - overall.samples:
        notices.append(f"Left out {counted(lone, 'item')} with fewer than two readings.")
    pairs = [_among(readings, pair) for pair in combinations(everyone, 2) if len(everyone) > 2]
    if apart := pairs.count(None):
        notices.append(f"{counted(apart, 'pair')} of readers read no item in common.")
    return Study(
        overall=overall,
        pairs=[pair for pair in pairs if pair],
        metrics=_with_enough_decimals(readings),
        readings=readings,
        notices=tuple(notices),
    )


def _class_notices(readings: Readings) -> Iterator[str]:
    """A class that one reader alone uses is often another's spelt differently."""
    if not readings.classes:
        return
    yield f"{counted(len(readings.classes), 'class', 'classes')}: {some_of(readings.classes, 12)}."
    used = [
        {readings.classes[int(x)] for x in np.unique(own[own >= 0])} for own in readings.values.T
    ]
    for index, name in enumerate(readings.readers):
        others = set[str]().union(*used[:index], *used[index + 1 :])
        own = sorted(used[index] - others)
        if len(own) == len(used[index]) > 1:
            raise InputError(
                f"{readings.name}: {name} uses the classes {some_of(own)}, and the other readers "
                f"{some_of(sorted(others))}. Name the classes alike."
            )
        if own:
            yield f"Only {name} uses {some_of(own)}: mend it if it is a slip of spelling."


def _with_enough_decimals(readings: Readings) -> dict[str, Metric]:
    """Differences are in the user's unit, in which three decimals may all be zeros."""
    typical = Items.of(readings.values).spread.mean()
    decimals = max(3, 2 - math.floor(math.log10(typical))) if typical else 3
    return {
        name: replace(metric, decimals=decimals) if metric.better == "zero" else metric
        for name, metric in METRICS.items()
    }


def _among(readings: Readings, columns: Sequence[int]) -> Agreement | None:
    values = readings.values[:, list(columns)]
    items = Items.of(values, readings.specimens)
    if not len(items):
        return None
    readers = tuple(readings.readers[column] for column in columns)
    found = _metrics(items, readings.kind)
    return Agreement(
        dataset=readings.name,
        kind=readings.kind,
        readers=readers,
        samples=len(items),
        specimens=items.specimens,
        metrics={name: found[name] for name in METRICS if name in found},
        tests=_tests(items, readings.kind) if len(readers) == 2 else {},
        missing=dict(zip(readers, np.isnan(values).sum(axis=0).tolist(), strict=True)),
    )


def _metrics(items: Items, kind: Kind) -> dict[str, Estimate]:
    # Whole numbers may be codes for classes, so they get the kappas too.
    found = {} if kind == "measurements" else classes.class_agreement(items)
    pair = items.readings.shape[1] == 2
    if kind in ("ages", "counts"):
        found |= ages.age_precision(items)
    if pair and kind != "classes":
        found["mean_difference"] = measurements.mean_difference(items)
    if kind in ("counts", "measurements"):
        found["icc"] = measurements.intraclass_correlation(items)
        if pair:
            found |= measurements.limits_of_agreement(items) | {"r2": measurements.r_squared(items)}
    return found


def _tests(items: Items, kind: Kind) -> dict[str, BiasTest]:
    found = ages.symmetry_tests(items) if kind in ("ages", "counts") else {}
    return found if kind == "classes" else found | {"paired_t": measurements.paired_t(items)}
