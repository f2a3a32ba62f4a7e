"""Where an image shows fine parallel ridges, which way they run, and how far apart they are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Bools
from sclerobench.core.opencv import cv2
from sclerobench.datasets.transects import Point

_BLOCK = 4
_CELLS_ALONG = 240
_SMALLEST_LEVEL = 200
_FAINTEST_RIDGE = 0.004
"""As a share of the image's range: about one grey level in 8 bits."""
_RAYS = 72
_FEWEST_GAPS = 60
_COHERENT = 0.3
_FAINTEST_PART = 0.01
"""A scale's faintest rings have this share of the energy of its usual ones."""


@dataclass(frozen=True)
class RidgeField:
    """The structure tensor of an image, on a grid of square cells."""

    octaves: list[Array]
    """The ridges' normals, for each octave of spacing from the finest. They are complex: twice
    the angle (y down), so that the two sides of a ridge agree, and the coherence from 0 to 1."""
    energy: Array
    """How strong the fine detail is, whatever its direction."""
    cell: float
    """In the image's pixels."""
    corner: Point = (0, 0)
    """Where the grid begins on the image."""

    @cached_property
    def normals(self) -> Array:
        """Each cell's most coherent octave."""
        best = self.octaves[0]
        for octave in self.octaves[1:]:
            best = np.where(np.abs(octave) > np.abs(best), octave, best)
        return best

    def on_rays(self, values: Array, centre: Point, angles: Array, radii: Array) -> Array:
        """Sample a grid of this field, with `centre` and `radii` in the image's pixels."""
        start = (centre[0] - self.corner[0], centre[1] - self.corner[1])
        return along_rays(values, start, angles, radii, self.cell)

    def region_at(self, point: Point, reach: float) -> Bools:
        """The connected cells that hold most of the ridges within `reach` of `point`."""
        coherence = blurred(np.abs(self.normals), 2)
        y, x = (np.indices(coherence.shape) + 0.5) * self.cell
        near = (np.hypot(x - point[0], y - point[1]) < reach) & (coherence > _COHERENT)
        if not near.any():
            return np.zeros(near.shape, dtype=bool)
        # A camera's noise can be coherent too, but it is weak.
        strong = self.energy > _FAINTEST_PART * np.percentile(self.energy[near], 75)
        ridged = (strong & (coherence > _COHERENT)).astype(np.uint8)
        ridged = cv2.morphologyEx(ridged, cv2.MORPH_OPEN, disc(3))
        labels = cv2.connectedComponents(cv2.morphologyEx(ridged, cv2.MORPH_CLOSE, disc(9)))[1]
        counts = np.bincount(labels[near], minlength=2)[1:]
        return np.asarray(ndimage.binary_fill_holes(labels == counts.argmax() + 1))

    def box_around(self, region: Bools, point: Point) -> list[int]:
        """Left, top, right and bottom in pixels, with some background on every side."""
        places = np.argwhere(region if region.any() else ~region)[:, ::-1] * self.cell
        low, high = np.minimum(places.min(0), point), np.maximum(places.max(0), point)
        margin = 0.12 * (high - low).max() + 4 * self.cell
        return [max(0, round(each)) for each in (*low - margin, *high + margin)]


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


def square_about(grey: Array, centre: Point, half: int) -> tuple[Array, Array]:
    """The square in floats, and its top left corner. Beyond the frame, the border is repeated."""
    corner = np.round(centre).astype(int) - half
    rows, columns = (np.arange(start, start + 2 * half) for start in corner[::-1])
    return grey.take(rows, 0, mode="clip").take(columns, 1, mode="clip").astype(np.float32), corner


def blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def border(values: Array) -> Array:
    """The values in a narrow band along the four sides."""
    depth = max(1, min(values.shape) // 24)
    sides = (values[:depth], values[-depth:], values[:, :depth], values[:, -depth:])
    return np.concatenate(sides, axis=None)


def disc(width: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))


