"""The training of eggnet: its targets, its loss and its crops."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from mmengine.registry import FUNCTIONS, TRANSFORMS
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.dataset import Dataset
from sclerobench.core.images import read_image
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.zoo.backends.eggnet import CELL, decode
from sclerobench.zoo.model import Detections
from sclerobench.zoo.networks.eggnet import Eggnet
from sclerobench.zoo.openmmlab.detector import MODELS, OwnDetector
from sclerobench.zoo.openmmlab.transforms import Results
from sclerobench.zoo.pixels import as_bytes, local_contrast, with_zoom
from sclerobench.zoo.tiles import BEST_SIZE, box_sizes, usual_sizes
from sclerobench.zoo.training.dataloader import labelled_records

_SEEN_SIZES = (11, 100)
"""In a crop's pixels. Other eggs count as background, which is how the wrong zoom shows itself."""
_THINNEST = 2.5
_LEAST_VARIANCE = 0.3
"""As a share of the median in a layer."""
_SPREAD = 0.15
"""Of the bell about a centre, as a share of the box's sides."""
_KEPT_SIDE, _KEPT_ZOOM, _KEPT_BYTES = 800, 1.3, 2**30


@MODELS.register_module()
class EggnetDetector(OwnDetector):
    def __init__(self, data_preprocessor: Any, pretrained: bool, test_cfg: Any = None) -> None:
        super().__init__(data_preprocessor, Eggnet(pretrained))
        self.pretrained = pretrained

    def train(self, mode: bool = True) -> Self:
        """Only ImageNet's batch statistics are worth keeping as they are."""
        super().train(mode)
        self.network.get_submodule("backbone.trunk").train(mode and not self.pretrained)
        return self

    def loss(self, batch_inputs: Tensor, batch_data_samples: list[Any]) -> dict[str, Tensor]:
        centres, boxes, eggs = [], [], 0
        for cells, sample in zip(self.network(batch_inputs), batch_data_samples, strict=True):
            heat, box, share = encode(sample.gt_instances.bboxes, cells)
            counted = encode(sample.ignored_instances.bboxes, cells).heat <= heat.clamp(min=0.01)
            logit = cells[0].flatten()
            surprise = functional.binary_cross_entropy_with_logits(logit, heat, reduction="none")
            # Quality focal loss (Li et al. 2020): cells that are right already count for little.
            centres.append(surprise * (logit.sigmoid() - heat).square() * counted)
            boxes.append(share * generalized_box_iou_loss(cell_boxes(cells), box))
            eggs += len(sample.gt_instances)
        self._floor_variances()
        return {
            "loss_centre": torch.cat(centres).sum() / max(eggs, 1),
            "loss_box": 2 * torch.cat(boxes).sum() / max(eggs, 1),
        }

    def _floor_variances(self) -> None:
        """A channel that hardly ever fires would be multiplied by hundreds on the day it does."""
        for layer in self.modules():
            if layer.training and (variance := getattr(layer, "running_var", None)) is not None:
                variance.data.clamp_(min=_LEAST_VARIANCE * variance.quantile(0.5).item())

    def detections(self, outputs: Tensor, sample: Any) -> Detections:
        return decode(outputs.detach().cpu().numpy(), sample.scale_factor, sample.ori_shape[::-1])


class CellTargets(NamedTuple):
    heat: Tensor
    """Shape (cells,): 1 at a centre, falling away to 0 well inside the box."""
    box: Tensor
    """Shape (cells, 4): the box whose bell is highest there."""
    share: Tensor
    """Shape (cells,). Each box's add up to 1, so that a small egg counts as a large one does."""


def encode(boxes: Tensor, outputs: Tensor) -> CellTargets:
    """For one image's boxes, in pixels, and outputs of shape (5, rows, columns)."""
    middles = _middles(outputs)
    if len(boxes) == 0:
        nothing = middles.new_zeros(len(middles))
        return CellTargets(nothing, middles.repeat(1, 2), nothing)
    spreads = (_SPREAD * (boxes[:, 2:] - boxes[:, :2])).clamp(min=CELL / 2)
    offsets = middles[:, None] - (boxes[:, :2] + boxes[:, 2:]) / 2
    bells = torch.exp(-0.5 * (offsets / spreads).square().sum(dim=2))
    heat, owner = (bells / bells.amax(dim=0).clamp(min=1e-6)).max(dim=1)
    weight = heat * (heat > 0.1)
    totals = heat.new_zeros(len(boxes)).index_add_(0, owner, weight)
    return CellTargets(heat, boxes[owner], weight / totals[owner].clamp(min=1e-6))


