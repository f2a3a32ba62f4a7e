"""Pixel labels, one array an image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array, Bools
from sclerobench.core.lines import drawn_pixels

IGNORED = 255
"""What mmseg and Pascal VOC store where nobody labelled."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Masks(Annotations):
    """For each sample, a (height, width) array of the values as stored, or None for no output.

    A model's probabilities are stored as 0 to 255, as they would be in a PNG.
    """

    TASK: ClassVar[str] = "segmentation"

    arrays: tuple[Array | None, ...]
    ignore_value: int | None = None
    """The value of pixels that are neither hit nor miss, in a set that has such a value."""

    def labelled(self, index: int) -> tuple[Array, Bools]:
        """A sample's values with the ignored pixels set to 0, and which pixels are not ignored."""
        array = self.arrays[index]
        assert array is not None
        if self.ignore_value is None:
            return array, np.ones(array.shape, dtype=np.bool_)
        counted = array != self.ignore_value
        return array * counted, counted

    def boundaries(self, index: int) -> tuple[Bools, Bools]:
        """The pixels of a sample's drawn lines, and which pixels are not ignored."""
        values, counted = self.labelled(index)
        return drawn_pixels(values, self.samples[index].id), counted

    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        arrays = tuple(self.arrays[source] if source >= 0 else None for source in sources)
        return replace(self, samples=tuple(samples), arrays=arrays)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(
            samples=tuple(sample for part in parts for sample in part.samples),
            notices=tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
            arrays=tuple(array for part in parts for array in part.arrays),
            ignore_value=next((part.ignore_value for part in parts if part.ignore_value), None),
        )
