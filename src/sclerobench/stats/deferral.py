"""How many answers can be left to a classifier, if the least confident go to a person."""

from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Bools, Floats, Ints
from sclerobench.stats.proportions import share_bounds

USUAL_ERROR_RATES = (0.01, 0.02, 0.05, 0.1)
_TAIL = 0.05
_CUTS = 50


class Deferral(NamedTuple):
    error_rate: float
    """The rate that was asked for."""
    confidence: float | None
    """The lowest confidence that is left to the model. None if no answer can be."""
    share: float
    """Of the answers, those with that confidence or more."""
    observed_error: float | None
    """Among those."""


def deferral(confidence: Floats, correct: Bools, specimen: Ints, error_rate: float) -> Deferral:
    """The most answers whose one-sided 95% bound on the error rate is within `error_rate`.

    The answers must be held-out ones. A bound is used because the plain rate at the best of many
    cuts is too hopeful for new specimens.
    """
    cuts = np.quantile(confidence, np.arange(_CUTS) / _CUTS, method="lower")
    for cut in np.unique(cuts):
        kept = confidence >= cut
        if share_bounds(~correct[kept], specimen[kept], _TAIL)[1] <= error_rate:
            errors = float(1 - correct[kept].mean())
            return Deferral(error_rate, float(cut), float(kept.mean()), errors)
    return Deferral(error_rate, None, 0.0, None)
