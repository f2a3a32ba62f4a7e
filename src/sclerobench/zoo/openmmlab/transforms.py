"""Pipeline steps for any model. Pixels are float32 from 0 to 255, grey or BGR."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.registry import TRANSFORMS

from sclerobench.core.arrays import Array
from sclerobench.core.files import file_stamp
from sclerobench.core.images import Size, read_image
from sclerobench.core.opencv import cv2
from sclerobench.zoo.pixels import on_byte_scale, standardised, with_channels

Results = dict[str, Any]

_MOST_REMEMBERED_PIXELS = 1_200_000


@TRANSFORMS.register_module()
class LoadPixels:
    """The first step of our pipelines: the array in `img`, or else the file at `img_path`."""

    def __init__(self, grey: bool = False) -> None:
        self.channels = 1 if grey else 3

    def __call__(self, results: Results) -> Results:
        return _loaded(results, on_byte_scale(with_channels(_image(results), self.channels)))


@TRANSFORMS.register_module()
class LoadLikeFile:
    """Gives a user's pipeline what mmcv's `LoadImageFromFile` would have read from the file."""

    def __init__(self, color_type: str = "color", to_float32: bool = False, **_: object) -> None:
        self.color_type = color_type
        self.to_float32 = to_float32

    def __call__(self, results: Results) -> Results:
        image = _image(results)
        if self.color_type != "unchanged":
            image = with_channels(image, 1 if self.color_type.startswith("grayscale") else 3)
            image = image >> 8 if image.dtype == np.uint16 else on_byte_scale(image)
            image = image.astype(np.uint8)
        return _loaded(results, image.astype(np.float32 if self.to_float32 else image.dtype))


@TRANSFORMS.register_module()
class Standardise:
    """Zero mean and unit spread in each image, so that exposure and bit depth do not matter."""

    def __call__(self, results: Results) -> Results:
        return results | {"img": standardised(results["img"])}


@TRANSFORMS.register_module()
class VaryAppearance:
    """Random gamma, blur and noise. Noise is a share of the image's own spread."""

    def __init__(self, gamma: float = 1.5, blur: float = 1.5, noise: float = 0.15) -> None:
        self.gamma, self.blur, self.noise = gamma, blur, noise

    def __call__(self, results: Results) -> Results:
        image = 255 * (results["img"].clip(0) / 255) ** (self.gamma ** np.random.uniform(-1, 1))
        if np.random.rand() < 0.5:
            image = cv2.GaussianBlur(image, (0, 0), np.random.uniform(0.1, 1) * self.blur + 1e-3)
        spread = np.random.rand() * self.noise * image.std()
        results["img"] = (image + np.random.normal(0, spread, image.shape)).astype(np.float32)
        return results


@TRANSFORMS.register_module()
class RandomNegative:
    """Swaps dark and bright in half of the images. Their mean must be zero already."""

    def __call__(self, results: Results) -> Results:
        return results | {"img": -results["img"]} if np.random.rand() < 0.5 else results


@TRANSFORMS.register_module()
class ThreeChannels:
    """Repeat a grey image, for backbones that only take colour."""

    def __call__(self, results: Results) -> Results:
        return results | {"img": with_channels(results["img"], 3)}


@TRANSFORMS.register_module()
class RandomCropNearObject:
    """A random square. All but the share `anywhere` of them hold an object."""

    def __init__(self, side: int, anywhere: float) -> None:
        self.side, self.anywhere = side, anywhere

    def __call__(self, results: Results) -> Results:
        return cropped(results, (self.side, self.side), self.anywhere)


def cropped(results: Results, size: tuple[int, int], anywhere: float) -> Results:
    """A piece of at most this width and height, with the boxes whose centres lie in it."""
    image, boxes = results["img"], results["gt_bboxes"]
    whole, centres = np.array(image.shape[1::-1]), boxes.centers.numpy()
    sides = np.minimum(size, whole)
    on_object = len(centres) and np.random.rand() >= anywhere
    inside = centres[np.random.randint(len(centres))] if on_object else np.random.rand(2) * whole
    start = np.clip(np.floor(inside) - np.random.randint(sides), 0, whole - sides)
    kept = ((centres >= start) & (centres < start + sides)).all(axis=1)
    (left, top), (width, height) = start.astype(int).tolist(), sides.tolist()
    boxes = boxes[kept]
    boxes.translate_((-left, -top))
    boxes.clip_((height, width))
    return results | {
        "img": image[top : top + height, left : left + width],
        "img_shape": (height, width),
        "gt_bboxes": boxes,
        "gt_bboxes_labels": results["gt_bboxes_labels"][kept],
        "gt_ignore_flags": results["gt_ignore_flags"][kept],
    }


def _image(results: Results) -> Array:
    if "img" in results:
        return np.asarray(results["img"])
    stamp, size = file_stamp(Path(results["img_path"])), results.get("labelled_as")
    small = size is not None and size[0] * size[1] <= _MOST_REMEMBERED_PIXELS
    image = (_decoded if small else _decoded.__wrapped__)(stamp, size)
    if (labelled := results.get("labelled")) is not None and labelled.any():
        # Bands that nobody traced are painted over, or they would be learnt as background.
        image = image.copy()
        image[~labelled] = np.median(image[labelled], axis=0)
    return image


@lru_cache(maxsize=400)
def _decoded(stamp: tuple[Path, int, int], labelled_as: Size | None) -> Array:
    """Remembered, since on a GPU decoding an image takes longer than learning from it."""
    image = read_image(stamp[0], labelled_as=labelled_as)
    image.flags.writeable = False
    return image


def _loaded(results: Results, image: Array) -> Results:
    image = image if image.ndim == 2 else np.ascontiguousarray(image[..., ::-1])
    return results | {"img": image, "img_shape": image.shape[:2], "ori_shape": image.shape[:2]}
