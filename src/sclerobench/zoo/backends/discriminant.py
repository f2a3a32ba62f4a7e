"""The age by quadratic discriminant analysis, as in Miller and Priest's study of coho smolts.

With no variables, only the prior is left, and it gives the commonest age.
"""

import runpy
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Floats
from sclerobench.core.names import fold
from sclerobench.tasks.series.annotations import Ageing, Circuli, Series
from sclerobench.zoo.checkpoints import read_classes, read_tensors, required, write_checkpoint
from sclerobench.zoo.classifiers.classifier import refuse_init
from sclerobench.zoo.model import TrainingJob

_VARIABLES: dict[str, Callable[[Circuli], float]] = {
    "growth": lambda fish: fish.positions[-1] - fish.positions[1],
    "early_growth": lambda fish: fish.positions[:8][-1] - fish.positions[1],
    "length": lambda fish: fish.length or np.nan,
}
_SITE = "site="
_FEWEST_OF_AN_AGE = 10
_RIDGE = 1e-6


class Discriminant:
    def __init__(self, weights: Path) -> None:
        self.variables, self.tensors = read_classes(weights), read_tensors(weights)

    def predict(self, fish: Sequence[Circuli]) -> list[Ageing]:
        known = self.tensors
        values = np.nan_to_num((_values(fish, self.variables) - known["centre"]) / known["spread"])
        gaps = values[:, None] - known["means"]
        distance = np.einsum("fai,aij,faj->fa", gaps, np.linalg.inv(known["covariances"]), gaps)
        size = np.linalg.slogdet(known["covariances"]).logabsdet
        ages = known["ages"][(np.log(known["counts"]) - (distance + size) / 2).argmax(axis=1)]
        return [Ageing(age=age) for age in ages.tolist()]


def load(card: ModelCard, weights: Path | None) -> Discriminant:
    return Discriminant(required(card, weights))


def train(job: TrainingJob) -> None:
    refuse_init(job)
    series, wanted = (
        job.training.truth_as(Series),
        runpy.run_path(str(job.config_path))["variables"],
    )
    fish = [series.circuli(row) for row in range(len(series.samples))]
    sites = sorted({_SITE + fold(each) for each in series.sites if each and "site" in wanted})
    variables = [x for x in wanted if x in _VARIABLES and np.isfinite(_values(fish, [x])).any()]
    values = _values(fish, variables := variables + sites[1:])
    centre, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0) + 1e-12
    values = np.nan_to_num((values - centre) / spread)
    winters = np.array([each.winters for each in series.ageings])
    ages, counts = np.unique(winters, return_counts=True)
    common = counts >= min(_FEWEST_OF_AN_AGE, counts.max())
    groups = [values[winters == age] for age in ages[common]]
    gaps = [each - each.mean(axis=0) for each in groups]
    ridge = _RIDGE * np.eye(len(variables))
    tensors = {
        "centre": centre,
        "spread": spread,
        "ages": ages[common],
        "counts": counts[common],
        "means": np.array([each.mean(axis=0) for each in groups]),
        "covariances": np.array([x.T @ x / max(len(x) - 1, 1) + ridge for x in gaps]),
    }
    write_checkpoint(job.out, tensors, job.described(None), variables)


def _values(fish: Sequence[Circuli], variables: Sequence[str]) -> Floats:
    def value(each: Circuli, name: str) -> float:
        if name in _VARIABLES:
            return _VARIABLES[name](each)
        return _SITE + fold(each.site) == name if each.site else np.nan

    return np.array([[value(each, name) for name in variables] for each in fish], np.float64)
