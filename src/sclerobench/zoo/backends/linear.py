"""A frozen backbone with a linear head, which fits in seconds and needs no training loop."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine.config import Config

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.files import file_stamp
from sclerobench.core.images import read_image
from sclerobench.core.progress import progress
from sclerobench.zoo.classifiers.backbones import as_batch, backbone, heat_over
from sclerobench.zoo.classifiers.classifier import (
    Classifier,
    ClassifierCheckpoint,
    HeatMap,
    Inspection,
    LabelledImages,
    NetworkOutputs,
    examples_of,
    read_classifier,
    refuse_init,
    write_classifier,
)
from sclerobench.zoo.classifiers.frames import Framing, show_round_eggs
from sclerobench.zoo.classifiers.linear_head import LinearHead, fit_head
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.curves import write_curves
from sclerobench.zoo.devices import device
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.openmmlab import build

_BATCH_PIXELS = 2**18
_HEAT_BLUR = 0.04

POOLINGS = ("mean", "spread", "centre", "peak")
_CENTRE_WIDTH = 0.3


class Linear(Classifier):
    def __init__(self, card: ModelCard, saved: ClassifierCheckpoint, weights: Path) -> None:
        super().__init__(saved)
        config = build.read_config(config_path(card, saved.schedule))
        offered = [Framing(**each) for each in (*config.framings, *config.get("egg_framings", ()))]
        fitting = [each for each in offered if repr(each) == saved.choices["framing"]]
        if not fitting:
            raise InputError(f"The config of {card.name} no longer fits {weights}. Train it again.")
        self.framing, self.poolings = fitting[0], saved.choices["poolings"]
        tensors = {name: torch.from_numpy(each) for name, each in saved.tensors.items()}
        self.weight, self.bias = (tensors.pop(name).to(device()) for name in ("weight", "bias"))
        self.trunk = _trunk(config, pretrained=False)
        build.load_exactly(self.trunk, tensors, weights)

    @property
    def crops_to_egg(self) -> bool:
        return self.framing.subject == "egg"

    def outputs(self, images: Sequence[Array]) -> NetworkOutputs:
        inputs = [self.framing.standardised(self.framing.frame(each)) for each in images]
        return self._outputs_of(_features(self.trunk, inputs, self.poolings))

    @torch.no_grad()
    def inspect(self, image: Array) -> Inspection:
        frame = self.framing.frame_about(image, egg := self.framing.egg_in(image))
        maps = self.trunk(as_batch([self.framing.standardised(frame)]))
        outputs = self._outputs_of(pooled_features(maps, self.poolings).cpu().numpy())
        return Inspection(outputs, partial(self._heat_map, frame, maps), egg)

    def _outputs_of(self, pooled: Array) -> NetworkOutputs:
        features = pooled.reshape(len(pooled), -1)
        return NetworkOutputs(
            features @ self.weight.cpu().numpy() + self.bias.cpu().numpy(), features
        )

    def _heat_map(self, frame: Array, maps: Sequence[torch.Tensor], label: int) -> HeatMap:
        """A class activation map, which is what Grad-CAM comes to under a linear head.

        Each feature counts by its excess over the training images' mean, where it was pooled from.
        """
        widths, usual = [each.shape[1] for each in maps], torch.tensor(self.reliability.centre)
        weights, means = (
            torch.split(each.to(device()).reshape(len(self.poolings), -1, 1, 1), widths, dim=1)
            for each in (self.weight[:, label] - self.weight.mean(dim=1), usual)
        )
        stages = []
        for each, weight, mean in zip(maps, weights, means, strict=True):
            parts = [sources(each, name) for name in self.poolings]
            excess = torch.cat(
                [share * (value - mean[n]) for n, (share, value) in enumerate(parts)]
            )
            # By area, so that a coarse stage and a fine one compare.
            stages.append((weight * excess).sum(dim=(0, 1)) * each[0, 0].numel())
        return heat_over(frame, stages, blur=_HEAT_BLUR)


def load(card: ModelCard, weights: Path | None) -> Linear:
    return Linear(card, read_classifier(card, weights), weights or Path())


def train(job: TrainingJob) -> None:
    refuse_init(job)
    examples, config = examples_of(job), build.read_config(job.config_path)
    fit_linear(config, examples).write(job, config, examples)


class FittedLinear(NamedTuple):
    head: LinearHead[Any]
    features: Array
    tensors: dict[str, Array]
    choices: dict[str, object]

    def write(self, job: TrainingJob, config: Config, examples: LabelledImages) -> None:
        info = job.described(sum(each.size for each in self.tensors.values()))
        reliability = self.head.reliability(examples, self.features, config)
        write_curves(job.out, "penalty", {}, self.head.losses)
        write_classifier(job.out, self.tensors, self.choices, reliability, info, job.classes)


def fit_linear(config: Config, examples: LabelledImages) -> FittedLinear:
    """Choose among the config's framings, poolings and penalties. No seed comes into it."""
    trunk = _trunk(config, config.model.pretrained)
    round_eggs = "egg_framings" in config and show_round_eggs(examples.paths)
    candidates = {}
    for framing in (Framing(**x) for x in (config.egg_framings if round_eggs else config.framings)):
        known = _known_features(repr((dict(config.model), framing)))
        features = _features_of_files(trunk, framing, examples.paths, known)
        for poolings in config.poolings:
            chosen = features[:, [POOLINGS.index(each) for each in poolings]]
            candidates[framing, tuple(poolings)] = chosen.reshape(len(chosen), -1)
    head = fit_head(candidates, examples, config.penalties)
    tensors = {name: each.cpu().numpy() for name, each in trunk.state_dict().items()}
    tensors |= {"weight": np.float32(head.weight), "bias": np.float32(head.bias)}
    framing, poolings = head.features
    choices = {"framing": repr(framing), "poolings": poolings, "penalty": head.penalty}
    return FittedLinear(head, candidates[head.features], tensors, choices)


