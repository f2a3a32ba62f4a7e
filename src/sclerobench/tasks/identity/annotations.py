"""Which individual each image shows, and what a model says: features, and scores of pairs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from msgspec import structs

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array, Ints
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import hash_bytes
from sclerobench.core.names import fold, sample_ids

NO_FRAME = -1
INDIVIDUAL_RANKS = (
    ("individual", "individualid", "identity"),
    ("fishid", "animalid"),
    ("fish", "tag"),
)
INDIVIDUAL = tuple(heading for rank in INDIVIDUAL_RANKS for heading in rank)
"""The headings and attributes that name an individual, the surest first."""


class Sighting(NamedTuple):
    """What is known about one image of one fish."""

    individual: str = ""
    """Empty where the files do not say, and the sample's specimen stands for it."""
    track: str = ""
    """The clip that it was cut from."""
    frame: int = NO_FRAME
    pool: str = ""
    """A species, say. Individuals are compared only with others of their pool."""
    side: str = ""
    """'left' or 'right', if known. The two sides of a fish have different marks."""
    occasion: str = ""
    """The capture occasion, such as a date or a survey."""

    def __str__(self) -> str:
        """Run records keep a hash of this text, so it must not change for the same labels."""
        return repr(self).replace(", side='', occasion='')", ")")


@dataclass(frozen=True, eq=False, kw_only=True)
class Identities(Annotations):
    """One sighting a sample."""

    TASK: ClassVar[str] = "identity"
    TABLE_FORMAT: ClassVar[str | None] = "identity-table"

    sightings: tuple[Sighting, ...]

    def table_cells(self) -> list[dict[str, object]]:
        return [
            {"individual": name, "track": each.track or None, "pool": each.pool or None}
            | {"frame": None if each.frame == NO_FRAME else each.frame}
            | {"side": each.side or None, "occasion": each.occasion or None}
            for name, each in zip(self.individuals(), self.sightings, strict=True)
        ]

    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        sightings = tuple(self.sightings[each] if each >= 0 else Sighting() for each in sources)
        return replace(self, samples=tuple(samples), sightings=sightings)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(
            **cls.samples_and_notices(parts),
            sightings=tuple(sighting for part in parts for sighting in part.sightings),
        )

    def fingerprint(self) -> str:
        stated = (f"{x.side} {x.occasion}" for x in self.sightings if x.side or x.occasion)
        return hash_bytes(super().fingerprint(), *self._names(), *stated)

    def individuals(self) -> list[str]:
        """Each sample's individual, where these are the truth."""
        names = self._names()
        if unknown := [each.id for each, name in zip(self.samples, names, strict=True) if not name]:
            raise InputError(
                f"The individual is not known for {counted(len(unknown), 'image')}: "
                f"{some_of(unknown, 3)}. Put each individual's images straight in one folder, "
                "list them in a table, or give --specimen a regular expression such as '(.+)_'."
            )
        specimens: dict[str, str | None] = {}
        for sample, name in zip(self.samples, names, strict=True):
            if specimens.setdefault(name, sample.specimen) != sample.specimen:
                raise InputError(
                    f"--specimen parts the images of the individual '{name}', which would narrow "
                    "the intervals and let it cross a split. Leave it out, or keep each one whole."
                )
        return names

    def _names(self) -> list[str]:
        pairs = zip(self.samples, self.sightings, strict=True)
        return [sighting.individual or sample.specimen or "" for sample, sighting in pairs]


def identities(samples: Sequence[Sample], sightings: Sequence[Sighting]) -> Identities:
    """Ids from the samples' files. 'Fish 7' and 'fish 7' are one, and each is its own specimen."""
    names: dict[str, str] = {}
    pools: dict[str, str] = {}
    seen = tuple(
        each._replace(
            individual=names.setdefault(fold(each.individual), each.individual),
            pool=pools.setdefault(fold(each.pool), each.pool),
        )
        for each in sightings
    )
    _require_consistent([each for each in seen if each.individual])
    ids = sample_ids([sample.file or sample.id for sample in samples])
    named = (
        structs.replace(sample, id=name, specimen=each.individual or None)
        for sample, name, each in zip(samples, ids, seen, strict=True)
    )
    return Identities(samples=tuple(named), sightings=seen)


