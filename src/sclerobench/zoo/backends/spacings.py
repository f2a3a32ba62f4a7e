"""Origin from measured circulus spacings: six ratios and a weight for each, all on show."""

import runpy
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import NotOnThisDataError
from sclerobench.core.progress import notify
from sclerobench.zoo.classifiers.classifier import (
    Classifier,
    Outcome,
    Saved,
    examples_of,
    read_classifier,
    refuse_init,
    write_classifier,
)
from sclerobench.zoo.classifiers.growth_features import (
    FEATURES,
    features_of_files,
    filled,
    growth_features,
)
from sclerobench.zoo.classifiers.linear_head import fit_head
from sclerobench.zoo.job import TrainingJob


class Spacings(Classifier):
    """A scale that cannot be read is taken for a usual one, and is marked as strange."""

    MEASURES = FEATURES

    def __init__(self, saved: Saved) -> None:
        super().__init__(saved)
        self.weight, self.bias, self.usual = (saved.tensors[x] for x in ("weight", "bias", "usual"))

    def outputs(self, images: Sequence[Array]) -> Outcome:
        measured = np.array(list(map(growth_features, images)))
        return Outcome(filled(measured, self.usual) @ self.weight + self.bias, measured, measured)


def load(card: ModelCard, weights: Path | None) -> Spacings:
    return Spacings(read_classifier(card, weights))


def train(job: TrainingJob) -> None:
    refuse_init(job)
    examples, classes, config = examples_of(job), job.classes, runpy.run_path(str(job.config_path))
    if (measured := features_of_files(examples.paths)) is None:
        raise NotOnThisDataError(f"{job.card.name} finds no scale in most of {job.training.name}.")
    usual = np.nanmedian(measured, axis=0)
    features = filled(measured, usual)
    head = fit_head({"growth": features}, examples, config["penalties"])
    assured = head.assurance(examples, features, config)
    effects = assured.scale * head.weight * features.std(axis=0)[:, None]
    for label, each in enumerate(classes[:-1]):
        terms = zip(FEATURES, effects[:, label] - effects[:, -1], strict=True)
        listed = ", ".join(f"{feature} {effect:+.2f}" for feature, effect in terms)
        notify(f"Log odds of {each} against {classes[-1]}, for one standard deviation: {listed}.")
    tensors = {"weight": head.weight, "bias": head.bias, "usual": usual}
    info = job.described(head.weight.size + head.bias.size)
    write_classifier(job.out, tensors, {"penalty": head.penalty}, assured, info, classes)
