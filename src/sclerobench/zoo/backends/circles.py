"""Round eggs by their outlines: no training, and no torch."""

from collections.abc import Sequence
from pathlib import Path

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.model import Detections, Model
from sclerobench.zoo.round_eggs import find_eggs


class Circles:
    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return list(map(find_eggs, images))


def load(card: ModelCard, weights: Path | None) -> Model:
    return Circles()
