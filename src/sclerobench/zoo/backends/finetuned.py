"""Classifiers whose backbone is trained, with a grid search on the validation split."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from scipy.special import log_softmax

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.progress import notify
from sclerobench.tasks.classification.annotations import class_key
from sclerobench.zoo import checkpoints, training
from sclerobench.zoo.classifiers import pipeline
from sclerobench.zoo.classifiers.backbones import as_batch, heat_over
from sclerobench.zoo.classifiers.calibration import (
    MOST_REFERENCES,
    LabelledOutputs,
    Reliability,
    evenly,
)
from sclerobench.zoo.classifiers.classifier import (
    Classifier,
    ClassifierCheckpoint,
    HeatMap,
    Inspection,
    LabelledImages,
    NetworkOutputs,
    examples_of,
    read_classifier,
    write_classifier,
)
from sclerobench.zoo.classifiers.frames import Framing, show_round_eggs
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.curves import curves_of
from sclerobench.zoo.devices import device, speed_up, training_precision
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.openmmlab import build

_BATCH = 16
_NO_ROUND_EGGS = {"framing.subject": "whole"}


class Finetuned(Classifier):
    def __init__(self, card: ModelCard, saved: ClassifierCheckpoint, weights: Path) -> None:
        super().__init__(saved)
        config = _config(card, saved.schedule, saved.choices, saved.classes)
        self.framing = Framing(**config.framing)
        self.network = _network(config, saved.tensors, weights)

    @property
    def crops_to_egg(self) -> bool:
        return self.framing.subject == "egg"

    def outputs(self, images: Sequence[Array]) -> NetworkOutputs:
        inputs = [self.framing.standardised(self.framing.frame(each)) for each in images]
        return NetworkOutputs(*_outputs(self.network, inputs))

    @torch.no_grad()
    def inspect(self, image: Array) -> Inspection:
        frame = self.framing.frame_about(image, egg := self.framing.egg_in(image))
        maps = self.network.maps(as_batch([self.framing.standardised(frame)]))
        return Inspection(
            NetworkOutputs(*_from_maps(self.network, maps)),
            partial(self._heat_map, frame, maps),
            egg,
        )

    def _heat_map(self, frame: Array, maps: torch.Tensor, label: int) -> HeatMap:
        """Grad-CAM (Selvaraju et al. 2017) at the last convolution."""
        (scores,) = self.network.head(maps.requires_grad_())
        (slope,) = torch.autograd.grad(scores[label] - scores.mean(), maps)
        return heat_over(frame, [(slope.mean(dim=(2, 3), keepdim=True) * maps)[0].sum(dim=0)])


def load(card: ModelCard, weights: Path | None) -> Finetuned:
    saved = read_classifier(card, weights)
    return Finetuned(card, saved, weights or Path())


def train(job: TrainingJob) -> None:
    """Train at each point of the config's `grid`, and keep the lowest validation loss."""
    card, classes, examples = job.card, job.classes, examples_of(job)
    if not examples.held_out.any():
        raise InputError(f"{card.name} needs validation images, and {job.training.name} has none.")
    config = build.read_config(job.config_path)
    grid = config.get("grid", {})
    lacks_eggs = config.framing.get("subject") == "egg" and not show_round_eggs(examples.paths)
    fixed = _NO_ROUND_EGGS if lacks_eggs else {}
    start = job.init and _network_only(card, job.init, classes, job.work_dir / "start.safetensors")
    best: tuple[float, dict[str, Any], Path, Reliability] | None = None
    for number, values in enumerate(product(*grid.values())):
        choices = dict(zip(grid, values, strict=True)) | fixed
        chosen = _config(card, job.schedule, choices, classes)
        # A finished point is kept until the end, so that an interrupted search carries on.
        trial = job.work_dir / f"point-{number}" / "weights.safetensors"
        if not trial.exists():
            settings = _settings(config, choices) | _pipelines(chosen)
            training.train(replace(job, work_dir=trial.parent, out=trial, init=start), settings)
        loss, reliability = _validate(chosen, trial, examples)
        if grid:
            point = some_of(f"{key} {choices[key]}" for key in grid)
            notify(f"{card.name} with {point}: validation loss {loss:.4f}.")
        if best is None or loss < best[0]:
            best = (loss, choices, trial, reliability)
    assert best is not None
    _, choices, trial, reliability = best
    tensors = checkpoints.read_tensors(trial)
    shutil.copyfile(curves_of(trial), curves_of(job.out))
    info = checkpoints.read_info(trial)
    write_classifier(job.out, tensors, choices, reliability, info, classes, in_folds=False)


