"""Segmenters built by mmseg."""

from collections.abc import Sequence
from pathlib import Path

import torch

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.openmmlab.inference import Predictor


class Segmenter(Predictor):
    def predict(self, images: Sequence[Array]) -> list[Array]:
        return [foreground(each.seg_logits.data) for each in self.run_all(images)]


def foreground(seg_logits: torch.Tensor) -> Array:
    """For each pixel, the probability that it is not background (class 0)."""
    output = seg_logits.float().cpu()
    # mmseg has already put a single channel through the sigmoid.
    return (output[0] if len(output) == 1 else 1 - output.softmax(dim=0)[0]).numpy()


def load(card: ModelCard, weights: Path | None) -> Segmenter:
    return Segmenter.from_card(card, weights)
