"""What is skeleton in a slice, what is air, and what is a crack or a boring.

Only differences of grey are used, so signed values and offsets change nothing.
"""

from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array, Bools
from sclerobench.core.filters import blurred, shrunk, split_level
from sclerobench.core.opencv import cv2

_STEP = 2
_LARGEST_HOLE = 2500
"""In pixels. A smaller dark patch is a pore or a boring, and part of the skeleton."""
_SURFACE_PX = 6
_AIR_BELOW = 4.5
"""In spreads of the skeleton's own grey. Light bands lie two or three below dense ones."""
_VOID_BELOW = 4.5
_DRIFT = 0.7
_YEARS_PX = np.geomspace(6, 500, 90)


class GreyRange(NamedTuple):
    air: float
    skeleton: float


def grey_range(smooth: Array) -> GreyRange | None:
    """None where a slice shows no air, as in a crop from inside a colony."""
    # A scanner fills the corners outside its view with one value, which may be far below air.
    scanned = smooth > smooth.min() + 1e-4 * np.ptp(smooth)
    if 0 < scanned.mean() < 0.98:
        within = cv2.erode(scanned.astype(np.uint8), disc(5)) > 0
        if within.any() and (found := _two_greys(smooth, within)):
            return found
    return _two_greys(smooth, np.ones(smooth.shape, dtype=bool))


def _two_greys(smooth: Array, within: Bools) -> GreyRange | None:
    values = smooth[within]
    values = values[:: 1 + len(values) // 200_000]
    # Otsu's threshold halves the skeleton where air is only a corner of the picture.
    for level in (split_level(values[None]), (np.percentile(values, 0.2) + np.median(values)) / 2):
        dark, bright = values[values < level], values[values >= level]
        if not (len(dark) and len(bright)):
            continue
        low, high = float(np.median(dark)), float(np.median(bright))
        spread = 1.48 * np.median(np.abs(bright - high))
        between = np.count_nonzero(np.abs((values - low) / (high - low) - 0.45) < 0.15)
        is_gap = between < 0.3 * min(len(dark), len(bright))
        if high - low > _AIR_BELOW * spread * (1 if is_gap else 2) and not _is_striped(
            within & (smooth < level)
        ):
            return GreyRange(low, high)
    return None


def _is_striped(dark: Bools) -> bool:
    """Very clear light bands are many areas of one size, which each cross the picture."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(dark.astype(np.uint8))
    areas = np.sort(stats[1:, cv2.CC_STAT_AREA])[::-1]
    return bool(len(areas) > 3 and areas[2] > 0.5 * areas[0] and dark.mean() > 0.25)


def find_air(image: Array) -> Bools:
    """Large areas that are far darker than the skeleton."""
    smooth = blurred(shrunk(image, _STEP), 1)
    if (greys := grey_range(blurred(smooth, 1.5))) is None:
        return np.zeros(image.shape, dtype=bool)
    dark = smooth < (greys.air + greys.skeleton) / 2
    _, patches, stats, _ = cv2.connectedComponentsWithStats(dark.astype(np.uint8))
    is_air = stats[:, cv2.CC_STAT_AREA] * _STEP**2 > _LARGEST_HOLE
    # At the image's edge, a small patch may be the corner of a large one.
    is_air[np.concatenate([patches[0], patches[-1], patches[:, 0], patches[:, -1]])] = True
    return _full_size(is_air[np.asarray(patches, np.int32)] & dark, image.shape)


def find_voids(image: Array, air: Bools) -> Bools:
    """Air, cracks and borings with their blurred rims: all that has no skeleton's density."""
    smooth, outside = blurred(shrunk(image, _STEP), 0.7), shrunk(air, _STEP) > 0
    weight = 1 - cv2.dilate(outside.astype(np.uint8), disc(1))
    if not weight.any():
        return np.ones_like(air)
    # A pore of a coarse skeleton is deep but usual, and a light band is unusual but shallow.
    depth = np.median(smooth[weight > 0]) - np.median(smooth[outside]) if outside.any() else 0
    solid = weight
    for _ in range(2):
        level = blurred(smooth * solid, 12) / np.maximum(blurred(solid, 12), 1e-6)
        below = level - smooth
        spread = 1.48 * np.median(np.abs(below[weight > 0]))
        hollow = outside | (below > max(_VOID_BELOW * spread, 0.15 * depth, 1e-4 * np.ptp(smooth)))
        solid = 1 - cv2.dilate(hollow.astype(np.uint8), disc(1))
    return _full_size(solid == 0, image.shape) if np.ptp(smooth) else air


def filled(image: Array, holes: Bools, solid: Bools) -> Array:
    """With the grey of the nearest skeleton in its holes."""
    level = blurred(image * solid, 8) / np.maximum(blurred(solid, 8), 1e-30)
    return np.where(holes & (level > 0), level, image).astype(image.dtype)


def without_stripes(image: Array, solid: Bools) -> Array:
    """Without the stripes that run down an upright core for longer than a band is thick."""
    weight = solid.astype(np.float32)
    sums = [cv2.GaussianBlur(x, (1, 0), 0, sigmaY=20) for x in (image * weight, weight)]
    broad = [cv2.GaussianBlur(x, (0, 1), 20) for x in sums]
    stripes = sums[0] / sums[1].clip(1e-6) - broad[0] / broad[1].clip(1e-6)
    plain: Array = image - 0.8 * stripes * weight
    return plain.clip(image.min(), image.max()).astype(image.dtype)


def band_lines(lines: Bools, air: Bools) -> Bools:
    """Without the colony's surface, which ends a band that was still growing."""
    inside: Bools = cv2.dilate(air.astype(np.uint8), disc(_SURFACE_PX)) == 0
    return lines & inside


def year_along_core(image: Array, air: Bools) -> float | None:
    """The pixels in a year, from the rhythm of density down an upright core, if it has one."""
    solid = ~find_voids(image, air)
    columns = np.flatnonzero(solid.sum(axis=0) > 0.6 * solid.sum(axis=0).max())
    if len(columns) < 24:
        return None
    spectra = []
    for strip in np.array_split(columns, 12):
        weight = solid[:, strip].sum(axis=1, keepdims=True)
        total = (image[:, strip] * solid[:, strip]).sum(axis=1, keepdims=True, dtype=np.float64)
        rows = np.flatnonzero(weight > len(strip) / 2)
        profile = (
            np.interp(range(len(image)), rows, (total / weight.clip(1))[rows, 0])
            if len(rows)
            else total[:, 0]
        )
        spectra.append(np.fft.rfft((profile - profile.mean()) * np.hanning(len(image)) ** 0.5)[1:])
    # Neighbouring strips share their bands, and not their noise.
    shared = np.real(np.array(spectra[1:]) * np.conj(spectra[:-1])).sum(axis=0)
    periods = len(image) / np.arange(1, len(shared) + 1)
    years = _YEARS_PX[solid.any(axis=1).sum() / 4 > _YEARS_PX]
    if len(years) < 3:
        return None
    power = np.exp(-0.5 * (np.log(periods / years[:, None]) / 0.18) ** 2) @ shared
    # Slow drifts of density are stronger than the bands, so long periods count for less.
    power /= years**_DRIFT
    peaks = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] > power[2:])) + 1
    # Faint years add rhythms of two years or more, so the shortest of the strong ones is taken.
    strong = peaks[power[peaks] >= 0.6 * power[peaks].max(initial=0)]
    return float(years[strong[0]]) if len(strong) else None


def disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def _full_size(mask: Bools, shape: tuple[int, ...]) -> Bools:
    return cv2.resize(mask.astype(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