def _config(
    card: ModelCard, schedule: str | None, choices: dict[str, Any], classes: Sequence[str]
) -> Config:
    """A checkpoint may pick among what the config offers, and can change nothing else in it."""
    config = build.read_config(config_path(card, schedule))
    offered = {key: [value] for key, value in _NO_ROUND_EGGS.items()} | dict(config.get("grid", {}))
    if foreign := [key for key, value in choices.items() if value not in offered.get(key, ())]:
        raise InputError(
            f"This checkpoint of {card.name} has a value of {foreign[0]} that its config no "
            "longer offers. Train it again."
        )
    config.merge_from_dict(_settings(config, choices))
    build.set_class_count(config, len(classes))
    return config


def _settings(config: Config, choices: dict[str, Any]) -> dict[str, Any]:
    """The choices, with what else the config changes for images that show no round egg."""
    lacks_eggs = _NO_ROUND_EGGS.items() <= choices.items()
    return choices | (config.to_dict().get("without_round_eggs", {}) if lacks_eggs else {})


def _pipelines(config: Config) -> dict[str, list[dict[str, Any]]]:
    """Training frames an image just as prediction does, and then adds the config's augmentation."""
    load, pack = {"type": "LoadFramed", **config.framing}, {"type": "PackLabelled"}
    varied = [load, *map(dict, config.augmentation), pack]
    return {
        "train_pipeline": varied,
        "val_pipeline": varied if config.get("augment_validation") else [load, pack],
    }


def _network(config: Config, tensors: dict[str, Array], path: Path) -> Any:
    build.drop_pretraining(config)
    network = build.build_network(config)
    build.load_exactly(network, {k: torch.from_numpy(v) for k, v in tensors.items()}, path)
    return network.to(device(), memory_format=torch.channels_last).eval()


def _network_only(card: ModelCard, init: Path, classes: Sequence[str], path: Path) -> Path:
    saved = read_classifier(card, init)
    if list(map(class_key, saved.classes)) != list(map(class_key, classes)):
        raise InputError(
            f"{init} knows the classes {some_of(saved.classes)}, not {some_of(classes)}."
        )
    checkpoints.write_checkpoint(path, saved.tensors, checkpoints.read_info(init), classes)
    return path


@torch.no_grad()
def _outputs(network: Any, inputs: Sequence[Array], reuse: bool = False) -> tuple[Array, Array]:
    return _from_maps(network, network.maps(as_batch(inputs), reuse=reuse))


def _from_maps(network: Any, maps: torch.Tensor) -> tuple[Array, Array]:
    """Scores and embeddings."""
    return network.head(maps).cpu().numpy(), maps.mean(dim=(2, 3)).cpu().numpy()


def _validate(config: Config, weights: Path, examples: LabelledImages) -> tuple[float, Reliability]:
    """The validation log loss, with the classes weighted alike, and the reliability."""
    network = _network(config, checkpoints.read_tensors(weights), weights)
    speed_up(network, config.get("bfloat16", []), training_precision())
    framing = Framing(**config.framing)

    def run(rows: Array) -> LabelledOutputs:
        parts = []
        for start in range(0, len(rows), _BATCH):
            frames = (pipeline.framed(examples.paths[r], framing) for r in rows[start:][:_BATCH])
            parts.append(_outputs(network, list(map(framing.standardised, frames)), reuse=True))
        scores, embeddings = map(np.concatenate, zip(*parts, strict=True))
        return LabelledOutputs(scores, embeddings, examples.truth[rows], examples.specimen[rows])

    known = np.flatnonzero(~examples.held_out)
    held_out = run(np.flatnonzero(examples.held_out))
    references = run(known[evenly(examples.truth[known], MOST_REFERENCES // 3)])
    surprise = -log_softmax(held_out.scores, axis=1)[np.arange(len(held_out.truth)), held_out.truth]
    loss = np.average(surprise, weights=1 / np.bincount(held_out.truth)[held_out.truth])
    return float(loss), Reliability.of(held_out, references, np.bincount(examples.truth), config)
