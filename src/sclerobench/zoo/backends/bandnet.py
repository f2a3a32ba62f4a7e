"""Bandnet, our compact finder of the boundaries between a coral's density bands."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.zoo.boundaries import (
    MULTIPLE,
    BoundaryFinder,
    GreyLevels,
    levelled,
    smoothed_along_lines,
)
from sclerobench.zoo.compact import load_network

_FLIPS = ((), (2,), (3,), (2, 3))
_VIEWS = ((1.0, _FLIPS[::3]), (0.75, _FLIPS), (1.25, _FLIPS[1:3]))
"""Each zoom, and its flips. A broad, faint band shows best small, and a narrow one large."""


class BandNetFinder(BoundaryFinder):
    """The mean over flips and zooms, cut down to its crests."""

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

    def strength(self, window: Array, levels: GreyLevels) -> Array:
        nearness = sum(self._zoomed(window, levels, *view) for view in _VIEWS) / len(_VIEWS)
        return smoothed_along_lines(np.asarray(nearness))

    def _zoomed(
        self, window: Array, levels: GreyLevels, zoom: float, flips: Sequence[tuple[int, ...]]
    ) -> Array:
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        view = cv2.resize(window.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=method)
        padded = np.pad(view, [(0, -side % MULTIPLE) for side in view.shape], mode="reflect")
        nearness = self.nearness(padded, levels, flips)[: len(view), : view.shape[1]]
        return cv2.resize(nearness, window.shape[::-1])


def load(card: ModelCard, weights: Path | None) -> BandNetFinder:
    return BandNetFinder(card, weights, **card.options)
