"""Pixel labels, one array an image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Masks(Annotations):
    """For each sample, a (height, width) array of the values as stored, or None for no output.

    A model's probabilities are stored as 0 to 255, as they would be in a PNG.
    """

    TASK: ClassVar[str] = "segmentation"

    arrays: tuple[Array | None, ...]

    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        arrays = tuple(self.arrays[source] if source >= 0 else None for source in sources)
        return replace(self, samples=tuple(samples), arrays=arrays)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(
            samples=tuple(sample for part in parts for sample in part.samples),
            notices=tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
            arrays=tuple(array for part in parts for array in part.arrays),
        )
