"""Bringing faint bands to one strength, whatever the scanner's window and bit depth."""

from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.filters import blurred, shrunk, split_level
from sclerobench.core.opencv import cv2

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
