"""What truth, a second labeller and a model's output have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import msgspec


class Sample(msgspec.Struct, frozen=True, omit_defaults=True):
    """One image, and what is known about it."""

    id: str
    """Unique in its set; see `naming.sample_ids`. Equal to `key` where there is no file name."""
    file: str | None = None
    """The image's name as the annotations give it. None in a bare COCO results list."""
    key: str | None = None
    """The annotation file's own number for the image, as opaque text."""
    size: tuple[int, int] | None = None
    """Width and height in pixels."""
    path: Path | None = None
    """Where the image was found."""
    specimen: str | None = None
    """The fish, scale or colony that the image shows: the unit of every statistic."""
    split: str | None = None
    """'train', 'val' or 'test'."""
    strata: dict[str, str] = {}
    """Columns to group by, such as the angle or the user's metadata."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Annotations(ABC):
    """Marks on a list of samples. A listed sample with no marks was looked at and is empty."""

    samples: tuple[Sample, ...]
    notices: tuple[str, ...] = ()
    """What the reader passed over or assumed, for the user to see."""

    @abstractmethod
    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        """Move the marks of `self.samples[sources[i]]` to `samples[i]`; -1 gives it none."""

    @classmethod
    @abstractmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join one or more sets that cover different samples."""

    def select(self, indices: Sequence[int]) -> Self:
        """Keep these samples, in this order."""
        return self.on_samples([self.samples[index] for index in indices], indices)

    def with_notices(self, *notices: str) -> Self:
        return replace(self, notices=(*self.notices, *notices))
