"""Running a local operation over an image of any size, in bounded memory and with no seams."""

from collections.abc import Callable

import numpy as np

from sclerobench.core.arrays import Array

MULTIPLE = 32
"""Tiles start and end on this grid, so pooling sees a pixel alike in every tile."""


def map_in_tiles(operation: Callable[[Array], Array], image: Array, tile: int, halo: int) -> Array:
    """Apply `operation`, which keeps height and width and reaches no further than `halo`.

    Each tile is run with a halo around it, which is then cut off. Both are multiples of 32.
    """
    height, width = image.shape[:2]
    result = np.empty((height, width), np.float32)
    for rows in _spans(height, tile, halo):
        for columns in _spans(width, tile, halo):
            top, left = max(rows.start - halo, 0), max(columns.start - halo, 0)
            window = image[top : rows.stop + halo, left : columns.stop + halo]
            padding = [(0, -side % MULTIPLE) for side in window.shape[:2]]
            padded = np.pad(window, padding + [(0, 0)] * (image.ndim - 2), mode="reflect")
            result[rows, columns] = operation(padded)[
                rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
            ]
    return result


def _spans(length: int, tile: int, halo: int) -> list[slice]:
    if length <= tile + 2 * halo:
        return [slice(0, length)]
    return [slice(start, min(start + tile, length)) for start in range(0, length, tile)]
