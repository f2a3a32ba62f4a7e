"""One class for each image."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Bools, Floats, Ints
from sclerobench.core.errors import UnknownNameError, counted, some_of
from sclerobench.core.names import fold

NO_LABEL = -1


def class_key(name: str) -> str:
    """What two spellings of one class have in common: 'Not hatched.' becomes 'nothatched'."""
    key = fold(unicodedata.normalize("NFKC", name)).replace(" ", "")
    return key.rstrip(".") or key


def class_name(text: str) -> str:
    """A spreadsheet or pandas may write the class 1 as '1.0'."""
    return re.sub(r"^(-?\d+)\.0*$", r"\1", text.strip())


def are_probabilities(table: Floats) -> Bools:
    """Which rows lie from 0 to 1 and add up to 1, allowing for rounding to two decimals."""
    in_range = ((table >= 0) & (table <= 1)).all(axis=1)
    sound: Bools = in_range & (np.abs(table.sum(axis=1) - 1) <= 0.0051 * table.shape[1])
    return sound


@dataclass(frozen=True, eq=False, kw_only=True)
class Labels(Annotations):
    """Every array has one row a sample. Ages are classes whose names are numbers."""

    TASK: ClassVar[str] = "classification"
    TABLE_FORMAT: ClassVar[str | None] = "labels"

    classes: tuple[str, ...]
    label: Ints
    """Index into `classes`, or NO_LABEL."""
    probability: Floats | None = None
    """Shape (samples, classes). None for people, who give no scores."""
    positive: str | None = None
    """The class that precision and recall are about, where one has been named."""
    fold: Ints | None = None
    """After cross-validation, the fold whose model made each prediction; -1 where none did."""
    ordered: bool | None = None
    """True for ages, where a fish of a rare age can learn from the ages beside it."""

    @classmethod
    def from_names(cls, samples: Sequence[Sample], names: Sequence[str | None]) -> Self:
        classes = _distinct(name for name in names if name is not None)
        index = _numbering(classes)
        label = [NO_LABEL if name is None else index[class_key(name)] for name in names]
        return cls(samples=tuple(samples), classes=classes, label=np.array(label, dtype=np.int64))

    @classmethod
    def from_probabilities(cls, samples: Sequence[Sample], by_class: Mapping[str, Floats]) -> Self:
        """Each sample gets its likeliest class."""
        table = np.column_stack(list(by_class.values())).astype(np.float64)
        return cls(
            samples=tuple(samples),
            classes=tuple(by_class),
            label=table.argmax(axis=1),
            probability=table,
        )

    @property
    def scores(self) -> Floats | None:
        return self.probability

    def without_scores(self) -> Self:
        return replace(self, probability=None)

    @property
    def names(self) -> list[str | None]:
        """Each sample's class."""
        return [None if each == NO_LABEL else self.classes[each] for each in self.label]

    @property
    def counts(self) -> Ints:
        """The samples of each class."""
        return np.bincount(self.label[self.label != NO_LABEL], minlength=len(self.classes))

    def find(self, name: str) -> int | None:
        keys = [class_key(each) for each in self.classes]
        return keys.index(class_key(name)) if class_key(name) in keys else None

    def with_positive(self, name: str | None = None) -> Self:
        """Name the positive class. Unless one is named already, it is the rarer of two."""
        if name is not None:
            if (index := self.find(name)) is None:
                raise UnknownNameError("positive class", name, self.classes)
            return replace(self, positive=self.classes[index])
        if self.positive is not None or len(self.classes) != 2:
            return self
        first, second = self.counts
        return replace(self, positive=self.classes[int(second <= first)])

    def on_classes(self, classes: tuple[str, ...]) -> Self:
        """The same labels, numbered by a list that holds every one of these classes."""
        return self._renumbered(classes, _numbering(classes))

    def _renumbered(self, classes: tuple[str, ...], index: dict[str, int]) -> Self:
        place = np.array([*(index[class_key(name)] for name in self.classes), NO_LABEL])
        probability = None
        if self.probability is not None:
            probability = np.zeros((len(self.label), len(classes)))
            probability[:, place[:-1]] = self.probability
        return replace(self, classes=classes, label=place[self.label], probability=probability)

    def joined_to(self, truth: Self, first_class_id: int | None) -> tuple[Self, Self]:
        truth = truth.with_positive()
        known = set(map(class_key, truth.classes))
        classes = (*truth.classes, *(each for each in self.classes if class_key(each) not in known))
        joined = replace(self.on_classes(classes), positive=truth.positive)
        return truth.on_classes(classes), joined.with_notices(*self._cannot_give(truth))

    def _cannot_give(self, truth: Self) -> list[str]:
        """A true class that a model has no probability for is often a slip in the labels."""
        sizes = zip(truth.classes, truth.counts.tolist(), strict=True)
        known = _numbering(self.classes)
        foreign = {name: size for name, size in sizes if size and class_key(name) not in known}
        if not (foreign and self.has_scores):
            return []
        return [
            f"The predictions have no class {some_of(map(repr, foreign))}, so they are wrong on "
            f"its {counted(sum(foreign.values()), 'image')}. If it is another name for one of "
            f"{some_of(self.classes)}, fix the labels."
        ]

    def table_cells(self) -> list[dict[str, object]]:
        return [{"label": name} for name in self.names]

    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        # The spare last row takes the sources of -1.
        rows = np.asarray(sources, dtype=np.int64)
        table = self.probability
        return replace(
            self,
            samples=tuple(samples),
            label=np.append(self.label, NO_LABEL)[rows],
            probability=None if table is None else np.pad(table, ((0, 1), (0, 0)))[rows],
            fold=None if self.fold is None else np.append(self.fold, -1)[rows],
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        classes = _distinct(name for part in parts for name in part.classes)
        index = _numbering(classes)
        alike = [part._renumbered(classes, index) for part in parts]
        scored = all(part.has_scores or not part.counts.any() for part in parts)
        tables = (
            np.zeros((len(part.label), len(classes))) if table is None else table
            for part, table in ((part, part.probability) for part in alike)
        )
        folds = [np.full(len(part.label), -1) if part.fold is None else part.fold for part in parts]
        return cls(
            **cls.samples_and_notices(parts),
            classes=classes,
            label=np.concatenate([part.label for part in alike]),
            probability=np.concatenate(list(tables)) if scored and classes else None,
            positive=parts[0].positive,
            ordered=parts[0].ordered,
            fold=np.concatenate(folds) if any(part.fold is not None for part in parts) else None,
        )


def _numbering(classes: Sequence[str]) -> dict[str, int]:
    return {class_key(name): number for number, name in enumerate(classes)}


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    """One spelling of each class, in an order that does not depend on that of the samples."""
    spellings = sorted({" ".join(name.split()) for name in names})
    by_key = {class_key(name): name for name in spellings}
    return tuple(by_key[key] for key in sorted(by_key))
