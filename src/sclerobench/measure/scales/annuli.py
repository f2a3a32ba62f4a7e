"""The common pattern of spacings on a scale, and the winter bands that it suggests."""

from collections.abc import Sequence

import msgspec
import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.measure.scales.fading import POSITIONS
from sclerobench.measure.scales.gam import FEWEST_POINTS, hierarchical_smooth
from sclerobench.measure.scales.reading import Flag, Reading, Smooth, Transect

_GRID_POINTS = 200
_BARE_PATCH = 2.2
"""A gap this many times the transect's upper quartile has lost rings, and is no spacing."""
# Chosen on the validation seeds of the simulator. Depths are differences of log spacing.
_RIVER_REACH = 0.3
_RIVER_CONTRAST = 0.3
_FIRST_WINTER = 0.17
_SHALLOWEST_WINTER = 0.1
_SMALLEST_WINTER = 0.8
"""Depth times the number of circuli in the band."""
_SHARE_OF_LATER = 0.3
_CLOSE_CALL = 1.5


def with_annuli(reading: Reading, fading: Floats) -> Reading:
    """Add the smooth, and mark annuli on every transect that a person has not."""
    smooth = smooth_spacings(reading.transects, fading)
    shares = smooth.annuli if smooth else []
    reviewed = reading.reviewed_with_edge()
    if reviewed:
        # A person's annuli on one transect are a better guess for the rest than the smooth's.
        shares = reviewed[0].annulus_shares
    transects = [
        each
        if each.reviewed or each.edge is None
        else msgspec.structs.replace(each, annuli=[round(at * each.edge, 1) for at in shares])
        for each in reading.transects
    ]
    flags = list(reading.flags)
    if len({len(each.annuli) for each in reviewed}) > 1:
        flags.append(Flag.ANNULI_DIFFER)
    if smooth and not (smooth.is_clear or reviewed):
        flags.append(Flag.DOUBTFUL_ANNULI)
    return msgspec.structs.replace(reading, transects=transects, smooth=smooth, flags=flags)


def normalised_spacings(transect: Transect) -> tuple[Floats, Floats]:
    """Each gap's middle as a share of the way to the edge, and its width over the widest."""
    distances = transect.distances
    gaps = np.diff(distances)
    kept = (gaps > 0) & (gaps < _BARE_PATCH * np.percentile(gaps, 75)) if len(gaps) else gaps > 0
    if transect.edge is None or kept.sum() < FEWEST_POINTS:
        return np.empty(0), np.empty(0)
    return (distances[1:] - gaps / 2)[kept] / transect.edge, gaps[kept] / gaps[kept].max()


def smooth_spacings(transects: Sequence[Transect], fading: Floats | None = None) -> Smooth | None:
    """None unless a transect with enough circuli reaches the edge."""
    series = [(x, y) for x, y in map(normalised_spacings, transects) if len(x)]
    if not series:
        return None
    x, y = map(np.concatenate, zip(*series, strict=True))
    group = np.repeat(np.arange(len(series)), [len(each) for each, _ in series])
    grid = np.linspace(x.min(), x.max(), _GRID_POINTS)
    # On logarithms, a missed ring adds the same error wherever it is.
    curve = hierarchical_smooth(x, np.log(y), group, grid)
    river_zone = _river_zone(grid, curve.fit, x)
    # Where a winter's rings merge, the spacings cannot narrow any further, but the contrast falls.
    growth = curve.fit if fading is None else curve.fit - np.interp(grid, POSITIONS, fading)
    dips, strength = _dips(grid, growth, x, len(series))
    strength[dips < max(river_zone or 0, _FIRST_WINTER)] = 0
    annuli = dips[strength >= 1].round(4).tolist()
    is_clear = not np.any((strength > 1 / _CLOSE_CALL) & (strength < _CLOSE_CALL))
    fit, low, high = (
        np.exp(curve.fit + z * curve.error).round(4).tolist() for z in (0, -1.96, 1.96)
    )
    return Smooth(grid.round(4).tolist(), fit, low, high, river_zone, annuli, is_clear)


def _river_zone(grid: Floats, fit: Floats, x: Floats) -> float | None:
    """Where spacing first climbs to that of the sea, if the inner rings are far narrower."""
    inner = grid < _RIVER_REACH
    if inner.all() or not inner.any():
        return None
    sea, lowest = np.median(fit[~inner]), np.argmin(fit[inner])
    # A first winter at sea is as narrow, but the summer before it is not.
    if np.interp(x[x <= grid[lowest] + 0.01], grid, fit).mean() > sea - _RIVER_CONTRAST:
        return None
    risen = fit[lowest:] > 0.6 * sea + 0.4 * fit[lowest]
    return round(float(grid[lowest + np.argmax(risen)]), 4)


def _dips(grid: Floats, fit: Floats, x: Floats, transects: int) -> tuple[Floats, Floats]:
    """Where the smooth dips, and each dip's size over the least that a winter would have."""
    # Slow to import, and a rerun with nothing to measure has no need of it.
    from scipy.signal import find_peaks

    dips, shape = find_peaks(-fit, prominence=0, width=0)
    ends = (np.interp(shape[side], range(len(grid)), grid) for side in ("left_ips", "right_ips"))
    first, last = (np.searchsorted(np.sort(x), each) for each in ends)
    depth = shape["prominences"]
    size = depth * (last - first) / transects
    # Winters mark the scale less as growth slows, so a faint dip before a strong one is a check.
    largest_later = np.maximum.accumulate(size[::-1])[::-1]
    least = np.maximum(_SMALLEST_WINTER, _SHARE_OF_LATER * largest_later)
    return grid[dips], np.minimum(size / least, depth / _SHALLOWEST_WINTER)
