"""How far the rings reach from the focus in each direction, and where the ringless field lies."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.opencv import cv2
from sclerobench.datasets.transects import Point
from sclerobench.zoo.rings.ridges import RidgeField, border, disc

DEGREES = np.arange(360)
_ANGLES = -np.radians(DEGREES)
_COHERENT = (0.38, 0.56)
"""From where a cell counts as ringed: on a plain background, and on the grainiest."""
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
    unfinished: Bools
    """The scale seems to go on beyond the last ring that can be made out."""
    cover: Floats
    """The share of the reach that shows coherent rings."""
    slant: Floats
    """Radians from the ray to those rings' normal, clockwise. 0 where they cross it squarely."""

    is_grooved: bool
    """Whether it follows the whole scale, because grooves may hide its rings."""
    is_grainy: bool
    """Whether the background has a texture of its own, as acetate does."""

    @property
    def area(self) -> float:
        return float(np.pi * np.mean(self.reach**2))

    @property
    def ringed(self) -> Bools:
        """The directions that show whole, coherent rings."""
        whole: Bools = ~(self.ringless | self.bulging) & (self.cover > 0.5)
        return whole & (np.abs(self.slant) < math.radians(45))

    @property
    def straightness(self) -> float:
        """1 where all the ridges are parallel, and 0 where they turn through a half circle."""
        normals = np.exp(2j * (_ANGLES + self.slant))[self.ringed]
        return float(np.abs(normals.mean())) if len(normals) else 1.0


def trace_outline(
    field: RidgeField, focus: Point, spacing: float, grooved: bool, frame: Array | None
) -> Outline:
    """Follow each ray through the rings; its neighbours carry it over bare patches.

    On a `grooved` scale, the grooves may hide the rings, so any strong detail counts as scale.
    A `frame` inside the image cuts the rings as its border does.
    """
    rays = _Rays(field, focus, spacing, grooved)
    coherent = np.abs(rays.normals) > rays.least_coherence
    ringed = coherent & (rays.normals.real > 0) if grooved else _own_rings(rays.normals, coherent)
    ends = _ends(rays.detailed() if grooved else rays.strong(ringed))

    inside = np.arange(len(rays.radii)) < ends[:, None]
    slant = ndimage.uniform_filter1d(np.sum(rays.normals * (ringed & inside), 1), 5, mode="wrap")
    # The last ring makes the cells beyond it look coherent too.
    reach = np.maximum(ends * field.cell - spacing, field.cell)
    front = round(np.degrees(np.angle(np.sum(ends**2 * np.exp(-1j * _ANGLES)))))
    shape = ndimage.median_filter(reach, 9, mode="wrap") if grooved else _ring_shape(slant, front)
    # Measured against the rings' own shape, a true edge is level even on a long, narrow scale.
    level = _without_lobes(reach / shape, spacing / shape)
    reach = level * shape

    on_image = complex(*focus) + reach * np.exp(1j * _ANGLES)
    tips = (on_image - complex(*field.corner)) / field.cell
    rows, columns = field.energy.shape
    room = np.min([tips.real, columns - tips.real, tips.imag, rows - tips.imag], axis=0)
    cut = room < 1.5 * spacing / field.cell + 0.5
    if frame is not None:
        within = [cv2.pointPolygonTest(frame, (z.real, z.imag), True) for z in on_image.tolist()]
        cut |= np.less(within, 2 * spacing)
    ample = level > 0.4 * np.percentile(level, 75)
    whole = ample & ~cut
    usual = np.median(level[whole if whole.sum() > _NARROWEST_LOBE else ample])
    toothed = grooved & (np.cos(np.radians(DEGREES - front)) < 0)

    inside = rays.radii < reach[:, None]
    return Outline(
        reach=reach,
        cut=cut,
        hidden=np.where(cut, np.maximum(usual * shape - reach, 0), 0),
        ringless=((level < 0.72 * usual) | toothed) & ~cut,
        bulging=(level > 1.35 * usual) & ~cut,
        unfinished=rays.goes_on(reach),
        cover=(ringed & inside).sum(1) / np.maximum(inside.sum(1), 1),
        slant=np.angle(slant).astype(np.float64) / 2,
        is_grooved=grooved,
        is_grainy=rays.is_grainy,
    )


