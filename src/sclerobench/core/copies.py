"""The flipped and turned copies that stand for a gap of no frames."""

import math
import zlib

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2

TURNS = ("mirrored", "upside down", 45, 90, 135)
"""The trout paper's five. Angles are in degrees, anticlockwise."""


def copy_for(sample_id: str, image: Array) -> Array:
    """The one copy of this image that every model is shown."""
    return turned(image, TURNS[zlib.crc32(sample_id.encode(errors="replace")) % len(TURNS)])


def turned(image: Array, turn: object) -> Array:
    """The whole image, on a black ground where it no longer fills its frame."""
    if not isinstance(turn, int):
        return np.ascontiguousarray(np.flip(image, axis=1 if turn == "mirrored" else 0))
    height, width = image.shape[:2]
    cos, sin = abs(math.cos(math.radians(turn))), abs(math.sin(math.radians(turn)))
    size = round(width * cos + height * sin), round(width * sin + height * cos)
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), turn, 1)
    matrix[:, 2] += (size[0] - width) / 2, (size[1] - height) / 2
    return cv2.warpAffine(image, matrix, size)
