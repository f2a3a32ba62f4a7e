"""Detectors built by mmdet."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import BenchError, InputError
from sclerobench.core.progress import notify
from sclerobench.zoo.model import Detections
from sclerobench.zoo.openmmlab.build import (
    as_names,
    name_outputs,
    reporting_settings,
    sections_with,
)
from sclerobench.zoo.openmmlab.inference import Predictor


class _NotANumberError(BenchError):
    """A head gave NaN, which mmdet's score filter would turn into 'nothing found'."""


class Detector(Predictor):
    def __init__(self, config: Any, weights: Path) -> None:
        super().__init__(config, weights)
        self.cap = reporting_settings(config).get("max_per_img")
        self.reached_cap = False
        self.names = _class_names(config, self.classes)
        for name, module in self.network.named_modules():
            if "_head" in name and name.count(".") <= 2:
                module.register_forward_hook(lambda _, __, output: _stop_at_nan(output))

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        found = self._detect(images)
        if not self.reached_cap and any(len(each.scores) == self.cap for each in found):
            self.reached_cap = True
            notify(
                f"At least one image reached the model's cap of {self.cap} boxes, so objects may "
                "be missing. Raise `max_per_img` in its config."
            )
        return found

    def _detect(self, images: Sequence[Array]) -> list[Detections]:
        try:
            return [self._plain(each.pred_instances.numpy()) for each in self.run_all(images)]
        except _NotANumberError:
            if len(images) > 1:
                return [self._detect([image])[0] for image in images]
            return [Detections.broken(self.names and self.names[:1])]

    def _plain(self, found: Any) -> Detections:
        labels = self.names and [self.names[label] for label in found.labels]
        return Detections(found.bboxes.astype(float), found.scores.astype(float), labels)


def load(card: ModelCard, weights: Path | None) -> Detector:
    return Detector.from_card(card, weights)


def _class_names(config: Any, saved: tuple[str, ...]) -> tuple[str, ...] | None:
    """None for one class, which is the benchmark's whatever its trainer called it."""
    heads = sections_with("num_classes", config.model.get("roi_head") or config.model)
    count = max((head["num_classes"] for head in heads), default=len(saved))
    if count <= 1:
        return None
    listed = [as_names(each["classes"]) for each in sections_with("classes", config.to_dict())]
    if not (names := saved or next(filter(None, listed), ())):
        raise InputError(
            f"{config.filename}: the model has {count} classes, and neither it nor the checkpoint "
            "names them. Add metainfo = dict(classes=(...)) to the config."
        )
    return name_outputs(names, count)


def _stop_at_nan(output: object) -> None:
    if isinstance(output, list | tuple):
        for part in output:
            _stop_at_nan(part)
    elif isinstance(output, torch.Tensor) and output.isnan().any():
        raise _NotANumberError
