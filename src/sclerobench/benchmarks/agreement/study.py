"""What `agree` finds. An `Agreement` is one result of `--json`."""

from dataclasses import dataclass
from typing import Literal

import msgspec

from sclerobench.core.arrays import Floats
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.stats.agreement.metrics import BiasTest

Kind = Literal["classes", "ages", "counts", "measurements"]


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
    kind: Kind
    readers: tuple[str, ...]
    values: Floats
    classes: tuple[str, ...] = ()
    """The names of the values 0, 1, 2 and so on, where the readings are classes."""
    specimens: list[str] | None = None
    """None where each item is its own."""
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    overall: Agreement
    pairs: list[Agreement]
    """Empty with two readers, whose only pair is `overall`."""
    metrics: dict[str, Metric]
    readings: Readings | None
    """None for marks."""
    notices: tuple[str, ...]
