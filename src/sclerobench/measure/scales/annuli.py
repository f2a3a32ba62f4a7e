"""The common pattern of spacings on a scale, and the winter bands that it suggests."""

from collections.abc import Sequence

import msgspec
import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.measure.scales.gam import FEWEST_POINTS, hierarchical_smooth
from sclerobench.measure.scales.reading import Flag, Reading, Smooth, Transect

_GRID_POINTS = 200
_DEPTH = 0.25


def with_annuli(reading: Reading) -> Reading:
    """Add the smooth, and mark annuli on every transect that a person has not."""
    smooth = smooth_spacings(reading.transects)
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
    differ = [Flag.ANNULI_DIFFER] if len({len(each.annuli) for each in reviewed}) > 1 else []
    return msgspec.structs.replace(
        reading, transects=transects, smooth=smooth, flags=[*reading.flags, *differ]
    )


def normalised_spacings(transect: Transect) -> tuple[Floats, Floats]:
    """Each gap's middle as a share of the way to the edge, and its width over the widest."""
    distances = transect.distances
    gaps = np.diff(distances)
    if transect.edge is None or len(gaps) < FEWEST_POINTS or gaps.max() <= 0:
        return np.empty(0), np.empty(0)
    return (distances[1:] - gaps / 2)[gaps > 0] / transect.edge, gaps[gaps > 0] / gaps.max()


def smooth_spacings(transects: Sequence[Transect]) -> Smooth | None:
    """None unless a transect with enough circuli reaches the edge."""
    series = [(x, y) for x, y in map(normalised_spacings, transects) if len(x)]
    if not series:
        return None
    x, y = map(np.concatenate, zip(*series, strict=True))
    group = np.repeat(np.arange(len(series)), [len(each) for each, _ in series])
    grid = np.linspace(x.min(), x.max(), _GRID_POINTS)
    # On logarithms, a missed ring adds the same error wherever it is.
    curve = hierarchical_smooth(x, np.log(y), group, grid)
    river_zone, annuli = _winters(grid, curve.fit, curve.error)
    fit, low, high = (
        np.exp(curve.fit + z * curve.error).round(4).tolist() for z in (0, -1.96, 1.96)
    )
    return Smooth(grid.round(4).tolist(), fit, low, high, river_zone, annuli)


def _winters(grid: Floats, fit: Floats, error: Floats) -> tuple[float | None, list[float]]:
    return None, []
