"""What the networks of identity share: an image becomes a vector, and two vectors a score."""

from abc import abstractmethod

import torch
from mmengine.model import BaseModel
from torch import Tensor, nn


class Residual(nn.Module):
    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, features: Tensor) -> Tensor:
        summed: Tensor = features + self.layer(features)
        return summed


class IdentityNetwork(BaseModel):
    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__()
        self.size = size

    def init_weights(self) -> None:
        """They are set on construction, and the pretrained ones must not be drawn again."""

    @abstractmethod
    def encode(self, pixels: Tensor) -> Tensor:
        """A row of features for each image of a batch, whose RGB runs from 0 to 1."""

    @abstractmethod
    def compare(self, firsts: Tensor, seconds: Tensor) -> Tensor:
        """How alike each row of `firsts` is to each of `seconds`."""

    @abstractmethod
    def loss(self, features: Tensor, same: Tensor, other: Tensor) -> Tensor:
        """`same` and `other` mark the pairs of different rows with one individual and with two."""

    def features(self, images: Tensor) -> Tensor:
        """Of 8-bit images, by image, row, column and colour."""
        return self.encode(images.permute(0, 3, 1, 2) / 255)

    def forward(self, inputs: Tensor, mode: str) -> dict[str, Tensor]:
        """`inputs` holds groups of individuals. Only those of one group are known to differ."""
        _, individuals, images = inputs.shape[:3]
        owner = torch.arange(individuals, device=inputs.device).repeat_interleave(images)
        other = owner[:, None] != owner
        same = (~other).fill_diagonal_(False)
        groups = torch.split(self.features(inputs.flatten(0, 2)), len(owner))
        return {"loss": torch.stack([self.loss(each, same, other) for each in groups]).mean()}
