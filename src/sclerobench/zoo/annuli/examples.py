"""Training examples: real fish, varied as stocks, transects and detectors vary them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.tasks.series.annotations import FEWEST_CIRCULI, Ageing, Circuli, nearest_circuli


@dataclass(frozen=True, eq=False)
class Example:
    """Marks are indices of circuli, from 0. None means not known, and teaches nothing."""

    gaps: Floats
    """Each circulus's distance from the one before, or from the focus."""
    winters: int | None = None
    annuli: Sequence[int] | None = None
    first_marine: int | None = None
    river_winters: int | None = None
    river_annuli: Sequence[int] | None = None
    length: float | None = None
    site: str | None = None
    foreign: bool = False

    @classmethod
    def of(cls, circuli: Circuli, ageing: Ageing) -> Self:
        positions, later, river = circuli.positions, ageing.later_annuli, ageing.river_annuli
        marine = nearest_circuli(positions, [ageing.first_marine] if ageing.first_marine else [])
        return cls(
            gaps=np.diff(positions, prepend=0),
            winters=ageing.winters,
            annuli=None if later is None else nearest_circuli(positions, later),
            first_marine=marine[0] if marine else None,
            # Many readers mark only the winters at sea, so no mark does not mean no winter.
            river_winters=(len(river) or None) if ageing.river_age is None else ageing.river_age,
            river_annuli=nearest_circuli(positions, river) or None,
            length=circuli.length,
            site=circuli.site,
        )

    @property
    def circuli(self) -> Circuli:
        return Circuli(np.cumsum(self.gaps), self.length, self.site)

    def with_circuli(self, positions: Floats) -> Self:
        """The same scale, on which other circuli were found. Each mark moves to the nearest."""
        before = np.cumsum(self.gaps)

        def moved(marks: Sequence[int] | None) -> list[int] | None:
            return (
                None if marks is None else nearest_circuli(positions, before[list(marks)].tolist())
            )

        marine = None if self.first_marine is None else moved([self.first_marine])
        return replace(
            self,
            gaps=np.diff(positions, prepend=0),
            annuli=moved(self.annuli),
            first_marine=marine[0] if marine else None,
            river_annuli=moved(self.river_annuli),
        )


def misdetected(rng: np.random.Generator, positions: Floats, missed: float, false: float) -> Floats:
    """Drop the share `missed` of the circuli, and add the share `false` in random places."""
    count = rng.binomial(len(positions), false)
    if rng.random() < 0.5:
        added = rng.uniform(positions[0], positions[-1], count)
    else:
        numbers = np.arange(len(positions))
        added = np.interp(rng.uniform(0, numbers[-1], count), numbers, positions)
    found = np.union1d(positions[rng.random(len(positions)) >= missed], added)
    return found if len(found) >= FEWEST_CIRCULI else positions


def varied(rng: np.random.Generator, example: Example, detected_share: float) -> Example:
    """Another fish with this life. The share `detected_share` also get a detector's errors."""
    logs, count = np.log(example.gaps), len(example.gaps)
    phase = np.pi * (np.linspace(0, rng.uniform(0.5, 2), count) + rng.uniform(0, 2))
    logs = (logs - logs.mean()) * rng.lognormal(0, 0.13) + rng.normal(0, 0.09) * np.cos(phase)
    logs += rng.normal(0, rng.uniform(0, 0.11), count)
    example = replace(example, gaps=np.exp(logs))
    if rng.random() >= detected_share:
        return example
    positions = np.cumsum(example.gaps)
    if rng.random() < 0.55:
        # Stocks differ in how many circuli a year leaves, and the sides of a scale have far fewer.
        # Without the wide range, the network takes the age from the count alone.
        stretch = rng.lognormal(0, 0.08) if rng.random() < 0.75 else rng.uniform(0.5, 1.35)
        laid = max(FEWEST_CIRCULI, round(count * stretch))
        positions = np.interp(np.linspace(0, count - 1, laid), np.arange(count), positions)
    if rng.random() < 0.2:
        positions = _merged(positions, rng.uniform(0.2, 0.4) * np.sort(example.gaps)[-count // 5])
    if rng.random() < 0.15 and len(positions) > 10 * FEWEST_CIRCULI:
        blurred = rng.integers(1, len(positions) - 5)
        positions = np.delete(positions, np.arange(blurred, blurred + rng.integers(2, 5)))
    if rng.random() < 0.65:
        positions = misdetected(rng, positions, *rng.uniform(0, 0.1, 2))
    return example.with_circuli(positions)


def _merged(positions: Floats, resolution: float) -> Floats:
    """What a photograph shows when the narrowest circuli run together."""
    kept = [positions[0]]
    for each in positions[1:].tolist():
        if each - kept[-1] > resolution:
            kept.append(each)
    return np.array(kept) if len(kept) >= FEWEST_CIRCULI else positions


def foreign(rng: np.random.Generator, example: Example) -> Example:
    """A series that is no scale of this kind of fish, to teach the network to say so."""
    gaps, marine = example.gaps[1:], example.first_marine
    kind = rng.integers(3) if marine is None else rng.choice([0, 1, 2, 2, 2, 3, 4, 4, 4])
    if kind == 0:
        gaps = rng.permutation(gaps)
    elif kind == 1:
        gaps = gaps[::-1]
    elif kind == 2 or marine is None:
        gaps = _even_growth(rng, round(len(gaps) * rng.uniform(0.4, 1.6)))
    elif kind == 3:
        gaps = gaps[:marine]
    else:
        # Chum and pink salmon leave as fry, with a few narrow circuli at most.
        gaps = gaps[max(0, marine - rng.integers(0, 6)) :]
    gaps = gaps if len(gaps) >= FEWEST_CIRCULI else _even_growth(rng, len(example.gaps))
    gaps = np.concatenate([example.gaps[:1] / np.median(example.gaps) * np.median(gaps), gaps])
    return Example(gaps, length=example.length, site=example.site, foreign=True)


def _even_growth(rng: np.random.Generator, count: int) -> Floats:
    """Years much alike, or a steady change, as in a fish that never changes its habitat."""
    numbers = np.arange(max(count, FEWEST_CIRCULI))
    years = numbers / rng.uniform(6, 30) + rng.random()
    logs = rng.uniform(0, 0.3) * np.cos(2 * np.pi * years) * (rng.random() < 0.6)
    logs += np.log1p(rng.uniform(-0.5, 2) * numbers / len(numbers))
    gaps: Floats = np.exp(logs + rng.normal(0, rng.uniform(0.02, 0.35), len(numbers)))
    return gaps
