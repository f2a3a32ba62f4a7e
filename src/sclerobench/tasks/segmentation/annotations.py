"""Masks, with one array for each image, and the lines one pixel wide that they show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array, Bools
from sclerobench.core.errors import InputError

IGNORED = 255
"""What mmseg and Pascal VOC store where nobody labelled."""
_SPECK_PIXELS = 20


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
            **cls.samples_and_notices(parts),
            arrays=tuple(array for part in parts for array in part.arrays),
            ignore_value=next((part.ignore_value for part in parts if part.ignore_value), None),
        )


def drawn_pixels(mask: Array, name: str) -> Bools:
    """The lines of a label, which is 0/1 or else bright on black; soft edges and specks are not."""
    brightest = mask.max(initial=0)
    white = 1 if brightest <= 1 else 255 if brightest <= 255 else 65_535
    drawn: Bools = mask > white / 2
    if drawn.mean() > 0.5:
        raise InputError(
            f"{name}: most of the mask is white. Boundaries are white lines on black: invert it."
        )
    if brightest and not drawn.any() and np.count_nonzero(mask == brightest) > _SPECK_PIXELS:
        raise InputError(
            f"{name}: its lines have the value {brightest}. Draw them in white, or as 1 on 0."
        )
    return drawn


def above_otsu(probabilities: Array) -> Bools:
    """The pixels above Otsu's threshold for the image. A constant map has none."""
    from sclerobench.core.opencv import cv2

    if probabilities.dtype == np.bool_:
        return probabilities
    if probabilities.min() == probabilities.max():
        return np.zeros(probabilities.shape, dtype=bool)
    if probabilities.dtype not in (np.uint8, np.uint16):
        spread = (probabilities - probabilities.min()) / np.ptp(probabilities)
        probabilities = np.round(255 * spread).astype(np.uint8)
    above: Bools = cv2.threshold(probabilities, 0, 1, cv2.THRESH_OTSU)[1] > 0
    return above


def binarised(output: Array, threshold: float | None, counted: Bools | None = None) -> Bools:
    """A model's boundary pixels: from a threshold between 0 and 1, or with none, from Otsu's.

    Pixels that are not `counted` are never boundaries, and do not move Otsu's threshold.
    """
    if counted is not None and not counted.all():
        kept = np.zeros_like(counted)
        if threshold is None and counted.any():
            kept[counted] = above_otsu(output[counted][np.newaxis])[0]
        return kept if threshold is None else binarised(output, threshold) & counted
    if threshold is None:
        return above_otsu(output)
    certain = 1 if output.max() <= 1 else 65_535 if output.dtype == np.uint16 else 255
    found: Bools = (output >= threshold * certain) & (output > 0)
    return found


def thinned(mask: Bools) -> Bools:
    """Zhang and Suen's thinning."""
    from skimage.morphology import skeletonize

    lines: Bools = skeletonize(mask, method="zhang")
    return lines
