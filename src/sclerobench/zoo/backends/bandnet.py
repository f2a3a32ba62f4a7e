"""bandnet trains through mmseg but runs without it: that import takes longer than a slice."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.boundaries import (
    BoundaryFinder,
    GreyLevels,
    crests,
    levelled,
    smoothed_along_lines,
)
from sclerobench.zoo.devices import device
from sclerobench.zoo.weights import load_own

_FLIPS = ((), (2,), (3,), (2, 3))

FEATURES = 4
"""Channels of the output, which has half the input's height and width."""


def _convolution(inputs: int, outputs: int, *, halve: bool = False) -> nn.Sequential:
    # An even kernel keeps a halved map centred, so that flips do not shift the lines.
    kernel, stride = (4, 2) if halve else (3, 1)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_convolution(width, width), _convolution(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features))


class BandNet(nn.Module):
    """A U-Net that starts at a quarter of full size, since bands are tens of pixels wide.

    What that saves buys a view of several bands at once, along which faint ones are followed.
    """

    def __init__(self, widths: Sequence[int] = (32, 64, 80, 96)) -> None:
        super().__init__()
        first, steps = widths[0], list(pairwise(widths))
        self.stem = nn.Sequential(
            nn.PixelUnshuffle(4), _convolution(2 * 4**2, first), _convolution(first, first)
        )
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(fine, coarse, halve=True), _Residual(coarse))
            for fine, coarse in steps
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(_Residual(fine) for fine, _ in steps)
        self.out = nn.Sequential(
            nn.Conv2d(first, FEATURES * 2**2, 3, padding=1), nn.PixelShuffle(2)
        )

    def forward(self, channels: Tensor) -> tuple[Tensor]:
        """From `boundaries.levelled`, with sides that are multiples of 32."""
        levels = [self.stem(channels)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        features = levels.pop()
        for level in reversed(range(len(levels))):
            context = functional.interpolate(self.narrow[level](features), scale_factor=2)
            features = self.up[level](levels[level] + context)
        return (self.out(features),)


class BandNetFinder(BoundaryFinder):
    """The mean over four flips, cut down to its crests."""

    def __init__(
        self, card: ModelCard, weights: Path | None, floor: float, prominence: float
    ) -> None:
        self.floor, self.prominence = floor, prominence
        self.backbone, self.head = BandNet(), nn.Conv2d(FEATURES, 1, 1)
        # Named as in mmseg's EncoderDecoder.
        whole = nn.ModuleDict(
            {"backbone": self.backbone, "decode_head": nn.ModuleDict({"conv_seg": self.head})}
        )
        load_own(whole, card, weights)
        whole.to(device()).eval()

    def nearness(
        self, window: Array, levels: GreyLevels, flips: Sequence[tuple[int, ...]] = _FLIPS
    ) -> Array:
        """The network's own output: how near each pixel is to a boundary, from 0 to 1."""
        channels = torch.from_numpy(levelled(window, levels))[None].permute(0, 3, 1, 2).to(device())
        with torch.inference_mode():
            views = [self.head(*self.backbone(channels.flip(axes))).flip(axes) for axes in flips]
            mean = torch.stack(views).sigmoid().mean(dim=0)
            return functional.interpolate(mean, scale_factor=2, mode="bilinear")[0, 0].cpu().numpy()

    def lines(self, window: Array, levels: GreyLevels) -> Array:
        nearness = smoothed_along_lines(self.nearness(window, levels))
        return crests(nearness, self.floor, self.prominence)


def load(card: ModelCard, weights: Path | None) -> BandNetFinder:
    return BandNetFinder(card, weights, **card.options)
