"""Objects on images, as columns with one row an object."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array, Bools, Floats, Ints
from sclerobench.tasks.detection.class_join import coinciding, join_classes


class Category(msgspec.Struct, frozen=True, omit_defaults=True):
    """A class of object. A file gives its name, its own number for it (`key`), or both."""

    name: str | None = None
    key: str | None = None

    def __str__(self) -> str:
        return self.name or self.key or "object"


class Shape(IntEnum):
    """What the labeller drew. `Boxes.xyxy` holds its bounds."""

    BOX = 0
    POINT = 1
    LINE = 2
    REGION = 3
    CENTRE = 4
    """A place along a strip. Its box is ours, for training, so only its middle is scored."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Boxes(Annotations):
    """Objects in file order, which settles tied scores. Every array has one row an object."""

    TASK: ClassVar[str] = "detection"

    classes: tuple[Category, ...]
    sample: Ints
    """Index into `samples`."""
    xyxy: Floats
    """Shape (n, 4): left, top, right, bottom in pixels, as the file gives them."""
    label: Ints
    """Index into `classes`."""
    score: Floats | None = None
    """None for people, who give no scores."""
    ignore: Bools | None = None
    """VOC `difficult` or COCO `ignore`: neither a hit nor a miss."""
    crowd: Bools | None = None
    """COCO `iscrowd`: an ignored region that absorbs any number of detections."""
    shape: Ints | None = None
    """`Shape` values. None means that all are boxes."""
    area: Floats | None = None
    """COCO's `area`, which sorts truth into sizes. NaN where it is not given."""
    box_area: Floats | None = None
    """The file's width times height: corners round differently, which can flip a tied IoU."""
    outline: Array | None = None
    """Objects: a line's or region's COCO `segmentation` as JSON text, and None for the rest."""

    @classmethod
    def from_images(
        cls,
        samples: Sequence[Sample],
        boxes: Sequence[ArrayLike],
        class_name: str,
        scores: Sequence[ArrayLike] | None = None,
    ) -> Self:
        """Build a one-class set from one (n, 4) array, and one array of scores, an image."""
        corners = [np.asarray(each, dtype=np.float64).reshape(-1, 4) for each in boxes]
        sample = np.repeat(np.arange(len(samples)), [len(each) for each in corners])
        return cls(
            samples=tuple(samples),
            classes=(Category(class_name),),
            sample=sample,
            xyxy=np.concatenate([np.empty((0, 4)), *corners]),
            label=np.zeros_like(sample),
            score=None if scores is None else np.concatenate([np.empty(0), *map(np.ravel, scores)]),
        )

    def __len__(self) -> int:
        return len(self.sample)

    @property
    def scores(self) -> Floats | None:
        return self.score

    def without_scores(self) -> Self:
        return replace(self, score=None)

    @property
    def is_empty(self) -> bool:
        return not len(self)

    @property
    def backgrounds(self) -> frozenset[int]:
        # With no boxes at all, the images are unlabelled and not empty.
        every = frozenset(range(0 if self.is_empty else len(self.samples)))
        return every.difference(self.sample.tolist())

    @property
    def centres(self) -> Floats:
        """Shape (n, 2), never rounded."""
        return (self.xyxy[:, :2] + self.xyxy[:, 2:]) / 2

    @property
    def uncounted(self) -> Bools:
        """Which objects are ignored or crowds, and so neither hit nor miss."""
        flags = [each for each in (self.ignore, self.crowd) if each is not None]
        either: Bools = np.logical_or.reduce([np.zeros(len(self), dtype=bool), *flags])
        return either

    def rows_by_sample(self) -> list[Ints]:
        """The rows on each sample, in file order."""
        order = np.argsort(self.sample, kind="stable")
        ends = np.searchsorted(self.sample[order], np.arange(len(self.samples)), side="right")
        return np.split(order, ends)[:-1]

    def each_sample(self) -> Iterator[Self]:
        """The marks of one sample at a time."""
        for sample, rows in zip(self.samples, self.rows_by_sample(), strict=True):
            yield replace(self.rows(rows), samples=(sample,), sample=np.zeros_like(rows))

    def columns(self) -> dict[str, Array]:
        """The per-object arrays that are present, by field name."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def rows(self, which: Bools | Ints) -> Self:
        """Keep these objects, and every sample."""
        kept: dict[str, Any] = {name: column[which] for name, column in self.columns().items()}
        return replace(self, **kept)

    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        # The spare last slot takes the sources of -1.
        target = np.full(len(self.samples) + 1, -1)
        target[np.asarray(sources, dtype=np.int64)] = np.arange(len(samples))
        moved = replace(self, samples=tuple(samples), sample=target[self.sample])
        kept = moved.sample >= 0
        return moved if kept.all() else moved.rows(kept)

    def merged(self, spellings: Sequence[Sequence[int]]) -> Self:
        first = np.arange(len(self.samples))
        for group in spellings:
            first[list(group)] = group[0]
        return replace(self, sample=first[self.sample])

    def count_coinciding(self, truth: Self) -> int:
        return len(coinciding(truth, self))

    def joined_to(self, truth: Self, first_class_id: int | None) -> tuple[Self, Self]:
        return join_classes(truth, self, first_class_id)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        classes = tuple(dict.fromkeys(each for part in parts for each in part.classes))
        tables, start = [], 0
        for part in parts:
            label = np.array([classes.index(each) for each in part.classes], dtype=np.int64)
            tables.append(
                part.columns() | {"sample": part.sample + start, "label": label[part.label]}
            )
            start += len(part.samples)
        return cls(
            **cls.samples_and_notices(parts),
            classes=classes,
            **stacked(tables),
        )


def stacked(tables: Sequence[dict[str, Array]]) -> dict[str, Any]:
    """Join tables of columns, which all have `sample` but may each lack others."""
    examples = {name: column for table in tables for name, column in table.items()}
    return {
        name: np.concatenate(
            [t[name] if name in t else _blank(example, len(t["sample"])) for t in tables]
        )
        for name, example in examples.items()
    }


def _blank(example: Array, length: int) -> Array:
    """The column that stands in where one part lacks what another has."""
    value = {"f": np.nan, "O": None}.get(example.dtype.kind, 0)
    return np.full((length, *example.shape[1:]), value, dtype=example.dtype)
