"""A pretrained network's own vector for the whole image, compared by cosine. It never trains."""

from collections.abc import Sequence
from pathlib import Path

import torch

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.classifiers.backbones import as_batch, timm_network
from sclerobench.zoo.devices import device
from sclerobench.zoo.identity.descriptors import resized


class Embedding:
    def __init__(self, backbone: str, side: int) -> None:
        network = timm_network(backbone, pretrained=True, num_classes=0, img_size=side)
        self.network, self.size = network.eval().to(device()), (side, side)

    @torch.inference_mode()
    def predict(self, images: Sequence[Array]) -> list[Array]:
        pixels = as_batch([resized(each, self.size).transpose(2, 0, 1) for each in images]) / 255
        stated = self.network.pretrained_cfg
        mean, spread = (pixels.new_tensor(stated[name])[:, None, None] for name in ("mean", "std"))
        return list(self.network((pixels - mean) / spread).cpu().numpy())


def load(card: ModelCard, weights: Path | None) -> Embedding:
    return Embedding(**card.options)
