"""The network with which `orientation` boxes the first ring."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sclerobench.zoo.rings.first_ring import VIEW

_STRIDE = 8
_CHANNELS = 32
_BODY = ((3, 1, 1), (4, 2, 1), (3, 1, 1), (3, 1, 2), (3, 1, 3), (3, 1, 1))
"""Kernel, stride and dilation."""
_USUAL_LOG_SIZE = 2.2


def _layer(inputs: int, outputs: int, kernel: int, stride: int, dilation: int = 1) -> nn.Module:
    # An even kernel keeps a halved map centred, so that mirroring does not shift the answer.
    padding = (kernel - stride) // 2 * dilation
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class FirstRingNet(nn.Module):
    """From views to boxes: x and y from the middle, and the logs of half the width and height."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(1, 16, 6, 2), nn.ReLU(), _layer(16, _CHANNELS, 4, 2))
        self.body = nn.ModuleList(_layer(_CHANNELS, _CHANNELS, *shape) for shape in _BODY)
        self.head = nn.Conv2d(_CHANNELS, 5, 1)

    def forward(self, views: Tensor) -> Tensor:
        features = functional.relu(self.stem(views))
        for layer, (_, stride, _) in zip(self.body, _BODY, strict=True):
            features = functional.relu(layer(features) + (features if stride == 1 else 0))
        # Each cell votes for a box, and says how much its vote should count.
        weight, offset, log_size = self.head(features).float().flatten(2).split([1, 2, 2], dim=1)
        along = (torch.arange(VIEW // _STRIDE, device=views.device) + 0.5) * _STRIDE - VIEW / 2
        cells = torch.stack([along.repeat(len(along)), along.repeat_interleave(len(along))])
        votes = torch.cat([cells + _STRIDE * offset, log_size + _USUAL_LOG_SIZE], dim=1)
        return torch.sum(votes * weight.softmax(dim=2), dim=2)


PREDICTOR = FirstRingNet
EXAMPLE_SHAPES = ((1, 1, VIEW, VIEW), (4, 1, VIEW, VIEW))
