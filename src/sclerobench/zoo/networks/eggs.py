"""What the egg detectors add to mmdet: timm backbones, and photographs shrunk only once."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from mmengine.registry import MODELS, TRANSFORMS
from torch import nn

from sclerobench.core.arrays import Array
from sclerobench.core.files import file_stamp
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.zoo.classifiers.backbones import backbone
from sclerobench.zoo.openmmlab.transforms import Results
from sclerobench.zoo.pixels import on_byte_scale, with_channels


@MODELS.register_module()
class TimmStages(nn.Module):
    """Its batch statistics stay as pretrained, since a detector's batches are small."""

    def __init__(self, name: str, stages: Sequence[int], pretrained: bool = True) -> None:
        super().__init__()
        self.trunk = backbone(name, pretrained, stages).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.trunk.eval()
        return self

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.trunk(images))


@TRANSFORMS.register_module()
class LoadShrunk:
    """RGB with its longer side at `side`. In training it follows `LoadAnnotations`."""

    def __init__(self, side: int) -> None:
        self.side = side

    def __call__(self, results: Results) -> Results:
        if "img" in results:
            small, shape = _shrunk(results["img"], self.side)
        else:
            small, shape = _shrunk_file(file_stamp(Path(results["img_path"])), self.side)
        zoom = (small.shape[1] / shape[1], small.shape[0] / shape[0])
        if "gt_bboxes" in results:
            results["gt_bboxes"].rescale_(zoom)
        sizes = {"img_shape": small.shape[:2], "ori_shape": shape, "scale_factor": zoom}
        return results | sizes | {"img": on_byte_scale(with_channels(small, 3))}


@TRANSFORMS.register_module()
class RandomTranspose:
    """With flips, this gives every quarter turn."""

    def __call__(self, results: Results) -> Results:
        if np.random.rand() < 0.5:
            return results
        boxes = results["gt_bboxes"]
        boxes.tensor = boxes.tensor[:, [1, 0, 3, 2]]
        image = np.ascontiguousarray(results["img"].swapaxes(0, 1))
        return results | {"img": image, "img_shape": image.shape[:2]}


def _shrunk(image: Array, side: int) -> tuple[Array, tuple[int, ...]]:
    zoom = side / max(image.shape[:2])
    size = (max(1, round(image.shape[1] * zoom)), max(1, round(image.shape[0] * zoom)))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA), image.shape[:2]


@lru_cache(maxsize=512)
def _shrunk_file(stamp: tuple[Path, int, int], side: int) -> tuple[Array, tuple[int, ...]]:
    return _shrunk(read_image(stamp[0]), side)
