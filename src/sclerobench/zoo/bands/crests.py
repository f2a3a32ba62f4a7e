"""The crests of a map, where boundaries run.

A threshold loses faint boundaries and fuses close ones. A crest does neither.
"""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.filters import blurred, combed, shifted, steepest_direction
from sclerobench.core.opencv import cv2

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
