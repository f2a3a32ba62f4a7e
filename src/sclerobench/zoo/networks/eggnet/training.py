"""The training of eggnet: its targets and its loss, for a whole batch at once."""

from functools import partial
from typing import Any, NamedTuple, Self

import torch
from mmengine.model import BaseModel
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from sclerobench.zoo.backends.eggnet import CELL
from sclerobench.zoo.networks.eggnet import Eggnet

_SPREAD = 0.15
"""Of the bell about a centre, as a share of the box's sides."""


@MODELS.register_module()
class TrainableEggnet(BaseModel):
    """The submodule `keep_statistics` keeps its batch norms' statistics, as a few crops of one
    laboratory's photographs give worse ones. `test_cfg` holds the score floor for the checkpoint.
    """

    def __init__(self, pretrained: bool, keep_statistics: str | None, test_cfg: Any) -> None:
        super().__init__()
        self.network, self.keep_statistics = Eggnet(pretrained), keep_statistics
        for layer in self.modules():
            # A CPU takes eight times as long over these in bfloat16.
            if isinstance(layer, nn.Conv2d) and layer.kernel_size == (5, 5):
                vars(layer)["forward"] = partial(_in_float32, layer)

    def init_weights(self) -> None:
        """The network has drawn its own."""

    def train(self, mode: bool = True) -> Self:
        for layer in self.modules():
            layer.training = mode
        if self.keep_statistics:
            nn.Module.train(self.get_submodule(self.keep_statistics), False)
        return self

    def forward(
        self, inputs: Tensor, boxes: Tensor, wanted: Tensor, mode: str
    ) -> dict[str, Tensor]:
        outputs = self.network(inputs.float())
        heat, box, share, counted = encode(boxes, wanted, outputs)
        logits, eggs = outputs[:, 0].flatten(1), wanted.sum().clamp(min=len(inputs))
        surprise = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
        # Quality focal loss (Li et al. 2020): cells that are right already count for little.
        centres = surprise * (logits.sigmoid() - heat).square() * counted
        misfit = share * generalized_box_iou_loss(cell_boxes(outputs), box)
        return {"loss_centre": centres.sum() / eggs, "loss_box": 2 * misfit.sum() / eggs}


def _in_float32(layer: nn.Conv2d, inputs: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(layer, inputs.float())


class CellTargets(NamedTuple):
    """Each has the shape (batch, cells), and `box` a last axis of 4."""

    heat: Tensor
    """1 at a centre, falling away to 0 well inside the box."""
    box: Tensor
    """The box whose bell is highest there."""
    share: Tensor
    """Each box's add up to 1, so that a small egg counts as a large one does."""
    counted: Tensor
    """False about the centre of a box that is not wanted, where any answer will do."""


def encode(boxes: Tensor, wanted: Tensor, outputs: Tensor) -> CellTargets:
    """For boxes of shape (batch, boxes, 4), in pixels. Those of no size are padding."""
    boxes, wanted = functional.pad(boxes, (0, 0, 0, 1)), functional.pad(wanted, (0, 1))
    sides, centres = boxes[..., 2:] - boxes[..., :2], (boxes[..., :2] + boxes[..., 2:]) / 2
    spreads = (_SPREAD * sides).clamp(min=CELL / 2)
    across, down = (
        (-0.5 * ((middles[:, None] - centres[:, None, :, n]) / spreads[:, None, :, n]) ** 2).exp()
        for n, middles in enumerate(_middles(outputs))
    )
    across, down = (each / each.amax(1, keepdim=True).clamp(min=1e-6) for each in (across, down))
    bells = (down[:, :, None] * (across * (sides[:, None, :, 0] > 0))[:, None]).flatten(1, 2)
    highest, owner = bells.max(dim=2)
    is_wanted = wanted.gather(1, owner)
    heat = highest * is_wanted
    weight = heat * (heat > 0.1)
    totals = torch.zeros_like(boxes[..., 0]).scatter_add_(1, owner, weight)
    share = weight / totals.gather(1, owner).clamp(min=1e-6)
    box = boxes.gather(1, owner[..., None].expand(-1, -1, 4))
    return CellTargets(heat, box, share, is_wanted | (highest < 0.01))


def cell_boxes(outputs: Tensor) -> Tensor:
    """Shape (batch, cells, 4), in pixels."""
    cells = outputs.flatten(2).mT
    middles = torch.stack(torch.meshgrid(*_middles(outputs), indexing="xy"), dim=2).flatten(0, 1)
    centres, halves = middles + CELL * cells[..., 1:3], CELL / 2 * cells[..., 3:].clamp(max=6).exp()
    return torch.cat([centres - halves, centres + halves], dim=2)


def _middles(outputs: Tensor) -> list[Tensor]:
    """The x of each column of cells, and the y of each row."""
    return [CELL * (torch.arange(outputs.shape[n], device=outputs.device) + 0.5) for n in (3, 2)]
