"""What `agree` finds in readings: among all readers, for each pair, and for each reader."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.stats.agreement import (
    METRICS,
    BiasTest,
    Items,
    age_precision,
    beside_consensus,
    class_agreement,
    intraclass_correlation,
    limits_of_agreement,
    mean_difference,
    mean_gap,
    modal_agreement,
    paired_t,
    r_squared,
    symmetry_tests,
)

Kind = Literal["classes", "ages", "counts", "measurements", "river-sea"]

MAX_READERS = 100
_OF_CLASSES = ("classes", "river-sea")
_IN_THE_USERS_UNIT = ("mean_difference", "mean_gap", "lower_limit", "upper_limit")


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The flags of `bench agree` that say what a table holds."""

    columns: Sequence[str] = ()
    key: Sequence[str] = ()
    reader: str | None = None
    kind: Kind | None = None
    missing: Sequence[str] = ()
    specimen: str | None = None
    metadata: Path | None = None
    suggestions: bool = False


class Agreement(msgspec.Struct, frozen=True, kw_only=True):
    """Among two or more readers. Of two, a difference is the second minus the first."""

    dataset: str
    simulated: bool = False
    kind: Kind | Literal["marks"]
    readers: tuple[str, ...]
    samples: int
    """The items that at least two of these readers read."""
    specimens: int | None
    metrics: dict[str, Estimate]
    tests: dict[str, BiasTest] = {}
    missing: dict[str, int] = {}
    """For each reader, the items with no reading."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Readings:
    """A row an item and a column a reader, with NaN for a missing reading."""

    name: str
    readers: tuple[str, ...]
    kind: Kind = "classes"
    values: Floats = field(default_factory=lambda: np.empty((0, 0)))
    unit: str = ""
    classes: tuple[str, ...] = ()
    """The names of the values 0, 1, 2 and so on, where the readings are classes."""
    specimens: list[str] | None = None
    """None where each item is its own."""
    notices: tuple[str, ...] = ()
    parts: dict[str, "Readings"] = field(default_factory=dict)
    """What else the same readers read, by its name: the river age alone, or their marks."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    overall: Agreement
    pairs: list[Agreement]
    """Empty with two readers, whose only pair is `overall`."""
    metrics: dict[str, Metric]
    readings: Readings | None
    """None for marks."""
    notices: tuple[str, ...]
    by_reader: list[Agreement] = field(default_factory=list)
    """With more than two readers, each beside the modal age or the median."""
    parts: dict[str, "Study"] = field(default_factory=dict)


def study_readings(readings: Readings) -> Study:
    everyone = range(len(readings.readers))
    if len(everyone) > MAX_READERS:
        raise InputError(f"There are {len(everyone):,} readers, and the limit is {MAX_READERS}.")
    overall = _among(readings, everyone)
    if overall is None:
        raise InputError(f"{readings.name}: no item has readings from two readers.")
    notices = [*readings.notices, *_class_notices(readings)]
    if gaps := [f"{name} {count:,}" for name, count in overall.missing.items() if count]:
        notices.append(f"Missing readings: {some_of(gaps, 8)}.")
    if lone := len(readings.values) - overall.samples:
        notices.append(f"Left out {counted(lone, 'item')} with fewer than two readings.")
    complete = int(np.isfinite(readings.values).all(axis=1).sum())
    if "icc" in overall.metrics and complete < overall.samples:
        notices.append(f"ICC uses only the {counted(complete, 'item')} that every reader read.")
    pairs = [_among(readings, pair) for pair in combinations(everyone, 2) if len(everyone) > 2]
    if apart := pairs.count(None):
        notices.append(f"{counted(apart, 'pair')} of readers read no item in common.")
    return Study(
        overall=overall,
        pairs=[pair for pair in pairs if pair],
        metrics=_with_enough_decimals(readings),
        readings=readings,
        notices=tuple(notices),
        by_reader=list(_by_reader(readings)) if len(everyone) > 2 and not readings.classes else [],
        parts={name: study_readings(part) for name, part in readings.parts.items()},
    )


def _by_reader(readings: Readings) -> Iterator[Agreement]:
    measured = readings.kind == "measurements"
    items = Items.of(readings.values, readings.specimens)
    beside = beside_consensus(items, measured=measured)
    for name, own in zip(readings.readers, beside, strict=True):
        if not len(own):
            continue
        metrics = (
            {"mean_gap": mean_gap(own)}
            if measured
            else {"modal_agreement": own.share(own.spread == 0)}
        )
        yield Agreement(
            dataset=readings.name,
            kind=readings.kind,
            readers=(name,),
            samples=len(own),
            specimens=own.specimens,
            metrics=metrics | {"mean_difference": mean_difference(own)},
        )


def _class_notices(readings: Readings) -> Iterator[str]:
    """A class that one reader alone uses is often another's spelt differently."""
    if readings.kind != "classes":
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
            yield f"Only {name} uses {some_of(own)}: correct it if it is a spelling mistake."


def _with_enough_decimals(readings: Readings) -> dict[str, Metric]:
    """Differences are in the user's unit, in which three decimals may all be zeros."""
    typical = Items.of(readings.values).spread.mean()
    decimals = max(3, 2 - math.floor(math.log10(typical))) if typical else 3
    return {
        name: replace(metric, decimals=decimals) if name in _IN_THE_USERS_UNIT else metric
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
    found = {} if kind == "measurements" else class_agreement(items)
    pair = items.readings.shape[1] == 2
    if kind in ("ages", "counts"):
        found |= age_precision(items)
    if kind in ("ages", "counts") and not pair:
        found["modal_agreement"] = modal_agreement(items)
    if kind == "measurements":
        found["mean_gap"] = mean_gap(items)
    if pair and kind not in _OF_CLASSES:
        found["mean_difference"] = mean_difference(items)
    if kind in ("counts", "measurements"):
        found["icc"] = intraclass_correlation(items)
        if pair:
            found |= limits_of_agreement(items) | {"r2": r_squared(items)}
    return found


def _tests(items: Items, kind: Kind) -> dict[str, BiasTest]:
    found = symmetry_tests(items) if kind in ("ages", "counts") else {}
    return found if kind in _OF_CLASSES else found | {"paired_t": paired_t(items)}
