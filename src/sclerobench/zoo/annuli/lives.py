"""Lives that the training salmon did not live, spliced together from the years that they did."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import NotOnThisDataError
from sclerobench.zoo.annuli.examples import Example

# The second sea year of the tagged salmon. Later years are taken to be a little shorter.
_SECOND_YEAR, _YEAR_SPREAD, _SHORTER_BY = 23.5, 3.0, 2
_SHORTEST_FIRST_YEAR = 12


class Lives:
    """Draws sea ages from none to `len(age_shares) - 1`, behind hatchery or wild river years."""

    def __init__(self, fish: Sequence[Example], age_shares: Sequence[float]) -> None:
        self.age_shares = age_shares
        self.fish = [each for each in fish if each.first_marine and each.annuli]
        self.fish = [x for x in self.fish if _annuli(x)[0] - _marine(x) >= _SHORTEST_FIRST_YEAR]
        if not self.fish:
            raise NotOnThisDataError(
                "This schedule learns from salmon with a first marine circulus and sea annuli, and "
                "the data has none. For other fish, leave out --schedule."
            )
        ages = range(len(age_shares))
        self.by_age = [[each for each in self.fish if each.winters == age] for age in ages]

    def draw(self, rng: np.random.Generator) -> Example:
        age = int(rng.choice(len(self.age_shares), p=self.age_shares))
        # Old fish are few, so some are made from younger ones.
        start = age if rng.random() < 0.7 else 1
        pool = next(filter(None, self.by_age[start:0:-1]), self.fish)
        real = fish = _one_of(rng, pool)
        if fish.winters == 1 and rng.random() < 0.3:
            # Young fish are spliced too, so that a splice is no sign of age.
            fish = self._with_other_first_winter(rng, fish)
        while len(_annuli(fish)) == fish.winters and len(_annuli(fish)) < age:
            fish = self._a_year_older(rng, fish)
        # Old fish come home in spring, while the donors were mostly caught at sea in summer.
        caught_sooner = 0.15 if fish.winters == real.winters else 0.8
        if age == 0:
            first, last = _marine(fish) + 5, _annuli(fish)[0] - 6
            fish = _caught_at(replace(fish, winters=0), rng.integers(first, max(first + 1, last)))
        elif len(_annuli(fish)) == fish.winters and rng.random() < caught_sooner:
            plus = rng.integers(-2, 10) if age > 1 else rng.integers(0, 14)
            fish = _caught_at(fish, _annuli(fish)[-1] + plus)
        return self._with_other_river(rng, fish) if rng.random() < 0.5 else fish

    def _with_other_first_winter(self, rng: np.random.Generator, fish: Example) -> Example:
        donor, summer = _one_of(rng, self.by_age[1]), int(rng.integers(4, 10))
        start = _marine(donor) + summer
        return _spliced(replace(fish, annuli=[]), _marine(fish) + summer, donor, start)

    def _a_year_older(self, rng: np.random.Generator, fish: Example) -> Example:
        """The fish's own last summer, then the autumn, winter and last growth of another."""
        donor, annuli = _one_of(rng, self.fish), _annuli(fish)
        usual = _SECOND_YEAR - _SHORTER_BY * (len(annuli) - 1)
        year = round(np.clip(rng.normal(usual, _YEAR_SPREAD), 13, 33))
        summer = min(len(fish.gaps) - 1 - annuli[-1], int(rng.integers(6, 15)), year - 6)
        start = max(_annuli(donor)[-1] - (year - summer) + 1, _marine(donor) + 3)
        older = replace(fish, winters=len(annuli) + 1)
        return _spliced(older, annuli[-1] + summer + 1, donor, start, rng.lognormal(-0.03, 0.07))

    def _with_other_river(self, rng: np.random.Generator, fish: Example) -> Example:
        if rng.random() < 0.7:
            river = _wild_river_years(rng) * rng.uniform(0.28, 0.58)
        else:
            donor = _one_of(rng, self.fish)
            river = donor.gaps[rng.integers(max(1, _marine(donor) - 12)) : _marine(donor)]
            river = river / _sea_spacing(donor) * rng.uniform(0.75, 1.1)
        return Example(
            np.concatenate([river * _sea_spacing(fish), fish.gaps[_marine(fish) :]]),
            winters=fish.winters,
            annuli=[at - _marine(fish) + len(river) for at in _annuli(fish)],
            first_marine=len(river),
        )


def _wild_river_years(rng: np.random.Generator) -> Floats:
    """Simulated gaps about 1: one to five summers and winters, then a little spring growth."""
    years = int(rng.choice([1, 2, 3, 4, 5], p=[0.15, 0.4, 0.27, 0.12, 0.06]))
    usual, depth = rng.uniform(7, 16) * (2 / years) ** 0.4, rng.uniform(0.25, 0.7)
    parts = []
    for count in np.maximum(4, np.round(usual * rng.uniform(0.7, 1.3, years))):
        season = ((np.arange(count) + 0.5) / count) ** 0.7
        parts.append(rng.normal(0, 0.1) + depth * (np.sin(np.pi * season) - 0.6))
    logs = np.concatenate([*parts, np.full(rng.integers(0, 6), rng.uniform(0, 0.4))])
    logs[0] += rng.uniform(0.7, 1.4)
    gaps: Floats = np.exp(logs + rng.normal(0, rng.uniform(0.08, 0.2), len(logs)))
    return gaps


def _spliced(fish: Example, end: int, donor: Example, start: int, growth: float = 1) -> Example:
    """The fish up to `end`, then the donor from `start`, with the donor's last annulus."""
    tail = donor.gaps[start:] * growth * _sea_spacing(fish) / _sea_spacing(donor)
    annuli = [*_annuli(fish), _annuli(donor)[-1] - start + end]
    return replace(fish, gaps=np.concatenate([fish.gaps[:end], tail]), annuli=annuli)


def _caught_at(fish: Example, last: int | np.integer) -> Example:
    annuli = [at for at in _annuli(fish) if at <= last]
    return replace(fish, gaps=fish.gaps[: last + 1], annuli=annuli)


def _one_of(rng: np.random.Generator, fish: Sequence[Example]) -> Example:
    return fish[int(rng.integers(len(fish)))]


def _marine(fish: Example) -> int:
    return fish.first_marine or 0


def _annuli(fish: Example) -> Sequence[int]:
    return fish.annuli or []


def _sea_spacing(fish: Example) -> float:
    return float(fish.gaps[_marine(fish) :].mean())
