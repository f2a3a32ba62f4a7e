"""A rule with no learning: a winter is a deep and long dip in the smooth of the spacings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.signal import find_peaks

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Floats
from sclerobench.tasks.series.annotations import Ageing, Circuli
from sclerobench.zoo.annuli.smooth import common_pattern, normalised_spacings

# Chosen on the validation seeds of the simulator. Depths are differences of log spacing.
_RIVER_REACH = 0.3
_RIVER_CONTRAST = 0.3
_FIRST_WINTER = 0.17
_SHALLOWEST_WINTER = 0.1
_SMALLEST_WINTER = 0.8
"""Depth times the number of circuli in the band."""
_SHARE_OF_LATER = 0.3


class Dips:
    def predict(self, fish: Sequence[Circuli]) -> list[Ageing]:
        return [_ageing(each.positions) for each in fish]


def load(card: ModelCard, weights: Path | None) -> Dips:
    return Dips()


def _ageing(positions: Floats) -> Ageing:
    """The last position is taken for the scale's edge."""
    edge = float(positions[-1])
    spacings = normalised_spacings(positions[:-1], edge)
    if (pattern := common_pattern([spacings])) is None:
        return Ageing()
    grid, curve = pattern
    river_zone = _river_zone(grid, curve.fit, spacings.position)
    dips, strength = _dips(grid, curve.fit, spacings.position)
    winters = dips[(strength >= 1) & (dips >= max(river_zone or 0, _FIRST_WINTER))]
    return Ageing(
        annuli=tuple((winters * edge).tolist()), first_marine=river_zone and river_zone * edge
    )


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


def _dips(grid: Floats, fit: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Where the smooth dips, and each dip's size over the least that a winter would have."""
    dips, shape = find_peaks(-fit, prominence=0, width=0)
    ends = (np.interp(shape[side], range(len(grid)), grid) for side in ("left_ips", "right_ips"))
    first, last = (np.searchsorted(np.sort(x), each) for each in ends)
    depth = shape["prominences"]
    size = depth * (last - first)
    # Winters mark the scale less as growth slows, so a faint dip before a strong one is a check.
    largest_later = np.maximum.accumulate(size[::-1])[::-1]
    least = np.maximum(_SMALLEST_WINTER, _SHARE_OF_LATER * largest_later)
    return grid[dips], np.minimum(size / least, depth / _SHALLOWEST_WINTER)
