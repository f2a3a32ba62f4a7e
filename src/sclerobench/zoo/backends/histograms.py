"""The trout paper's baselines: a linear SVM on the intersection of two histograms, bin by bin."""

import runpy
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array, Bools
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.tasks.identity.annotations import APART, COPY
from sclerobench.zoo.checkpoints import read_info, read_tensors, required, write_checkpoint
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.identity.descriptors import DESCRIPTORS
from sclerobench.zoo.identity.fitting import (
    Describe,
    at_even_odds,
    described,
    identities_of,
    labelled_pairs,
)
from sclerobench.zoo.model import TrainingJob


class HistogramConfig(msgspec.Struct):
    descriptor: str
    penalties: tuple[float, ...]
    most_pairs: int


class HistogramModel:
    def __init__(self, describe: Describe, weights: Array, bias: Array) -> None:
        self.describe, self.weights, self.bias = describe, weights, bias

    def predict(self, images: Sequence[Array]) -> list[Array]:
        return [self.describe(image) for image in images]

    def compare(self, one: Array, many: Array) -> Array:
        scores: Array = np.minimum(one, many) @ self.weights + self.bias
        return scores


def load(card: ModelCard, weights: Path | None) -> HistogramModel:
    weights = required(card, weights)
    describe = DESCRIPTORS[_settings(card, read_info(weights).schedule).descriptor]
    tensors = read_tensors(weights)
    bins = describe(np.zeros((8, 8), np.uint8)).shape
    if tensors.keys() != {"weights", "bias"} or tensors["weights"].shape != bins:
        raise InputError(f"{weights}: these are not weights of {card.name}.")
    return HistogramModel(describe, **tensors)


def train(job: TrainingJob) -> None:
    """The penalty is the one with the best validation AUC, or else the middle one."""
    from sklearn.metrics import roc_auc_score
    from sklearn.svm import LinearSVC

    settings, validation = _settings(job.card, job.schedule), job.validation
    random = np.random.default_rng(job.seed)
    shared, same = _intersections(job.training, settings, random)
    # One scale for all bins, so that the rare ones do not count for as much as the rest.
    centre, scale = shared.mean(axis=0), max(float(np.sqrt(shared.var(axis=0).sum())), 1e-9)
    penalties = settings.penalties
    fits = []
    for penalty in penalties if validation else [penalties[len(penalties) // 2]]:
        svm = LinearSVC(C=penalty, random_state=job.seed).fit((shared - centre) / scale, same)
        fits.append((weights := svm.coef_[0] / scale, svm.intercept_ - weights @ centre))
    if validation:
        shared, same = _intersections(validation, settings, random)
        fits.sort(key=lambda fit: -roc_auc_score(same, shared @ fit[0]))
    tensors = {
        name: each.astype("f4") for name, each in zip(("weights", "bias"), fits[0], strict=True)
    }
    info = at_even_odds(job.described(shared.shape[1] + 1))
    write_checkpoint(job.out, tensors, info, job.classes)


def _settings(card: ModelCard, schedule: str | None) -> HistogramConfig:
    return msgspec.convert(runpy.run_path(str(config_path(card, schedule))), HistogramConfig)


def _intersections(
    dataset: Dataset, settings: HistogramConfig, random: np.random.Generator
) -> tuple[Array, Bools]:
    truth, describe = identities_of(dataset), DESCRIPTORS[settings.descriptor]
    pairs, same = labelled_pairs(truth)
    # As in the paper, from frames and copies, unless there are only separate photographs.
    has_frames = ((pairs.gap > COPY) & (pairs.gap < APART)).any()
    usable = np.flatnonzero((pairs.gap != APART) | ~has_frames)
    rows = random.permutation(usable)[: settings.most_pairs]
    pairs = pairs.rows(rows)
    both = np.stack([described(truth, describe, copies=copies) for copies in (False, True)])
    seconds = both[(pairs.gap == COPY).astype(int), pairs.second]
    return np.minimum(both[0, pairs.first], seconds), same[rows]
