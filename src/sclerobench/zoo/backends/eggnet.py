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
from sclerobench.zoo.networks.eggnet.coding import decode
from sclerobench.zoo.networks.eggnet.network import Eggnet
from sclerobench.zoo.own_weights import load_own
from sclerobench.zoo.pixels import on_byte_scale, standardised, with_channels, with_longer_side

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

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return [self._detect(image) for image in images]

    @torch.inference_mode()
    def _detect(self, image: Array) -> Detections:
        small, zoom = with_longer_side(image, SIDE)
        pixels = standardised(on_byte_scale(with_channels(small, 3)))
        padding = [(0, -length % _PADDED_TO) for length in pixels.shape[:2]]
        padded = np.pad(pixels, [*padding, (0, 0)]).transpose(2, 0, 1)
        return decode(self.network(as_batch([padded]))[0], zoom, (image.shape[1], image.shape[0]))


def load(card: ModelCard, weights: Path | None) -> EggnetModel:
    return EggnetModel(card, weights)
