"""A timm backbone with a new head, trained through the one training loop."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from mmengine.model import BaseModel
from mmengine.registry import MODELS
from torch import nn
from torch.nn import functional

from sclerobench.core.files import hash_bytes
from sclerobench.zoo.classifiers.backbones import backbone as named_backbone
from sclerobench.zoo.devices import in_precision, training_precision

_MOST_KEPT_BYTES = 2**30
_KEPT: dict[str, torch.Tensor] = {}
"""What frozen layers made of each input, shared by a process's folds and epochs."""


@MODELS.register_module()
class TimmClassifier(BaseModel):
    """`trained_blocks` counts from the end: convolutions in VGG, stages elsewhere. None is all.

    With `hidden`, the head flattens the maps of an input of `size` into two fully connected
    layers. `reuse_frozen` is for pipelines with no augmentation: the frozen layers then run once
    an image, and their output is flipped and turned in place of the image.
    """

    def __init__(
        self,
        backbone: str,
        num_classes: int,
        pretrained: bool = True,
        trained_blocks: int | None = None,
        hidden: int | None = None,
        size: Sequence[int] = (224, 224),
        dropout: float = 0.0,
        normalise: bool = False,
        reuse_frozen: bool = False,
        focal_gamma: float = 0.0,
        focal_alpha: float = 1.0,
    ) -> None:
        super().__init__()
        self.reuse_frozen, self.focal = reuse_frozen, (focal_gamma, focal_alpha)
        whole = named_backbone(backbone, pretrained)
        layers, channels = list(whole.children()), whole.feature_info.channels()[-1]
        # Grad-CAM is taken before VGG's last pooling, where the maps are twice as fine.
        pooling = [layers.pop()] if isinstance(layers[-1], nn.MaxPool2d) else []
        blocks = [index for index, layer in enumerate(layers) if list(layer.parameters())]
        first = blocks[-trained_blocks] if trained_blocks else 0
        self.frozen = nn.Sequential(*layers[:first]).requires_grad_(False)
        self.trained = nn.Sequential(*layers[first:])
        if hidden:
            stride = whole.feature_info.reduction()[-1]
            flat = channels * (size[0] // stride) * (size[1] // stride)
            head = [*pooling, nn.Flatten(), nn.Linear(flat, hidden), nn.ReLU()]
        else:
            head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), *[nn.LayerNorm(channels)] * normalise]
        last = nn.Linear(hidden or channels, num_classes)
        nn.init.zeros_(last.bias)
        nn.init.normal_(last.weight, std=0.003)
        self.head = nn.Sequential(*head, nn.Dropout(dropout), last)

    def init_weights(self) -> None:
        """They are set already."""

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.frozen.eval()
        return self

    def maps(self, inputs: torch.Tensor, *, reuse: bool = False) -> torch.Tensor:
        """The last convolution's feature maps."""
        features = self._reused(inputs) if reuse and self.reuse_frozen else self.frozen(inputs)
        found: torch.Tensor = self.trained(features.contiguous(memory_format=torch.channels_last))
        return found

    def forward(
        self, inputs: torch.Tensor, label: torch.Tensor, weight: torch.Tensor, mode: str = "loss"
    ) -> dict[str, Any]:
        surprise = functional.cross_entropy(
            self.head(self.maps(inputs, reuse=True)), label, reduction="none"
        )
        gamma, alpha = self.focal
        focus = (1 - torch.exp(-surprise)).clamp(min=1e-8) ** gamma
        return {"loss": (alpha * focus * weight * surprise).mean()}

    def _reused(self, inputs: torch.Tensor) -> torch.Tensor:
        keys = [hash_bytes(self._identity, each.cpu().numpy().tobytes()) for each in inputs]
        found = {key: _KEPT[key] for key in keys if key in _KEPT}
        if new := [row for row, key in enumerate(keys) if key not in found]:
            batch = inputs[new].contiguous(memory_format=torch.channels_last)
            with torch.no_grad():
                made = in_precision(self.frozen.forward, training_precision())(batch)
            for row, features in zip(new, made.to("cpu", torch.bfloat16), strict=True):
                found[keys[row]] = features.clone()
                if len(_KEPT) * features.nbytes < _MOST_KEPT_BYTES:
                    _KEPT[keys[row]] = found[keys[row]]
        views = [_turned(found[key]) if self.training else found[key] for key in keys]
        return torch.stack(views).to(inputs.device, torch.float32)

    @cached_property
    def _identity(self) -> str:
        sums = [each.cpu().double().sum().item() for each in self.frozen.state_dict().values()]
        return hash_bytes(str(len(self.frozen)), np.array(sums, np.float32).tobytes())


def _turned(features: torch.Tensor) -> torch.Tensor:
    flip_rows, flip_columns, transpose = (torch.rand(3) < 0.5).tolist()
    features = features.flip([1] * flip_rows + [2] * flip_columns)
    square = features.shape[1] == features.shape[2]
    return features.transpose(1, 2) if transpose and square else features
