"""Ages from fixed features, with the errors that the model made on fish that it had not seen.

The regression is on log(1 + age), since both readers and models err more on older fish.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sclerobench.core.arrays import Array, Floats, Ints
from sclerobench.core.errors import InputError
from sclerobench.tasks.classification.ages import whole_years
from sclerobench.tasks.classification.folds import age_fold_numbers
from sclerobench.zoo.classifiers.calibration import Familiarity, LabelledOutputs, standardisation

COVERAGE = 0.9
"""The share of fish whose reader's age should lie in the range that is given."""
_FEWEST_FISH = 15
_FOLDS = 10
_FAMILIAR_SHARE = 0.9
"""Lower than a classifier's: a few odd training images must not make everything look familiar."""
_STORED = ("weight", "bias", "ages", "held_out", "specimen")


@dataclass(frozen=True, eq=False, kw_only=True)
class AgeRegression:
    weight: Array
    bias: Floats
    familiarity: Familiarity
    ages: Floats
    """The reader's, for each training image."""
    held_out: Floats
    """The estimates of those ages, each from a regression that had not seen the fish."""
    specimen: Ints

    @classmethod
    def fit(
        cls, features: Array, ages: Floats, specimens: Sequence[str], penalties: Sequence[float]
    ) -> Self:
        """The penalty is chosen on folds of fish, and the regression is then fitted to all."""
        folds, logs = age_fold_numbers(ages, specimens, _FOLDS), np.log1p(ages)
        estimates = np.zeros((len(ages), len(penalties)))
        for fold in np.unique(folds):
            inside = folds != fold
            weights, biases = _ridges(features[inside], logs[inside], penalties)
            estimates[~inside] = features[~inside] @ weights + biases
        best = int(np.mean((estimates - logs[:, None]) ** 2, axis=0).argmin())
        weights, biases = _ridges(features, logs, [penalties[best]])
        specimen = np.unique(specimens, return_inverse=True)[1]
        known = LabelledOutputs(estimates, features, ages.astype(np.int64), specimen)
        return cls(
            weight=weights[:, 0].astype(np.float32),
            bias=biases,
            familiarity=Familiarity.measured(known, known, _FAMILIAR_SHARE),
            ages=ages,
            held_out=np.expm1(estimates[:, best]).clip(0),
            specimen=specimen,
        )

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Array]) -> Self:
        stored = {name: tensors[name] for name in _STORED}
        return cls(**stored, familiarity=Familiarity.from_tensors(tensors))

    def tensors(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in _STORED} | self.familiarity.tensors()

    def estimates(self, features: Array) -> Floats:
        """In years, not rounded."""
        return np.asarray(np.expm1(features @ self.weight + self.bias).clip(0))

    def likely_range(self, estimate: float) -> tuple[int, int]:
        """The whole years that hold the reader's age for `COVERAGE` of the fish: a conformal set.

        Its size counts fish and not images, since the images of one fish err alike.
        """
        fish = int(self.specimen.max()) + 1
        errors = np.abs(np.log1p(self.held_out) - np.log1p(self.ages))
        share = min(math.ceil(COVERAGE * (fish + 1)) / fish, 1)
        factor = math.exp(np.quantile(errors, share, method="inverted_cdf"))
        low, high = (1 + estimate) / factor - 1, (1 + estimate) * factor - 1
        age = int(whole_years(np.asarray(estimate)))
        return min(max(math.ceil(low), 0), age), max(math.floor(high), age)


def require_enough(ages: Floats, specimens: Sequence[str], name: str) -> None:
    if (fish := len(set(specimens))) < _FEWEST_FISH:
        raise InputError(
            f"A model of age needs {_FEWEST_FISH} fish or more to learn from and to measure its "
            f"error on, and {name} gives it {fish}."
        )
    if np.ptp(ages) == 0:
        raise InputError(f"Every fish of {name} is aged {ages[0]:g}. Add fish of other ages.")


def _ridges(features: Array, logs: Floats, penalties: Sequence[float]) -> tuple[Floats, Floats]:
    """A column of weights, and a bias, for each penalty."""
    from sklearn.linear_model import Ridge

    centre, spread = standardisation(features)
    # With rows of about unit length, one penalty means the same for any number of features.
    spread = spread * math.sqrt(features.shape[1])
    ridge = Ridge(alpha=np.array(penalties), solver="cholesky")
    ridge.fit((features - centre) / spread, np.tile(logs[:, None], len(penalties)))
    weights = ridge.coef_.reshape(len(penalties), -1).T / spread[:, None]
    return weights, np.atleast_1d(ridge.intercept_ - centre @ weights)
