"""An mmengine metric's side of scoring: gathering what the network found on each image."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.registry import METRICS

from sclerobench.zoo.backends.mmseg import foreground
from sclerobench.zoo.model import Detections
from sclerobench.zoo.openmmlab.build import as_names, name_outputs

register_metric = METRICS.register_module


class GatheringMetric(BaseMetric):
    """Fills `results` with each image's path and its output, as the model protocol has it."""

    def process(self, data_batch: object, data_samples: Sequence[Mapping[str, Any]]) -> None:
        for sample in data_samples:
            self.results.append((sample["img_path"], self._output(sample)))

    def _output(self, sample: Mapping[str, Any]) -> Any:
        if "seg_logits" in sample:
            return foreground(sample["seg_logits"]["data"])
        found = sample["pred_instances"]
        labels = found["labels"].tolist()
        classes = as_names((self.dataset_meta or {}).get("classes"))
        names = name_outputs(classes, max(labels, default=0) + 1)
        return Detections(
            found["bboxes"].float().cpu().numpy(),
            found["scores"].float().cpu().numpy(),
            [names[label] for label in labels],
        )
