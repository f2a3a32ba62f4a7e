"""From a map of boundary probabilities, or a drawn mask, to lines one pixel wide."""

import numpy as np

from sclerobench.core.arrays import Array, Bools
from sclerobench.core.errors import InputError

_SPECK_PIXELS = 20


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
