"""Eggnet on plain torch, which starts seconds sooner than mmdet does."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.classifiers.backbones import as_batch
from sclerobench.zoo.devices import device, inference_precision, speed_up
from sclerobench.zoo.model import Detections
from sclerobench.zoo.networks.eggnet.network import Eggnet, decode
from sclerobench.zoo.pixels import on_byte_scale, standardised, with_channels, with_longer_side
from sclerobench.zoo.weights import load_own

SIDE = 320
"""As in the configs' pipelines."""
_PADDED_TO = 32


class EggnetModel:
    def __init__(self, card: ModelCard, weights: Path | None) -> None:
        self.network = Eggnet(pretrained=False)
        load_own(self.network, card, weights)
        self.network.fuse()
        self.network.to(device()).to(memory_format=torch.channels_last)
        speed_up(self.network, ["backbone"], inference_precision())

    @torch.inference_mode()
    def predict(self, images: Sequence[Array]) -> list[Detections]:
        # All are shrunk first: OpenCV's threads and torch's slow each other when they alternate.
        prepared = [(*_prepared(image), image.shape[1::-1]) for image in images]
        return [
            decode(self.network(as_batch([pixels]))[0], zoom, (width, height))
            for pixels, zoom, (width, height) in prepared
        ]


def _prepared(image: Array) -> tuple[Array, tuple[float, float]]:
    small, zoom = with_longer_side(image, SIDE)
    pixels = standardised(on_byte_scale(with_channels(small, 3)))
    padding = [(0, -length % _PADDED_TO) for length in pixels.shape[:2]]
    return np.pad(pixels, [*padding, (0, 0)]).transpose(2, 0, 1), zoom


def load(card: ModelCard, weights: Path | None) -> EggnetModel:
    return EggnetModel(card, weights)
