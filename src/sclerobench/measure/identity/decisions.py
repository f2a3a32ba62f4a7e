"""When to call a fish a match or new, and how often that is wrong, as the gallery itself shows.

A known fish that is looked up with all its images taken out is a stranger. One that keeps an image
from another occasion is a recapture. A new photograph is as likely to take any rank among such
trials, so where `errors` of `trials` are wrong, (errors + 1) / (trials + 1) of new ones will be.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import msgspec
import numpy as np

from sclerobench.core.errors import InputError

MATCH, SEVERAL, NEW, UNDECIDED, FAILED = (
    "match",
    "several fit",
    "new individual",
    "undecided",
    "failed",
)
FALSE_MATCH_RATE, MISS_RATE = 0.02, 0.05
TOLERATED_RATE = 0.05
"""A gallery that is too small to show a lower rate may still decide, if it can show this one."""
_MATCHES_TO_COMPARE = 10


class Trials(msgspec.Struct, frozen=True):
    """The best score of each trial search. Each individual is tried once in each list."""

    strangers: list[float]
    recaptures: list[float]
    dated: list[bool]
    """For each recapture, whether its two images are known to be from different occasions."""
    confusions: list[tuple[str, str]]
    """For each stranger: who it is, and whom it was most like."""


class Cutoff(NamedTuple):
    """A score that decides, and how many trials it gets wrong."""

    value: float
    errors: int
    trials: int

    @property
    def rate(self) -> float | None:
        return (self.errors + 1) / (self.trials + 1) if self.trials else None

    @classmethod
    def for_matches(cls, strangers: Sequence[float], rate: float, given: float | None) -> Self:
        """From this score upwards, a candidate is a match."""
        if given is None:
            highest = sorted(strangers, reverse=True) or [math.inf]
            given = math.nextafter(highest[_errors_allowed(len(strangers), rate)], math.inf)
        return cls(given, sum(each >= given for each in strangers), len(strangers))

    @classmethod
    def for_new(cls, recaptures: Sequence[float], rate: float, most: float) -> Self:
        """Under this score, a fish is new."""
        value = min(most, (sorted(recaptures) or [most])[_errors_allowed(len(recaptures), rate)])
        return cls(value, sum(each < value for each in recaptures), len(recaptures))

    def shows(self, rate: float) -> bool:
        return self.rate is not None and self.rate <= max(rate, TOLERATED_RATE)


class Rule(NamedTuple):
    """A cutoff is None where the gallery cannot show that it is safe."""

    match: Cutoff | None
    new: Cutoff | None
    least: float
    """Hardly any stranger scores less, so under it the photograph itself is likely at fault."""

    @classmethod
    def of(
        cls,
        trials: Trials,
        catch: Sequence[float],
        false_match_rate: float,
        miss_rate: float,
        threshold: float | None,
    ) -> Self:
        """`catch` holds the best score of each photograph that is to be decided."""
        match = Cutoff.for_matches(trials.strangers, false_match_rate, threshold)
        recaptures = trials.recaptures
        if not _as_hard_as(recaptures, catch, match.value):
            recaptures = [x for x, dated in zip(recaptures, trials.dated, strict=True) if dated]
        new = Cutoff.for_new(recaptures, miss_rate, match.value)
        may_match = threshold is not None or match.shows(false_match_rate)
        lowest, low = np.quantile(trials.strangers or [0], [0.02, 0.25], method="lower").tolist()
        least = lowest - (low - lowest)
        return cls(match if may_match else None, new if new.shows(miss_rate) else None, least)

    def fits(self, score: float) -> bool:
        return self.match is not None and score >= self.match.value

    def decide(self, scores: Sequence[float]) -> str:
        """From the scores of the candidates, best first."""
        if fitting := sum(map(self.fits, scores)):
            return MATCH if fitting == 1 else SEVERAL
        return NEW if self.new and scores and scores[0] < self.new.value else UNDECIDED


def require_rates(**rates: float) -> None:
    for name, rate in rates.items():
        if not 0.001 <= rate <= 0.5:
            raise InputError(f"--{name.replace('_', '-')} must be from 0.001 to 0.5, not {rate:g}.")


def _errors_allowed(trials: int, rate: float) -> int:
    return max(math.floor(rate * (trials + 1) + 1e-9) - 1, 0)


def _as_hard_as(recaptures: Sequence[float], catch: Sequence[float], threshold: float) -> bool:
    """Two photographs taken seconds apart match far better than a real recapture does.

    So undated ones stand for recaptures only if the matches in the catch score about as high.
    """
    known, caught = ([x for x in scores if x >= threshold] for scores in (recaptures, catch))
    if min(len(known), len(caught)) < _MATCHES_TO_COMPARE:
        return False
    return bool(np.median(caught) >= np.quantile(known, 0.25))