def _trunk(config: Config, pretrained: bool) -> Any:
    trunk = backbone(config.model.backbone, pretrained, config.model.stages)
    return trunk.to(device(), memory_format=torch.channels_last).eval().requires_grad_(False)


@lru_cache(maxsize=4)
def _known_features(recipe: str) -> dict[object, Array]:
    """Features by file, which a process's folds share: no label goes into them."""
    return {}


def _features_of_files(
    trunk: Any, framing: Framing, paths: Sequence[Path], known: dict[object, Array]
) -> Array:
    stamps = list(map(file_stamp, paths))
    new = [stamp for stamp in stamps if stamp not in known]
    step = _batch_size(framing.size)
    with progress("Computing features", len(new)) as advance:
        for start in range(0, len(new), step):
            batch = new[start : start + step]
            inputs = [framing.standardised(framing.frame(read_image(x[0]))) for x in batch]
            features = _features(trunk, inputs, POOLINGS)
            for stamp, each in zip(batch, features, strict=True):
                known[stamp] = each
                advance()
    return np.stack([known[stamp] for stamp in stamps])


def _batch_size(size: Sequence[int]) -> int:
    return max(1, _BATCH_PIXELS // (size[-2] * size[-1]))


@torch.no_grad()
def _features(trunk: Any, inputs: Sequence[Array], poolings: Sequence[str]) -> Array:
    step = _batch_size(inputs[0].shape)
    batches = (as_batch(inputs[start : start + step]) for start in range(0, len(inputs), step))
    return torch.cat([pooled_features(trunk(batch), poolings) for batch in batches]).cpu().numpy()


def pooled_features(maps: Sequence[torch.Tensor], poolings: Sequence[str]) -> torch.Tensor:
    """Shape (images, poolings, the channels of all the stages)."""
    return torch.stack(
        [torch.cat([_pool(each, name) for each in maps], dim=1) for name in poolings], dim=1
    )


def _pool(maps: torch.Tensor, pooling: str) -> torch.Tensor:
    if pooling == "peak":
        return maps.amax(dim=(2, 3))
    if pooling == "centre":
        return (maps * _bell(maps)).sum(dim=(2, 3))
    mean = maps.mean(dim=(2, 3), keepdim=True)
    if pooling == "spread":
        return ((maps - mean).square().mean(dim=(2, 3)) + 1e-12).sqrt()
    return mean.flatten(1)


def _bell(maps: torch.Tensor) -> torch.Tensor:
    """Weights that add up to 1, and fall away from the middle."""
    places = ((torch.arange(n, device=maps.device) * 2 + 1) / n - 1 for n in maps.shape[2:])
    rows, columns = ((-each.square() / _CENTRE_WIDTH).softmax(0) for each in places)
    return rows[:, None] * columns


def sources(maps: torch.Tensor, pooling: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Each place's share in a pooled feature, and its value. Their products add up to it."""
    if pooling in ("mean", "centre"):
        return _bell(maps) if pooling == "centre" else maps.new_tensor(1 / maps[0, 0].numel()), maps
    pooled = _pool(maps, pooling)[..., None, None]
    departure = maps - maps.mean(dim=(2, 3), keepdim=True)
    share = (maps == pooled).float() if pooling == "peak" else departure.square()
    return share / share.sum(dim=(2, 3), keepdim=True).clamp(min=1e-12), pooled