def cell_boxes(outputs: Tensor) -> Tensor:
    """Shape (cells, 4), in pixels."""
    cells = outputs.flatten(1).T
    centres, halves = _middles(outputs) + CELL * cells[:, 1:3], CELL / 2 * cells[:, 3:].exp()
    return torch.cat([centres - halves, centres + halves], dim=1)


def _middles(outputs: Tensor) -> Tensor:
    """The x and y of each cell, row by row."""
    rows, columns = (torch.arange(count, device=outputs.device) for count in outputs.shape[1:])
    return CELL * (torch.cartesian_prod(rows, columns).reshape(-1, 2).flip(1) + 0.5)


@FUNCTIONS.register_module()
def sized_records(dataset: Dataset, classes: Sequence[str]) -> list[Results]:
    """Each image with its boxes, and the usual size of its eggs."""
    sizes = usual_sizes(dataset.truth_as(Boxes)).tolist()
    records = labelled_records(dataset, classes, "mmdet")
    return [each | {"egg_size": size} for each, size in zip(records, sizes, strict=True)]


@TRANSFORMS.register_module()
class CropEggs:
    """A square of RGB, zoomed so that its eggs are near the size that eggnet sees best.

    It follows `LoadAnnotations`. The share `anywhere` is not placed on an egg, and the share
    `any_zoom` is up to eight times too near or too far.
    """

    def __init__(self, side: int, anywhere: float, any_zoom: float) -> None:
        self.side, self.anywhere, self.any_zoom = side, anywhere, any_zoom
        self.kept: dict[str, tuple[Array, tuple[float, float]]] = {}
        self.room = _KEPT_BYTES

    def __call__(self, results: Results) -> Results:
        image, shrunk_by = self._image(results)
        boxes = results["gt_bboxes"].numpy() * np.tile(shrunk_by, 2)
        octaves = 3 if np.random.rand() < self.any_zoom else 0.6
        zoom = (
            BEST_SIZE
            / results["egg_size"]
            / shrunk_by[0]
            * 2 ** np.random.uniform(-octaves, octaves)
        )
        whole = np.array(image.shape[1::-1])
        sides = np.minimum(np.ceil(self.side / zoom), whole).astype(int)
        middle = np.random.rand(2) * whole
        if len(boxes) and np.random.rand() >= self.anywhere:
            middle = boxes[np.random.randint(len(boxes))].reshape(2, 2).mean(axis=0)
        start = np.clip(middle.astype(int) - np.random.randint(sides), 0, whole - sides)
        (left, top), (right, bottom) = start, start + sides
        crop, zooms = with_zoom(image[top:bottom, left:right], min(zoom, self.side / sides.max()))
        boxes = (boxes - np.tile(start, 2)) * np.tile(zooms, 2)
        sizes = box_sizes(boxes)
        visible, inside = visible_parts(boxes, crop.shape[1::-1])
        # An egg that the image's own edge has cut has a small box, but is no smaller an egg.
        usual = results["egg_size"] * shrunk_by[0] * zooms[0]
        kept = inside & (np.maximum(sizes, usual) >= _SEEN_SIZES[0]) & (sizes <= _SEEN_SIZES[1])
        return results | {
            "img": crop.astype(np.float32),
            "img_shape": crop.shape[:2],
            "gt_bboxes": type(results["gt_bboxes"])(visible[kept], dtype=torch.float32),
            "gt_bboxes_labels": results["gt_bboxes_labels"][kept],
            "gt_ignore_flags": results["gt_ignore_flags"][kept],
        }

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
class VaryColours:
    """Random exposure and white balance. The share `grey` of the images lose their colour."""

    def __init__(self, exposure: float, balance: float, grey: float) -> None:
        self.exposure, self.balance, self.grey = exposure, balance, grey

    def __call__(self, results: Results) -> Results:
        gains = self.exposure ** np.random.uniform(-1, 0.5) * self.balance ** np.random.uniform(
            -1, 1, 3
        )
        mixing = (
            np.full((3, 3), gains.mean() / 3) if np.random.rand() < self.grey else np.diag(gains)
        )
        return results | {"img": (results["img"] @ mixing.astype(np.float32)).clip(0, 255)}


@TRANSFORMS.register_module()
class LocalContrast:
    def __call__(self, results: Results) -> Results:
        return results | {"img": local_contrast(results["img"])}
