"""A baseline with no training: ridges in the change of density along the direction of growth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.filters import blurred, combed, shifted, steepest_direction
from sclerobench.core.opencv import cv2
from sclerobench.zoo.boundaries import BoundaryFinder, GreyLevels, levelled

_AIR = -1.6


@dataclass
class RidgeFilter(BoundaryFinder):
    sigma: float
    """Of the smoothing across bands, in pixels."""
    reach: float
    """Of the smoothing along them."""
    floor: float
    prominence: float = 0

    def strength(self, window: Array, levels: GreyLevels) -> Array:
        contrast, brightness = cv2.split(levelled(window, levels))
        solid = blurred(brightness < _AIR, 5) < 0.05
        contrast *= solid
        # Bands lie across the corallites, whose streaks are the strongest fine texture.
        along_bands = steepest_direction(blurred(contrast, 1) - blurred(contrast, 3), 20)
        density = combed(blurred(contrast, self.sigma), along_bands, self.reach)
        across, down = -self.sigma * np.sin(along_bands), self.sigma * np.cos(along_bands)
        step = shifted(density, across, down) - shifted(density, -across, -down)
        surface = np.hypot(*np.gradient(blurred(brightness, 1.5)))
        return np.asarray(np.where(solid, np.abs(step), 2 * surface))


def load(card: ModelCard, weights: Path | None) -> RidgeFilter:
    return RidgeFilter(**card.options)
