"""Laying an image on its long side, without the black padding that turning or cropping left."""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2

_SMALLEST_SIDE = 8
_UPRIGHT = 1.5
"""Height over width. A squarer image is left alone, or the frames of a track would disagree."""


def straightened(image: Array) -> Array:
    image = _without_padding(np.ascontiguousarray(image))
    is_upright = image.shape[0] > _UPRIGHT * image.shape[1]
    return cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE) if is_upright else image


def _without_padding(image: Array) -> Array:
    if all(image[row, column].any() for row in (0, -1) for column in (0, -1)):
        return image
    lit = np.asarray(image.reshape(*image.shape[:2], -1).any(axis=2), dtype=np.uint8)
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return image
    centre, (width, height), angle = cv2.minAreaRect(np.concatenate(outlines))
    if min(width, height) < _SMALLEST_SIDE:
        return image
    quarters = round(angle / 90)
    size = (int(height), int(width)) if quarters % 2 else (int(width), int(height))
    matrix = cv2.getRotationMatrix2D(centre, angle - 90 * quarters, 1)
    matrix[:, 2] += (np.array(size) - 1) / 2 - centre
    return cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE)
