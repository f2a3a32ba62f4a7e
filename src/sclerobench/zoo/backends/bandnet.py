"""bandnet trains through mmseg but runs without it: that import takes longer than a slice."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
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
from sclerobench.zoo.networks.bandnet import FEATURES, BandNet
from sclerobench.zoo.weights import load_own

_FLIPS = ((), (2,), (3,), (2, 3))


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
