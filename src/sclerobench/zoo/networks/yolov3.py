"""What the YOLOv3 configs add to mmdet, so that it can learn from small pieces of an image."""

import math
from typing import Any

import numpy as np
import torch
from mmengine.registry import MODELS, TRANSFORMS
from mmengine.structures import InstanceData
from torch import Tensor, nn

from sclerobench.core.opencv import cv2
from sclerobench.zoo.openmmlab.transforms import Results
from sclerobench.zoo.pixels import local_contrast


@TRANSFORMS.register_module()
class LocalContrast:
    """Unlike `Standardise`, it gives a piece of an image the same values as the whole does."""

    def __init__(self, side: int, faintest: float) -> None:
        self.side, self.faintest = side, faintest

    def __call__(self, results: Results) -> Results:
        return results | {"img": local_contrast(results["img"], self.side, self.faintest)}


@TRANSFORMS.register_module()
class RandomViewOfOval:
    """A square, turned by any angle, perhaps mirrored, and zoomed by up to `zoom` either way.

    All but the share `anywhere` have an object in their middle half. A box turns as the oval
    within it does.
    """

    def __init__(self, side: int, zoom: float, anywhere: float) -> None:
        self.side, self.zoom, self.anywhere = side, zoom, anywhere

    def __call__(self, results: Results) -> Results:
        image, boxes = results["img"], results["gt_bboxes"]
        corners = boxes.numpy().reshape(-1, 2, 2)
        centres, radii = corners.mean(axis=1), (corners[:, 1] - corners[:, 0]) / 2
        on_object = len(centres) and np.random.rand() >= self.anywhere
        somewhere = np.random.rand(2) * image.shape[1::-1]
        target = centres[np.random.randint(len(centres))] if on_object else somewhere
        angle, zoom = np.random.uniform(0, 360), self.zoom ** np.random.uniform(-1, 1)
        turn = cv2.getRotationMatrix2D((0, 0), angle, zoom)[:, :2] * [np.random.choice([-1, 1]), 1]
        shift = np.random.uniform(0.25, 0.75, 2) * self.side - turn @ target
        # OpenCV counts from the middle of the first pixel, and boxes from its corner.
        warp = np.column_stack([turn, shift + turn @ [0.5, 0.5] - 0.5])
        size = (self.side, self.side)
        view = cv2.warpAffine(
            image, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        centres, radii = centres @ turn.T + shift, np.sqrt(radii**2 @ turn.T**2)
        kept = ((centres >= 0) & (centres < self.side)).all(axis=1)
        moved = np.hstack([centres - radii, centres + radii])[kept].clip(0, self.side)
        return results | {
            "img": view,
            "img_shape": size,
            "gt_bboxes": type(boxes)(moved, dtype=torch.float32),
            "gt_bboxes_labels": results["gt_bboxes_labels"][kept],
            "gt_ignore_flags": results["gt_ignore_flags"][kept],
        }


@MODELS.register_module()
class BatchAsMosaic(nn.Module):
    """Lays a batch of pieces side by side, as one image.

    On pieces alone, a deep network leans on the padding about them, which a whole image lacks.
    """

    def forward(self, pieces: Tensor, samples: list[Any]) -> tuple[Tensor, list[Any]]:
        count, _, height, width = pieces.shape
        across = max(each for each in range(1, math.isqrt(count) + 1) if count % each == 0)
        rows = torch.split(pieces, across)
        mosaic = torch.cat([torch.cat(list(row), dim=2) for row in rows], dim=1)
        for place, sample in enumerate(samples):
            boxes, (row, column) = sample.gt_instances.bboxes, divmod(place, across)
            sample.gt_instances.bboxes = boxes + boxes.new_tensor(
                [column * width, row * height] * 2
            )
        shape = tuple(mosaic.shape[1:])
        whole = samples[0].new(
            metainfo=dict.fromkeys(["img_shape", "pad_shape", "batch_input_shape"], shape),
            gt_instances=InstanceData.cat([each.gt_instances for each in samples]),
        )
        return mosaic[None], [whole]
