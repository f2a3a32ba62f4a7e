"""Describes small patches of skin in a way that turns with the image.

Every filter is applied at eight angles (a group convolution: Cohen and Welling 2016), so turning
the image only shifts the responses among those angles. Their Fourier terms are the descriptor: a
turn by any angle multiplies term k by exp(i k angle). The network also gives each patch a
direction of its own, so that patches can be matched before the angle between two images is known.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sclerobench.zoo.identity.patches import COHORT, PATCHES, STORED, TERMS, WIDTH
from sclerobench.zoo.networks.identity import Residual

_ANGLES = 8
_PER_TERM = WIDTH // (2 * TERMS)


def _filters(size: int) -> Tensor:
    """Gaussian derivatives, which can be turned exactly. By filter, angle, row and column."""
    if size == 1:
        return torch.ones(1, _ANGLES, 1, 1)
    x = torch.arange(size) - size // 2.0
    # Of all windows of three, 1:4:1 has a Gaussian's moments, and so favours no direction.
    window = torch.tensor([1.0, 4, 1]) if size == 3 else torch.exp(-(x**2) / 2.4)
    x = x / (window @ x**2 / window.sum()).sqrt()
    turns = torch.exp(-2j * math.pi * torch.arange(_ANGLES) / _ANGLES)
    z = (x + 1j * x[:, None]) * turns[:, None, None]
    square = z.abs() ** 2
    waves = [z, z**2] if size == 3 else [z, z**2, z**3, (square - 4) * z]
    shapes = [torch.ones_like(square), square - 2, *(x for w in waves for x in (w.real, w.imag))]
    filters = torch.stack(shapes) * window[:, None] * window
    return filters / filters.square().sum((2, 3), keepdim=True).mean(1, keepdim=True).sqrt()


class GroupConvolution(nn.Module):
    """A channel is eight maps, one for each angle. The image's own channels have only one."""

    filters: Tensor
    shifts: Tensor

    def __init__(
        self, inputs: int, outputs: int, size: int = 3, stride: int = 1, angles: int = _ANGLES
    ) -> None:
        super().__init__()
        self.stride, self.padding = stride, size // 2
        self.register_buffer("filters", _filters(size), persistent=False)
        shifts = (torch.arange(angles) - torch.arange(_ANGLES)[:, None]) % angles
        self.register_buffer("shifts", shifts, persistent=False)
        weight = torch.randn(outputs, inputs, angles, len(self.filters))
        self.weight = nn.Parameter(weight / math.sqrt(weight[0].numel()))

    def forward(self, maps: Tensor) -> Tensor:
        shifted = self.weight[:, :, self.shifts]
        kernel = torch.einsum("oitaf,ftyx->otiayx", shifted, self.filters).flatten(2, 3)
        kernel = kernel.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        return functional.conv2d(maps, kernel, None, self.stride, self.padding)


class GroupBatchNorm(nn.Module):
    """All the angles of a channel share its gain and bias."""

    mean: Tensor
    variance: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("mean", torch.zeros(channels * _ANGLES))
        self.register_buffer("variance", torch.ones(channels * _ANGLES))

    def forward(self, maps: Tensor) -> Tensor:
        gain, bias = (
            each[:, None].expand(-1, _ANGLES).flatten() for each in (self.gain, self.bias)
        )
        statistics = self.mean, self.variance
        return functional.batch_norm(maps, *statistics, gain, bias, self.training, momentum=0.05)


def _layer(inputs: int, outputs: int, **shape: int) -> nn.Sequential:
    convolve = GroupConvolution(inputs, outputs, **shape)
    return nn.Sequential(convolve, GroupBatchNorm(outputs), nn.ReLU(inplace=True))


class Patchnet(nn.Module):
    """A patch at every eighth pixel, each of which sees some 70 px.

    A complex number is a last axis of two, since ONNX has no complex type.
    """

    cohort: Tensor
    """The features of a few training images. Matching one of these as well is no news."""
    fourier: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            _layer(3, 4, size=5, stride=2, angles=1),
            _layer(4, 8, stride=2),
            _layer(8, 8),
            _layer(8, 16, stride=2),
            *(Residual(_layer(16, 16)) for _ in range(3)),
            GroupBatchNorm(16),
            GroupConvolution(16, 2 * _PER_TERM + 1, size=1),
        )
        cohort = torch.zeros(COHORT, PATCHES * STORED.itemsize, dtype=torch.uint8)
        self.register_buffer("cohort", cohort)
        phase = torch.outer(torch.arange(_ANGLES), torch.arange(TERMS)) * 2 * math.pi / _ANGLES
        waves = torch.stack([phase.cos(), phase.sin()], dim=2) / math.sqrt(_ANGLES)
        self.register_buffer("fourier", waves, persistent=False)

    def describe(self, contrast: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """By image and patch: the Fourier terms, the direction, and the log-odds of a match.

        `contrast` is by image, row, column and channel.
        """
        maps = self.backbone(contrast.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        by_angle = maps.reshape(maps.shape[0], -1, 2 * _PER_TERM + 1, _ANGLES)
        terms = torch.einsum("ipca,atz->iptcz", by_angle, self.fourier)
        ours, spare, own = torch.split(terms, [_PER_TERM, _PER_TERM, 1], dim=3)
        # Term 0 is real, which leaves room for that of as many channels again.
        first = torch.stack([ours[:, :, :1, :, 0], spare[:, :, :1, :, 0]], dim=4)
        return torch.cat([first, ours[:, :, 1:]], dim=2), own[:, :, 1, 0], own[:, :, 0, 0, 0]


class _Describer(Patchnet):
    def forward(self, contrast: Tensor) -> Tensor:
        """By image and patch: the descriptor, the direction and the weight."""
        terms, direction, odds = self.describe(contrast)
        direction = functional.normalize(direction, dim=2)
        descriptor = turned(terms, conjugate(direction))
        return torch.cat([descriptor, direction, odds.sigmoid()[..., None]], dim=2)


def turned(terms: Tensor, turn: Tensor) -> Tensor:
    """The descriptors of patches that are turned by these complex numbers, as unit vectors."""
    power, parts = turn[:, :, None], [terms[:, :, 0]]
    for term in range(1, TERMS):
        parts.append(times(terms[:, :, term], power))
        power = times(power, turn[:, :, None])
    return functional.normalize(torch.cat(parts, dim=2).flatten(2), dim=2)


def times(first: Tensor, second: Tensor) -> Tensor:
    (a, b), (c, d) = torch.split(first, 1, dim=-1), torch.split(second, 1, dim=-1)
    return torch.cat([a * c - b * d, a * d + b * c], dim=-1)


def conjugate(numbers: Tensor) -> Tensor:
    return numbers * numbers.new_tensor([1, -1])


PREDICTOR = _Describer
EXAMPLE_SHAPES = ((1, 40, 56, 3), (2, 61, 33, 3))
