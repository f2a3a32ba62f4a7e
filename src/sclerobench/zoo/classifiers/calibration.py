"""Calibrating a classifier's probabilities, and telling which images are new to it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import log_softmax, softmax

from sclerobench.core.arrays import Array, Floats, Ints

_SCALE_PRIOR = 1.5
"""The spread expected of the scale's logarithm, for scores of unit spread."""

PREFIX = "assurance."
"""Of the names of these tensors in a checkpoint. It is part of the stored format."""
MOST_REFERENCES = 600
_MOST_JUDGED = 3000
_FAMILIAR_SHARE = 0.99
_LEEWAY = 1.1
ClassifierConfig = Mapping[str, Any]
"""A classifier's config."""


class TemperatureScaling(NamedTuple):
    scale: float
    offset: Floats

    def probabilities(self, scores: Array) -> Floats:
        calibrated: Floats = softmax(self.scale * scores + self.offset, axis=1)
        return calibrated

    def loss(self, scores: Array, truth: Ints) -> float:
        """The mean log loss."""
        logs = log_softmax(self.scale * scores + self.offset, axis=1)
        return float(-logs[np.arange(len(truth)), truth].mean())


@dataclass(frozen=True, eq=False)
class LabelledOutputs:
    """What a model made of some labelled images: a row for each."""

    scores: Array
    embeddings: Array
    truth: Ints
    specimen: Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Familiarity:
    """What a checkpoint keeps so that it can tell images that are unlike its training images."""

    centre: Array
    spread: Array
    references: Array
    """Standardised embeddings of training images."""
    limit: Floats
    """The distance from the nearest of them past which an image is unlike the training data."""

    @staticmethod
    def measured(
        held_out: LabelledOutputs, known: LabelledOutputs, share: float = _FAMILIAR_SHARE
    ) -> "Familiarity":
        """The limit lies a little beyond this share of the held-out images.

        `known` are training images, with their specimens numbered as in `held_out`.
        """
        chosen = evenly(known.truth, MOST_REFERENCES)
        centre, spread = standardisation(known.embeddings)
        references = ((known.embeddings[chosen] - centre) / spread).astype(np.float16)
        judged = evenly(held_out.truth, _MOST_JUDGED)
        distances = _distances((held_out.embeddings[judged] - centre) / spread, references)
        distances[held_out.specimen[judged, None] == known.specimen[chosen]] = np.inf
        nearest = distances.min(axis=1)
        limit = np.array([max(_LEEWAY * np.quantile(nearest[np.isfinite(nearest)], share), 1e-3)])
        return Familiarity(centre=centre, spread=spread, references=references, limit=limit)

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Array]) -> Self:
        return cls(**{field.name: tensors[PREFIX + field.name] for field in fields(cls)})

    def tensors(self) -> dict[str, Array]:
        return {PREFIX + field.name: getattr(self, field.name) for field in fields(self)}

    def strangeness(self, embeddings: Array) -> Floats:
        """Above 1 for an image that is unlike the training data."""
        distances = _distances((embeddings - self.centre) / self.spread, self.references)
        relative: Floats = distances.min(axis=1) / self.limit[0]
        return relative


@dataclass(frozen=True, eq=False, kw_only=True)
class Reliability(Familiarity):
    """What a classifier keeps besides, so that it can say how far each answer can be trusted."""

    scale: Floats
    offset: Floats
    favour: Floats
    """What each class's probability is multiplied by, before the largest is given as the answer."""
    held_out: Floats
    """Calibrated probabilities of images whose specimens the scores' model had not trained on."""
    truth: Ints
    specimen: Ints

    @classmethod
    def of(
        cls,
        held_out: LabelledOutputs,
        known: LabelledOutputs,
        counts: Ints,
        config: ClassifierConfig,
    ) -> Self:
        """`known` are training images, with their specimens numbered as in `held_out`."""
        fitted = calibrate(held_out.scores, held_out.truth, len(set(held_out.specimen)), counts)
        probabilities = fitted.probabilities(held_out.scores)
        for_f1 = config.get("answer_for_f1", False)
        return cls(
            scale=np.array([fitted.scale]),
            offset=fitted.offset,
            favour=favour_for_f1(probabilities, counts) if for_f1 else np.ones(len(counts)),
            held_out=probabilities,
            truth=held_out.truth,
            specimen=held_out.specimen,
            **vars(Familiarity.measured(held_out, known)),
        )

    def probabilities(self, scores: Array) -> Floats:
        return TemperatureScaling(float(self.scale[0]), self.offset).probabilities(scores)

    def answers(self, probabilities: Floats) -> Ints:
        return np.asarray((probabilities * self.favour).argmax(axis=-1))


