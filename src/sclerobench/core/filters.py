"""Small filters on grey images of any depth. Each gives float32."""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2


def blurred(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image.astype(np.float32, copy=False), (0, 0), sigma)


def shrunk(image: Array, step: int) -> Array:
    """Means over blocks of about `step` by `step` pixels."""
    size = (max(image.shape[1] // step, 1), max(image.shape[0] // step, 1))
    return cv2.resize(image.astype(np.float32, copy=False), size, interpolation=cv2.INTER_AREA)


def split_level(image: Array) -> float:
    """Otsu's threshold between dark and bright, unmoved by a few extreme pixels."""
    low, high = np.percentile(image, [0.5, 99.5]).tolist()
    if high <= low:
        return float(image.min())
    levels = np.clip((image - low) * (255 / (high - low)), 0, 255).astype(np.uint8)
    level, _ = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)
    return float(low + (level + 0.5) * (high - low) / 255)


def shifted(image: Array, across: Array, down: Array) -> Array:
    """The value that lies this far from each pixel."""
    y, x = np.indices(image.shape, dtype=np.float32)
    return cv2.remap(image, x + across, y + down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def combed(image: Array, angle: Array, reach: float) -> Array:
    """The mean along a stroke through each pixel, built up by halving the step at each pass."""
    across, down = np.cos(angle), np.sin(angle)
    while reach > 0.7:
        reach /= 2
        ahead = shifted(image, reach * across, reach * down)
        image = (ahead + shifted(image, -reach * across, -reach * down)) / 2
    return image


def steepest_direction(image: Array, sigma: float) -> Array:
    """The angle, up to a half turn, that lies across the stripes around each pixel."""
    down, across = (cv2.Sobel(image, cv2.CV_32F, 1 - axis, axis) for axis in (1, 0))
    doubled = blurred(2 * across * down, sigma), blurred(across**2 - down**2, sigma)
    angle: Array = np.arctan2(*doubled) / 2
    return angle


def sampled(image: Array, points: Array) -> Array:
    """The values at points (x, y), of shape (n, 2) or (n, m, 2). The edges go on outwards."""
    grid = points.astype(np.float32).reshape(len(points), -1, 2)
    values = cv2.remap(image, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    shaped: Array = values.astype(np.float32, copy=False).reshape(
        points.shape[:-1] + image.shape[2:]
    )
    return shaped
