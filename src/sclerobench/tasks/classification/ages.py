"""Predicted ages against a reader's, with the statistics of `bench agree`."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from sclerobench.core.arrays import Bools, Floats, Ints, ratio
from sclerobench.core.errors import InputError
from sclerobench.core.evidence import Detail, Evidence, Metric, weighted_means, weighted_sum
from sclerobench.datasets.numerals import are_codes
from sclerobench.stats.agreement import (
    METRICS,
    TESTS,
    Items,
    cross_table,
    percent_errors,
    symmetry_tests,
)
from sclerobench.tasks.classification.annotations import Labels
from sclerobench.tasks.classification.classification import require_truth, specimen_numbers

_SHOWN = ("agreement", "within_one", "ape", "acv", "mean_difference", "cohen_kappa")
_LEAST_MISS = 2
_OLDEST = 1000
_MOST_IN_A_TABLE = 25


@dataclass(frozen=True, eq=False, kw_only=True)
class AgeEvidence(Evidence):
    """A missing age disagrees, and is left out of APE, ACV, the mean difference and the tests."""

    METRICS: ClassVar[dict[str, Metric]] = {
        **{name: METRICS[name] for name in _SHOWN},
        "mae": Metric("Mean absolute error", "lower", high=math.inf),
    }

    ages: Floats
    """Shape (samples, 2): the truth, then the prediction or NaN."""
    specimen: Ints

    @classmethod
    def of(cls, ages: Floats, estimates: Floats, specimen: Ints) -> Self:
        """An estimate is rounded to the nearest whole year, with halves up and never below 0."""
        return cls(ages=np.column_stack([ages, whole_years(estimates)]), specimen=specimen)

    @property
    def specimens(self) -> list[str]:
        return list(map(str, self.specimen))

    def __len__(self) -> int:
        return len(self.ages)

    def reduce(self, groups: Ints, weights: Floats) -> dict[str, Floats]:
        def total(values: Floats | Bools) -> Floats:
            return weighted_sum(np.nan_to_num(values), groups, weights)

        found = weighted_means(self.per_sample(), groups, weights)
        truth, predicted = self.ages.T
        alike = sum(total(truth == age) * total(predicted == age) for age in np.unique(truth))
        by_chance = ratio(alike, total(np.isfinite(truth)) ** 2)
        return found | {"cohen_kappa": 1 - ratio(1 - found["agreement"], 1 - by_chance)}

    def totals(self) -> dict[str, float]:
        return {}

    def per_sample(self) -> dict[str, Floats]:
        gap = self.ages[:, 1] - self.ages[:, 0]
        errors = percent_errors(np.nan_to_num(self.ages))
        return {
            **{name: each.astype(np.float64) for name, each in self.outcomes().items()},
            **{name: np.where(np.isnan(gap), np.nan, each) for name, each in errors.items()},
            "mean_difference": gap,
            # If it were left out, a model would gain by giving no age to the hard fish.
            "mae": np.where(np.isnan(gap), np.maximum(self.ages[:, 0], _LEAST_MISS), np.abs(gap)),
        }

    def outcomes(self) -> dict[str, Bools]:
        gap = np.abs(self.ages[:, 1] - self.ages[:, 0])
        return {"agreement": gap == 0, "within_one": gap <= 1}

    def select(self, samples: Ints) -> Self:
        return replace(self, ages=self.ages[samples], specimen=self.specimen[samples])

    def details(self) -> list[Detail]:
        items = Items.of(self.ages, self.specimens)
        if not len(items):
            return []
        tests = [
            (TESTS[name], test.statistic, test.df, test.p)
            for name, test in symmetry_tests(items).items()
        ]
        text = "Predictions are rounded to whole years. Tests for a bias to one side:"
        found = [Detail("bias", text, ("Test", "Statistic", "df", "p"), tuple(tests))]
        ages, counts = cross_table(*items.readings.T)
        if len(ages) <= _MOST_IN_A_TABLE:
            names = [f"{age:g}" for age in ages]
            rows = tuple((name, *row) for name, row in zip(names, counts.tolist(), strict=True))
            text = "Predicted ages, with a row for each true age:"
            found.append(Detail("ages", text, ("Truth", *names), rows))
        return found


EVIDENCE = AgeEvidence


def evaluate(truth: Labels, predicted: Labels, *, threshold: float | None) -> AgeEvidence:
    return AgeEvidence.of(true_ages(truth), _ages(predicted), specimen_numbers(truth))


def whole_years(ages: Floats) -> Floats:
    return np.asarray(np.maximum(np.floor(ages + 0.5), 0))


def true_ages(truth: Labels) -> Floats:
    require_truth(truth)
    ages = _ages(truth)
    if len(odd := np.flatnonzero((ages < 0) | (ages % 1 != 0))):
        raise InputError(
            f"{truth.samples[odd[0]].id}: the true age {ages[odd[0]]:g} is not a whole number of "
            "years. For measurements, use `bench agree`."
        )
    return ages


def _ages(labels: Labels) -> Floats:
    ages = np.full(len(labels.samples), np.nan)
    for row, name in enumerate(labels.names):
        if name is None:
            continue
        try:
            age = float(name)
        except ValueError:
            age = np.nan
        if not abs(age) <= _OLDEST:
            raise InputError(f"{labels.samples[row].id}: '{name}' is not an age in years.")
        ages[row] = age
    # An estimate may fall a little below 0, but a whole number there is no estimate.
    codes = are_codes(ages) | ((ages < 0) & (ages % 1 == 0))
    if codes.any():
        raise InputError(
            f"{labels.samples[codes.argmax()].id}: the age {ages[codes.argmax()]:g} looks like a "
            "code for no age. Leave such cells empty."
        )
    return ages
