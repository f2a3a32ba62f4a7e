"""What the coral configs add to mmseg: a segmenter, bandnet, a loss and pipeline steps."""

from typing import Any, Self

import numpy as np
import torch
from mmengine.registry import MODELS, TRANSFORMS
from torch import Tensor, nn
from torch.nn import functional

import sclerobench.zoo.openmmlab  # noqa: F401  (mmseg's models cannot be imported before it)
from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.zoo.boundaries import grey_levels, levelled, map_in_tiles, softened
from sclerobench.zoo.networks.bandnet import BandNet
from sclerobench.zoo.openmmlab.transforms import Results

from mmseg.models import EncoderDecoder  # isort: skip

_CERTAIN = 100
"""mmseg holds labels as integers, so soft ones are percentages."""


@MODELS.register_module()
class TiledSegmenter(EncoderDecoder):
    """Takes images of any size. mmseg's sliding window averages in the tiles' poor edges."""

    def inference(self, inputs: Tensor, batch_img_metas: list[dict[str, Any]]) -> Tensor:
        def logits(window: Array) -> Array:
            batch = torch.from_numpy(window).permute(2, 0, 1)[None].to(inputs.device)
            output = self.encode_decode(batch, [{"img_shape": torch.Size(window.shape[:2])}])
            values: Array = output[0, 0].cpu().numpy()
            return values

        images = inputs.permute(0, 2, 3, 1).cpu().numpy()
        maps = [
            map_in_tiles(logits, each, self.test_cfg.tile, self.test_cfg.halo) for each in images
        ]
        return torch.from_numpy(np.stack(maps))[:, None]


@MODELS.register_module("BandNet")
class BandNetBackbone(BandNet):
    """`norm_eval` keeps the batch statistics of pretraining, which small batches would spoil."""

    def __init__(self, norm_eval: bool = False) -> None:
        super().__init__()
        self.norm_eval = norm_eval

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.norm_eval)


@MODELS.register_module()
class SoftBoundaryLoss(nn.Module):
    """Binary cross-entropy against the labels of `SoftenBoundaries`."""

    loss_name = "loss_boundary"

    def __init__(self, loss_weight: float = 1) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, logits: Tensor, labels: Tensor, **_: object) -> Tensor:
        loss = functional.binary_cross_entropy_with_logits(logits[:, 0], labels / _CERTAIN)
        return self.loss_weight * loss


@TRANSFORMS.register_module()
class CropBands:
    """A random square, flipped, turned by quarters and zoomed by up to `zoom` either way."""

    def __init__(self, size: int, zoom: float = 1.0) -> None:
        self.size, self.zoom = size, zoom

    def __call__(self, results: Results) -> Results:
        side = round(self.size * self.zoom ** np.random.uniform(-1, 1))
        both = np.dstack([results["img"], results["gt_seg_map"]])
        short = [(0, max(side - length, 0)) for length in both.shape[:2]]
        both = np.pad(both, [*short, (0, 0)], mode="reflect")
        top, left = (np.random.randint(length - side + 1) for length in both.shape[:2])
        crop = cv2.resize(both[top : top + side, left : left + side], (self.size, self.size))
        crop = np.rot90(crop[:: np.random.choice([1, -1])], np.random.randint(4))
        return results | {
            "img": np.ascontiguousarray(crop[..., :-1].squeeze()),
            # Low enough that a resampled line stays unbroken.
            "gt_seg_map": np.ascontiguousarray(crop[..., -1] > 0.35, dtype=np.uint8),
            "img_shape": (self.size, self.size),
        }


@TRANSFORMS.register_module()
class LevelBands:
    """bandnet's two input channels, or only the first: contrast with the skeleton nearby."""

    def __init__(self, contrast_only: bool = False) -> None:
        self.contrast_only = contrast_only

    def __call__(self, results: Results) -> Results:
        both = levelled(results["img"], grey_levels(results["img"]))
        return results | {"img": both[..., 0].copy() if self.contrast_only else both}


@TRANSFORMS.register_module()
class SoftenBoundaries:
    def __init__(self, sigma: float) -> None:
        self.sigma = sigma

    def __call__(self, results: Results) -> Results:
        soft = _CERTAIN * softened(results["gt_seg_map"], self.sigma)
        return results | {"gt_seg_map": soft.round().astype(np.uint8)}
