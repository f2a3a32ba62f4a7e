"""The point that the rings are concentric about."""

from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.transects import Point
from sclerobench.zoo.rings.ridges import (
    RidgeField,
    Ridges,
    along_rays,
    as_complex,
    square_about,
    structure_tensor,
)

_MOST_CANDIDATES = 6
_WINDOW = 26
"""Like every length in the fit, in ring spacings."""
_WORKING_SPACINGS = (8.0, 14.0)
_BLOCK = 2
_ANGLES = np.arange(96) * 2 * np.pi / 96
_HARMONICS = np.arange(1, 7)
_WAVES = np.hstack([wave(np.outer(_ANGLES, _HARMONICS)) for wave in (np.cos, np.sin)])
# Ovals are usual, so the second harmonic is held back least.
_STIFFNESS = np.tile(np.where(_HARMONICS == 2, 0.3, _HARMONICS), 2)


class Focus(NamedTuple):
    centre: Point
    half_size: tuple[float, float]
    """Pixels across and down from the centre to just outside the innermost ring."""
    clarity: float
    """From 0 to 1: how plainly the nearest rings surround the centre, on their best side."""

    @property
    def radius(self) -> float:
        return min(self.half_size)


def unboxed(centre: Point, spacing: float, clarity: float) -> Focus:
    """A focus of the usual size."""
    return Focus(centre, (2 * spacing, 2 * spacing), clarity)


def candidates(field: RidgeField) -> list[Point]:
    """Rough positions of possible foci, best first."""
    normals = field.normals
    score = _concentricity(normals, core=2.5, reach=max(normals.shape) / 3)
    rows, columns = np.nonzero(
        (score == cv2.dilate(score, np.ones((21, 21)))) & (score > max(0.02, 0.35 * score.max()))
    )
    best = np.argsort(-score[rows, columns], kind="stable")[:_MOST_CANDIDATES]
    return [((columns[i] + 0.5) * field.cell, (rows[i] + 0.5) * field.cell) for i in best]


def refine(grey: Array, rough: Point, ridges: Ridges, white: float) -> Focus:
    """Find the focus near `rough`, at full resolution. `white` is the range of the grey values."""
    spacing = ridges.spacing
    half = round(_WINDOW * spacing)
    patch, corner = square_about(grey, rough, half)
    blocks = round(_WINDOW * 2 * float(np.clip(spacing, *_WORKING_SPACINGS)) / _BLOCK)
    side = blocks * _BLOCK
    resampling = cv2.INTER_AREA if side < 2 * half else cv2.INTER_CUBIC
    resized = cv2.resize(patch / white, (side, side), interpolation=resampling)
    normals = as_complex(structure_tensor(resized, _BLOCK, 2.0))
    unit, block = blocks / (2 * _WINDOW), 2 * half / blocks
    # Beyond the frame the border's pixels are repeated, and those streaks are not rings.
    x, y = corner[:, None] + (np.arange(blocks) + 0.5) * block
    normals *= np.outer((y > 0) & (y < grey.shape[0]), (x > 0) & (x < grey.shape[1]))

    margin = round(blocks / 2 - 9 * unit)
    near = _concentricity(normals, 1.5 * unit, 16 * unit)[margin:-margin, margin:-margin]
    centre = np.array(np.unravel_index(near.argmax(), near.shape)[::-1]) + margin + 0.5
    # The wide, supple fit copes with a blurred middle; the close, stiff one is the more exact.
    centre = _fit(normals, centre, unit, reach=_WINDOW, core=3, stiffness=0.002)
    centre = _fit(normals, centre, unit, reach=12, core=1, stiffness=0.05)
    clarity = _clarity(normals, centre, unit)
    return unboxed(tuple((corner + centre * block).tolist()), spacing, clarity)


def _concentricity(normals: Array, core: float, reach: float) -> Array:
    """For every cell, how well the ridges around it face it: about 1 at a perfect focus.

    Weights fall as 1 / r^2, so each doubling of the radius counts alike. Outer rings are far
    from round, and would otherwise outvote the inner ones that mark the focus.
    """
    half = int(reach)
    y, x = np.mgrid[-half : half + 1, -half : half + 1].astype(np.float32)
    squared = x * x + y * y
    weight = (1 - np.minimum(squared / reach**2, 1)) / (squared + core**2) ** 2
    weight /= (weight * squared).sum()
    first, second = (
        cv2.filter2D(part.copy(), -1, pattern * weight, borderType=cv2.BORDER_CONSTANT)
        for part, pattern in ((normals.real, x * x - y * y), (normals.imag, 2 * x * y))
    )
    score: Array = first + second
    return score


def _fit(
    normals: Array, centre: Array, unit: float, *, reach: float, core: float, stiffness: float
) -> Array:
    """The centre of nested rings of one smooth shape, by robust Gauss-Newton steps.

    Such rings meet a ray from their centre at one slant all along it, whatever their shape. An
    error in the centre adds a slant that fades as 1 / r, which tells the two apart.
    """
    radii = np.geomspace(0.7, reach, 48)
    shifts = [np.outer(np.sin(_ANGLES), 1 / radii), np.outer(-np.cos(_ANGLES), 1 / radii)]
    design = np.column_stack([*map(np.ravel, shifts), np.repeat(_WAVES, len(radii), axis=0)])
    prior = np.concatenate([[1e-5, 1e-5], stiffness * _STIFFNESS])
    taper = (radii**2 / (radii**2 + core**2)) ** 2 * (1 - (radii / reach) ** 2)
    shape = np.zeros(_WAVES.shape[1])
    for _ in range(10):
        seen = _against_rings(normals, centre, _WAVES @ shape, radii * unit)
        residual = np.angle(seen).ravel() / 2
        weight = (np.abs(seen) ** 2 * taper).ravel() / (1 + (residual / 0.5) ** 2) ** 2
        weighted = design.T * (weight / (weight.sum() + 1e-9))
        step = np.linalg.solve(
            weighted @ design + np.diag(prior), weighted @ residual - prior * np.r_[0, 0, shape]
        )
        centre, shape = centre + np.clip(step[:2], -2, 2) * unit, shape + step[2:]
    return centre


def _against_rings(normals: Array, centre: Array, slant: Array | float, radii: Array) -> Array:
    """Normals along each ray, turned so that those of the fitted rings are real and positive."""
    seen = along_rays(normals, (centre[0], centre[1]), _ANGLES, radii)
    turned: Array = seen * np.exp(-2j * (_ANGLES + slant))[:, None]
    return turned


def _clarity(normals: Array, centre: Array, unit: float) -> float:
    radii = np.arange(21, 70) / 10
    # Against plain circles, which parallel lines cannot pass for.
    agreement = _against_rings(normals, centre, 0.0, radii * unit).real
    # Half the turn may lie in the ringless field.
    half_turn = cv2.blur(np.tile(agreement, (2, 1)), (1, len(_ANGLES) // 2))
    profile = half_turn[len(_ANGLES) // 2 : -len(_ANGLES) // 2].max(0)
    return float(np.clip(profile.mean(), 0, 1))
