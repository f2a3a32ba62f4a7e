"""The baseline that every classifier must beat: always the commonest class of its training data."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.provenance import ModelInfo
from sclerobench.zoo.checkpoints import read_classes, read_tensors, write_checkpoint
from sclerobench.zoo.classifiers.classifier import described, examples_of, refuse_init


class Majority:
    """It is certain, since the classes' shares differ by fold and would tilt a pooled AUC."""

    def __init__(self, weights: Path) -> None:
        classes, counts = read_classes(weights), read_tensors(weights)["counts"]
        self.answer = dict.fromkeys(classes, 0.0) | {classes[counts.argmax()]: 1.0}

    def predict(self, images: Sequence[Array]) -> list[dict[str, float]]:
        return [self.answer] * len(images)


def load(card: ModelCard, weights: Path | None) -> Majority:
    if weights is None:
        raise InputError(f"{card.name} has no weights. Train it with `bench train`.")
    return Majority(weights)


def train(
    card: ModelCard,
    training: Dataset,
    validation: Dataset | None,
    *,
    classes: Sequence[str],
    out: Path,
    info: ModelInfo,
    init: Path | None = None,
    **_: object,
) -> None:
    refuse_init(card, init)
    counts = np.bincount(examples_of(training, validation, classes).truth)
    write_checkpoint(out, {"counts": counts}, described(info, card, None), classes)
