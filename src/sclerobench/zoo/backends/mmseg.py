"""Segmenters built by mmseg."""

from collections.abc import Sequence
from pathlib import Path

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.openmmlab.inference import Predictor


class Segmenter(Predictor):
    def predict(self, images: Sequence[Array]) -> list[Array]:
        """For each pixel, the probability that it is not background (class 0)."""
        maps = []
        for image in images:
            output = self.run(image).seg_logits.data
            # mmseg has already put a single channel through the sigmoid.
            probability = output[0] if len(output) == 1 else 1 - output.softmax(dim=0)[0]
            maps.append(probability.cpu().numpy())
        return maps


def load(card: ModelCard, weights: Path | None) -> Segmenter:
    return Segmenter.from_card(card, weights)
