"""Eggnet, our compact egg detector. Its network is in `zoo.networks.eggnet`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.opencv import cv2
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.zoo.checkpoints import is_ours, read_info
from sclerobench.zoo.compact import load_network
from sclerobench.zoo.model import Detections, TrainingJob
from sclerobench.zoo.pixels import (
    as_bytes,
    local_contrast,
    on_byte_scale,
    standardised,
    with_channels,
    with_longer_side,
    with_zoom,
)
from sclerobench.zoo.tiles import at_best_zoom, in_tiles, usual_sizes

_COARSEST_CELL = 16
_TILE, _TILE_MARGIN = 512, 96
"""Multiples of the coarsest cell, so that every tiling puts the cells in the same places."""
_SMALLEST_BOX = 5
_SMALLER = 0.1
"""The quantile of the training images' egg sizes that a checkpoint keeps."""

CELL = 8
_SCORE_FLOOR = 0.02
_SAME_VIEW, _SAME_EGG = 0.6, 0.5
"""The overlaps from which the boxes of two touching cells, and any two boxes, are of one egg."""
_LOG_SIDES = (-3, 6)


class EggnetModel:
    def __init__(self, card: ModelCard, weights: Path | None, tile: int = _TILE) -> None:
        self.network, self.tile = load_network("eggnet", card, weights), tile
        self.egg_size = read_info(weights).object_size if weights and is_ours(weights) else None

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        if self.egg_size is None:
            return list(map(self._on_whole, images))
        return [
            at_best_zoom(partial(self._in_tiles, as_bytes(each)), each.shape, self.egg_size)
            for each in images
        ]

    def _in_tiles(self, image: Array, zoom: float) -> Detections:
        zoomed, zooms = with_zoom(image, zoom, multiple=_COARSEST_CELL)
        found = in_tiles(self._on_tile, zoomed, self.tile, _TILE_MARGIN)
        return found._replace(xyxy=found.xyxy / np.tile(zooms, 2))

    def _on_tile(self, tile: Array) -> Detections:
        pixels = local_contrast(tile).transpose(2, 0, 1)
        found = decode(self.network(pixels[None])[0], (1, 1), (tile.shape[1], tile.shape[0]))
        # It was taught no box so small, so these are faults, such as a blank area can cause.
        specks = (found.xyxy[:, 2:] - found.xyxy[:, :2] < _SMALLEST_BOX).all(axis=1)
        return Detections(found.xyxy[~specks], found.scores[~specks])

    def _on_whole(self, image: Array) -> Detections:
        """A checkpoint with no egg size learnt from whole photographs, shrunk and standardised."""
        small, zoom = with_longer_side(image, 320)
        pixels = standardised(on_byte_scale(with_channels(small, 3)))
        padded = np.pad(pixels, [*((0, -length % 32) for length in pixels.shape[:2]), (0, 0)])
        outputs = self.network(padded.transpose(2, 0, 1)[None])[0]
        return decode(outputs, zoom, (image.shape[1], image.shape[0]))


def load(card: ModelCard, weights: Path | None) -> EggnetModel:
    return EggnetModel(card, weights)


def train(job: TrainingJob) -> None:
    from sclerobench.zoo import training

    sizes = usual_sizes(job.training.truth_as(Boxes))
    info = msgspec.structs.replace(job.info, object_size=float(np.quantile(sizes, _SMALLER)))
    training.train(replace(job, info=info))


def decode(outputs: Array, zoom: tuple[float, float], size: tuple[int, int]) -> Detections:
    """From outputs of shape (5, rows, columns) to boxes on an image that was resized by `zoom`.

    `size` is the width and height that the image had.
    """
    if not np.isfinite(outputs).all():
        return Detections.broken()
    heat = np.pad((1 + np.tanh(outputs[0].astype(np.float64) / 2)) / 2, 1)
    rows, columns = np.indices(outputs.shape[1:]) + 0.5
    centres = CELL * (np.dstack([columns, rows]) + np.dstack(list(outputs[1:3])))
    halves = CELL / 2 * np.exp(np.dstack(list(outputs[3:])).clip(*_LOG_SIDES))
    boxes = np.pad(
        np.dstack([centres - halves, centres + halves]), ((1, 1), (1, 1), (0, 0)), "edge"
    )

    likely = np.flatnonzero(heat >= _SCORE_FLOOR)
    about = likely[:, None] + (np.arange(-1, 2)[:, None] * heat.shape[1] + [-1, 0, 1]).ravel()
    heat, boxes = heat.ravel(), boxes.reshape(-1, 4)
    # A peak of heat alone would not do: two long eggs side by side have centres in touching cells.
    votes = heat[about] * (_overlaps(boxes[likely, None], boxes[about]) > _SAME_VIEW)
    peaks = votes.max(axis=1, initial=0) <= heat[likely]
    # The cells about a centre see the same egg, and their mean is steadier than any one of them.
    weights, scores = votes[peaks, :, None] ** 2, heat[likely[peaks]]
    boxes = (weights * boxes[about[peaks]]).sum(axis=1) / weights.sum(axis=1)
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
    kept = np.array(cv2.dnn.NMSBoxes(rectangles, scores.tolist(), 0, _SAME_EGG), dtype=np.int64)
    return Detections((boxes[kept] / np.tile(zoom, 2)).clip(0, np.tile(size, 2)), scores[kept])


def _overlaps(ours: Floats, theirs: Floats) -> Floats:
    """The intersection over union of boxes, which lie along the last axis."""
    ends = np.minimum(ours[..., 2:], theirs[..., 2:])
    shared, *areas = (
        sides[..., 0] * sides[..., 1]
        for sides in (
            (ends - np.maximum(ours[..., :2], theirs[..., :2])).clip(0),
            *(each[..., 2:] - each[..., :2] for each in (ours, theirs)),
        )
    )
    shares: Floats = shared / (areas[0] + areas[1] - shared)
    return shares