def _require_consistent(sightings: Sequence[Sighting]) -> None:
    pool_of: dict[str, str] = {}
    for each, count in Counter(sightings).items():
        if pool_of.setdefault(each.individual, each.pool) != each.pool:
            raise InputError(
                f"{each.individual!r} is given as two species, {pool_of[each.individual]!r} and "
                f"{each.pool!r}. Fix that, or give the two fish different names."
            )
        if count > 1 and each.frame != NO_FRAME:
            raise InputError(
                f"{each.individual!r} has {count} images of frame {each.frame}. If they are from "
                "different videos, tell those apart in a table with a track column."
            )


COPY = 0
"""The gap of a pair whose second image is flipped or turned."""
MAX_GAP = 5
APART = MAX_GAP + 1
"""The gap of separate photographs or tracks."""
SEARCH = APART + 1
"""Not a gap: the first image is a query, and the second is in its gallery."""
STRANGER = SEARCH + 1
"""The best candidate for a query whose own individual was taken out of the gallery.

Only models whose scores depend on the rest of the gallery have such rows.
"""


@dataclass(frozen=True, eq=False, kw_only=True)
class Pairs(Annotations):
    """One row a pair. Whether it shows one individual is for the truth to say."""

    TASK: ClassVar[str] = "identity"

    first: Ints
    second: Ints
    """Both index `samples`."""
    gap: Ints
    """In frames. An unmatched pair has the gap of the matched pair that it balances."""
    score: Array
    """Higher is more alike. Minus infinity where the model failed on an image."""
    decided: bool = False
    """The scores are 1 for the same individual and 0 for another, so no threshold applies."""

    @property
    def scores(self) -> Array | None:
        return None if self.decided else self.score

    def rows(self, kept: Array) -> Self:
        return replace(
            self,
            first=self.first[kept],
            second=self.second[kept],
            gap=self.gap[kept],
            score=self.score[kept],
        )

    def by_first(self) -> Iterator[tuple[int, Ints]]:
        """Each sample that comes first in some pairs, with the rows of those."""
        order = np.argsort(self.first, kind="stable")
        samples, starts = np.unique(self.first[order], return_index=True)
        return zip(samples.tolist(), np.split(order, starts[1:]), strict=False)

    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        """A pair goes when either of its images does."""
        # The extra place takes the samples whose source is -1.
        moved = np.full(len(self.samples) + 1, -1)
        moved[np.array(sources, dtype=np.int64)] = np.arange(len(sources))
        first, second = moved[self.first], moved[self.second]
        renumbered = replace(self, samples=tuple(samples), first=first, second=second)
        return renumbered.rows((first >= 0) & (second >= 0))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        starts = np.cumsum([0, *(len(part.samples) for part in parts[:-1])])
        placed = list(zip(parts, starts, strict=True))
        return cls(
            **cls.samples_and_notices(parts),
            first=np.concatenate([part.first + start for part, start in placed]),
            second=np.concatenate([part.second + start for part, start in placed]),
            gap=np.concatenate([part.gap for part in parts]),
            score=np.concatenate([part.score for part in parts]),
            decided=parts[0].decided,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Features(Annotations):
    """A model's vector for each sample, or None where it failed."""

    TASK: ClassVar[str] = "identity"

    vectors: tuple[Array | None, ...]

    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        vectors = tuple(self.vectors[each] if each >= 0 else None for each in sources)
        return replace(self, samples=tuple(samples), vectors=vectors)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(
            samples=tuple(sample for part in parts for sample in part.samples),
            vectors=tuple(vector for part in parts for vector in part.vectors),
        )


def in_natural_order(name: str) -> list[str | int]:
    """A key that sorts 'survey 9' before 'survey 10', and ISO dates by time."""
    return [int(x) if n % 2 else x for n, x in enumerate(re.split(r"(\d+)", fold(name)))]


def gap_name(gap: int) -> str:
    return {APART: "apart", SEARCH: "search"}.get(gap, str(gap))


def cosine(one: Array, many: Array) -> Array:
    """Between a vector and each row of `many`. Zero where either has no length."""
    lengths = np.linalg.norm(one) * np.linalg.norm(many, axis=1)
    scores: Array = (many @ one / np.where(lengths > 0, lengths, 1)).astype(np.float32)
    return scores
