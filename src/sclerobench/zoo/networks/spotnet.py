"""Describes small patches of skin, so that each can find its like anywhere in another image."""

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from sclerobench.zoo.networks.identity import IdentityNetwork, Residual

_WIDTH = 31
"""Of a patch's description. One more number says how much the patch tells."""
_SMOOTHING_PX = 8
_TEMPERATURE = 0.04
_PATCHES_A_STEP = 48


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolve = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolve, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


@MODELS.register_module()
class Spotnet(IdentityNetwork):
    """A patch at every eighth pixel, each of which sees some 70 px."""

    def __init__(self, size: tuple[int, int], patches: int) -> None:
        super().__init__(size)
        self.patches = patches
        self.backbone = nn.Sequential(
            _layer(6, 24, stride=2),
            _layer(24, 48, stride=2),
            Residual(_layer(48, 48)),
            _layer(48, 96, stride=2),
            *(Residual(_layer(96, 96)) for _ in range(3)),
        )
        self.head = nn.Sequential(nn.BatchNorm2d(96), nn.Conv2d(96, _WIDTH + 1, 1))

    def encode(self, pixels: Tensor) -> Tensor:
        """Every patch while training, and afterwards only the most telling ones."""
        # Light and water change slowly across an image, and spots do not.
        coarse = functional.avg_pool2d(pixels, _SMOOTHING_PX)
        detail = pixels - functional.interpolate(coarse, pixels.shape[2:], mode="bilinear")
        detail = detail / (detail.std(dim=(1, 2, 3), keepdim=True) + 0.005)
        both = torch.cat([detail, 4 * (pixels - 0.5)], dim=1)
        patches: Tensor = self.head(self.backbone(both)).flatten(2).transpose(1, 2)
        if not self.training:
            patches = patches.take_along_dim(patches[..., :1].topk(self.patches, dim=1)[1], dim=1)
        parts = patches[..., :1].softmax(dim=1), functional.normalize(patches[..., 1:], dim=2)
        return torch.cat(parts, dim=2).flatten(1)

    def compare(self, firsts: Tensor, seconds: Tensor) -> Tensor:
        """The weighted mean cosine of each patch with its best match, taken both ways."""
        (our_weights, ours), (their_weights, theirs) = _parts(firsts), _parts(seconds)
        cosines = _cosines(theirs, ours)
        back = torch.einsum("bqa,bq->ab", cosines.amax(dim=3), their_weights)
        return (torch.einsum("bap,ap->ab", cosines.amax(dim=1), our_weights) + back) / 2

    def loss(self, features: Tensor, same: Tensor, other: Tensor) -> Tensor:
        """Each matched pair against the unmatched ones of its first image."""
        weights, patches = _parts(features)
        # A sample of the patches looks for matches, since looking costs more than encoding.
        drawn = torch.randperm(patches.shape[1], device=patches.device)[:_PATCHES_A_STEP]
        best = _cosines(patches[:, drawn], patches).max(dim=3).values
        weights = functional.normalize(weights[:, drawn], p=1)
        scores = torch.einsum("apb,ap->ab", best, weights)
        odds = (scores + scores.T) / 2 / _TEMPERATURE
        rivals = odds.masked_fill(~other, -torch.inf).logsumexp(dim=1, keepdim=True)
        return functional.softplus(rivals - odds)[same].mean()


def _parts(features: Tensor) -> tuple[Tensor, Tensor]:
    patches = torch.unflatten(features, 1, (-1, _WIDTH + 1))
    return patches[..., 0], patches[..., 1:]


def _cosines(firsts: Tensor, seconds: Tensor) -> Tensor:
    """By first image, its patch, second image and its patch."""
    flat = firsts.flatten(0, 1) @ seconds.flatten(0, 1).T
    return flat.view(*firsts.shape[:2], *seconds.shape[:2])
