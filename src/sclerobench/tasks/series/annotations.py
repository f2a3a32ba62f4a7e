"""The circuli of a scale, and the winters that a person or a model reads in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import ClassVar, NamedTuple, Self

import msgspec
import numpy as np

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.errors import InputError, counted

FEWEST_CIRCULI = 4
MOST_CIRCULI = 5000
OLDEST = 200


class Circuli(NamedTuple):
    """All that a model is told about one fish."""

    positions: Floats
    """Rising distances from the focus, in any unit."""
    length: float | None = None
    site: str | None = None
    beside: Sequence[Floats] = ()
    """The positions along other transects of the same scale. They help with the age only."""


class Ageing(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """One reading of one scale. Marks are distances from the focus. None means not known."""

    annuli: tuple[float, ...] | None = None
    first_marine: float | None = None
    numbered: bool = False
    """The marks are numbers of circuli, from a table that has no distances."""
    age: int | None = None
    """All winters, in the river and at sea. A last winter at the very edge has no annulus."""
    river_age: int | None = None
    sea_age: int | None = None
    confidence: float | None = None
    """A model's probability that its age is right."""
    flags: tuple[str, ...] = ()

    @classmethod
    def by_person(
        cls, annuli: Sequence[float] | None, first_marine: float | None, count: int
    ) -> "Ageing":
        """`count` is the winters that they read, with any at the edge that has no annulus.

        A person may leave the river winters unmarked, and then the whole age is not known.
        """
        marks = cls(annuli=None if annuli is None else tuple(annuli), first_marine=first_marine)
        if first_marine is None:
            return msgspec.structs.replace(marks, age=count)
        river = len(marks.river_annuli)
        return msgspec.structs.replace(
            marks,
            age=count if river else None,
            river_age=river or None,
            sea_age=max(count - river, 0),
        )

    @property
    def river_annuli(self) -> tuple[float, ...]:
        return tuple(at for at in self.annuli or () if at <= (self.first_marine or 0))

    @property
    def later_annuli(self) -> tuple[float, ...] | None:
        """Those beyond the first marine circulus, or all if there is none."""
        return None if self.annuli is None else self.annuli[len(self.river_annuli) :]

    @property
    def winters(self) -> int | None:
        """The age that `later_annuli` stand for: the sea age where there is one."""
        marked = None if self.later_annuli is None else len(self.later_annuli)
        whole = self.age if self.first_marine is None else None
        return next((each for each in (self.sea_age, whole, marked) if each is not None), None)

    @property
    def ends_in_winter(self) -> bool:
        """Whether the last winter lies at the very edge, and so has no annulus."""
        return self.later_annuli is not None and (self.winters or 0) > len(self.later_annuli)

    def numbers(self, marks: Sequence[float], positions: Floats) -> list[float]:
        """Some of this reading's marks, as numbers of these circuli from 1."""
        if self.numbered or not marks:
            return list(marks)
        if not len(positions):
            raise InputError("Annuli at distances can be scored only where the truth has circuli.")
        return [index + 1.0 for index in nearest_circuli(positions, marks)]

    def fault(self, positions: Floats) -> str | None:
        """Why this cannot be a reading of a scale with these circuli, if it cannot."""
        marks = [*(self.annuli or ()), *([] if self.first_marine is None else [self.first_marine])]
        reach = 1.15 * positions[-1] if len(positions) and not self.numbered else math.inf
        if outside := [each for each in marks if not 0 < each < reach]:
            return f"its mark at {outside[0]:g} is not on the scale. Check the unit"
        if len(set(self.annuli or ())) < len(self.annuli or ()):
            return "it has the same annulus twice"
        marked = None if self.later_annuli is None else len(self.later_annuli)
        if marked is not None and self.winters not in (marked, marked + 1):
            return f"it has {counted(marked, 'annulus', 'annuli')}, but its age is {self.winters}"
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class Series(Annotations):
    """A sample is one transect of one scale. It has no image."""

    TASK: ClassVar[str] = "series"
    TABLE_FORMAT: ClassVar[str | None] = "circuli"

    ageings: tuple[Ageing, ...]
    positions: tuple[tuple[float, ...], ...]
    """Each sample's circuli. A model's output has none."""
    lengths: tuple[float | None, ...]
    sites: tuple[str | None, ...]

    @classmethod
    def of(
        cls,
        samples: Sequence[Sample],
        ageings: Sequence[Ageing],
        circuli: Sequence[Circuli] | None = None,
    ) -> Self:
        given = [Circuli(np.empty(0))] * len(samples) if circuli is None else circuli
        return cls(
            samples=tuple(samples),
            ageings=tuple(ageings),
            positions=tuple(tuple(each.positions.tolist()) for each in given),
            lengths=tuple(each.length for each in given),
            sites=tuple(each.site for each in given),
        )

    def circuli(self, index: int) -> Circuli:
        return Circuli(np.array(self.positions[index]), self.lengths[index], self.sites[index])

    @property
    def scores(self) -> Array | None:
        given = [each.confidence for each in self.ageings if each.confidence is not None]
        return np.array(given) if given else None

    def without_scores(self) -> Self:
        plain = (msgspec.structs.replace(each, confidence=None) for each in self.ageings)
        return replace(self, ageings=tuple(plain))

    def table_cells(self) -> list[dict[str, object]]:
        rows: list[dict[str, object]] = []
        for positions, each in zip(self.positions, self.ageings, strict=True):
            suffix = "" if each.numbered else "_distance"
            rows.append(
                {"age": each.age, "river_age": each.river_age, "sea_age": each.sea_age}
                # Empty cells alone would mean that nobody has read the scale.
                | ({"sea_age" if each.first_marine else "age": 0} if each.winters == 0 else {})
                | {f"first_marine{suffix}": each.first_marine, "age_confidence": each.confidence}
                | {f"annulus{suffix}_{n}": at for n, at in enumerate(each.annuli or (), 1)}
                | {f"c{number}": at for number, at in enumerate(positions, 1)}
            )
        return rows

    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        return replace(
            self,
            samples=tuple(samples),
            ageings=tuple(self.ageings[i] if i >= 0 else Ageing() for i in sources),
            positions=tuple(self.positions[i] if i >= 0 else () for i in sources),
            lengths=tuple(self.lengths[i] if i >= 0 else None for i in sources),
            sites=tuple(self.sites[i] if i >= 0 else None for i in sources),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(
            samples=tuple(chain.from_iterable(part.samples for part in parts)),
            notices=tuple(dict.fromkeys(chain.from_iterable(part.notices for part in parts))),
            ageings=tuple(chain.from_iterable(part.ageings for part in parts)),
            positions=tuple(chain.from_iterable(part.positions for part in parts)),
            lengths=tuple(chain.from_iterable(part.lengths for part in parts)),
            sites=tuple(chain.from_iterable(part.sites for part in parts)),
        )


def nearest_circuli(positions: Floats, distances: Sequence[float]) -> list[int]:
    """The index, from 0, of the circulus nearest to each distance."""
    return [int(np.abs(positions - each).argmin()) for each in distances]
