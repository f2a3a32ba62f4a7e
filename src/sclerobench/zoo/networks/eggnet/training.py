"""Eggnet as an mmdet detector."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from sclerobench.zoo.backends.eggnet import Eggnet, cell_boxes, decode, encode
from sclerobench.zoo.model import Detections
from sclerobench.zoo.openmmlab.detector import MODELS, OwnDetector


@MODELS.register_module()
class EggnetDetector(OwnDetector):
    def __init__(self, data_preprocessor: Any, pretrained: bool, test_cfg: Any = None) -> None:
        super().__init__(data_preprocessor, Eggnet(pretrained))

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
        return {
            "loss_centre": torch.cat(centres).sum() / max(eggs, 1),
            "loss_box": 2 * torch.cat(boxes).sum() / max(eggs, 1),
        }

    def detections(self, outputs: Tensor, sample: Any) -> Detections:
        return decode(outputs, sample.scale_factor, sample.ori_shape[::-1])
