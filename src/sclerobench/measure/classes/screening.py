"""Which answers are left to the model, going by its errors on specimens that it had not seen."""

from dataclasses import dataclass

import numpy as np

from sclerobench.stats.deferral import USUAL_ERROR_RATES, Deferral, deferral
from sclerobench.zoo.classifiers.assurance import Assurance


@dataclass(frozen=True)
class Screening:
    chosen: Deferral
    by_rate: list[Deferral]
    """The usual error rates, and the chosen one."""
    held_out: int
    """The number of images that all this rests on."""
    by_class: dict[str, tuple[int, int]]
    """For each true class: its held-out images that are left to the model, and the errors there.

    A low rate over all can hide a high one in a rare class.
    """

    @classmethod
    def of(cls, assurance: Assurance, classes: tuple[str, ...], error_rate: float) -> "Screening":
        given, truth = assurance.answers(assurance.held_out), assurance.truth
        confidence, right = assurance.held_out[np.arange(len(given)), given], given == truth
        rates = sorted({*USUAL_ERROR_RATES, error_rate})
        found = [deferral(confidence, right, assurance.specimen, rate) for rate in rates]
        chosen = found[rates.index(error_rate)]
        left = confidence >= (chosen.confidence or float("inf"))
        by_class = {
            name: (int(left[truth == label].sum()), int((left & ~right)[truth == label].sum()))
            for label, name in enumerate(classes)
        }
        return cls(chosen, found, len(truth), by_class)

    def trusts(self, confidence: float) -> bool:
        return self.chosen.confidence is not None and confidence >= self.chosen.confidence
