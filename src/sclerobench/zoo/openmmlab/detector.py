"""Lets mmdet train a detector of ours, which predicts on plain torch without it."""

from abc import abstractmethod
from typing import Any

import torch
from mmengine.structures import InstanceData
from torch import Tensor, nn

from sclerobench.zoo.model import Detections

# isort: split
from mmdet.models.detectors import BaseDetector
from mmdet.registry import MODELS

__all__ = ["MODELS", "OwnDetector"]


class OwnDetector(BaseDetector):
    """Its weights are those of `network`, under the prefix `network.`. A subclass adds the loss."""

    def __init__(self, data_preprocessor: Any, network: nn.Module) -> None:
        super().__init__(data_preprocessor)
        self.network = network

    @abstractmethod
    def detections(self, outputs: Tensor, sample: Any) -> Detections:
        """One image's boxes, in its own pixels."""

    def extract_feat(self, batch_inputs: Tensor) -> Tensor:
        outputs: Tensor = self.network(batch_inputs)
        return outputs

    def _forward(self, batch_inputs: Tensor, batch_data_samples: Any = None) -> Tensor:
        return self.extract_feat(batch_inputs)

    def predict(self, batch_inputs: Tensor, batch_data_samples: list[Any]) -> list[Any]:
        for outputs, sample in zip(self.network(batch_inputs), batch_data_samples, strict=True):
            found = self.detections(outputs, sample)
            sample.pred_instances = InstanceData(
                bboxes=torch.from_numpy(found.xyxy),
                scores=torch.from_numpy(found.scores),
                labels=torch.zeros(len(found.scores), dtype=torch.long),
            )
        return batch_data_samples
