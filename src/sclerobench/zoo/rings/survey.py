"""Every scale in a photograph, in the photograph's own pixels."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sclerobench.core.arrays import Array, Floats
from sclerobench.datasets.transects import Point
from sclerobench.zoo.pixels import with_channels
from sclerobench.zoo.rings.field import grey_range, pooled, ridge_field
from sclerobench.zoo.rings.focus import Focus, candidates, refine
from sclerobench.zoo.rings.outline import DEGREES, Outline, trace_outline
from sclerobench.zoo.rings.spacing import Ridges, measure_ridges

CLEAR_FOCUS = 0.25
"""The clarity below which a focus is doubtful: regenerated, blurred or outside the frame."""

_WORKING_SIDE = 2400
_SMALLEST_SIDE = 64
_FINEST_SHRUNK_SPACING = 4.0
_FEWEST_RINGS = 12
_FEWEST_RINGS_ABOUT_A_KNOWN_FOCUS = 5
_NARROWEST_SECTOR = 90
_STRAIGHTEST = 0.75


@dataclass(frozen=True)
class Scale:
    focus: Focus
    ridges: Ridges
    outline: Outline

    @property
    def focus_box(self) -> Floats:
        centre = np.array(self.focus.centre)
        return np.concatenate([centre - self.focus.radius, centre + self.focus.radius])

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


def find_scales(image: Array, focus: Point | None = None) -> list[Scale]:
    """The scales in an image, largest first; or else the one about a known `focus`.

    Whatever lacks many fine rings that curve about one point is not a scale.
    """
    grey = with_channels(image, 1)
    shrink = math.ceil(max(grey.shape) / _WORKING_SIDE)
    scales = _survey(grey, shrink, focus)
    if shrink > 1 and (not scales or scales[0].ridges.spacing < _FINEST_SHRUNK_SPACING * shrink):
        # A small scale in a large frame: shrinking it blurred its rings away.
        return _survey(grey, math.ceil(shrink / 2), focus)
    return scales


def _survey(grey: Array, shrink: int, known: Point | None) -> list[Scale]:
    if min(grey.shape) < _SMALLEST_SIDE * shrink:
        return []
    black, white = grey_range(grey)
    small = pooled(grey, shrink).astype(np.float32)
    small -= black
    small /= white
    field = ridge_field(small)
    fewest_rings = _FEWEST_RINGS_ABOUT_A_KNOWN_FOCUS if known else _FEWEST_RINGS
    scales: list[Scale] = []
    for x, y in [np.divide(known, shrink)] if known else candidates(field):
        rough = (x * shrink, y * shrink)
        ridges = measure_ridges(small, field, (x, y))
        if ridges is None or ridges.rings < fewest_rings:
            continue
        spacing = ridges.spacing * shrink
        focus = refine(grey, rough, spacing, white)
        if known:
            focus = focus._replace(centre=known)
        elif any(scale.explains(focus) for scale in scales):
            continue
        centre = (focus.centre[0] / shrink, focus.centre[1] / shrink)
        outline = trace_outline(field, centre, ridges.spacing)
        if outline.ringed.sum() >= _NARROWEST_SECTOR and outline.straightness < _STRAIGHTEST:
            outline = replace(outline, reach=outline.reach * shrink, hidden=outline.hidden * shrink)
            scales.append(Scale(focus, ridges._replace(spacing=spacing), outline))
    return sorted(scales, key=lambda scale: -scale.outline.area)
