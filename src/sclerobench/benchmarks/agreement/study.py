"""What `agree` finds. An `Agreement` is one result of `--json`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.stats.agreement.metrics import BiasTest

Kind = Literal["classes", "ages", "counts", "measurements", "river-sea"]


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
