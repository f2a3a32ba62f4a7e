"""Spotnet: likeness in pattern and in colour, weighed as the validation data bear out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.tasks.identity.annotations import COPY, Identities
from sclerobench.tasks.identity.pairing import individuals_of
from sclerobench.zoo.backends.identity import NetworkModel
from sclerobench.zoo.backends.identity import train as train_network
from sclerobench.zoo.checkpoints import (
    read_classes,
    read_info,
    read_tensors,
    required,
    write_checkpoint,
)
from sclerobench.zoo.identity.descriptors import colours, straightened
from sclerobench.zoo.identity.fitting import described, identities_of, labelled_pairs
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.openmmlab.build import read_weights

_CUES = 2
_COHORT = 160
_NEAREST_SHARE = 0.06
_SHRINKAGE = 0.5
_WORTH_A_CUE = 0.002
"""In AUC."""


class Fitted(NamedTuple):
    """What is worked out once the network is trained. The checkpoint holds it by these names."""

    colour_centre: Array
    colour_whitening: Array
    """Plays down the ways in which one individual's images differ."""
    cohort: Array
    """The features of some training images. Being like these is no news, and is discounted."""
    fusion: Array
    """A weight for pattern and one for colour, then a constant: together, log-odds."""


class SpotnetModel:
    """Features: the patches, the whitened colours, and for each cue its likeness to the cohort."""

    def __init__(self, patterns: NetworkModel, fitted: Fitted) -> None:
        self.patterns, self.fitted = patterns, fitted
        self._colours = len(fitted.colour_centre)

    def predict(self, images: Sequence[Array]) -> list[Array]:
        rows = self.describe(images)
        nearest = max(1, round(_NEAREST_SHARE * len(self.fitted.cohort)))
        usual = (np.sort(self._raw(row, self.fitted.cohort), axis=0)[-nearest:] for row in rows)
        return [np.append(row, each.mean(axis=0)) for row, each in zip(rows, usual, strict=True)]

    def compare(self, one: Array, many: Array) -> Array:
        odds: Array = self.cues(one, many) @ self.fitted.fusion[:_CUES] + self.fitted.fusion[_CUES]
        return odds

    def describe(self, images: Sequence[Array]) -> Array:
        images = [straightened(each) for each in images]
        shares = np.sqrt([colours(each) for each in images])
        whitened = (shares - self.fitted.colour_centre) @ self.fitted.colour_whitening
        whitened /= np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-9
        return np.hstack([self.patterns.predict(images), whitened])

    def cues(self, one: Array, many: Array) -> Array:
        usual = (one[-_CUES:] + many[:, -_CUES:]) / 2
        cues: Array = self._raw(one[:-_CUES], many[:, :-_CUES]) - usual
        return cues

    def _raw(self, one: Array, many: Array) -> Array:
        split = len(one) - self._colours
        pattern = self.patterns.compare(one[:split], many[:, :split])
        return np.column_stack([pattern, many[:, split:] @ one[split:]])


def load(card: ModelCard, weights: Path | None) -> SpotnetModel:
    weights = required(card, weights)
    tensors = read_weights(weights).tensors
    if not tensors.keys() >= set(Fitted._fields):
        raise InputError(f"{weights}: these are not weights of {card.name}.")
    fitted = Fitted(*(tensors.pop(name).numpy() for name in Fitted._fields))
    return SpotnetModel(NetworkModel(card, weights, tensors), fitted)


def train(job: TrainingJob) -> None:
    """The network in the one training loop, and then the rest in closed form."""
    # A network knows its training individuals too well for them to say how far to trust it.
    judged = identities_of(job.validation or job.training)
    labelled_pairs(judged)  # A set that has no pairs is refused before the training.
    if not (network := job.work_dir / "network.safetensors").exists():
        start = job.init and _network_alone(job.init, job.work_dir / "start.safetensors")
        train_network(replace(job, validation=None, out=network, init=start))
    patterns = NetworkModel(job.card, network, read_weights(network).tensors)
    fitted = fit(patterns, identities_of(job.training), judged, job.seed)
    info = read_info(network)
    parameters = (info.parameters or 0) + sum(each.size for each in fitted)
    info = msgspec.structs.replace(info, parameters=parameters)
    tensors = read_tensors(network) | fitted._asdict()
    write_checkpoint(job.out, tensors, info, read_classes(network))


def fit(patterns: NetworkModel, training: Identities, judged: Identities, seed: int) -> Fitted:
    shares = np.sqrt(described(training, lambda image: colours(straightened(image))))
    own = (shares[each.images] for each in individuals_of(training))
    within = np.concatenate([each - each.mean(axis=0) for each in own])
    spread, axes = np.linalg.eigh(within.T.astype(np.float64) @ within)
    whitening = axes / np.sqrt(spread.clip(0) + _SHRINKAGE * spread.mean() + 1e-9)
    fitted = Fitted(shares.mean(axis=0), whitening.astype(np.float32), np.empty(0), np.empty(0))
    model = SpotnetModel(patterns, fitted)
    drawn = np.random.default_rng(seed).permutation(len(shares))[:_COHORT].tolist()
    cohort = described(training.select(drawn), lambda image: model.describe([image])[0])
    model.fitted = fitted._replace(cohort=cohort)
    return model.fitted._replace(fusion=_fusion(model, judged))


def _fusion(model: SpotnetModel, truth: Identities) -> Array:
    """A logistic regression on pattern alone, unless colour helps: it is the first to change."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    pairs, same = labelled_pairs(truth)
    pairs, same = pairs.rows(pairs.gap != COPY), same[pairs.gap != COPY]
    features = described(truth, lambda image: model.predict([image])[0])
    cues = np.empty((len(same), _CUES))
    for first, rows in pairs.by_first():
        cues[rows] = model.cues(features[first], features[pairs.second[rows]])
    fits = []
    for used in ((1, 0), (0, 1), (1, 1)):
        scale = np.array(used) / (cues.std(axis=0) + 1e-9)
        regression = LogisticRegression(C=0.1).fit(cues * scale, same)
        fits.append(np.append(regression.coef_[0].clip(0) * scale, regression.intercept_))
    areas = np.array([roc_auc_score(same, cues @ each[:_CUES]) for each in fits])
    chosen: Array = fits[np.argmax(areas >= areas.max() - _WORTH_A_CUE)].astype(np.float32)
    return chosen


def _network_alone(checkpoint: Path, path: Path) -> Path:
    tensors = {k: v for k, v in read_tensors(checkpoint).items() if k not in Fitted._fields}
    write_checkpoint(path, tensors, read_info(checkpoint), ())
    return path
