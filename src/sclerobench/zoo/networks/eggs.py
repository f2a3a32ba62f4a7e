"""What the egg detectors add to mmdet: timm backbones, and photographs shrunk only once."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from mmengine.registry import MODELS, TRANSFORMS

from sclerobench.core.arrays import Array
from sclerobench.core.files import file_stamp
from sclerobench.core.images import Size, read_image
from sclerobench.zoo.classifiers.backbones import TimmStages
from sclerobench.zoo.openmmlab.transforms import Results
from sclerobench.zoo.pixels import on_byte_scale, with_channels, with_longer_side

_Shrunk = tuple[Array, tuple[float, float], tuple[int, ...]]
"""The small image, its zoom, and the shape that it had."""

MODELS.register_module(module=TimmStages)


@TRANSFORMS.register_module()
class LoadShrunk:
    """RGB with its longer side at `side`. In training it follows `LoadAnnotations`."""

    def __init__(self, side: int) -> None:
        self.side = side

    def __call__(self, results: Results) -> Results:
        if "img" in results:
            small, zoom, shape = _shrunk(results["img"], self.side)
        else:
            stamp = file_stamp(Path(results["img_path"]))
            small, zoom, shape = _shrunk_file(stamp, results.get("labelled_as"), self.side)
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


def _shrunk(image: Array, side: int) -> _Shrunk:
    return *with_longer_side(image, side), image.shape[:2]


@lru_cache(maxsize=512)
def _shrunk_file(stamp: tuple[Path, int, int], labelled_as: Size | None, side: int) -> _Shrunk:
    return _shrunk(read_image(stamp[0], labelled_as=labelled_as), side)