class _Rays:
    """A ridge field along a ray for each degree, and the background that it is judged against."""

    def __init__(self, field: RidgeField, focus: Point, spacing: float, grooved: bool) -> None:
        self.spacing = spacing
        corners = np.array(field.energy.shape[::-1]) * field.cell * [[0], [1]] + field.corner
        self.radii = (
            np.arange(0.5, np.hypot(*abs(corners - focus).max(0)) / field.cell) * field.cell
        )
        # A crack or the rim of an impression is coherent too, but it is one line and not a band.
        coherence = np.abs(field.normals)
        bands = cv2.morphologyEx(coherence, cv2.MORPH_OPEN, disc(5))
        normals = field.normals * (bands / (coherence + 1e-6))
        # Turned so that a ring square to its ray is real and positive.
        self.normals = field.on_rays(normals, focus, _ANGLES, self.radii)
        self.normals *= np.exp(-2j * _ANGLES)[:, None]
        self.energy = field.on_rays(field.energy, focus, _ANGLES, self.radii)

        # Glass shows nothing, but acetate has a grain, which the rings must stand out from.
        facing = self.normals.real[self.normals.real > _COHERENT[0]]
        plain = np.clip(0.75 * np.percentile(facing, 75) if len(facing) else 0, *_COHERENT)
        if not grooved and (around := self._around(np.abs(self.normals) > plain)).any():
            grain, energy = np.abs(self.normals[around]), self.energy[around]
        else:
            # A closely cropped scale may cover half of the border.
            grain, energy = border(bands), border(field.energy)
            is_quiet = energy <= np.median(energy)
            grain, energy = grain[is_quiet], energy[is_quiet]
        self.least_coherence = float(np.clip(np.median(grain) + 0.27, _COHERENT[0], plain))
        self.background = float(np.percentile(energy, 75)) + 1e-7
        # Dust is strong but scattered, and a camera's noise may be coherent but is weak.
        rings = self.energy[self.normals.real > self.least_coherence]
        is_strong = len(rings) and np.median(energy) > 0.02 * np.median(rings)
        self.is_grainy = bool(is_strong and np.median(grain) > 0.18)

    def _around(self, coherent: Bools) -> Bools:
        """A band of the image just outside these rings."""
        ends = self.radii[_ends(_own_rings(self.normals, coherent)) - 1]
        beyond = self.radii - ndimage.maximum_filter1d(ends, 31, mode="wrap")[:, None]
        return np.asarray((abs(beyond / self.spacing - 9) < 6) & (self.energy > 0))

    def detailed(self) -> Bools:
        usual = np.percentile(
            self.energy[self.energy >= min(self.background, self.energy.max())], 75
        )
        detailed = self.energy > max(3 * self.background, 0.02 * usual)
        # A scale bar or a label may lie close by, but it does not touch the scale.
        patches = ndimage.label(detailed)[0]
        size = np.bincount(patches[detailed], minlength=1)
        return np.asarray(detailed & (size > 0.1 * size.max())[patches])

    def strong(self, ringed: Bools) -> Bools:
        """The ringed cells, without those that are about as weak as the background."""
        if not self.is_grainy:
            return ringed
        outer = ringed & (np.arange(len(self.radii)) < _ends(ringed)[:, None])
        outer &= np.cumsum(outer, axis=1) > outer.sum(axis=1, keepdims=True) / 2
        rings = (self.energy * outer).sum(axis=1) / np.maximum(outer.sum(axis=1), 1)
        least = np.minimum(np.sqrt(rings * self.background), 0.3 * rings)
        return np.asarray(ringed & (self.energy > least[:, None]))

    def goes_on(self, reach: Floats) -> Bools:
        """Where what follows the rings is more like the scale than like the background."""

        def usual(start: float, end: float) -> Floats:
            radii = reach[:, None] + np.linspace(start, end, 9) * self.spacing
            steps = np.searchsorted(self.radii[:-1], radii)
            along = np.median(np.take_along_axis(self.energy, steps, axis=1), axis=1)
            return np.asarray(ndimage.median_filter(along, 7, mode="wrap"))

        return usual(2, 7) > np.maximum(0.3 * usual(-6, -1), 4 * self.background)


def _without_lobes(level: Floats, spacing: Floats) -> Floats:
    """Fill narrow gaps in an outline, and cut off narrow lobes."""
    closed = ndimage.grey_closing(level, _NARROWEST_LOBE, mode="wrap")
    level = np.where(level < closed - 2 * spacing, closed, level)
    opened = ndimage.grey_opening(level, _NARROWEST_LOBE, mode="wrap")
    return np.asarray(np.minimum(level, opened + 1.5 * spacing))


def _own_rings(turned: Array, coherent: Bools) -> Bools:
    """The coherent patches that belong to this scale, and not to debris or to its neighbour."""
    coherence = np.abs(turned)
    # Rolled so that the seam of the circle lies where it parts the fewest rings.
    seam = int(coherent.sum(1).argmin())
    bridged = ndimage.binary_dilation(np.roll(coherent, -seam, 0), np.ones((3, 3)))
    patches = np.roll(ndimage.label(bridged)[0], seam, 0) * coherent
    size, facing = (np.bincount(patches.ravel(), each.ravel()) for each in (coherence, turned.real))
    size[0] = facing[0] = 0
    own = (facing > 0.6 * size) & (size > 0.02 * size.max())
    own[facing.argmax()] = True
    ringed: Bools = own[patches] & coherent & (turned.real > -0.6 * coherence)
    return ringed


def _ends(ringed: Bools) -> Array:
    """For each ray, the number of samples up to where its rings most outweigh its gaps."""
    # Near the focus the rings may be too fine to resolve, so a gap there costs little.
    start = np.argmax(ringed.mean(0) >= 0.8 * ringed.mean(0).max())
    gain = np.where(ringed, 1.0, np.where(np.arange(ringed.shape[1]) > start, -0.5, -0.1))
    ends: Array = np.cumsum(gain, axis=1).argmax(1) + 1
    return ends


def _ring_shape(slant: Array, middle: int) -> Floats:
    """The radius of one ring at each degree, up to a factor, from the rings' slant to the rays."""
    slope = np.tan(np.clip(np.angle(slant) / 2, -1.0, 1.0))
    # Followed both ways from the middle of the ringed side, so that any drift ends up behind.
    log_radius = np.cumsum(np.roll(slope, 180 - middle)) * np.radians(1)
    shape: Floats = np.roll(np.exp(log_radius - log_radius[180]), middle - 180)
    return shape
