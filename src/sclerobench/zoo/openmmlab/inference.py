"""What running an mmdet and an mmseg network have in common."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from mmengine.config import Config
from mmengine.dataset import Compose

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.zoo.checkpoints import is_ours, read_classes, read_info, required
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.devices import device, inference_precision, speed_up
from sclerobench.zoo.openmmlab import build as building

_GPU_BATCH = 8


class Predictor:
    """A network with its weights and test pipeline."""

    def __init__(self, config: Config, weights: Path) -> None:
        saved = building.read_weights(weights)
        building.drop_pretraining(config)
        self.config = config
        self.classes = saved.classes
        self.scope = building.scope_of(config)
        self.network = building.build_network(config)
        building.load_exactly(self.network, saved.tensors, weights)
        self.network.to(device()).eval()
        if (precision := inference_precision()) != torch.float32:
            speed_up(self.network, config.get("bfloat16", []), precision)
        # A CPU gains nothing from a batch.
        self.batch_size = 1 if device().type == "cpu" else _GPU_BATCH
        with building.running(self.scope, f"{config.filename}: its test pipeline cannot be built"):
            self.pipeline = Compose(_test_steps(config))

    @classmethod
    def from_card(cls, card: ModelCard, weights: Path | None) -> Self:
        weights = required(card, weights)
        if not is_ours(weights):
            return cls(building.read_config(config_path(card)), weights)
        config = building.read_config(config_path(card, read_info(weights).schedule))
        building.set_class_count(config, len(read_classes(weights)))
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
        with building.running(self.scope, failure), torch.inference_mode():
            packed = [
                self.pipeline({"img": each, "img_id": 0, "img_path": None}) for each in images
            ]
            return self.network.test_step(
                {key: [each[key] for each in packed] for key in packed[0]}
            )


def _test_steps(config: Config) -> list[Any]:
    """The steps that mmengine's own test would run, on an array and with no truth."""
    loader = config.get("test_dataloader") or config.get("val_dataloader")
    pipelines = [each["pipeline"] for each in building.sections_with("pipeline", loader)]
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
