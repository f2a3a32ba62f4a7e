"""Getting outputs from an mmdet or mmseg network: by running it, or during its own validation."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.evaluator import BaseMetric
from mmengine.registry import METRICS

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.zoo.checkpoints import is_ours, read_classes, read_info, required
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.devices import device, inference_precision, speed_up
from sclerobench.zoo.model import Detections
from sclerobench.zoo.openmmlab import build

_GPU_BATCH = 8

register_metric = METRICS.register_module


class Predictor:
    """A network with its weights and test pipeline."""

    def __init__(self, config: Config, weights: Path) -> None:
        saved = build.read_weights(weights)
        build.drop_pretraining(config)
        self.config = config
        self.classes = saved.classes
        self.scope = build.scope_of(config)
        self.network = build.build_network(config)
        build.load_exactly(self.network, saved.tensors, weights)
        self.network.to(device()).eval()
        if (precision := inference_precision()) != torch.float32:
            speed_up(self.network, config.get("bfloat16", []), precision)
        # A CPU gains nothing from a batch.
        self.batch_size = 1 if device().type == "cpu" else _GPU_BATCH
        with build.running(self.scope, f"{config.filename}: its test pipeline cannot be built"):
            self.pipeline = Compose(_test_steps(config))

    @classmethod
    def from_card(cls, card: ModelCard, weights: Path | None) -> Self:
        weights = required(card, weights)
        if not is_ours(weights):
            return cls(build.read_config(config_path(card)), weights)
        config = build.read_config(config_path(card, read_info(weights).schedule))
        build.set_class_count(config, len(read_classes(weights)))
        return cls(config, weights)

    def run(self, image: Array) -> Any:
        """The network's data sample for one image."""
        return self._run_batch([image])[0]

    def run_all(self, images: Sequence[Array]) -> list[Any]:
        """Only images of one size share a batch: padding would let neighbours change a result."""
        by_size = defaultdict(list)
        for index, image in enumerate(images):
            by_size[image.shape].append(index)
        found: dict[int, Any] = {}
        for indices in by_size.values():
            for start in range(0, len(indices), self.batch_size):
                batch = indices[start : start + self.batch_size]
                found.update(zip(batch, self._run_batch([images[i] for i in batch]), strict=True))
        return [found[index] for index in range(len(images))]

    def _run_batch(self, images: Sequence[Array]) -> Any:
        height, width = images[0].shape[:2]
        failure = f"{self.config.filename}: fails on an image of {width}x{height}"
        with build.running(self.scope, failure), torch.inference_mode():
            packed = [
                self.pipeline({"img": each, "img_id": 0, "img_path": None}) for each in images
            ]
            return self.network.test_step(
                {key: [each[key] for each in packed] for key in packed[0]}
            )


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
        classes = build.as_names((self.dataset_meta or {}).get("classes"))
        names = build.name_outputs(classes, max(labels, default=0) + 1)
        return Detections(
            found["bboxes"].float().cpu().numpy(),
            found["scores"].float().cpu().numpy(),
            [names[label] for label in labels],
        )


def foreground(seg_logits: torch.Tensor) -> Array:
    """For each pixel, the probability that it is not background (class 0)."""
    output = seg_logits.float().cpu()
    # mmseg has already put a single channel through the sigmoid.
    return (output[0] if len(output) == 1 else 1 - output.softmax(dim=0)[0]).numpy()


def _test_steps(config: Config) -> list[Any]:
    """The steps that mmengine's own test would run, on an array and with no truth."""
    loader = config.get("test_dataloader") or config.get("val_dataloader")
    pipelines = [each["pipeline"] for each in build.sections_with("pipeline", loader)]
    steps = next(filter(None, [*pipelines, config.get("test_pipeline")]), None)
    if steps is None:
        raise InputError(f"{config.filename}: it has no `test_dataloader` or `test_pipeline`.")
    kept = []
    for step in steps:
        # In mmengine's newer style of config, a type is the class itself.
        name = getattr(step["type"], "__name__", step["type"]).rpartition(".")[2]
        if name in ("LoadImageFromFile", "LoadImageFromNDArray"):
            kept.append(dict(step, type="LoadLikeFile"))
        elif name != "LoadAnnotations":
            kept.append(step)
    return kept
