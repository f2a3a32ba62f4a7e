"""Turning a classifier's scores into probabilities that can be taken at their word."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from sclerobench.core.arrays import Array, Floats, Ints

_SCALE_PRIOR = 1.5
"""The spread expected of the scale's logarithm, for scores of unit spread."""


class Calibration(NamedTuple):
    scale: float
    offset: Floats

    def probabilities(self, scores: Array) -> Floats:
        calibrated: Floats = softmax(self.scale * scores + self.offset, axis=1)
        return calibrated

    def loss(self, scores: Array, truth: Ints) -> float:
        """The mean log loss."""
        logs = log_softmax(self.scale * scores + self.offset, axis=1)
        return float(-logs[np.arange(len(truth)), truth].mean())


def calibrate(scores: Array, truth: Ints, specimens: int, counts: Ints) -> Calibration:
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
    return Calibration(float(np.exp(best[0]) / spread), prior + best[1:])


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
