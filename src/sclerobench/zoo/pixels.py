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


def as_bytes(image: Array) -> Array:
    """8-bit RGB."""
    plain = image if image.dtype == np.uint8 else on_byte_scale(image).clip(0, 255).round()
    return with_channels(plain.astype(np.uint8, copy=False), 3)


def standardised(pixels: Array) -> Array:
    """Zero mean and unit spread, so that exposure and bit depth do not matter."""
    return np.asarray((pixels - pixels.mean()) / max(pixels.std(), np.float32(1e-2)))


def local_contrast(pixels: Array, side: int = 33, faintest: float = 5) -> Array:
    """Each pixel's difference from the square about it, as a share of the spread there.

    It is the same in any tile of a photograph. Spreads under `faintest` grey levels are not raised.
    """
    from sclerobench.core.opencv import cv2

    pixels = np.ascontiguousarray(pixels, dtype=np.float32)
    difference = pixels - cv2.blur(pixels, (side, side))
    if pixels.ndim == 2:
        return np.asarray(difference / np.sqrt(cv2.blur(difference**2, (side, side)) + faintest**2))
    variance = cv2.blur(np.square(difference) @ np.full(3, 1 / 3, np.float32), (side, side))
    return np.asarray(difference / np.sqrt(variance + faintest**2)[..., None])


def with_longer_side(image: Array, side: int) -> tuple[Array, tuple[float, float]]:
    """The resized image, and the zoom of its width and of its height."""
    height, width = image.shape[:2]
    size = [max(1, round(length * side / max(height, width))) for length in (width, height)]
    return _resized(image, size, smooth=False)


def with_zoom(image: Array, zoom: float, multiple: int = 1) -> tuple[Array, tuple[float, float]]:
    """The same for a zoom, with each side rounded to a multiple of so many pixels."""
    size = [multiple * max(1, round(length * zoom / multiple)) for length in image.shape[1::-1]]
    # Below 1 a straight line between two pixels would skip others, but not many from 0.7 up.
    return _resized(image, size, smooth=zoom > 0.7)


def _resized(image: Array, size: list[int], *, smooth: bool) -> tuple[Array, tuple[float, float]]:
    from sclerobench.core.opencv import cv2

    zoom = (size[0] / image.shape[1], size[1] / image.shape[0])
    # OpenCV halves an image seven times as fast as it shrinks one by any other ratio.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(
        image, size, interpolation=cv2.INTER_LINEAR if smooth else cv2.INTER_AREA
    ), zoom
