"""Ringnet, our compact circuli detector: from boxes to its network's columns, and back."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.compact import load_network
from sclerobench.zoo.model import Detections
from sclerobench.zoo.ridge_maps import HEIGHT, ridge_map

OUTPUTS = ("centre", "offset", "log_width", "top", "bottom")
"""A column's logit of being a centre; then its box: in columns, and as shares of the height."""

SCORE_FLOOR = 0.02


class RingnetModel:
    def __init__(self, card: ModelCard, weights: Path | None) -> None:
        self.network = load_network("ringnet", card, weights)

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return [self._detect(image) for image in images]

    def _detect(self, strip: Array) -> Detections:
        (outputs,) = self.network(ridge_map(strip)[None, None])
        return decode(outputs, (strip.shape[1], strip.shape[0]))


def load(card: ModelCard, weights: Path | None) -> RingnetModel:
    return RingnetModel(card, weights)


class ColumnTargets(NamedTuple):
    heat: Array
    """Shape (length,): 1 at a centre, falling away to 0 before the next."""
    box: Array
    """Shape (4, length): the nearest box, as in `OUTPUTS`."""


def encode(boxes: Array, length: int) -> ColumnTargets:
    """`boxes` has shape (n, 4), in the ridge map's pixels."""
    if len(boxes) == 0:
        return ColumnTargets(np.zeros(length, np.float32), np.zeros((4, length), np.float32))
    left, top, right, bottom = boxes[np.argsort(boxes[:, 0] + boxes[:, 2])].T
    centres, widths = (left + right) / 2, right - left
    gaps = np.diff(centres, prepend=-np.inf, append=np.inf)
    # A wide box far from its neighbours is still a hit when its centre is a few columns out.
    spread = np.clip(np.minimum(0.2 * np.minimum(gaps[:-1], gaps[1:]), 0.17 * widths), 1.1, 3.5)
    columns = np.arange(length) + 0.5
    nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, columns)
    offset = centres[nearest] - columns
    heat = np.exp(-0.5 * (np.maximum(np.abs(offset) - 0.5, 0) / spread[nearest]) ** 2)
    box = np.stack([offset, *np.stack([np.log(widths), top / HEIGHT, bottom / HEIGHT])[:, nearest]])
    return ColumnTargets(heat.astype(np.float32), box.astype(np.float32))


def decode(outputs: Array, size: tuple[int, int]) -> Detections:
    """Boxes from the focus outwards, on a strip of this width and height."""
    if not np.isfinite(outputs).all():
        return Detections.broken()
    logit, offset, log_width, top, bottom = outputs.astype(np.float64)
    heat = (1 + np.tanh(logit / 2)) / 2
    beside = np.pad(logit, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((logit > beside[:-2]) & (logit >= beside[2:]) & (heat >= SCORE_FLOOR))

    # A peak's neighbours see the same ridge, and their mean is steadier than any one of them.
    near = np.clip(peaks[:, None] + [-1, 0, 1], 0, len(heat) - 1)
    centres = np.average(near + 0.5 + offset[near], axis=1, weights=heat[near])
    widths = np.exp(log_width[peaks])
    kept = _distinct(centres, widths, heat[peaks])
    peaks, centres, half = peaks[kept], centres[kept], widths[kept] / 2

    corners = np.column_stack([centres - half, top[peaks], centres + half, bottom[peaks]])
    to_strip = np.tile([size[0] / len(heat), size[1]], 2)
    return Detections(np.clip(corners * to_strip, 0, np.tile(size, 2)), heat[peaks])


def _distinct(centres: Array, widths: Array, scores: Array) -> Array:
    """Drop the weaker of two marks on one ridge. Overlap cannot tell: slanted boxes overlap."""
    reach = np.clip(0.25 * widths, 2.5, 5)
    kept = np.ones(len(centres), dtype=bool)
    for step in (1, 2, 3):
        close = np.abs(centres[step:] - centres[:-step]) < np.minimum(reach[step:], reach[:-step])
        later_wins = scores[step:] > scores[:-step]
        kept[:-step] &= ~(close & later_wins)
        kept[step:] &= ~(close & ~later_wins)
    return kept
