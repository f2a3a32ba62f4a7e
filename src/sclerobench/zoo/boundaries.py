"""Finding the boundaries between density bands: what bandnet and the ridge filter share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.filters import (
    blurred,
    combed,
    shifted,
    shrunk,
    split_level,
    steepest_direction,
)
from sclerobench.core.opencv import cv2
from sclerobench.zoo.pixels import with_channels

_STEP = 4
_SURROUND_PX = 24
_AIR_BELOW = 7
"""Air lies this many units of texture, or more, below the skeleton beside it."""

_SHORTEST_PX = 24
_HALF_WIDTH_PX = 1.8

TILE, HALO = 1280, 256

MULTIPLE = 32
"""Tiles start and end on this grid, so pooling sees a pixel alike in every tile."""


class GreyLevels(NamedTuple):
    skeleton: float
    """The typical grey of the bright part of an image."""
    texture: float
    """The typical departure there from the local mean."""


class BoundaryFinder(ABC):
    floor: float
    prominence: float

    def predict(self, images: Sequence[Array]) -> list[Array]:
        return [self._crests(image, faint=False) for image in images]

    def with_faint_lines(self, image: Array) -> Array:
        """As `predict`, and below 0.5, the crests that are too faint to draw."""
        return self._crests(image, faint=True)

    @abstractmethod
    def strength(self, window: Array, levels: GreyLevels) -> Array:
        """The map of one tile whose crests are boundaries, given the whole image's grey levels."""

    def _crests(self, image: Array, *, faint: bool) -> Array:
        def of_tile(window: Array) -> Array:
            strength = self.strength(window, levels)
            clear = crests(strength, self.floor, self.prominence)
            if not faint:
                return clear
            heights = 2 * crests(strength, self.floor / 2.5, self.prominence / 4) - 1
            return np.asarray(np.maximum(clear, 0.49 * np.clip(heights / self.floor, 0, 1)))

        grey = with_channels(image, 1)
        levels = grey_levels(grey)
        return map_in_tiles(of_tile, grey, TILE, HALO)


def grey_levels(image: Array) -> GreyLevels:
    """Measured once on a whole image, so that all of its tiles are treated alike."""
    coarse = shrunk(image, _STEP)
    bright = coarse >= split_level(coarse)
    departures = np.abs(coarse - blurred(coarse, 2))[bright]
    # The floor is for images that are flat nearly everywhere.
    floor = 1e-3 * float(np.ptp(coarse)) + 1e-6 * float(np.abs(coarse).max()) + 1e-12
    return GreyLevels(float(np.median(coarse[bright])), max(float(np.median(departures)), floor))


def levelled(image: Array, levels: GreyLevels) -> Array:
    """Faint bands brought to one strength, whatever the scanner's window and bit depth.

    Shape (height, width, 2): contrast with the skeleton nearby, and brightness overall.
    """
    grey = (image.astype(np.float32) - levels.skeleton) / np.float32(levels.texture)
    coarse = shrunk(grey, _STEP)
    sigma = _SURROUND_PX / _STEP
    mean = blurred(coarse, sigma)
    # The step down to air is twenty times a band's, so air is weighted out of the local mean.
    for _ in range(2):
        weight = 0.5001 + 0.5 * np.tanh((coarse - mean + _AIR_BELOW) / 3)
        total = blurred(weight, sigma)
        mean = blurred(weight * coarse, sigma) / total
    spread = blurred(weight * np.abs(coarse - mean), sigma) / total + 0.25
    size = (image.shape[1], image.shape[0])
    contrast = (grey - cv2.resize(mean, size)) / cv2.resize(spread, size)
    return np.dstack([3 * np.tanh(contrast / 5), 3 * np.tanh(grey / 25)])


def softened(lines: Array, sigma: float) -> Array:
    """Labels that fade with distance, since a traced line is a few pixels from another's."""
    away = cv2.distanceTransform((lines == 0).astype(np.uint8), cv2.DIST_L2, 5).clip(max=1000)
    soft: Array = np.exp(-0.5 * (away / sigma) ** 2)
    return soft


def smoothed_along_lines(nearness: Array) -> Array:
    """Closes gaps and removes forks where a network is unsure. Sure lines keep their detail."""
    along = steepest_direction(blurred(nearness, 1.5), 10) + np.float32(np.pi / 2)
    sure = np.minimum(2 * blurred(nearness, 2), 1) ** 2
    smoothed: Array = sure * nearness + (1 - sure) * combed(nearness, along, 24)
    return smoothed


def crests(strength: Array, floor: float, prominence: float) -> Array:
    """From 0.5 to 1 on the crests of a map that runs from 0 to 1, and 0 elsewhere.

    A threshold would lose faint boundaries and join close ones. A crest does neither.
    A crest is above `floor`, and stands `prominence` above the map 5 px to either side. The gap
    below 0.5 is where Otsu's threshold falls, so it keeps them all.
    """
    height, broad = blurred(strength, 1.5), blurred(strength, 2.5)
    xx, xy, yy = (cv2.Sobel(broad, cv2.CV_32F, 2 - order, order) for order in range(3))
    angle = np.arctan2(-2 * xy, yy - xx) / 2
    across, down = np.cos(angle), np.sin(angle)

    def beside(distance: float) -> Array:
        return shifted(height, distance * across, distance * down)

    on_crest = (height > floor) & (height > beside(_HALF_WIDTH_PX))
    on_crest &= height > beside(-_HALF_WIDTH_PX)
    on_crest &= height - (beside(5) + beside(-5)) / 2 > prominence
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(on_crest.astype(np.uint8))
    long = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) >= _SHORTEST_PX
    return np.where(
        on_crest & long[np.asarray(pieces, np.int32)],
        0.5 + np.minimum(height, 1) / 2,
        np.float32(0),
    )


def map_in_tiles(operation: Callable[[Array], Array], image: Array, tile: int, halo: int) -> Array:
    """Apply `operation` to an image of any size, in bounded memory and with no seams.

    It must keep height and width, and reach no further than `halo`.
    Each tile is run with a halo around it, which is then cut off. Both are multiples of 32.
    """
    height, width = image.shape[:2]
    result = np.empty((height, width), np.float32)
    for rows in _spans(height, tile, halo):
        for columns in _spans(width, tile, halo):
            top, left = max(rows.start - halo, 0), max(columns.start - halo, 0)
            window = image[top : rows.stop + halo, left : columns.stop + halo]
            padding = [(0, -side % MULTIPLE) for side in window.shape[:2]]
            padded = np.pad(window, padding + [(0, 0)] * (image.ndim - 2), mode="reflect")
            result[rows, columns] = operation(padded)[
                rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
            ]
    return result


def _spans(length: int, tile: int, halo: int) -> list[slice]:
    if length <= tile + 2 * halo:
        return [slice(0, length)]
    return [slice(start, min(start + tile, length)) for start in range(0, length, tile)]
