"""Backbones by their timm names, and the heat maps of the networks built on them."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache
from typing import Any, Self

import numpy as np
import torch

from sclerobench.core.arrays import Array
from sclerobench.core.errors import SetupError
from sclerobench.core.opencv import cv2
from sclerobench.zoo.classifiers.classifier import HeatMap
from sclerobench.zoo.devices import device


def backbone(name: str, pretrained: bool, stages: Sequence[int] | None = None) -> Any:
    """A fresh copy, which returns the feature maps of these stages or of all."""
    return deepcopy(_template(name, pretrained, stages and tuple(stages)))


@lru_cache(maxsize=4)
def _template(name: str, pretrained: bool, stages: tuple[int, ...] | None) -> Any:
    """Kept, because every fold needs it, and timm first builds the whole ImageNet network."""
    chosen = {"out_indices": stages} if stages else {}
    return timm_network(name, pretrained=pretrained, features_only=True, **chosen)


def timm_network(name: str, **options: object) -> Any:
    import timm

    # It warns of the weights of ImageNet's head, which are left out on purpose.
    logging.getLogger("timm").setLevel(logging.ERROR)
    # Built only once, it must not use up random numbers that a first training would then lack.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        try:
            return timm.create_model(name, **options)
        except OSError as error:
            raise SetupError(
                f"The pretrained weights timm/{name} cannot be fetched from Hugging Face "
                f"({type(error).__name__}). Connect once, and they are kept for later runs."
            ) from error


class TimmStages(torch.nn.Module):
    """A detector's backbone. Its batch statistics stay as pretrained, since batches are small."""

    def __init__(self, name: str, stages: Sequence[int], pretrained: bool = True) -> None:
        super().__init__()
        self.trunk = backbone(name, pretrained, stages).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.trunk.eval()
        return self

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.trunk(images))


def as_batch(inputs: Sequence[Array]) -> torch.Tensor:
    batch = torch.from_numpy(np.stack(inputs)).to(device())
    return batch.contiguous(memory_format=torch.channels_last)


def heat_over(frame: Array, maps: Sequence[torch.Tensor], blur: float = 0) -> HeatMap:
    """The sum of coarse maps at the frame's size, cut at 0 and scaled to a peak of 1.

    `blur` is a share of the frame's shorter side.
    """
    size = frame.shape[1::-1]
    enlarged = [cv2.resize(each.detach().float().cpu().numpy(), size) for each in maps]
    heat = np.sum(enlarged, axis=0)
    heat = (cv2.GaussianBlur(heat, (0, 0), blur * min(size)) if blur else heat).clip(0)
    return HeatMap(frame.clip(0, 255).astype(np.uint8), heat / max(float(heat.max()), 1e-12))
