"""A map of a transect's ridges, whatever its bit depth, colour, lighting and magnification."""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.zoo.pixels import on_byte_scale, with_channels

HEIGHT = 32
# As a share of the strip's brightness. Without it, a blank strip's noise would fill the range.
_LEAST_CONTRAST = 0.04
# Above zero because dark ridges are the rule, so a doubtful strip is taken to have them.
_DARK_FIELD_SKEW = 0.15


def ridge_map(strip: Array) -> Array:
    """Float32 and `HEIGHT` rows high, in proportion: 0 on the background, 1 on the best ridges."""
    return grey_ridge_map(on_byte_scale(with_channels(strip, 1)))


def grey_ridge_map(grey: Array) -> Array:
    """As `ridge_map`, from float32 grey values."""
    height, length = grey.shape
    size = (max(2, round(length * HEIGHT / height)), HEIGHT)
    grey = cv2.resize(
        grey, size, interpolation=cv2.INTER_AREA if height > HEIGHT else cv2.INTER_CUBIC
    )
    # Ridges are narrower than the gaps between them, so they are the long tail of the grey values.
    detail = grey[::4] - cv2.blur(grey[::4], (4 * HEIGHT + 1, 1))
    squares = detail * detail
    bright_ridges = np.mean(squares * detail) > _DARK_FIELD_SKEW * np.mean(squares) ** 1.5
    paper = -grey if bright_ridges else grey

    brightest = cv2.blur(paper, (3, 5))[2::4].max(axis=0, keepdims=True)
    closed = cv2.morphologyEx(brightest, cv2.MORPH_CLOSE, np.ones((1, 2 * HEIGHT + 1), np.uint8))
    ridges = cv2.blur(closed, (2 * HEIGHT + 1, 1)) - paper
    contrast = max(
        float(np.quantile(ridges[::4], 0.995)), _LEAST_CONTRAST * float(grey.max()), 1e-6
    )
    return np.asarray(np.minimum(ridges / contrast, 2), dtype=np.float32)
