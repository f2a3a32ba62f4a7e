"""Cutting radial strips from a scale, with SSCD's geometry.

Pixel (row, column) covers x from column to column + 1, so a box's centre needs no half-pixel
correction. An angle of 0 degrees points right, and 90 up.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from sclerobench.core.arrays import Array, Floats
from sclerobench.core.errors import InputError
from sclerobench.core.opencv import cv2

Point = tuple[float, float]
SSCD_ANGLES = (0, 45, 90, 135, 180)


def transect_width(focus_box: ArrayLike) -> int:
    """Half the shorter side of the focus box (left, top, right, bottom)."""
    left, top, right, bottom = np.asarray(focus_box, dtype=np.float64)
    return max(1, round(float(min(right - left, bottom - top)) / 2))


def length_to_border(size: tuple[int, int], centre: Point, angle_degrees: float) -> int:
    """Whole pixels from `centre` to the border of an image of this width and height."""
    if not all(0 <= start <= extent for start, extent in zip(centre, size, strict=True)):
        raise InputError(
            f"The focus ({centre[0]:g}, {centre[1]:g}) lies outside the image, "
            f"which is {size[0]} by {size[1]} pixels."
        )
    steps = _axes(angle_degrees)[0]
    reaches = [
        ((extent if step > 0 else 0) - start) / step
        for start, extent, step in zip(centre, size, steps, strict=True)
        if step != 0
    ]
    return max(1, int(min(reaches)))


def strip_to_image(
    centre: Point, angle_degrees: float, along: ArrayLike, across: ArrayLike = 0.0
) -> Floats:
    """Image points, shape (..., 2). `along` is the strip's x; `across` is y - width / 2."""
    outward, sideways = _axes(angle_degrees)
    points: Floats = (
        np.asarray(centre)
        + np.asarray(along)[..., None] * outward
        + np.asarray(across)[..., None] * sideways
    )
    return points


def cut_transect(
    image: Array, centre: Point, angle_degrees: float, width: int, length: int | None = None
) -> Array:
    """A strip `width` rows high, with `centre` at the middle of its left edge.

    It runs to the image's border unless `length` is given. Where a corner of the strip falls
    outside the image, the border's pixels are repeated.
    """
    if length is None:
        length = length_to_border((image.shape[1], image.shape[0]), centre, angle_degrees)
    if width < 1 or length < 1:
        raise InputError(f"A transect of {length} by {width} pixels is empty.")
    # OpenCV counts from the centre of the first pixel.
    first_pixel = strip_to_image(centre, angle_degrees, 0.5, 0.5 - width / 2) - 0.5
    return cv2.warpAffine(
        image,
        np.column_stack([*_axes(angle_degrees), first_pixel]),
        (length, width),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def along_line(line: ArrayLike, along: ArrayLike, across: ArrayLike = 0.0) -> Floats:
    """As `strip_to_image`, for a line with bends. `line` is its points, from the focus."""
    points, along = np.asarray(line, dtype=np.float64), np.asarray(along, dtype=np.float64)
    steps = np.diff(points, axis=0)
    lengths = np.hypot(*steps.T)
    starts = np.cumsum(lengths) - lengths
    part = np.maximum(np.searchsorted(starts, along, side="right") - 1, 0)
    outward = (steps / np.maximum(lengths, 1e-9)[:, None])[part]
    sideways = outward[..., ::-1] * [-1, 1]
    on_line = points[part] + (along - starts[part])[..., None] * outward
    found: Floats = on_line + np.asarray(across)[..., None] * sideways
    return found


def cut_along(image: Array, line: ArrayLike, width: int) -> Array:
    """As `cut_transect`, but the strip is straightened at each bend."""
    length = max(1, round(np.hypot(*np.diff(np.asarray(line), axis=0).T).sum()))
    across = np.arange(width)[:, None] + 0.5 - width / 2
    places = (along_line(line, np.arange(length) + 0.5, across) - 0.5).astype(np.float32)
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _axes(angle_degrees: float) -> Floats:
    """The strip's x and y directions in the image, exact at right angles."""
    angle = math.radians(angle_degrees)
    cosine, sine = round(math.cos(angle), 15), round(math.sin(angle), 15)
    return np.array([[cosine, -sine], [sine, cosine]])
