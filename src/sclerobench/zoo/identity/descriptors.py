"""Histograms that describe an image with no training: the paper's two, and one of colour."""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.zoo.pixels import on_byte_scale, with_channels, with_longer_side

# The paper enlarges its crops to 512 px, which adds nothing to them. Its 16 by 16 cells are kept.
_SIDE, _CELL = 128, 8
_COLOUR_BINS = (32, 4, 4)
_PATTERNS = np.unique([min((n >> k | n << 8 - k) & 255 for k in range(8)) for n in range(256)])
"""The 36 patterns of eight neighbours that no turn makes alike."""


def as_bytes(image: Array) -> Array:
    """8-bit RGB, from an image of any depth."""
    if image.dtype != np.uint8:
        image = on_byte_scale(image).round().clip(0, 255).astype(np.uint8)
    return with_channels(image, 3)


def resized(image: Array, size: tuple[int, int]) -> Array:
    return cv2.resize(as_bytes(image), size, interpolation=cv2.INTER_AREA)


def with_area(image: Array, side: float) -> Array:
    """8-bit RGB of the same shape, with about as many pixels as a square of this side."""
    height, width = image.shape[:2]
    longer = round(side * (max(height, width) / min(height, width)) ** 0.5)
    if longer <= max(height, width):
        return with_longer_side(as_bytes(image), longer)[0]
    zoom = longer / max(height, width)
    return cv2.resize(as_bytes(image), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)


def hog(image: Array) -> Array:
    from skimage.feature import hog as gradients

    grey = with_channels(resized(image, (_SIDE, _SIDE)), 1)
    return np.asarray(gradients(grey, 8, (_CELL, _CELL), (1, 1)), dtype=np.float32)


def lbp(image: Array) -> Array:
    from skimage.feature import local_binary_pattern

    codes = local_binary_pattern(with_channels(resized(image, (_SIDE, _SIDE)), 1), 8, 3, "ror")
    counts = np.bincount(codes.astype(np.int64).ravel(), minlength=256)[_PATTERNS]
    return np.asarray(counts / codes.size, dtype=np.float32)


def colours(image: Array) -> Array:
    """Shares of hue, saturation and value. Pure black is padding, and is left out."""
    size = (min(image.shape[1], 4 * _SIDE), min(image.shape[0], 4 * _SIDE))
    hsv = cv2.cvtColor(resized(image, size), cv2.COLOR_RGB2HSV_FULL)
    lit = np.ascontiguousarray(hsv[..., 2])
    counts = cv2.calcHist([hsv], [0, 1, 2], lit, _COLOUR_BINS, [0, 256] * 3).ravel()
    shares: Array = counts / np.float32(max(counts.sum(), 1))
    return shares


DESCRIPTORS = {"hog": hog, "lbp": lbp, "colours": colours}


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
