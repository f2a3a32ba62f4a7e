"""What running an mmdet and an mmseg network have in common."""

from pathlib import Path
from typing import Any, Self

import torch
from mmengine.config import Config
from mmengine.dataset import Compose

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.zoo.checkpoints import is_ours, read_classes, read_info
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.openmmlab import building
from sclerobench.zoo.openmmlab.compatibility import device


class Predictor:
    """A network with its weights and test pipeline. It always runs in float32."""

    def __init__(self, config: Config, weights: Path) -> None:
        saved = building.read_weights(weights)
        building.drop_pretraining(config)
        self.config = config
        self.classes = saved.classes
        self.scope = building.scope_of(config)
        self.network = building.build_network(config)
        building.load_exactly(self.network, saved.tensors, weights)
        self.network.to(device()).eval()
        with building.running(self.scope, f"{config.filename}: its test pipeline cannot be built"):
            self.pipeline = Compose(_test_steps(config))

    @classmethod
    def from_card(cls, card: ModelCard, weights: Path | None) -> Self:
        if weights is None:
            raise InputError(f"{card.name} has no weights. Train it with `bench train`.")
        if not is_ours(weights):
            return cls(building.read_config(config_path(card)), weights)
        config = building.read_config(config_path(card, read_info(weights).schedule))
        building.set_class_count(config, len(read_classes(weights)))
        return cls(config, weights)

    def run(self, image: Array) -> Any:
        """One image at a time, since a batch's padding would let neighbours change the result."""
        failure = f"{self.config.filename}: fails on an image of {image.shape[1]}x{image.shape[0]}"
        with building.running(self.scope, failure), torch.inference_mode():
            packed = self.pipeline({"img": image, "img_id": 0, "img_path": None})
            return self.network.test_step({key: [value] for key, value in packed.items()})[0]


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
