"""How far the rings reach from the focus in each direction, and where the ringless field lies."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.datasets.transects import Point
from sclerobench.zoo.rings.field import ORDERLY, RidgeField, along_rays

DEGREES = np.arange(360)
_ANGLES = -np.radians(DEGREES)
_NARROWEST_LOBE = 25
"""In degrees. Anything narrower that sticks out is debris, lettering or the next scale."""


@dataclass(frozen=True)
class Outline:
    """One value a whole degree about the focus: 0 points right and 90 up."""

    reach: Floats
    """Pixels from the focus to the end of the rings, give or take one spacing."""
    cut: Bools
    """The rings run out of the frame."""
    hidden: Floats
    """About how much further they would have reached."""
    ringless: Bools
    """The rings stop well short of where the outermost would run: the exposed field, or damage."""
    bulging: Bools
    """They go on well past it, as where another scale touches this one."""
    cover: Floats
    """The share of the reach that shows orderly rings."""
    slant: Floats
    """Radians from the ray to those rings' normal, clockwise. 0 where they cross it squarely."""

    @property
    def area(self) -> float:
        return float(np.pi * np.mean(self.reach**2))

    @property
    def ringed(self) -> Bools:
        """The directions that show whole, orderly rings."""
        whole: Bools = ~(self.ringless | self.bulging) & (self.cover > 0.5)
        return whole & (np.abs(self.slant) < math.radians(45))

    @property
    def straightness(self) -> float:
        """1 where all the ridges are parallel, and 0 where they turn through a half circle."""
        normals = np.exp(2j * (_ANGLES + self.slant))[self.ringed]
        return float(np.abs(normals.mean())) if len(normals) else 1.0


def trace_outline(field: RidgeField, focus: Point, spacing: float) -> Outline:
    """Follow each ray through the orderly ridges; its neighbours carry it over bare patches."""
    step = max(spacing, field.cell) / 2
    normals = field.normals(spacing)
    radii = np.arange(step / 2, np.hypot(*normals.shape) * field.cell, step)
    # Turned so that a ring square to its ray is real and positive.
    turned = along_rays(normals, focus, _ANGLES, radii, field.cell) * np.exp(-2j * _ANGLES)[:, None]
    ringed = _own_rings(turned)
    ends = _ends(ringed)

    inside = np.arange(len(radii)) < ends[:, None]
    slant = ndimage.uniform_filter1d(np.sum(turned * (ringed & inside), 1), 5, mode="wrap")
    shape = _ring_shape(slant, ends)
    # The last ring makes the cells beyond it look orderly too.
    reach = np.maximum(ends * step - spacing, step)
    # Measured against the rings' own shape, a true edge is level even on a long, narrow scale.
    level = reach / shape
    closed = ndimage.grey_closing(level, _NARROWEST_LOBE, mode="wrap")
    level = np.where(level < closed - 2 * spacing / shape, closed, level)
    opened = ndimage.grey_opening(level, _NARROWEST_LOBE, mode="wrap")
    level = np.minimum(level, opened + 1.5 * spacing / shape)
    reach = level * shape
    tips = (complex(*focus) + reach * np.exp(1j * _ANGLES)) / field.cell
    rows, columns = normals.shape
    room = np.min([tips.real, columns - tips.real, tips.imag, rows - tips.imag], axis=0)
    cut = room < 1.5 * spacing / field.cell + 0.5
    ample = level > 0.4 * np.percentile(level, 75)
    whole = ample & ~cut
    usual = np.median(level[whole if whole.sum() > _NARROWEST_LOBE else ample])

    inside = radii < reach[:, None]
    samples = np.maximum(inside.sum(1), 1)
    return Outline(
        reach=reach,
        cut=cut,
        hidden=np.where(cut, np.maximum(usual * shape - reach, 0), 0),
        ringless=(level < 0.72 * usual) & ~cut,
        bulging=(level > 1.35 * usual) & ~cut,
        cover=(ringed & inside).sum(1) / samples,
        slant=np.angle(slant).astype(np.float64) / 2,
    )


def _own_rings(turned: Array) -> Bools:
    """The orderly patches that belong to this scale, and not to debris or to its neighbour."""
    order = np.abs(turned)
    orderly = order > ORDERLY
    # Rolled so that the seam of the circle lies where it parts the fewest rings.
    seam = int(orderly.sum(1).argmin())
    bridged = ndimage.binary_dilation(np.roll(orderly, -seam, 0), np.ones((3, 3)))
    patches = np.roll(ndimage.label(bridged)[0], seam, 0) * orderly
    size, facing = (np.bincount(patches.ravel(), each.ravel()) for each in (order, turned.real))
    size[0] = facing[0] = 0
    own = (facing > 0.6 * size) & (size > 0.02 * size.max())
    own[facing.argmax()] = True
    ringed: Bools = own[patches] & orderly & (turned.real > -0.6 * order)
    return ringed


def _ends(ringed: Bools) -> Array:
    """For each ray, the number of samples up to where its rings most outweigh its gaps."""
    # Near the focus the rings may be too fine to resolve, so a gap there costs little.
    start = np.argmax(ringed.mean(0) >= 0.8 * ringed.mean(0).max())
    gain = np.where(ringed, 1.0, np.where(np.arange(ringed.shape[1]) > start, -0.5, -0.1))
    ends: Array = np.cumsum(gain, axis=1).argmax(1) + 1
    return ends


def _ring_shape(slant: Array, ends: Array) -> Floats:
    """The radius of one ring at each degree, up to a factor, from the rings' slant to the rays."""
    slope = np.tan(np.clip(np.angle(slant) / 2, -1.0, 1.0))
    # Followed both ways from the middle of the ringed side, so that any drift ends up behind.
    middle = round(np.degrees(np.angle(np.sum(ends**2 * np.exp(1j * np.radians(DEGREES))))))
    log_radius = np.cumsum(np.roll(slope, 180 - middle)) * np.radians(1)
    shape: Floats = np.roll(np.exp(log_radius - log_radius[180]), middle - 180)
    return shape
