"""How far apart the rings are, which stands in for the unknown magnification."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.transects import Point
from sclerobench.zoo.rings.field import RidgeField, along_rays

_RAYS = 72
_FEWEST_GAPS = 60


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
