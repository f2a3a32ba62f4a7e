"""The examples that eggnet learns from: small crops, zoomed to suit their eggs, and varied."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from mmengine.registry import FUNCTIONS, TRANSFORMS
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.dataset import Dataset
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.zoo.openmmlab.transforms import Results
from sclerobench.zoo.pixels import as_bytes, local_contrast, with_zoom
from sclerobench.zoo.tiles import BEST_SIZE, box_sizes, usual_sizes
from sclerobench.zoo.training.dataloader import labelled_records

_WANTED_SIZES, _ALLOWED_SIZES = (11, 80), (8, 110)
"""In a crop's pixels. Other eggs count as background, which is how the wrong zoom shows itself."""
_THINNEST = 2.5
_NEARLY_WHOLE = 0.9
_USUAL_OCTAVES, _ANY_OCTAVES = (-0.55, 0.55), (-3, 2.3)
_KEPT_SIDE, _KEPT_ZOOM, _KEPT_BYTES = 800, 1.5, 2**30


@FUNCTIONS.register_module()
def sized_records(dataset: Dataset, classes: Sequence[str]) -> list[Results]:
    """Each image with its boxes, and the usual size of its eggs."""
    sizes = usual_sizes(dataset.truth_as(Boxes)).tolist()
    records = labelled_records(dataset, classes, "mmdet")
    return [each | {"egg_size": size} for each, size in zip(records, sizes, strict=True)]


@TRANSFORMS.register_module()
class CropEggs:
    """At most `side` pixels square of RGB, with its `boxes`, and which of them are `wanted`.

    The share `anywhere` is not placed on an egg, and the share `any_zoom` is far too near or too
    far, as in the search for a photograph's zoom. An egg that the crop cuts is wanted only with
    `cut_eggs`: without it, the labels alone say whether an egg at the edge counts.
    """

    def __init__(self, side: int, anywhere: float, any_zoom: float, cut_eggs: bool) -> None:
        self.side, self.anywhere, self.any_zoom, self.cut_eggs = side, anywhere, any_zoom, cut_eggs
        self.kept: dict[str, tuple[Array, tuple[float, float]]] = {}
        self.room = _KEPT_BYTES

    def __call__(self, results: Results) -> Results:
        image, shrunk_by = self._image(results)
        eggs, usual = results["instances"], results["egg_size"] * shrunk_by[0]
        boxes = np.reshape([egg["bbox"] for egg in eggs], (-1, 4)) * np.tile(shrunk_by, 2)
        # No zoom is the right one for an empty image, so the search may settle on any.
        any_zoom = np.random.rand() < (self.any_zoom if eggs else 0.5)
        octaves = _ANY_OCTAVES if any_zoom else _USUAL_OCTAVES
        zoom = BEST_SIZE / usual * 2 ** np.random.uniform(*octaves)
        whole = np.array(image.shape[1::-1])
        sides = np.minimum(np.ceil(self.side / zoom), whole).astype(int)
        middle = np.random.rand(2) * whole
        if eggs and np.random.rand() >= self.anywhere:
            middle = boxes[np.random.randint(len(boxes))].reshape(2, 2).mean(axis=0)
        start = np.clip(middle.astype(int) - np.random.randint(sides), 0, whole - sides)
        (left, top), (right, bottom) = start, start + sides
        crop, zooms = with_zoom(image[top:bottom, left:right], min(zoom, self.side / sides.max()))

        boxes = (boxes - np.tile(start, 2)) * np.tile(zooms, 2)
        visible, inside = visible_parts(boxes, crop.shape[1::-1])
        # An egg that the image's own edge has cut has a small box, but is no smaller an egg.
        sizes = np.maximum(box_sizes(boxes), usual * zooms[0])
        wanted = ~np.array([egg["ignore_flag"] for egg in eggs], dtype=bool)
        wanted &= sizes.clip(*_WANTED_SIZES) == sizes
        if not self.cut_eggs:
            wanted &= box_sizes(visible) >= _NEARLY_WHOLE * box_sizes(boxes)
        kept = inside & (sizes.clip(*_ALLOWED_SIZES) == sizes)
        return {"img": crop, "boxes": visible[kept], "wanted": wanted[kept]}

    def _image(self, results: Results) -> tuple[Array, tuple[float, float]]:
        """Shrunk as far as its eggs allow, and kept, since decoding takes longer than a step."""
        path = results["img_path"]
        if path in self.kept:
            return self.kept[path]
        image = as_bytes(read_image(Path(path), labelled_as=results["labelled_as"]))
        needed = max(_KEPT_ZOOM * BEST_SIZE / results["egg_size"], _KEPT_SIDE / max(image.shape))
        shrunk = with_zoom(image, min(1, needed))
        if shrunk[0].nbytes <= self.room:
            self.kept[path], self.room = shrunk, self.room - shrunk[0].nbytes
        return shrunk