def structure_tensor(grey: Array, block: int, sigma: float) -> Array:
    """On blocks: the two parts of the doubled normal of ridges 3 to 10 pixels apart, and energy.

    Dividing by the local energy lets faint rings count as much as black ones.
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
    return np.dstack([(xx - yy) / contrast, 2 * xy / contrast, energy])


def as_complex(pairs: Array) -> Array:
    """From the first two channels."""
    return np.ascontiguousarray(pairs[..., :2]).view(np.complex64)[..., 0]


def ridge_field(grey: Array, zoom: float) -> RidgeField:
    """Ridges of any spacing, in a copy of an image that is `zoom` times as large as the image."""
    cell = max(_BLOCK, round(max(grey.shape) / _CELLS_ALONG))
    size = (grey.shape[1] // cell, grey.shape[0] // cell)
    tensors: list[Array] = []
    while not tensors or (max(grey.shape) >= _SMALLEST_LEVEL and min(grey.shape) >= 4 * _BLOCK):
        tensor = blurred(structure_tensor(grey, _BLOCK, 2.5), 2.0)
        step = _BLOCK * 2 ** len(tensors) / cell
        onto_grid = np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2]])
        tensors.append(cv2.warpAffine(tensor, onto_grid, size, borderMode=cv2.BORDER_REPLICATE))
        grey = pooled(blurred(grey, 0.8), 2)
    return RidgeField(list(map(as_complex, tensors)), tensors[0][..., 2], cell / zoom)


def ring_field(grey: Array, white: float, spacing: float, box: Sequence[int]) -> RidgeField:
    """Ridges of about this `spacing` alone, within a box of left, top, right and bottom.

    Finer detail is smoothed away. It would make the grain of acetate look as coherent as rings.
    """
    left, top, right, bottom = box
    zoom = 6 / spacing
    part = resized(grey[top:bottom, left:right], zoom) / np.float32(white)
    tensor = blurred(structure_tensor(blurred(part, 0.6), 3, 3.0), 1.2)
    return RidgeField([as_complex(tensor)], tensor[..., 2], 3 / zoom, (left, top))


def resized(grey: Array, zoom: float) -> Array:
    """As float32, with positions scaled by exactly `zoom`."""
    shrink = max(1, int(1 / zoom + 1e-6))
    values, rest = pooled(grey, shrink).astype(np.float32), zoom * shrink
    if math.isclose(rest, 1):
        return values
    resampling = cv2.INTER_CUBIC if rest > 1 else cv2.INTER_AREA
    return cv2.resize(values, None, fx=rest, fy=rest, interpolation=resampling)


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


class Ridges(NamedTuple):
    spacing: float
    """The median gap between rings along rays from the focus, in pixels."""
    bright: bool
    """Whether they are bright lines on a dark ground, as under reflected light."""
    rings: float
    """About how many a well-marked ray crosses."""


def measure_ridges(grey: Array, zoom: float, field: RidgeField, focus: Point) -> Ridges | None:
    """Count the lines that rays cross where the ridges are coherent. None if there are too few.

    `grey` is a copy of the image, `zoom` times as large.
    """
    angles = np.arange(_RAYS) * 2 * np.pi / _RAYS
    radii = np.arange(max(grey.shape)) / zoom
    normals = field.on_rays(field.normals, focus, angles, radii)
    facing = (normals * np.exp(-2j * angles)[:, None]).real > 0
    ringed = (np.abs(normals) > 0.5) & facing
    if not ringed.any():
        return None
    profiles = along_rays(grey, focus, angles, radii, 1 / zoom, outside=cv2.BORDER_REPLICATE)
    period = _strongest_period(profiles, ringed)
    lines = _smoothed(profiles, period / 16) - _smoothed(profiles, period * 0.3)
    lines /= np.sqrt(_smoothed(lines**2, 2 * period)) + 1e-4
    # Ridges are narrower than the ground between them, so they make the longer tail.
    bright = bool(np.mean(lines[ringed] ** 3) > 0.1)
    ray, position = _crossings(lines if bright else -lines)
    ray, position = ray[ringed[ray, position]], position[ringed[ray, position]]
    gaps = np.diff(position)[np.diff(ray) == 0]
    if len(gaps) < _FEWEST_GAPS:
        return None
    # Gaps are whole pixels, so the mean of the middle half is finer than the median.
    middle = np.sort(gaps)[len(gaps) // 4 : -len(gaps) // 4]
    rings = np.percentile(np.bincount(ray, minlength=_RAYS), 80)
    return Ridges(float(middle.mean()) / zoom, bright, float(rings))


def _strongest_period(profiles: Array, ringed: Array) -> float:
    """The wavelength of the octave with the most contrast."""
    periods = 3 * 2 ** (np.arange(11) / 2)
    periods = periods[periods <= max(3, profiles.shape[1] / 20)]
    blurs = [_smoothed(profiles, period / 5) for period in [*periods, periods[-1] * 2**0.5]]
    contrast = [np.median(np.abs(fine - coarse)[ringed]) for fine, coarse in pairwise(blurs)]
    # Blotches have the more contrast the larger they are, but few of them fit along a ray.
    rings = np.percentile(ringed.sum(axis=1), 80) / periods
    return float(periods[np.argmax(contrast * np.clip(rings / 40, 0.01, 1) ** 0.4)])


def _crossings(lines: Array) -> tuple[Array, Array]:
    """Ray and position at which each line begins, with hysteresis against noise."""
    ray, position = np.nonzero(np.abs(lines) > 0.25)
    on_line = lines[ray, position] > 0
    begins = np.flatnonzero(on_line[1:] & ~on_line[:-1]) + 1
    return ray[begins], position[begins]


def _smoothed(profiles: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(profiles, (2 * int(3 * sigma + 1) + 1, 1), sigma)
