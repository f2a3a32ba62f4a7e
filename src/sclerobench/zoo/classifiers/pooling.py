"""The ways in which a feature map becomes one number."""

from collections.abc import Sequence

import torch

POOLINGS = ("mean", "spread", "centre", "peak")
_CENTRE_WIDTH = 0.3


def pooled_features(maps: Sequence[torch.Tensor], poolings: Sequence[str]) -> torch.Tensor:
    """Shape (images, poolings, the channels of all the stages)."""
    return torch.stack(
        [torch.cat([_pool(each, name) for each in maps], dim=1) for name in poolings], dim=1
    )


def _pool(maps: torch.Tensor, pooling: str) -> torch.Tensor:
    if pooling == "peak":
        return maps.amax(dim=(2, 3))
    if pooling == "centre":
        return (maps * _bell(maps)).sum(dim=(2, 3))
    mean = maps.mean(dim=(2, 3), keepdim=True)
    if pooling == "spread":
        return ((maps - mean).square().mean(dim=(2, 3)) + 1e-12).sqrt()
    return mean.flatten(1)


def _bell(maps: torch.Tensor) -> torch.Tensor:
    """Weights that add up to 1, and fall away from the middle."""
    places = ((torch.arange(n, device=maps.device) * 2 + 1) / n - 1 for n in maps.shape[2:])
    rows, columns = ((-each.square() / _CENTRE_WIDTH).softmax(0) for each in places)
    return rows[:, None] * columns


def sources(maps: torch.Tensor, pooling: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Each place's share in a pooled feature, and its value. Their products add up to it."""
    if pooling in ("mean", "centre"):
        return _bell(maps) if pooling == "centre" else maps.new_tensor(1 / maps[0, 0].numel()), maps
    pooled = _pool(maps, pooling)[..., None, None]
    departure = maps - maps.mean(dim=(2, 3), keepdim=True)
    share = (maps == pooled).float() if pooling == "peak" else departure.square()
    return share / share.sum(dim=(2, 3), keepdim=True).clamp(min=1e-12), pooled
