"""The two views of an otolith or scale that a model of age sees."""

from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.zoo.pixels import on_byte_scale, with_channels, with_longer_side
from sclerobench.zoo.rings.ridges import blurred, border, disc

_MASK_SIDE = 256
_LONGEST_SHAPE = 8
"""A view is squeezed to at most this many times as long as it is wide."""


class SpecimenView(NamedTuple):
    pixels: Array
    """Float32 RGB from 0 to 255."""
    mask: Array
    """From 0 on the background to 1 on the specimen."""


def views(image: Array, side: int, patch: int) -> tuple[SpecimenView, SpecimenView]:
    """The whole photograph, which shows the specimen's size, and a close view of its zones.

    Each has about `side` squared pixels, in whole patches.
    """
    colour = on_byte_scale(with_longer_side(image, min(max(image.shape), 4 * side))[0])
    grey = with_channels(colour, 1)
    mask = cv2.resize(specimen_mask(grey), grey.shape[::-1])
    whole = (_with_area(each, side, patch) for each in (with_channels(colour, 3), mask))

    left, top, width, height = cv2.boundingRect((mask >= mask.max() / 2).astype(np.uint8))
    margin = max(width, height) // 20
    rows = slice(max(0, top - margin), top + height + margin)
    columns = slice(max(0, left - margin), left + width + margin)
    close, close_mask = (_with_area(each[rows, columns], side, patch) for each in (grey, mask))
    zones = _zones(close, close_mask, side / 40)
    return SpecimenView(*whole), SpecimenView(with_channels(zones, 3), close_mask)


def specimen_mask(grey: Array) -> Array:
    """A small mask of the large objects near the middle, light on dark or dark on light.

    Where nothing stands out from the background, it is the whole image.
    """
    small = cv2.normalize(with_longer_side(grey, _MASK_SIDE)[0], np.empty(0), 1, 0, cv2.NORM_INF)
    if border(_bright(small)).mean() > 0.5:
        small = 1 - small
    # The opening removes glare and lettering. The root keeps the dim rim with the specimen.
    small = np.sqrt(cv2.morphologyEx(small, cv2.MORPH_OPEN, disc(9)).clip(0))
    _, labels, stats, centres = cv2.connectedComponentsWithStats(_bright(small))
    off_centre = np.sum((centres[1:] / small.shape[::-1] - 0.5) ** 2, axis=1)
    weight = stats[1:, cv2.CC_STAT_AREA] * np.exp(-8 * off_centre)
    if not len(weight):
        return np.ones(small.shape, np.float32)
    return np.asarray(np.r_[False, weight > 0.25 * weight.max()][labels], np.float32)


def _bright(values: Array) -> Array:
    return cv2.threshold((values * 255).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)[1]


def _with_area(values: Array, side: int, patch: int) -> Array:
    shape = np.clip(values.shape[1] / values.shape[0], 1 / _LONGEST_SHAPE, _LONGEST_SHAPE) ** 0.5
    size = [round(side * factor / patch) * patch for factor in (shape, 1 / shape)]
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA)


def _zones(grey: Array, mask: Array, sigma: float) -> Array:
    """The specimen on black, without its shading and at one contrast, so that faint zones show."""
    inner = cv2.erode(mask, np.ones((5, 5)))
    detail = blurred(grey, 0.7) - blurred(grey * inner, sigma) / (blurred(inner, sigma) + 1e-3)
    contrast = np.median(np.abs(detail[inner >= 0.9 * inner.max()]))
    return np.asarray((140 + 110 * np.tanh(detail / (4 * contrast + 1e-3))) * mask, np.float32)
