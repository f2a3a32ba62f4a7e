"""Eggnet, our compact egg detector: a mobile backbone, and one map of centres and boxes.

It runs on plain torch, which starts seconds sooner than the mmdet that trains it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_iou, nms

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.classifiers.backbones import TimmStages, as_batch
from sclerobench.zoo.devices import device, fuse_batch_norms, inference_precision, speed_up
from sclerobench.zoo.model import Detections
from sclerobench.zoo.pixels import on_byte_scale, standardised, with_channels, with_longer_side
from sclerobench.zoo.weights import load_own

SIDE = 320
"""As in the configs' pipelines."""
_PADDED_TO = 32

OUTPUTS = ("centre", "x", "y", "log_width", "log_height")
"""A cell's logit of being a centre; then its box, in cells and from the cell's own middle."""
_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
_STAGES = (2, 3)
_BLOCKS = 3
_CHANNELS = 48
_PRIORS = (-2.5, 0.0, 0.0, 1.8, 1.8)

CELL = 8
SCORE_FLOOR = 0.02
_SPREAD = 0.15
"""Of the bell about a centre, as a share of the box's sides."""
_SAME_EGG = 0.5
_WORTH_A_VOTE = 0.15
_MOST_CANDIDATES = 3000


def _layer(channels: int, kernel: int, dilation: int = 1) -> nn.Sequential:
    padding = kernel // 2 * dilation
    conv = nn.Conv2d(channels, _CHANNELS, kernel, 1, padding, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(_CHANNELS), nn.ReLU(inplace=True))


class Eggnet(nn.Module):
    """From standardised RGB to (batch, len(OUTPUTS), rows, columns), a cell for 8 by 8 pixels."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.backbone = TimmStages(_BACKBONE, _STAGES, pretrained)
        # timm would run the later blocks too, and throw their output away.
        del self.backbone.trunk.blocks[_BLOCKS:]
        fine, coarse = self.backbone.trunk.feature_info.channels()
        self.fine = _layer(fine, 1)
        self.coarse = nn.Sequential(_layer(coarse, 1), _layer(_CHANNELS, 3))
        self.merged = nn.Sequential(_layer(_CHANNELS, 3), _layer(_CHANNELS, 3, dilation=2))
        self.head = nn.Conv2d(_CHANNELS, len(OUTPUTS), 3, padding=1)
        nn.init.normal_(self.head.weight, std=0.005)

    def forward(self, images: Tensor) -> Tensor:
        fine, coarse = self.backbone(images)
        context = functional.interpolate(self.coarse(coarse), fine.shape[2:], mode="bilinear")
        outputs: Tensor = self.head(self.merged(self.fine(fine) + context))
        return outputs + outputs.new_tensor(_PRIORS)[:, None, None]


class EggnetModel:
    def __init__(self, card: ModelCard, weights: Path | None) -> None:
        self.network = Eggnet(pretrained=False)
        load_own(self.network, card, weights)
        fuse_batch_norms(self.network)
        self.network.to(device()).to(memory_format=torch.channels_last)
        speed_up(self.network, ["backbone"], inference_precision())

    @torch.inference_mode()
    def predict(self, images: Sequence[Array]) -> list[Detections]:
        # All are shrunk first: OpenCV's threads and torch's slow each other when they alternate.
        prepared = [(*_prepared(image), image.shape[1::-1]) for image in images]
        return [
            decode(self.network(as_batch([pixels]))[0], zoom, (width, height))
            for pixels, zoom, (width, height) in prepared
        ]


def load(card: ModelCard, weights: Path | None) -> EggnetModel:
    return EggnetModel(card, weights)


def _prepared(image: Array) -> tuple[Array, tuple[float, float]]:
    small, zoom = with_longer_side(image, SIDE)
    pixels = standardised(on_byte_scale(with_channels(small, 3)))
    padding = [(0, -length % _PADDED_TO) for length in pixels.shape[:2]]
    return np.pad(pixels, [*padding, (0, 0)]).transpose(2, 0, 1), zoom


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


def decode(outputs: Tensor, zoom: tuple[float, float], size: tuple[int, int]) -> Detections:
    """Boxes on a photograph of this width and height, which was resized by `zoom`."""
    if not outputs.isfinite().all():
        return Detections.broken()
    heat = outputs[0].sigmoid().flatten()
    likely = heat.argsort(descending=True, stable=True)[:_MOST_CANDIDATES]
    likely = likely[heat[likely] >= SCORE_FLOOR]
    boxes, heat = cell_boxes(outputs)[likely], heat[likely]
    kept = nms(boxes, heat, _SAME_EGG)
    # The cells about a centre see the same egg, and their mean is steadier than any one of them.
    # The many faint cells would cost most of the time here, and have almost no say.
    voters, clear = heat >= _WORTH_A_VOTE, kept[heat[kept] >= _WORTH_A_VOTE]
    votes = (box_iou(boxes[clear], boxes[voters]) > 0.6) * heat[voters].square()
    boxes[clear] = functional.normalize(votes, p=1, dim=1) @ boxes[voters]
    corners = boxes[kept].double().cpu().numpy() / np.tile(zoom, 2)
    return Detections(corners.clip(0, np.tile(size, 2)), heat[kept].double().cpu().numpy())


def _middles(outputs: Tensor) -> Tensor:
    """The x and y of each cell, row by row."""
    rows, columns = (torch.arange(count, device=outputs.device) for count in outputs.shape[1:])
    return CELL * (torch.cartesian_prod(rows, columns).reshape(-1, 2).flip(1) + 0.5)
