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
