"""Two simulated labellers who box the circuli on a transect, as people do in LabelImg."""

from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array, Floats
from sclerobench.datasets.simulators.scale.ridges import Shading

# Ink along a circulus, averaged over the strip's rows, below which it goes unnoticed.
_VISIBLE = 0.09
_LEAST_ROW_SHARE = 0.35
_NARROWEST_BOX = 6


class Crossings(NamedTuple):
    """The circuli that can be seen to cross a strip, from the focus outwards."""

    left: Floats
    right: Floats
    clarity: Floats
    """From 0 to 1: the ridge's ink against the darkest that this scale's ridges reach."""
    height: int


def find_crossings(strip: Shading, full_ink: float, faintest_ink: float) -> Crossings:
    """The extent of each circulus that crosses enough of the strip's rows, darkly enough."""
    height = len(strip.ink)
    rows, columns = np.nonzero(strip.footprint)
    cell = (strip.circulus[rows, columns], rows)
    shape = (strip.circulus.max() + 1, height)
    left, right, darkest = np.full(shape, np.inf), np.full(shape, -np.inf), np.zeros(shape)
    np.minimum.at(left, cell, columns)
    np.maximum.at(right, cell, columns + 1)
    np.maximum.at(darkest, cell, strip.ridge_ink[rows, columns] / full_ink)
    clarity = np.minimum(darkest.mean(axis=1), 1)
    visible = max(_VISIBLE, faintest_ink / full_ink)
    seen = (clarity > visible) & ((darkest > visible / 2).mean(axis=1) >= _LEAST_ROW_SHARE)
    return Crossings(left[seen].min(axis=1), right[seen].max(axis=1), clarity[seen], height)


def first_labeller(rng: np.random.Generator, crossings: Crossings) -> Floats:
    """The truth: a full-height box round each circulus, with a margin and an unsteady hand."""
    centres = (crossings.left + crossings.right) / 2 + rng.normal(0, 0.3, len(crossings.left))
    margins = rng.normal(rng.uniform(2.2, 3.6), 0.8, len(centres))
    widths = np.maximum(crossings.right - crossings.left + margins, _NARROWEST_BOX)
    return _boxes(centres, widths, crossings.height)


def second_labeller(rng: np.random.Generator, crossings: Crossings, first: Floats) -> Floats:
    """Disagrees with the first about as much as the two people in Hanson et al. 2024, Table 3."""
    centres, widths = (first[:, 0] + first[:, 2]) / 2, first[:, 2] - first[:, 0]
    # Most transects are read alike and a few very differently, mostly at their faint ridges.
    doubt = rng.gamma(1.3, 1 / 1.3) * (1.25 - crossings.clarity)
    kept = rng.random(len(centres)) > 0.075 * doubt
    split = rng.random(len(centres))[1:] < 0.16 * doubt[1:]
    extra = ((centres[1:] + centres[:-1]) / 2)[split]
    centres = np.concatenate([centres[kept], extra])
    widths = np.concatenate([widths[kept], widths[1:][split]])
    centres += rng.normal(0, 0.83 * rng.lognormal(0, 0.2), len(centres))
    widths = np.maximum(widths * rng.lognormal(0, 0.1, len(widths)), _NARROWEST_BOX)
    order = np.argsort(centres)
    return _boxes(centres[order], widths[order], crossings.height)


def _boxes(centres: Array, widths: Array, height: int) -> Floats:
    """Whole pixels, counted from 1 at the top and left as LabelImg does."""
    top, bottom = np.ones_like(centres), np.full_like(centres, height)
    corners = np.column_stack([centres - widths / 2, top, centres + widths / 2, bottom])
    return np.asarray(np.maximum(np.rint(corners), 1), dtype=np.float64)
