"""The pattern of spacings that a scale's transects have in common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.stats.gam import FEWEST_POINTS, Curve, hierarchical_smooth

_GRID_POINTS = 200
_BARE_PATCH = 2.2
"""A gap this many times the transect's upper quartile has lost rings, and is no spacing."""


class Spacings(NamedTuple):
    """Each gap's middle as a share of the way to the edge, and its width over the widest."""

    position: Floats
    width: Floats


def normalised_spacings(distances: Floats, edge: float | None) -> Spacings:
    """Empty for a transect with few circuli, or that does not reach the edge."""
    gaps = np.diff(distances)
    kept = (gaps > 0) & (gaps < _BARE_PATCH * np.percentile(gaps, 75)) if len(gaps) else gaps > 0
    if edge is None or kept.sum() < FEWEST_POINTS:
        return Spacings(np.empty(0), np.empty(0))
    return Spacings((distances[1:] - gaps / 2)[kept] / edge, gaps[kept] / gaps[kept].max())


def common_pattern(transects: Sequence[Spacings]) -> tuple[Floats, Curve] | None:
    """A grid of positions, and the smooth of the log widths on it. None if all are empty."""
    series = [each for each in transects if len(each.position)]
    if not series:
        return None
    x, y = map(np.concatenate, zip(*series, strict=True))
    group = np.repeat(np.arange(len(series)), [len(each.position) for each in series])
    grid = np.linspace(x.min(), x.max(), _GRID_POINTS)
    # On logarithms, a missed ring adds the same error wherever it is.
    return grid, hierarchical_smooth(x, np.log(y), group, grid)
