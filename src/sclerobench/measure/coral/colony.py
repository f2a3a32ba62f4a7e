"""Telling the skeleton from the air around it."""

import numpy as np

from sclerobench.core.arrays import Array, Bools
from sclerobench.core.bit_depth import standard_depth
from sclerobench.core.filters import blurred, shrunk, split_level
from sclerobench.core.opencv import cv2

_STEP = 2
_LARGEST_HOLE = 2500
"""In pixels. A smaller dark patch is a pore or a boring, and part of the skeleton."""
_SURFACE_PX = 6


def find_air(image: Array) -> Bools:
    """Large areas under half as bright as the skeleton. A crop from inside a colony has none."""
    # Signed values, such as Hounsfield units, have air below zero already.
    smooth = blurred(shrunk(image if image.min() < 0 else standard_depth(image), _STEP), 1)
    dark = smooth < split_level(smooth)
    low, high = (smooth[side].mean() if side.any() else np.nan for side in (dark, ~dark))
    if not low < high / 2:
        return np.zeros(image.shape, dtype=bool)
    dark = smooth < (low + high) / 2
    _, patches, stats, _ = cv2.connectedComponentsWithStats(dark.astype(np.uint8))
    is_air = stats[:, cv2.CC_STAT_AREA] * _STEP**2 > _LARGEST_HOLE
    # At the image's edge, a small patch may be the corner of a large one.
    is_air[np.concatenate([patches[0], patches[-1], patches[:, 0], patches[:, -1]])] = True
    air = (is_air[np.asarray(patches, np.int32)] & dark).astype(np.uint8)
    return cv2.resize(air, image.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0


def band_lines(lines: Bools, air: Bools) -> Bools:
    """Without the colony's surface, which ends a band that was still growing."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _SURFACE_PX + 1,) * 2)
    inside: Bools = cv2.dilate(air.astype(np.uint8), disc) == 0
    return lines & inside
