"""Ringnet on plain torch, which starts seconds sooner than mmdet does."""

from collections.abc import Sequence
from pathlib import Path

import torch

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.devices import device, inference_precision, speed_up
from sclerobench.zoo.model import Detections
from sclerobench.zoo.networks.ringnet.network import Ringnet, decode
from sclerobench.zoo.ridge_maps import strip_ink
from sclerobench.zoo.weights import load_own


class RingnetModel:
    def __init__(self, card: ModelCard, weights: Path | None) -> None:
        self.network = Ringnet()
        load_own(self.network, card, weights)
        self.network.fuse()
        speed_up(self.network.to(device()), ["stem", "body"], inference_precision())

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return [self._detect(image) for image in images]

    @torch.inference_mode()
    def _detect(self, strip: Array) -> Detections:
        outputs = self.network(torch.from_numpy(strip_ink(strip))[None, None].to(device()))
        return decode(outputs[0].cpu().numpy(), (strip.shape[1], strip.shape[0]))


def load(card: ModelCard, weights: Path | None) -> RingnetModel:
    return RingnetModel(card, weights)
