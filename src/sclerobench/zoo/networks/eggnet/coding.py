"""Between boxes and the network's outputs, which have one box a cell."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou, nms

from sclerobench.zoo.model import Detections

CELL = 8
SCORE_FLOOR = 0.02

_SPREAD = 0.15
"""Of the bell about a centre, as a share of the box's sides."""
_SAME_EGG = 0.5
_WORTH_A_VOTE = 0.15
_MOST_CANDIDATES = 3000


class Targets(NamedTuple):
    heat: Tensor
    """Shape (cells,): 1 at a centre, falling away to 0 well inside the box."""
    box: Tensor
    """Shape (cells, 4): the box whose bell is highest there."""
    share: Tensor
    """Shape (cells,). Each box's add up to 1, so that a small egg counts as a large one does."""


def encode(boxes: Tensor, outputs: Tensor) -> Targets:
    """For one image's boxes, in pixels, and outputs of shape (5, rows, columns)."""
    middles = _middles(outputs)
    if len(boxes) == 0:
        nothing = middles.new_zeros(len(middles))
        return Targets(nothing, middles.repeat(1, 2), nothing)
    spreads = (_SPREAD * (boxes[:, 2:] - boxes[:, :2])).clamp(min=CELL / 2)
    offsets = middles[:, None] - (boxes[:, :2] + boxes[:, 2:]) / 2
    bells = torch.exp(-0.5 * (offsets / spreads).square().sum(dim=2))
    heat, owner = (bells / bells.amax(dim=0).clamp(min=1e-6)).max(dim=1)
    weight = heat * (heat > 0.1)
    totals = heat.new_zeros(len(boxes)).index_add_(0, owner, weight)
    return Targets(heat, boxes[owner], weight / totals[owner].clamp(min=1e-6))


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
