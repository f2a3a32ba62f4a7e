"""The baseline that every classifier must beat: always the commonest class of its training data."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.checkpoints import read_classes, read_tensors, required, write_checkpoint
from sclerobench.zoo.classifiers.classifier import examples_of, refuse_init
from sclerobench.zoo.model import TrainingJob


class Majority:
    """It is certain, since the classes' shares differ by fold and would tilt a pooled AUC."""

    def __init__(self, weights: Path) -> None:
        classes, counts = read_classes(weights), read_tensors(weights)["counts"]
        self.answer = dict.fromkeys(classes, 0.0) | {classes[counts.argmax()]: 1.0}

    def predict(self, images: Sequence[Array]) -> list[dict[str, float]]:
        return [self.answer] * len(images)


def load(card: ModelCard, weights: Path | None) -> Majority:
    return Majority(required(card, weights))


def train(job: TrainingJob) -> None:
    refuse_init(job)
    counts = np.bincount(examples_of(job).truth)
    write_checkpoint(job.out, {"counts": counts}, job.described(None), job.classes)
