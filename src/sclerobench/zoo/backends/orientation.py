"""The focus from the direction of the rings: no training, and no torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.model import Detections, Model
from sclerobench.zoo.rings.scales import find_scales


class Orientation:
    """One box a scale, round its innermost ring. The score is the clarity of the next rings."""

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return [
            Detections(
                np.array([scale.focus_box for scale in scales]).reshape(-1, 4),
                np.array([scale.focus.clarity for scale in scales]),
            )
            for scales in map(find_scales, images)
        ]


def load(card: ModelCard, weights: Path | None) -> Model:
    return Orientation()
