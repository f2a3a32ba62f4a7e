"""The point that a scale's whole pattern spreads from, whatever the shape of its rings.

A scale keeps its shape as it grows. So along a ray from the focus, everything keeps one direction:
round rings, the square rings of a bass, its radial grooves (radii) and its rows of teeth (ctenii).
This finds the focus roughly, and needs no rings to be visible near it.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.opencv import cv2
from sclerobench.datasets.transects import Point
from sclerobench.zoo.rings.ridges import RidgeField, along_rays, blurred, border

_ANGLES = np.arange(60) * 2 * np.pi / 60
_RAYS = np.exp(1j * _ANGLES)
_RADII = (np.arange(36) + 0.5) / 36
"""Like every length here, as shares of the scale's width."""


class Convergence(NamedTuple):
    centre: Point
    width: float
    """About the scale's width, in pixels."""
    sharpness: float
    """By what share the misfit grows when the centre moves a tenth of the width, at the least.
    It is near 0 where the ridges leave the centre open, as a herring's parallel ones do."""
    fan: float
    """How plainly lines run outwards at two opposite ends: grooves in front, and teeth behind."""

    @property
    def is_grooved(self) -> bool:
        return self.fan > 0.16 and self.sharpness > 0.1

    def distance(self, point: Point) -> float:
        """As a share of the scale's width."""
        return math.dist(self.centre, point) / self.width


def convergence(field: RidgeField, region: Bools) -> Convergence:
    left, top, columns, rows = cv2.boundingRect(region.astype(np.uint8))
    width = max(columns, rows)
    grid = (np.arange(8) + 0.5) / 8
    starts = (left + columns * grid[:, None] + 1j * (top + rows * grid)).ravel()
    # Where grooves hide the rings in part of a field, one octave is steadier than the best of all.
    sharpness, centre = max(
        (_search(normals * region, starts, width) for normals in (field.octaves[0], field.normals)),
        key=lambda found: found[0],
    )
    # Ridges that reach most of the frame are partly the background's, and could make any pattern.
    fan = _fan(field, region, centre, width) if border(region).mean() < 0.55 else 0
    found = Convergence(
        _in_pixels(centre, field), 1.25 * math.sqrt(region.sum()) * field.cell, sharpness, fan
    )
    if not found.is_grooved:
        return found
    return found._replace(
        centre=_in_pixels(_between_the_sides(field, region, centre, width), field)
    )


def _in_pixels(cell: complex, field: RidgeField) -> Point:
    return cell.real * field.cell, cell.imag * field.cell


def _search(normals: Array, starts: Array, width: int) -> tuple[float, complex]:
    coherence = np.abs(normals)
    weight, direction = coherence * np.clip(2 * coherence - 0.3, 0, 1), normals / (coherence + 1e-6)
    # Doubled once more, a groove agrees with the rings that it crosses.
    twice, four_times = weight * direction, weight * direction**2
    layers = np.dstack([twice.real, twice.imag, four_times.real, four_times.imag])
    layers, weight = blurred(layers, width / 100), blurred(weight, width / 100)

    def misfit(centres: Array, outwards: float) -> Floats:
        points = centres[:, None, None] + np.outer(_RAYS, _RADII * width) - (0.5 + 0.5j)
        x, y = (np.float32(each).reshape(-1, len(_RADII)) for each in (points.real, points.imag))
        share = np.float32((_RADII + 0.03) ** outwards)
        sums = np.abs((share @ cv2.remap(layers, x, y, cv2.INTER_LINEAR)).view(np.complex64))
        total = cv2.remap(weight, x, y, cv2.INTER_LINEAR) @ share
        agreed, seen = (each.reshape(len(centres), -1).sum(axis=1) for each in (sums / 2, total))
        return np.asarray(1 - agreed / (seen + 1e-6))

    # First every cell counts alike, which has one best point. Then the inner ones count for more.
    centre = starts[misfit(starts, 1).argmin()]
    steps = (np.arange(-2, 3)[:, None] + 1j * np.arange(-2, 3)).ravel() * width
    for step, outwards in ((1 / 24, 1), (1 / 60, 0.4), (1 / 150, 0.4)):
        misfits = misfit(centre + step * steps, outwards)
        centre += step * steps[misfits.argmin()]
    around = misfit(centre + 0.1 * width * _RAYS[::5], outwards)
    return float(around.min() / max(misfits.min(), 0.02) - 1), complex(centre)


def _fan(field: RidgeField, region: Bools, centre: complex, width: int) -> float:
    point, radii = (centre.real, centre.imag), _RADII * width
    inside = along_rays(region.astype(np.float32), point, _ANGLES, radii).sum(axis=1)
    sums = [
        along_rays(each * region, point, _ANGLES, radii).sum(axis=1) for each in field.octaves[:3]
    ]
    # A ray that soon leaves the scale says little.
    radial = -(np.array(sums) / _RAYS**2).real / np.maximum(inside, 0.2 * len(_RADII))
    # Parallel lines run outwards too, but only in a narrow sector.
    wide = ndimage.percentile_filter(radial, 20, (1, len(_ANGLES) // 4), mode="wrap").max(axis=0)
    narrow = ndimage.median_filter(radial, (1, len(_ANGLES) // 8), mode="wrap").max(axis=0)
    return float(np.max(wide + np.roll(narrow, len(_ANGLES) // 2)))


def _between_the_sides(field: RidgeField, region: Bools, centre: complex, width: int) -> complex:
    """A point that fell just behind the rings of the two sides, moved forward to where they end.

    Skin often covers the band between those rings and the teeth, and leaves the fit open there.
    """
    front = complex(*np.argwhere(region).mean(axis=0)[::-1]) + (0.5 + 0.5j) - centre
    sideways = np.angle(front) + np.array([-0.5, 0.5]) * np.pi
    places = centre + np.linspace(0, 0.05, 11) * width * np.exp(1j * np.angle(front))
    facing = (field.normals * np.exp(-2j * sideways[0])).real.astype(np.float32) * region
    rings = np.array(
        [along_rays(facing, (at.real, at.imag), sideways, _RADII * width).sum() for at in places]
    )
    return complex(places[np.argmax(rings >= 0.65 * rings.max())])
