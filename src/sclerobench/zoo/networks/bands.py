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
from sclerobench.zoo.boundaries import grey_levels, levelled, map_in_tiles
from sclerobench.zoo.networks.bandnet import BandNet
from sclerobench.zoo.openmmlab.transforms import Results

from mmseg.models import EncoderDecoder  # isort: skip

_CERTAIN = 100
"""mmseg holds labels as integers, so soft ones are percentages."""

_ON_LINE = 0.35
"""Low enough that a resampled line stays unbroken."""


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

    def forward(self, logits: Tensor, labels: Tensor, **_: object) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits[:, 0], labels / _CERTAIN)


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
            "gt_seg_map": np.ascontiguousarray(crop[..., -1] > _ON_LINE, dtype=np.uint8),
            "img_shape": (self.size, self.size),
        }


@TRANSFORMS.register_module()
class WarpBands:
    """A random square, at any angle, mirrored or not, zoomed by up to `zoom` and stretched."""

    def __init__(self, size: int, zoom: float, stretch: float) -> None:
        self.size, self.zoom, self.stretch = size, zoom, stretch

    def __call__(self, results: Results) -> Results:
        zoom, stretch = np.power([self.zoom, self.stretch], np.random.uniform(-1, 1, 2))
        turn = cv2.getRotationMatrix2D((0, 0), np.random.uniform(0, 360), zoom)[:, :2]
        linear = turn * [stretch, np.random.choice([1, -1]) / stretch]
        sides = np.array(results["img"].shape[1::-1])
        centre = sides / 2 + np.random.uniform(-0.5, 0.5, 2) * np.maximum(sides - self.size, 64)
        source = np.column_stack([linear, centre - linear.sum(axis=1) * self.size / 2])

        def warped(pixels: Array) -> Array:
            return cv2.warpAffine(
                pixels.astype(np.float32, copy=False),
                source,
                (self.size, self.size),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REFLECT,
            )

        return results | {
            "img": warped(results["img"]),
            "gt_seg_map": (warped(results["gt_seg_map"]) > _ON_LINE).astype(np.uint8),
            "img_shape": (self.size, self.size),
        }


@TRANSFORMS.register_module()
class LevelBands:
    """bandnet's two input channels."""

    def __call__(self, results: Results) -> Results:
        image = results["img"]
        return results | {"img": levelled(image, grey_levels(image))}


@TRANSFORMS.register_module()
class SoftenBoundaries:
    """Labels that fade with distance, since a traced line is a few pixels from another's."""

    def __init__(self, sigma: float) -> None:
        self.sigma = sigma

    def __call__(self, results: Results) -> Results:
        away = cv2.distanceTransform(1 - results["gt_seg_map"], cv2.DIST_L2, 5).clip(max=1000)
        soft = _CERTAIN * np.exp(-0.5 * (away / self.sigma) ** 2)
        return results | {"gt_seg_map": soft.round().astype(np.uint8)}
