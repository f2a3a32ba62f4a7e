"""The ways that four numbers describe a box, and whether a reading of them makes sense."""

import numpy as np
from numpy.typing import ArrayLike

from sclerobench.core.arrays import Floats

# Detectors let boxes run a little past the edge.
_LARGEST_FRACTION = 1.5
_SLACK_PIXELS = 2


def corners(values: Floats, layout: str) -> Floats:
    """Left, top, right, bottom from 'xyxy' (in any order), 'xywh', 'cxcywh' or 'point'."""
    first, second = values[:, :2], values[:, -2:]
    if layout == "xywh":
        return np.hstack([first, first + second])
    if layout == "cxcywh":
        return np.hstack([first - second / 2, first + second / 2])
    return np.hstack([np.minimum(first, second), np.maximum(first, second)])


def are_fractions(values: Floats) -> bool:
    """Whether coordinates are shares of the image: no real set of marks fits in one pixel."""
    return bool(values.size and values.max() <= _LARGEST_FRACTION and (values % 1).any())


def lie_within(xyxy: Floats, sizes: Floats, slack: float = _SLACK_PIXELS) -> bool:
    """Whether every box is inside its image. An unknown size is infinite."""
    inside = (xyxy[:, :2] >= -slack) & (xyxy[:, 2:] <= sizes + slack)
    return bool(inside.all())


def in_pixels(fractions: ArrayLike, size: ArrayLike) -> Floats:
    """Scale x, y, x, y... by a width and height, or by one pair for each row.

    Files keep six decimals. A corner that is that near a whole pixel was drawn on it, and goes
    back there: otherwise a tied overlap could fall the other way than in another format.
    """
    shares = np.asarray(fractions, dtype=np.float64)
    sides = np.tile(size, shares.shape[-1] // 2)
    pixels = shares * sides
    whole = np.rint(pixels)
    snapped: Floats = np.where(abs(pixels - whole) <= sides * 1e-6, whole, pixels.round(9)) + 0.0
    return snapped
