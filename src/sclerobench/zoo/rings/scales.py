"""Every scale in a photograph, in the photograph's own pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.datasets.transects import Point
from sclerobench.zoo.compact import Network
from sclerobench.zoo.pixels import with_channels
from sclerobench.zoo.rings.convergence import Convergence, convergence
from sclerobench.zoo.rings.first_ring import boxed
from sclerobench.zoo.rings.focus import Focus, candidates, refine, unboxed
from sclerobench.zoo.rings.frame import inner_frame
from sclerobench.zoo.rings.margin import trimmed
from sclerobench.zoo.rings.outline import DEGREES, Outline, trace_outline
from sclerobench.zoo.rings.ridges import (
    Ridges,
    grey_range,
    measure_ridges,
    resized,
    ridge_field,
    ring_field,
)

CLEAR_FOCUS = 0.25
"""The clarity below which a focus is doubtful: regenerated, blurred or outside the frame."""
_PLAIN_FOCUS = 0.5
"""From here, the nearest rings settle the focus with no help from the rest of the scale."""
_SHARP = 0.25
"""From here, the rest of the scale can overrule them."""
_NEAR, _FAR = 0.04, 0.1
"""How far the two may differ, as shares of the scale's width."""

_WORKING_SIDE = 2400
_SMALLEST_SIDE = 64
_MOST_ZOOM = 3
_FINEST_WORKING_SPACING = 4.0
_FINEST_RESOLVED_SPACING = 3.5
"""Below it, the rings around the focus have merged, since they are finer than the usual ones."""
_NEARBY_RINGS = 25
_FEWEST_RINGS = 12
_FEWEST_RINGS_ABOUT_A_KNOWN_FOCUS = 5
_STRAIGHTEST = 0.75


@dataclass(frozen=True)
class Scale:
    focus: Focus
    ridges: Ridges
    outline: Outline

    @property
    def focus_box(self) -> Floats:
        centre = np.array(self.focus.centre)
        return np.concatenate([centre - self.focus.half_size, centre + self.focus.half_size])

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of the rings."""
        points = complex(*self.focus.centre) + self.outline.reach * np.exp(
            -1j * np.radians(DEGREES)
        )
        x, y = points.real.tolist(), points.imag.tolist()
        return min(x), min(y), max(x), max(y)

    def explains(self, other: Focus) -> bool:
        """Whether a second focus is only this one again, or a bend in this scale's rings."""
        x, y = np.subtract(other.centre, self.focus.centre)
        distance, degree = math.hypot(x, y), round(math.degrees(math.atan2(-y, x)))
        if distance < 15 * self.ridges.spacing:
            return True
        needed = CLEAR_FOCUS if self.outline.bulging[degree] else 2 * CLEAR_FOCUS
        return bool(distance < self.outline.reach[degree]) and other.clarity < needed


def find_scales(
    image: Array, focus: Point | None = None, network: Network | None = None
) -> list[Scale]:
    """The scales in an image, largest first; or else the one about a known `focus`.

    Whatever lacks many fine rings that curve about one point is not a scale. A known focus always
    gives one, which may have no rings. Without `orientation`'s `network`, a focus is less exact and
    has the usual size.
    """
    grey = with_channels(image, 1)
    if min(grey.shape) < (_SMALLEST_SIDE / _MOST_ZOOM if focus else _SMALLEST_SIDE):
        return []
    scales: list[Scale] = []
    for zoom in _zooms(grey.shape):
        search = _Search(grey, zoom, network)
        scales = (search.scale_about(focus) if focus else search.scales()) or scales
        # Shrinking may have blurred the rings away: all of them, or those that mark the focus.
        is_sharp = scales and scales[0].ridges.spacing * zoom >= _FINEST_WORKING_SPACING
        if is_sharp and (focus or zoom >= 1 or scales[0].focus.clarity >= CLEAR_FOCUS):
            break
    return scales or ([search.ringless_scale(focus)] if focus else [])