def calibrate(scores: Array, truth: Ints, specimens: int, counts: Ints) -> TemperatureScaling:
    """Fit a temperature and an offset for each class to held-out scores.

    The scores come from training that weighted all classes alike, so the offsets start from the
    classes' true `counts`. They move only as far as the number of specimens warrants.
    """
    from scipy.optimize import minimize

    centred = scores - scores.mean(axis=1, keepdims=True)
    spread = max(float(centred.std()), 1e-6)
    unit, prior = centred.astype(np.float64) / spread, np.log(counts / counts.sum())
    # Platt's softened targets, so that a few flawless answers do not make the model certain.
    doubt = 1 / (np.bincount(truth, minlength=len(counts))[truth, None] + 2)
    targets = np.where(np.eye(len(counts))[truth], 1 - doubt, doubt / (len(counts) - 1))
    stiffness = np.append(_SCALE_PRIOR**-2, np.full(len(counts), 4 * len(truth) / specimens))

    def cost(values: Floats) -> tuple[float, Floats]:
        scale = np.exp(values[0])
        logs = log_softmax(scale * unit + prior + values[1:], axis=1)
        excess = np.exp(logs) - targets
        slope = np.append(scale * (excess * unit).sum(), excess.sum(axis=0))
        return -(targets * logs).sum() + stiffness @ values**2 / 2, slope + stiffness * values

    bounds = [(-6, 6)] * len(stiffness)
    best = minimize(cost, np.zeros(len(stiffness)), jac=True, bounds=bounds).x
    return TemperatureScaling(float(np.exp(best[0]) / spread), prior + best[1:])


def favour_for_f1(probabilities: Floats, counts: Ints) -> Floats:
    """Class weights for the answer, from none to the reciprocals of the classes' `counts`.

    A rare class is seldom the likeliest. These give the best mean F1 over the classes that the
    calibrated probabilities themselves expect, which is steadier than the F1 of a few examples.
    """

    def expected_f1(favour: Floats) -> float:
        given = np.eye(len(counts))[(probabilities * favour).argmax(axis=1)]
        hits = (given * probabilities).sum(axis=0)
        return float(np.mean(2 * hits / (given + probabilities).sum(axis=0)))

    choices: list[Floats] = [(counts.max() / counts) ** power for power in np.linspace(0, 1, 21)]
    return max(choices, key=expected_f1)


def standardisation(features: Array) -> tuple[Array, Array]:
    """Each column's mean and spread. A column that hardly varies is not blown up."""
    centre, spread = features.mean(axis=0, dtype=np.float64), features.std(axis=0, dtype=np.float64)
    return centre.astype(np.float32), (spread + 0.02 * spread.mean() + 1e-4).astype(np.float32)


def evenly(truth: Ints, most: int) -> Ints:
    """At most so many rows, taken from each class in turn so that a rare one is not lost."""
    order = np.random.default_rng(0).permutation(len(truth))
    turn = np.empty(len(truth), dtype=np.int64)
    for label in np.unique(truth):
        turn[truth[order] == label] = np.arange((truth == label).sum())
    return np.sort(order[np.argsort(turn, kind="stable")[:most]])


def _distances(points: Array, references: Array) -> Floats:
    ours, theirs = points.astype(np.float64), references.astype(np.float64)
    squares = (ours**2).sum(axis=1)[:, None] + (theirs**2).sum(axis=1) - 2 * ours @ theirs.T
    distances: Floats = np.sqrt(squares.clip(0) / ours.shape[1])
    return distances
