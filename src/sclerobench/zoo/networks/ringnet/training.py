"""Ringnet as an mmdet detector, with the pipeline steps that feed it."""

from typing import Any

import numpy as np
from mmengine.registry import TRANSFORMS
from torch import Tensor
from torch.nn import functional

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.zoo.backends.ringnet import decode, encode
from sclerobench.zoo.model import Detections
from sclerobench.zoo.networks.ringnet import Ringnet
from sclerobench.zoo.openmmlab.detector import MODELS, OwnDetector
from sclerobench.zoo.openmmlab.transforms import Results
from sclerobench.zoo.ridge_maps import grey_ridge_map


@TRANSFORMS.register_module()
class StripToInk:
    """What the back end does to a strip before the network sees it. Boxes follow."""

    def __call__(self, results: Results) -> Results:
        ridges = grey_ridge_map(results["img"])
        rows, columns = np.divide(ridges.shape, results["img"].shape).tolist()
        if "gt_bboxes" in results:
            results["gt_bboxes"].rescale_((columns, rows))
        return results | {"img": ridges, "img_shape": ridges.shape, "scale_factor": (columns, rows)}


@TRANSFORMS.register_module()
class SpoilInk:
    """Stretches of poor impression, where ridges kink, print as outlines, crumble or smear."""

    def __call__(self, results: Results) -> Results:
        ridges = results["img"]
        shape = ridges.shape

        def stretches() -> Array:
            return np.clip(1.5 * _blotches((1, shape[1]), 70) - 0.6, 0, 1)

        rows, columns = np.indices(shape, dtype=np.float32)
        kinked = columns + 1.1 * stretches() * _blotches(shape, 7)
        ridges = cv2.remap(ridges, kinked, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        cores = cv2.erode(ridges, np.ones((1, np.random.choice([3, 5])), np.uint8))
        ridges -= stretches() * cores * np.clip(0.75 + 0.3 * _blotches(shape, 3), 0, 1)
        ridges *= 1 - stretches() * np.clip(0.35 + 0.45 * _blotches(shape, 5), 0, 1)
        # Dirt is added only among ridges, since the empty slide has its own.
        among_ridges = np.clip(4 * cv2.blur(ridges, (25, 31)), 0, 1)
        dirt = np.clip(0.25 * _blotches(shape, 3) + 0.15 * _blotches(shape, 9), 0, 1)
        ridges += stretches() * among_ridges * dirt * np.maximum(1 - ridges, 0)
        return results | {"img": ridges}


def _blotches(shape: tuple[int, int], across: int) -> Array:
    """Smooth noise of about unit deviation, with features `across` pixels wide."""
    coarse = np.random.normal(size=(shape[0] // across + 2, shape[1] // across + 2))
    return cv2.resize(coarse.astype(np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)


@TRANSFORMS.register_module()
class VaryInk:
    """Another camera's tone curve, focus and noise, and the mirror image across the transect."""

    def __call__(self, results: Results) -> Results:
        random = np.random
        ridges = results["img"][:: random.choice([1, -1])]
        ridges = np.sign(ridges) * np.abs(ridges) ** np.float32(1.35 ** random.uniform(-1, 1))
        if random.rand() < 0.5:
            soft = cv2.GaussianBlur(ridges, (0, 0), random.uniform(0.5, 1.7))
            ridges = soft if random.rand() < 0.6 else ridges + random.rand() * (ridges - soft)
        if random.rand() < 0.4:
            grain = random.normal(0, random.uniform(0, 0.1), ridges.shape).astype(np.float32)
            ridges += cv2.GaussianBlur(grain, (0, 0), random.uniform(0.4, 1.2))
        gain, level = 1.35 ** random.uniform(-1, 1), random.normal(0, 0.03)
        return results | {"img": np.asarray(ridges * gain + level, dtype=np.float32)}


@MODELS.register_module()
class RingnetDetector(OwnDetector):
    def __init__(self, data_preprocessor: Any, test_cfg: Any = None) -> None:
        super().__init__(data_preprocessor, Ringnet())

    def loss(self, batch_inputs: Tensor, batch_data_samples: list[Any]) -> dict[str, Tensor]:
        outputs = self.extract_feat(batch_inputs)

        def targets(field: str) -> list[Tensor]:
            boxes = [getattr(each, field).bboxes.cpu().numpy() for each in batch_data_samples]
            coded = [encode(each, outputs.shape[-1]) for each in boxes]
            return [outputs.new_tensor(np.stack(part)) for part in zip(*coded, strict=True)]

        heat, box = targets("gt_instances")
        counted = targets("ignored_instances")[0] < 0.05
        centre = functional.binary_cross_entropy_with_logits(outputs[:, 0], heat, reduction="none")
        errors = functional.smooth_l1_loss(outputs[:, 1:], box, reduction="none", beta=0.1)
        offset, width, top, bottom = (errors * heat[:, None] ** 2).mean(dim=(0, 2))
        return {
            "loss_centre": (centre * counted).mean(),
            "loss_offset": 0.25 * offset,
            "loss_size": width + 2 * (top + bottom),
        }

    def detections(self, outputs: Tensor, sample: Any) -> Detections:
        return decode(outputs[:, : sample.img_shape[1]].cpu().numpy(), sample.ori_shape[::-1])
