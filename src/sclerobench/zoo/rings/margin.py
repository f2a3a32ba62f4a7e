"""The last circulus along one ray, on a background with a grain of its own, such as acetate.

There the outline may be a few spacings too long, and a detector takes specks for circuli.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.datasets.transects import Point, cut_transect
from sclerobench.zoo.rings.outline import DEGREES, Outline
from sclerobench.zoo.rings.ridges import Ridges

_STEPS = 8
"""Samples in one spacing."""
_PLACES = np.arange(-20, 5, 1 / _STEPS)
"""In spacings from the outline."""
_INSIDE = (_PLACES > -16) & (_PLACES < -6)
_SEARCHED = (_PLACES >= -10) & (_PLACES < 2)


def trimmed(grey: Array, focus: Point, ridges: Ridges, outline: Outline) -> Outline:
    """The outline drawn in to the last circuli. Neighbouring rays outvote one that is fooled."""
    angles = DEGREES[::3]
    found = (last_ring(grey, focus, ridges, outline, angle) for angle in angles.tolist())
    last = np.array(
        [each or outline.reach[angle] for each, angle in zip(found, angles, strict=True)]
    )
    reach = np.interp(DEGREES, angles, ndimage.median_filter(last, 3, mode="wrap"), period=360)
    return replace(outline, reach=np.where(outline.ringed, reach, outline.reach))


def last_ring(
    grey: Array, focus: Point, ridges: Ridges, outline: Outline, angle: int
) -> float | None:
    """Its distance from the focus in pixels, or None if the rings have no plain end."""
    spacing, degree = ridges.spacing, angle % 360
    is_inside = all(0 <= at <= side for at, side in zip(focus, grey.shape[::-1], strict=True))
    if not (is_inside and outline.ringed[degree]):
        return None  # Rings that are weak or slanted cannot be told from the grain.
    distances = outline.reach[degree] + _PLACES * spacing
    width, length = 2 * round(2 * spacing), round(distances[-1])
    strip = cut_transect(grey, focus, angle, width, length).astype(np.float32)
    fine, coarse = (ndimage.gaussian_filter1d(strip, share * spacing) for share in (0.1, 0.4))

    # Each place is tried as a short line at several slants. A speck does not fill such a line.
    rows = np.arange(width)
    slopes = np.tan(outline.slant[degree]).clip(-1, 1) + np.linspace(-0.4, 0.4, 13)
    columns = distances[:, None, None] + np.outer(slopes, width / 2 - 0.5 - rows)
    columns = columns.astype(int).clip(0, length - 1)
    relief = fine - coarse if ridges.bright else coarse - fine
    depth = np.median(relief[rows, columns], axis=2).max(axis=1)
    usual = float(np.percentile(depth[_INSIDE], 85))
    tone = np.median(coarse[rows, columns[:, len(slopes) // 2]], axis=1)

    beyond = _beyond_the_tone(tone, usual)
    if ndimage.label((depth > 0.7 * usual) & beyond)[1] >= 3:
        beyond[:] = False  # The scale only becomes paler there, as where its rings are far apart.
    lines = np.flatnonzero((depth >= 0.4 * usual) & ~beyond & (_PLACES < 2))
    gaps = np.diff(lines, append=np.inf) / _STEPS
    # The rim of an impression is one or two lines beyond a bare gap.
    few_follow = np.arange(len(lines))[::-1] < 1.5 * _STEPS
    last = lines[(gaps > 1.6) & few_follow][:1]
    return float(distances[last[0]]) if _SEARCHED[last].any() else None


def _beyond_the_tone(tone: Floats, ring_depth: float) -> Bools:
    """Where the scale's grey has given way to the background's, if the two differ plainly."""
    inside, outside = np.median(tone[_INSIDE]), np.median(tone[_PLACES > 0])
    if abs(inside - outside) <= 0.75 * ring_depth:
        return np.zeros(len(_PLACES), dtype=bool)
    like_scale = np.clip((tone - outside) / (inside - outside), 0, 1) - 0.45
    end = _PLACES[_SEARCHED][np.cumsum(like_scale[_SEARCHED]).argmax()]
    return np.asarray(_PLACES - end > 0.25)
