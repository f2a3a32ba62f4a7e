"""What truth, a second labeller and a model's output have in common."""

import os
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.files import hash_bytes


class Sample(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One image, and what is known about it."""

    id: str
    """Unique in its set; see `names.sample_ids`. Equal to `key` where there is no file name."""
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

    TASK: ClassVar[str]
    """The task whose marks these are. Its folder has this class in `annotations.py`."""

    TABLE_FORMAT: ClassVar[str | None] = None
    """The `--format` that reads `table_cells` back, where one row holds a sample's marks."""

    samples: tuple[Sample, ...]
    notices: tuple[str, ...] = ()
    """What the reader skipped or assumed, for the user to see."""

    @abstractmethod
    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        """Move the marks of `self.samples[sources[i]]` to `samples[i]`; -1 gives it none."""

    @classmethod
    @abstractmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join one or more sets that cover different samples."""

    @classmethod
    def samples_and_notices(cls, parts: Sequence[Self]) -> dict[str, Any]:
        """The fields that every kind has, as `concatenate` joins them."""
        return {
            "samples": tuple(sample for part in parts for sample in part.samples),
            "notices": tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
        }

    def select(self, indices: Sequence[int]) -> Self:
        """Keep these samples, in this order."""
        return self.on_samples([self.samples[index] for index in indices], indices)

    @property
    def has_scores(self) -> bool:
        """Whether a threshold applies."""
        return self.scores is not None

    @property
    def scores(self) -> Array | None:
        """Every score, in any order. People give none."""
        return None

    def without_scores(self) -> Self:
        return self

    @property
    def is_empty(self) -> bool:
        """Whether there are no marks that could have had scores."""
        return False

    @property
    def backgrounds(self) -> frozenset[int]:
        """The samples that show no specimen. A fixed camera repeats them, and that is no leak."""
        return frozenset()

    @property
    def has_varied_scores(self) -> bool:
        """Some labelling tools give every mark of a person's the same score."""
        return self.scores is not None and len(np.unique(self.scores)) > 1

    def merged(self, spellings: Sequence[Sequence[int]]) -> Self | None:
        """With the marks of each group of samples on its first. None if marks cannot add up."""
        return None

    def count_coinciding(self, truth: Self) -> int:
        """About how many marks, already on the truth's samples, lie where a true one does."""
        return 0

    def joined_to(self, truth: Self, first_class_id: int | None) -> tuple[Self, Self]:
        """The truth and these marks, already on its samples, with their classes numbered alike."""
        return truth, self

    def table_cells(self) -> list[dict[str, object]]:
        """Each sample's marks as cells under their headings, if there is a `TABLE_FORMAT`."""
        return [{} for _ in self.samples]

    def fingerprint(self) -> str:
        """A hash of the marks as read, the same wherever their files lie."""
        parts: list[bytes | str] = [sample.id for sample in self.samples]
        for field in fields(self)[len(fields(Annotations)) :]:
            value = getattr(self, field.name)
            for each in value if isinstance(value, tuple) else (value,):
                if isinstance(each, np.ndarray):
                    parts.append(str(each.tolist()) if each.dtype == object else each.tobytes())
                elif each is not None:
                    parts.append(str(each))
        return hash_bytes(*parts)

    def with_notices(self, *notices: str) -> Self:
        return replace(self, notices=(*self.notices, *notices))


@dataclass(frozen=True)
class Stated:
    """Marks in memory or at a path, with the user's word on whose they are."""

    marks: Annotations | str | os.PathLike[str]
    by_person: bool


@cache
def task_names() -> tuple[str, ...]:
    """A task is a folder of `sclerobench.tasks`, so there is no list to keep in step."""
    folder = str(Path(__file__).parents[1] / "tasks")
    return tuple(each.name for each in pkgutil.iter_modules([folder]) if each.ispkg)
