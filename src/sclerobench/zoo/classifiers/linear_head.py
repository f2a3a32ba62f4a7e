"""A linear head on fixed features, with its features and penalty chosen by inner folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from sclerobench.core.arrays import Array, Ints
from sclerobench.tasks.classification.folds import INNER_FOLDS, fold_numbers
from sclerobench.zoo.classifiers.calibration import (
    ClassifierConfig,
    LabelledOutputs,
    Reliability,
    calibrate,
    standardisation,
)
from sclerobench.zoo.classifiers.classifier import LabelledImages

Key = TypeVar("Key")


@dataclass(frozen=True, eq=False)
class LinearHead(Generic[Key]):
    features: Key
    penalty: float
    weight: Array
    """Shape (features, classes), for the features as they come."""
    bias: Array
    held_out: Array
    """Each example's scores, from a head that had not seen its specimen."""
    loss: float
    """Their log loss, once calibrated."""
    losses: Mapping[float, float]
    """The same for each penalty that was tried."""

    def reliability(
        self, examples: LabelledImages, embeddings: Array, config: ClassifierConfig
    ) -> Reliability:
        outputs = LabelledOutputs(self.held_out, embeddings, examples.truth, examples.specimen)
        return Reliability.of(outputs, outputs, np.bincount(examples.truth), config)


def fit_head(
    candidates: Mapping[Key, Array], examples: LabelledImages, penalties: Sequence[float]
) -> LinearHead[Key]:
    """Every training and validation image is scored by a head that has not seen its specimen.

    Those scores choose the candidate, by log loss. It is then fitted to all.
    """
    truth, specimen, counts = examples.truth, examples.specimen, np.bincount(examples.truth)
    folds = fold_numbers(truth, specimen.astype(str).tolist(), INNER_FOLDS)
    trials = []
    for key, features in candidates.items():
        scores = np.zeros((len(penalties), len(truth), len(counts)))
        for fold in np.unique(folds):
            inside = folds != fold
            heads = _ridges(features[inside], truth[inside], len(counts), penalties)
            scores[:, ~inside] = [features[~inside] @ weight + bias for weight, bias in heads]
        for penalty, held_out in zip(penalties, scores, strict=True):
            loss = calibrate(held_out, truth, specimen.max() + 1, counts).loss(held_out, truth)
            trials.append((loss, key, penalty, held_out))
    loss, key, penalty, held_out = min(trials, key=lambda trial: trial[0])
    ((weight, bias),) = _ridges(candidates[key], truth, len(counts), [penalty])
    losses = {trial[2]: trial[0] for trial in trials if trial[1] == key}
    return LinearHead(key, penalty, weight, bias, held_out, loss, losses)


def _ridges(
    features: Array, truth: Ints, classes: int, penalties: Sequence[float]
) -> list[tuple[Array, Array]]:
    """Least squares on each class's indicator, with all classes weighted alike."""
    from sklearn.linear_model import Ridge

    centre, spread = standardisation(features)
    # With rows of about unit length, one penalty means the same for any number of features.
    spread = spread * np.float32(np.sqrt(features.shape[1]))
    standard, weights = (features - centre) / spread, 1 / np.bincount(truth)[truth]
    heads = []
    for penalty in penalties:
        ridge = Ridge(alpha=penalty, solver="cholesky")
        ridge.fit(standard, np.eye(classes)[truth] - 1 / classes, weights / weights.mean())
        weight = ridge.coef_.T / spread[:, None]
        heads.append((weight, ridge.intercept_ - centre @ weight))
    return heads
