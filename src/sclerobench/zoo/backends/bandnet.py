"""Bandnet, our compact finder of the boundaries between a coral's density bands."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.zoo.boundaries import (
    BoundaryFinder,
    GreyLevels,
    crests,
    levelled,
    smoothed_along_lines,
)
from sclerobench.zoo.compact import load_network

_FLIPS = ((), (2,), (3,), (2, 3))


class BandNetFinder(BoundaryFinder):
    """The mean over four flips, cut down to its crests."""

    def __init__(
        self, card: ModelCard, weights: Path | None, floor: float, prominence: float
    ) -> None:
        self.floor, self.prominence = floor, prominence
        self.network = load_network("bandnet", card, weights)

    def nearness(
        self, window: Array, levels: GreyLevels, flips: Sequence[tuple[int, ...]] = _FLIPS
    ) -> Array:
        """The network's own output: how near each pixel is to a boundary, from 0 to 1."""
        channels = levelled(window, levels).transpose(2, 0, 1)[None]
        views = [np.flip(self.network(np.flip(channels, axes)), axes) for axes in flips]
        return np.asarray(cv2.resize(np.mean(views, axis=0)[0, 0], None, fx=2, fy=2))

    def lines(self, window: Array, levels: GreyLevels) -> Array:
        nearness = smoothed_along_lines(self.nearness(window, levels))
        return crests(nearness, self.floor, self.prominence)


def load(card: ModelCard, weights: Path | None) -> BandNetFinder:
    return BandNetFinder(card, weights, **card.options)
