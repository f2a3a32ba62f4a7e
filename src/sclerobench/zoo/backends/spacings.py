"""Origin from measured circulus spacings: five ratios and a weight for each, all on show."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.catalog.lookup import model_card
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, NotOnThisDataError, counted
from sclerobench.core.files import file_stamp
from sclerobench.core.images import read_image
from sclerobench.core.progress import notify, track
from sclerobench.core.provenance import ModelInfo
from sclerobench.zoo.classifiers.classifier import (
    Classifier,
    Opinion,
    Saved,
    described,
    examples_of,
    read_classifier,
    refuse_init,
    write_classifier,
)
from sclerobench.zoo.classifiers.growth_features import FEATURES, growth_features
from sclerobench.zoo.classifiers.ridge import fit_head
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.model import Model
from sclerobench.zoo.resolve import trained_source

_FIRST_LOOK = 10


class Spacings(Classifier):
    """A scale that cannot be read gets the commoner class's answer, and is marked as strange."""

    def __init__(self, saved: Saved) -> None:
        super().__init__(saved)
        self.weight, self.bias, self.usual = (saved.tensors[x] for x in ("weight", "bias", "usual"))
        self.detector = saved.choices["detector"]
        if _detector(self.detector)[2] != saved.choices["detector_weights"]:
            notify(f"{self.detector} has changed since this model was fitted to its spacings.")

    def outputs(self, images: Sequence[Array]) -> tuple[Array, Array]:
        model, threshold, _ = _detector(self.detector)
        measured = np.array([growth_features(each, model, threshold) for each in images])
        return np.where(
            np.isnan(measured), self.usual, measured
        ) @ self.weight + self.bias, measured

    def examine(self, image: Array) -> Opinion:
        scores, measured = self.outputs([image])
        strangeness = np.nan_to_num(self.assurance.strangeness(measured), nan=np.inf, posinf=np.inf)
        named = dict(zip(FEATURES, measured[0].tolist(), strict=True))
        return Opinion(self.assurance.probabilities(scores)[0], float(strangeness[0]), named)


def load(card: ModelCard, weights: Path | None) -> Spacings:
    return Spacings(read_classifier(card, weights))


def train(
    card: ModelCard,
    training: Dataset,
    validation: Dataset | None,
    *,
    classes: Sequence[str],
    schedule: str,
    out: Path,
    info: ModelInfo,
    init: Path | None = None,
    **_: object,
) -> None:
    from sclerobench.zoo.openmmlab.building import read_config

    refuse_init(card, init)
    examples = examples_of(training, validation, classes)
    config = read_config(config_path(card, schedule))
    name, paths = config.model.detector, examples.paths
    first = paths[:: max(1, len(paths) // _FIRST_LOOK)]
    if all(np.isnan(_measured(file_stamp(path), name)).any() for path in first):
        raise NotOnThisDataError(f"{card.name} finds no scale with circuli in {training.name}.")
    measured = np.array([_measured(file_stamp(x), name) for x in track(paths, "Reading scales")])
    if unread := int(np.isnan(measured[:, 0]).sum()):
        notify(f"{counted(unread, 'scale')} could not be read, and took the median of the others.")
    usual = np.nanmedian(measured, axis=0)
    features = np.where(np.isnan(measured), usual, measured)
    head = fit_head({"growth": features}, examples, config.penalties)
    effects = head.assurance.scale * head.weight * features.std(axis=0)[:, None]
    for label, each in enumerate(classes[:-1]):
        terms = zip(FEATURES, effects[:, label] - effects[:, -1], strict=True)
        listed = ", ".join(f"{feature} {effect:+.2f}" for feature, effect in terms)
        notify(f"Log odds of {each} against {classes[-1]}, for one standard deviation: {listed}.")
    tensors = {"weight": head.weight, "bias": head.bias, "usual": usual}
    choices = {"detector": name, "detector_weights": _detector(name)[2], "penalty": head.penalty}
    info = described(info, card, head.weight.size + head.bias.size)
    write_classifier(out, tensors, choices, head.assurance, info, classes)


@lru_cache(maxsize=2**17)
def _measured(stamp: tuple[Path, int, int], detector: str) -> Floats:
    """Remembered, since every fold asks about the same scales."""
    model, threshold, _ = _detector(detector)
    return growth_features(read_image(stamp[0], grey=True), model, threshold)


@lru_cache(maxsize=1)
def _detector(name: str) -> tuple[Model, float, str | None]:
    """A circuli model of the zoo, with its threshold and the hash of its weights."""
    source = trained_source("circuli", model_card("circuli", name).name)
    if source.info.threshold is None:
        raise InputError(f"{name} has no threshold, so its circuli cannot be counted.")
    return source.load(), source.info.threshold, source.info.weights_hash
