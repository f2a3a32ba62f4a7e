"""Bringing faint bands to one strength, whatever the scanner's window and bit depth."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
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
from sclerobench.zoo.tiles import map_in_tiles

_STEP = 4
_SURROUND_PX = 24
_AIR_BELOW = 7
"""Air lies this many units of texture, or more, below the skeleton beside it."""


class GreyLevels(NamedTuple):
    skeleton: float
    """The typical grey of the bright part of an image."""
    texture: float
    """The typical departure there from the local mean."""


def grey_levels(image: Array) -> GreyLevels:
    """Measured once on a whole image, so that all of its tiles are treated alike."""
    coarse = shrunk(image, _STEP)
    bright = coarse >= split_level(coarse)
    departures = np.abs(coarse - blurred(coarse, 2))[bright]
    # The floor is for images that are flat nearly everywhere.
    floor = 1e-3 * float(np.ptp(coarse)) + 1e-6 * float(np.abs(coarse).max()) + 1e-12
    return GreyLevels(float(np.median(coarse[bright])), max(float(np.median(departures)), floor))


def levelled(image: Array, levels: GreyLevels) -> Array:
    """Shape (height, width, 2): contrast with the skeleton nearby, and brightness overall."""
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


_SHORTEST_PX = 24
_HALF_WIDTH_PX = 1.8


def smoothed_along_lines(nearness: Array) -> Array:
    """Closes gaps and removes forks where a network is unsure. Sure lines keep their detail."""
    along = steepest_direction(blurred(nearness, 1.5), 10) + np.float32(np.pi / 2)
    sure = np.minimum(2 * blurred(nearness, 2), 1) ** 2
    smoothed: Array = sure * nearness + (1 - sure) * combed(nearness, along, 24)
    return smoothed


def crests(strength: Array, floor: float, prominence: float) -> Array:
    """From 0.5 to 1 on the crests of a map that runs from 0 to 1, and 0 elsewhere.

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


TILE, HALO = 1280, 192


class BoundaryFinder(ABC):
    def predict(self, images: Sequence[Array]) -> list[Array]:
        greys = (with_channels(image, 1) for image in images)
        return [
            map_in_tiles(partial(self.lines, levels=grey_levels(grey)), grey, TILE, HALO)
            for grey in greys
        ]

    @abstractmethod
    def lines(self, window: Array, levels: GreyLevels) -> Array:
        """The crests in one tile, given the grey levels of the whole image."""
