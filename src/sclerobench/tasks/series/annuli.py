"""The evaluator of annuli: their count, their places, and the age."""

from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np

from sclerobench.core.arrays import Bools, Floats, Ints, ratio
from sclerobench.core.errors import InputError
from sclerobench.core.evidence import Detail, Evidence, Metric, weighted_means
from sclerobench.stats.agreement import cross_table
from sclerobench.tasks.series.annotations import Ageing, Series


@dataclass(frozen=True, eq=False, kw_only=True)
class AnnulusEvidence(Evidence):
    """A missing answer is wrong. NaN marks what one of the two sides does not give at all."""

    METRICS: ClassVar[dict[str, Metric]] = {
        "agreement": Metric("Count exact", "higher"),
        "f1": Metric("F1", "higher"),
        "age_agreement": Metric("Age exact", "higher"),
        "first_marine": Metric("First marine", "higher"),
        "ok_share": Metric("Given ok", "higher"),
        "ok_agreement": Metric("Age exact if ok", "higher"),
    }

    counts: Floats
    """Shape (samples, 2): the true and the predicted number of annuli."""
    ages: Floats
    """The same for the age, which is the sea age where the truth has one."""
    matched: Floats
    """The annuli that lie within the tolerance of a true one."""
    first_marine: Floats
    """1 where it lies within the tolerance, else 0."""
    ok: Floats
    """1 where a model that has a confidence needs no person, else 0."""

    def __len__(self) -> int:
        return len(self.counts)

    def reduce(self, groups: Ints, weights: Floats) -> dict[str, Floats]:
        found = weighted_means(self.per_sample(), groups, weights)
        if "f1" in found:
            # F1 pools the marks of all scales, so it is a ratio of means.
            parts = {"matched": 2 * self.matched, "marks": self._marks}
            found["f1"] = ratio(*weighted_means(parts, groups, weights).values())
        return found

    def totals(self) -> dict[str, float]:
        return {}

    def per_sample(self) -> dict[str, Floats]:
        right = {name: each.astype(np.float64) for name, each in self.outcomes().items()}
        found = {
            "agreement": right["agreement"],
            "f1": ratio(2 * self.matched, self._marks),
            "age_agreement": right["age_agreement"],
            "first_marine": self.first_marine,
            "ok_share": self.ok,
            "ok_agreement": np.where(self.ok == 1, right["age_agreement"], np.nan),
        }
        return {name: each for name, each in found.items() if np.isfinite(each).any()}

    def outcomes(self) -> dict[str, Bools]:
        return {"agreement": np.equal(*self.counts.T), "age_agreement": np.equal(*self.ages.T)}

    def select(self, samples: Ints) -> Self:
        return replace(self, **{x.name: getattr(self, x.name)[samples] for x in fields(self)})

    def details(self) -> list[Detail]:
        answered = self.ages[np.isfinite(self.ages).all(axis=1)]
        if not len(answered):
            return []
        ages, counts = cross_table(*answered.T)
        names = [f"{age:g}" for age in ages]
        rows = tuple((name, *row) for name, row in zip(names, counts.tolist(), strict=True))
        text = "Predicted ages, with a row for each true age:"
        return [Detail("ages", text, ("Truth", *names), rows)]

    @property
    def _marks(self) -> Floats:
        marks: Floats = np.where(np.isnan(self.matched), np.nan, np.nansum(self.counts, axis=1))
        return marks


EVIDENCE = AnnulusEvidence


def evaluate(
    truth: Series, predicted: Series, *, threshold: float | None, tolerance: float = 2
) -> AnnulusEvidence:
    """Marks match within `tolerance` of the truth's circuli.

    Where the truth has a first marine circulus, only the annuli beyond it count.
    """
    if not 0 <= tolerance < np.inf:
        raise InputError(f"A tolerance must be a number of circuli, 0 or more, not {tolerance}.")
    places_annuli = any(each.annuli is not None for each in predicted.ageings)
    places_marine = any(each.first_marine is not None for each in predicted.ageings)
    counts, ages = np.full((2, len(truth.samples), 2), np.nan)
    matched, first_marine, ok = np.full((3, len(truth.samples)), np.nan)
    for row, (true, given) in enumerate(zip(truth.ageings, predicted.ageings, strict=True)):
        positions = np.array(truth.positions[row])
        at_sea = true.first_marine is not None or true.sea_age is not None
        (theirs, true_age), (ours, age) = _scored(true, at_sea), _scored(given, at_sea)
        ages[row] = true_age, age
        counts[row] = (
            true_age if theirs is None else len(theirs),
            age if ours is None else len(ours),
        )
        if places_annuli and theirs is not None:
            numbers = true.numbers(theirs, positions), given.numbers(ours or (), positions)
            matched[row] = _matches(*numbers, tolerance)
        if places_marine and true.first_marine is not None:
            found = given.numbers([given.first_marine] if given.first_marine else [], positions)
            wanted = true.numbers([true.first_marine], positions)
            first_marine[row] = _matches(wanted, found, tolerance)
        if given.confidence is not None:
            ok[row] = not given.flags
    if np.isfinite(ok).any():
        ok = np.nan_to_num(ok)
    return AnnulusEvidence(
        counts=counts, ages=ages, matched=matched, first_marine=first_marine, ok=ok
    )


def _scored(ageing: Ageing, at_sea: bool) -> tuple[tuple[float, ...] | None, int | None]:
    """The annuli and the age, at sea or in all."""
    if at_sea:
        return ageing.later_annuli, ageing.winters
    return ageing.annuli, ageing.winters if ageing.age is None else ageing.age


def _matches(true: list[float], given: list[float], tolerance: float) -> int:
    """Both rise, so taking the first that fits finds the most pairs."""
    count, waiting = 0, list(given)
    for each in true:
        waiting = [other for other in waiting if other >= each - tolerance]
        if waiting and waiting[0] <= each + tolerance:
            count, waiting = count + 1, waiting[1:]
    return count
