"""Images of any depth, on the scale that networks expect."""

import numpy as np

from sclerobench.core.arrays import Array


def on_byte_scale(image: Array) -> Array:
    """Float32 from 0 to 255, with 16-bit precision kept. Floats are taken to run from 0 to 1."""
    white = np.iinfo(image.dtype).max if image.dtype.kind in "iu" else 1
    return image.astype(np.float32) * np.float32(255 / white)


def with_channels(image: Array, channels: int) -> Array:
    """A grey or RGB image as (height, width) if `channels` is 1, else as RGB."""
    from sclerobench.core.opencv import cv2

    if channels == 1:
        return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def standardised(pixels: Array) -> Array:
    """Zero mean and unit spread, so that exposure and bit depth do not matter."""
    return np.asarray((pixels - pixels.mean()) / max(pixels.std(), np.float32(1e-2)))


def with_longer_side(image: Array, side: int) -> tuple[Array, tuple[float, float]]:
    """The resized image, and the zoom of its width and of its height."""
    from sclerobench.core.opencv import cv2

    height, width = image.shape[:2]
    size = [max(1, round(length * side / max(height, width))) for length in (width, height)]
    # OpenCV halves an image seven times as fast as it shrinks one by any other ratio.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA), (
        size[0] / width,
        size[1] / height,
    )
