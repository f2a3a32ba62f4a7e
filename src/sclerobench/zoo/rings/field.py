"""Where an image shows fine parallel ridges, and which way they run."""

import math
from dataclasses import dataclass

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.transects import Point

ORDERLY = 0.38
"""The length of a normal from which a cell counts as ringed. Noise and debris stay below it."""

_BLOCK = 4
_CELLS_ALONG = 240
_FINEST_SPACING = 3.2
_SMALLEST_LEVEL = 200
_FAINTEST_RIDGE = 0.004
"""As a share of the image's range: about one grey level in 8 bits."""


@dataclass(frozen=True)
class RidgeField:
    """A grid of square cells over an image, once for each octave of ridge spacing."""

    octaves: list[Array]
    """Complex: twice the angle of the ridges' normal (y down), and a length from 0 to 1 that
    says how orderly they are. Doubling makes the two sides of a ridge agree."""
    cell: int
    """In the image's pixels."""

    def normals(self, spacing: float = math.inf) -> Array:
        """Each cell's most orderly octave. Those too coarse for `spacing` only blur the edge."""
        best = self.octaves[0]
        for index, octave in enumerate(self.octaves[1:], 1):
            if spacing >= _FINEST_SPACING * 2**index:
                best = np.where(np.abs(octave) > np.abs(best), octave, best)
        return best


def grey_range(grey: Array) -> tuple[float, float]:
    """Black, and the step from there to white, whatever the bit depth and exposure."""
    stride = max(1, max(grey.shape) // 400)
    low, high = np.percentile(grey[::stride, ::stride], [0.05, 99.95])
    return float(low), float(high - low) or 1.0


def pooled(values: Array, size: int) -> Array:
    """The means of whole blocks, so that positions scale by exactly `size`."""
    rows, columns = values.shape[0] // size, values.shape[1] // size
    whole = values[: rows * size, : columns * size]
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA) if size > 1 else whole


def blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def local_normals(grey: Array, block: int, sigma: float) -> Array:
    """Doubled normals on blocks, from the structure tensor of ridges 3 to 10 pixels apart.

    Dividing by the local contrast lets faint rings count as much as black ones.
    """
    ridges = grey - blurred(grey, 2.0)
    across = cv2.Scharr(ridges, -1, 1, 0, scale=1 / 32)
    down = cv2.Scharr(ridges, -1, 0, 1, scale=1 / 32)
    xx, yy, xy = (
        blurred(pooled(first * second, block), sigma / block)
        for first, second in ((across, across), (down, down), (across, down))
    )
    energy = xx + yy
    # The wider average keeps the quiet flanks of a lone edge or scratch from counting.
    contrast = energy + 0.15 * blurred(energy, 3 * sigma / block) + (_FAINTEST_RIDGE / 2) ** 2
    return np.dstack([(xx - yy) / contrast, 2 * xy / contrast])


def as_complex(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs).view(np.complex64)[..., 0]


def ridge_field(grey: Array) -> RidgeField:
    cell = max(_BLOCK, round(max(grey.shape) / _CELLS_ALONG))
    size = (grey.shape[1] // cell, grey.shape[0] // cell)
    octaves: list[Array] = []
    while not octaves or (max(grey.shape) >= _SMALLEST_LEVEL and min(grey.shape) >= 4 * _BLOCK):
        normals = blurred(local_normals(grey, _BLOCK, 2.5), 2.0)
        zoom = _BLOCK * 2 ** len(octaves) / cell
        shift = (zoom - 1) / 2
        onto_grid = np.array([[zoom, 0, shift], [0, zoom, shift]])
        octaves.append(
            as_complex(cv2.warpAffine(normals, onto_grid, size, borderMode=cv2.BORDER_REPLICATE))
        )
        grey = pooled(blurred(grey, 0.8), 2)
    return RidgeField(octaves, cell)


def along_rays(
    values: Array,
    centre: Point,
    angles: Array,
    radii: Array,
    cell: float = 1,
    outside: int = cv2.BORDER_CONSTANT,
    interpolation: int = cv2.INTER_LINEAR,
) -> Array:
    """Sample a grid, shape (angles, radii), by default 0 outside. Radians turn towards +y.

    `radii` are the same for every ray, or have a row for each.
    """
    x, y = (
        ((start + step[:, None] * radii) / cell - 0.5).astype(np.float32)
        for start, step in zip(centre, (np.cos(angles), np.sin(angles)), strict=True)
    )
    if np.iscomplexobj(values):
        return as_complex(cv2.remap(np.dstack([values.real, values.imag]), x, y, interpolation))
    return cv2.remap(values, x, y, interpolation, borderMode=outside)
