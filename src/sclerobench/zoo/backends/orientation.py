"""The focus from the direction of the rings, boxed by a small network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.datasets.transects import Point
from sclerobench.zoo.compact import load_network
from sclerobench.zoo.model import Detections, Model
from sclerobench.zoo.rings.scales import Scale, find_scales


class Orientation:
    """One box a scale, round its innermost ring. The score is the clarity of the next rings."""

    def __init__(self, card: ModelCard, weights: Path | None) -> None:
        self.network = load_network("orientation", card, weights)

    def scales(self, image: Array, focus: Point | None = None) -> list[Scale]:
        return find_scales(image, focus, self.network)

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return [
            Detections(
                np.array([scale.focus_box for scale in scales]).reshape(-1, 4),
                np.array([scale.focus.clarity for scale in scales]),
            )
            for scales in map(self.scales, images)
        ]


def load(card: ModelCard, weights: Path | None) -> Model:
    return Orientation(card, weights)