def visible_parts(boxes: Floats, size: Sequence[int]) -> tuple[Floats, Bools]:
    """The box about what a frame of this width and height leaves of each oval, and if any is left.

    A sliver of an egg is much shorter than the egg, and people draw it so.
    """
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    outside = (centres - centres.clip(0, size)) / halves
    reach = halves * np.sqrt((1 - outside[:, ::-1] ** 2).clip(0))
    visible = np.hstack([centres - reach, centres + reach]).clip(0, np.tile(size, 2))
    return visible, (visible[:, 2:] - visible[:, :2]).min(axis=1, initial=np.inf) >= _THINNEST


@TRANSFORMS.register_module()
class TurnEggs:
    """Any of the eight flips and quarter turns."""

    def __call__(self, results: Results) -> Results:
        image, boxes = results["img"], results["boxes"]
        if np.random.rand() < 0.5:
            image, boxes = cv2.transpose(image), boxes[:, [1, 0, 3, 2]]
        for axis in np.flatnonzero(np.random.rand(2) < 0.5).tolist():
            image = cv2.flip(image, 1 - axis)
            boxes[:, [axis, axis + 2]] = image.shape[1 - axis] - boxes[:, [axis + 2, axis]]
        return results | {"img": image, "boxes": boxes}


@TRANSFORMS.register_module()
class VaryCamera:
    """Random exposure, white balance, gamma, blur and noise, each up to the amount given.

    The share `grey` of the crops lose their colour, and the share `any_hue` have theirs swapped.
    """

    def __init__(
        self, exposure: float, gamma: float, noise: float, grey: float, any_hue: float
    ) -> None:
        self.exposure, self.gamma, self.noise = exposure, gamma, noise
        self.grey, self.any_hue = grey, any_hue

    def __call__(self, results: Results) -> Results:
        uniform = np.random.uniform
        mixing = np.diag(self.exposure ** uniform(-1, 0.4) * 1.15 ** uniform(-1, 1, 3))
        if uniform() < self.any_hue:
            mixing = np.random.permutation(mixing)
        if uniform() < self.grey:
            mixing = np.tile(mixing.mean(axis=0), (3, 1))
        curve = 255 * np.linspace(0, 1, 256, dtype=np.float32) ** self.gamma ** uniform(-1, 1)
        image = cv2.LUT(cv2.transform(results["img"], mixing), curve)
        if uniform() < 0.4:
            image = cv2.GaussianBlur(image, (5, 5), uniform(0.3, 1.1))
        start = np.random.randint(len(_white_noise()) - image.size)
        noise = _white_noise()[start : start + image.size].reshape(image.shape)
        return results | {"img": cv2.scaleAdd(noise, self.noise * uniform() ** 2, image)}


@cache
def _white_noise() -> Array:
    """Drawn once, since fresh noise would take longer than all the rest of a crop."""
    return np.random.default_rng(0).standard_normal(2**21, np.float32)


@FUNCTIONS.register_module()
def batch_of_eggs(crops: Sequence[Results]) -> dict[str, Tensor]:
    """As the network sees them. Images are padded to one size, and boxes with empty ones."""
    height, width = (
        -(-max(each["img"].shape[axis] for each in crops) // 16) * 16 for axis in (0, 1)
    )
    inputs = np.zeros((len(crops), height, width, 3), np.float32)
    for padded, crop in zip(inputs, crops, strict=True):
        padded[: len(crop["img"]), : crop["img"].shape[1]] = local_contrast(crop["img"])
    boxes, wanted = (
        pad_sequence([torch.from_numpy(each[key]) for each in crops], batch_first=True)
        for key in ("boxes", "wanted")
    )
    images = torch.from_numpy(inputs).half().permute(0, 3, 1, 2)
    return {"inputs": images, "boxes": boxes.float(), "wanted": wanted}
