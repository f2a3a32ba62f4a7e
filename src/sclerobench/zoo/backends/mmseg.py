"""Segmenters built by mmseg."""

from collections.abc import Sequence
from pathlib import Path

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.openmmlab.inference import Predictor, foreground


class Segmenter(Predictor):
    def predict(self, images: Sequence[Array]) -> list[Array]:
        return [foreground(each.seg_logits.data) for each in self.run_all(images)]


def load(card: ModelCard, weights: Path | None) -> Segmenter:
    return Segmenter.from_card(card, weights)
