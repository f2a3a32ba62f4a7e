"""The trout paper's network: EfficientNet-B0, a BiFPN, and a cosine at each of five scales."""

import logging
from typing import Self

import timm
import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from sclerobench.zoo.networks.identity import IdentityNetwork

_SCALES = 5

# It would warn of the classifier's weights, which a backbone has no use for.
logging.getLogger("timm").setLevel(logging.ERROR)


class Fusion(nn.Module):
    """A node of the BiFPN: a learnt weighted mean of its inputs, then a separable convolution."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.shares = nn.Parameter(torch.ones(inputs))
        self.convolve = nn.Sequential(
            nn.SiLU(),
            nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False),
            nn.Conv2d(width, width, 1, bias=False),
            nn.BatchNorm2d(width),
        )

    def forward(self, *maps: Tensor) -> Tensor:
        shares = self.shares.relu() / (self.shares.relu().sum() + 1e-4)
        fused: Tensor = self.convolve(sum(a * b for a, b in zip(shares, maps, strict=True)))
        return fused


class BiFPNLayer(nn.Module):
    """Down from the coarsest map to the finest, then up again (Tan et al. 2020)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(Fusion(2, width) for _ in range(_SCALES - 1))
        self.up = nn.ModuleList(Fusion(inputs, width) for inputs in (3, 3, 3, 2))

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        middle = [maps[-1]]
        for node, finer in zip(self.down, maps[-2::-1], strict=True):
            middle.insert(0, node(finer, functional.interpolate(middle[0], finer.shape[2:])))
        fused = middle[:1]
        for scale, node in enumerate(self.up, 1):
            across = [maps[scale], middle[scale]] if scale < _SCALES - 1 else [maps[scale]]
            fused.append(node(*across, _halved(fused[-1])))
        return fused


def _halved(features: Tensor) -> Tensor:
    return functional.max_pool2d(features, 3, stride=2, padding=1)


@MODELS.register_module()
class TroutSiamese(IdentityNetwork):
    def __init__(self, size: tuple[int, int], backbone: str, pretrained: bool) -> None:
        super().__init__(size)
        width, hidden = 64, 256
        self.backbone = timm.create_model(
            backbone, pretrained=pretrained, features_only=True, out_indices=(2, 3, 4)
        )
        channels = self.backbone.feature_info.channels()
        self.laterals = nn.ModuleList(
            nn.Sequential(nn.Conv2d(each, width, 1, bias=False), nn.BatchNorm2d(width))
            for each in (*channels, channels[-1])
        )
        self.pyramid = nn.Sequential(*(BiFPNLayer(width) for _ in range(3)))
        # As printed, equation 2 ends in a sigmoid of a ReLU, which cannot fall below 0.5.
        first, last = nn.Linear(_SCALES, hidden), nn.Linear(hidden, 1)
        self.head = nn.Sequential(first, nn.ReLU(), last)
        # A head that starts by rewarding likeness teaches the encoder from the first step.
        with torch.no_grad():
            last.weight.copy_(first.weight.sum(dim=1).sign() * 16 / hidden)

    def encode(self, pixels: Tensor) -> Tensor:
        """Each scale's map is averaged, so that a flipped copy can match."""
        *finer, coarsest = self.backbone((pixels - 0.45) / 0.225)
        maps = [f(x) for f, x in zip(self.laterals, [*finer, coarsest, coarsest], strict=True)]
        maps[-1] = _halved(maps[-1])
        maps = self.pyramid([*maps, _halved(maps[-1])])
        means = torch.stack([each.mean(dim=(2, 3)) for each in maps], dim=1)
        return functional.normalize(means, dim=2).flatten(1)

    def compare(self, firsts: Tensor, seconds: Tensor) -> Tensor:
        """Log-odds: the paper's probability of 0.5 is a score of 0."""
        by_scale = [torch.unflatten(each, 1, (_SCALES, -1)) for each in (firsts, seconds)]
        odds: Tensor = self.head(torch.einsum("asc,bsc->abs", *by_scale))
        return odds[..., 0]

    def loss(self, features: Tensor, same: Tensor, other: Tensor) -> Tensor:
        """Cross-entropy over every pair in the batch, with both kinds counting equally."""
        odds = self.compare(features, features)
        return (
            functional.softplus(-odds[same]).mean() + functional.softplus(odds[other]).mean()
        ) / 2

    def train(self, mode: bool = True) -> Self:
        """The backbone keeps its pretrained statistics: a batch of one species would skew them."""
        super().train(mode)
        self.backbone.eval()
        return self