def _zooms(shape: Sequence[int]) -> list[float]:
    """A size at which most scales show their rings, and a larger one for those that do not."""
    shrink = math.ceil(max(shape) / _WORKING_SIDE)
    larger = 1 / math.ceil(shrink / 2) if shrink > 1 else min(_MOST_ZOOM, 1600 // max(shape) or 1)
    usable = {zoom for zoom in (1 / shrink, larger) if min(shape) * zoom >= _SMALLEST_SIDE}
    return sorted(usable) or [_SMALLEST_SIDE / min(shape)]


class _Search:
    """One image, searched in a copy that is `zoom` times as large."""

    def __init__(self, grey: Array, zoom: float, network: Network | None) -> None:
        self.grey, self.zoom, self.network = grey, zoom, network
        black, self.white = grey_range(grey)
        self.copy = resized(grey, zoom)
        self.copy -= black
        self.copy /= self.white
        self.field = ridge_field(self.copy, zoom)
        self.frame = inner_frame(grey, self.white)

    def scales(self) -> list[Scale]:
        scales: list[Scale] = []
        searched = np.zeros(self.field.energy.shape, dtype=bool)
        for rough in candidates(self.field):
            if (ridges := self._ridges(rough, _FEWEST_RINGS)) is None:
                continue
            focus = refine(self.grey, rough, ridges, self.white)
            region = self.field.region_at(rough, _NEARBY_RINGS * ridges.spacing)
            if not region.any() or any(each.explains(focus) for each in scales):
                continue
            if focus.clarity < _PLAIN_FOCUS and not searched[region].any():
                scale = self._by_whole_pattern(focus, ridges, region)
            elif focus.clarity >= (CLEAR_FOCUS if scales else _PLAIN_FOCUS):
                scale = _if_ringed(
                    self._outlined(self._boxed(focus, ridges), ridges, region, grooved=False)
                )
            else:
                continue
            searched |= region
            if scale and not any(each.explains(scale.focus) for each in scales):
                scales.append(scale)
        return sorted(scales, key=lambda scale: -scale.outline.area)

    def scale_about(self, known: Point) -> list[Scale]:
        if (ridges := self._ridges(known, _FEWEST_RINGS_ABOUT_A_KNOWN_FOCUS)) is None:
            return []
        focus = refine(self.grey, known, ridges, self.white)._replace(centre=known)
        if ridges.rings < _FEWEST_RINGS and focus.clarity < CLEAR_FOCUS:
            return []  # So few lines are a young fish's rings only if they surround the focus.
        region = self.field.region_at(known, _NEARBY_RINGS * ridges.spacing)
        unclear = region.any() and focus.clarity < _PLAIN_FOCUS
        grooved = unclear and convergence(self.field, region).is_grooved
        focus = focus if grooved else self._boxed(focus, ridges)._replace(centre=known)
        scale = self._outlined(focus, ridges, region, grooved=bool(grooved))
        # A few cracks or edges can pass for rings along some rays, but not all across a sector.
        return [scale] if scale.outline.ringed.sum() >= 30 else []

    def ringless_scale(self, known: Point) -> Scale:
        """Its spacing is only a size for the transects, on which a person can still mark annuli."""
        spacing = max(self.grey.shape) / 150
        everywhere = np.ones(self.field.energy.shape, dtype=bool)
        return self._outlined(
            Focus(known, (spacing, spacing), 0), Ridges(spacing, False, 0), everywhere, grooved=True
        )

    def _ridges(self, point: Point, fewest: int) -> Ridges | None:
        ridges = measure_ridges(self.copy, self.zoom, self.field, point)
        return ridges if ridges and ridges.rings >= fewest else None

    def _by_whole_pattern(self, focus: Focus, ridges: Ridges, region: Bools) -> Scale | None:
        """Check a focus that the nearest rings only suggest, and move it if it is wrong.

        Rings also curve about the corners of a square scale, and the midline of a long one.
        """
        whole = convergence(self.field, region)
        resolved = ridges.spacing >= _FINEST_RESOLVED_SPACING
        allowed = _FAR if resolved and focus.clarity >= CLEAR_FOCUS else _NEAR
        is_sharp = whole.sharpness > _SHARP
        if whole.is_grooved or (is_sharp and whole.distance(focus.centre) > allowed):
            ridges = self._ridges(whole.centre, _FEWEST_RINGS) or ridges
            focus = refine(self.grey, whole.centre, ridges, self.white)
            if focus.clarity < CLEAR_FOCUS or whole.distance(focus.centre) > _NEAR:
                focus = unboxed(whole.centre, ridges.spacing, 0)
        # The network has seen no grooved scale.
        focus = focus if whole.is_grooved else self._boxed(focus, ridges)
        scale = self._outlined(focus, ridges, region, grooved=whole.is_grooved)
        clarity = focus.clarity
        if whole.is_grooved:
            clarity = max(clarity, min(1.25 * whole.sharpness, 1))
        elif not is_sharp:
            clarity *= 1 - scale.outline.straightness
        clarity = clarity if resolved else min(clarity, CLEAR_FOCUS) / 2
        return _if_ringed(replace(scale, focus=focus._replace(clarity=clarity)), whole)

    def _boxed(self, focus: Focus, ridges: Ridges) -> Focus:
        return boxed(self.network, self.grey, focus, ridges.spacing) if self.network else focus

    def _outlined(self, focus: Focus, ridges: Ridges, region: Bools, *, grooved: bool) -> Scale:
        # Between the grooves, the rings are finer than those that were measured.
        spacing = ridges.spacing * (0.7 if grooved else 1)
        rings = ring_field(
            self.grey, self.white, spacing, self.field.box_around(region, focus.centre)
        )
        outline = trace_outline(rings, focus.centre, spacing, grooved, self.frame)
        if outline.is_grainy and ridges.rings:
            outline = trimmed(self.grey, focus.centre, ridges, outline)
        return Scale(focus, ridges, outline)


def _if_ringed(scale: Scale, whole: Convergence | None = None) -> Scale | None:
    """None where the ridges are something else, such as scratches, cloth or lettering."""
    ringed = scale.outline.ringed
    if whole and whole.is_grooved:
        # Lone lines can make a fan, but they leave no rings on both sides of it.
        opposite = ndimage.maximum_filter1d(np.roll(ringed, 180), 90, mode="wrap")
        return scale if (ringed & opposite).any() and scale.outline.cut.sum() < 120 else None
    # The sides of a long scale are nearly parallel, but its pattern still spreads from one point.
    is_curved = scale.outline.straightness < _STRAIGHTEST or (whole and whole.sharpness > 0.4)
    # In degrees. Ridges that do not spread from one point must show the more rings.
    sector = 150 if whole and whole.sharpness <= _SHARP else 90
    return scale if ringed.sum() >= sector and is_curved else None
