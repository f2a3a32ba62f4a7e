"""The baseline that every model of age must beat: always the median age of its training fish."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.tasks.classification.ages import true_ages
from sclerobench.zoo.checkpoints import read_tensors, required, write_checkpoint
from sclerobench.zoo.classifiers.classifier import labelled_images, refuse_init
from sclerobench.zoo.model import TrainingJob


class Median:
    def __init__(self, weights: Path) -> None:
        self.age = float(read_tensors(weights)["age"][0])

    def predict(self, images: Sequence[Array]) -> list[float]:
        return [self.age] * len(images)


def load(card: ModelCard, weights: Path | None) -> Median:
    return Median(required(card, weights))


def train(job: TrainingJob) -> None:
    refuse_init(job)
    age = np.median(true_ages(labelled_images(job)[0]), keepdims=True)
    write_checkpoint(job.out, {"age": age}, job.described(None), job.classes)
