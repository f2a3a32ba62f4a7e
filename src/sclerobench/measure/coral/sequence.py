"""The bands along an axis as one sequence, in which dense and light bands take turns.

A hidden semi-Markov model weighs what the slice shows against the widths of the neighbouring
bands. Readings are drawn from it at random, and how many of them agree is the certainty.
"""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Bools, Floats, Ints
from sclerobench.measure.coral.axes import Profile

SURE = 0.75
"""The share of readings that must agree on a count."""
_LEAST_SEEN, _NEARBY = 0.5, 9
"""The share that must be seen, of this many boundaries to either side."""
_STEP_PX = 2
_WIDEST_STEPS = 75
_YEARS_PX = np.geomspace(18, 160, 18)
_DENSE_SHARES = (0.34, 0.5, 0.66)
_WIDTH_SPREAD = 0.2
"""Of the logarithm of a band's width, about what its neighbours lead one to expect."""
_ODD_WIDTHS = 0.005
_CHANGE_OF_PACE = 0.04
"""The chance, at each boundary, that the year becomes one step longer or shorter."""
_READINGS = 200
_HINTED, _SEEN, _CLEAR = 0.2, 0.35, 0.5
_LEAST_STEP = 0.4
_YEAR_SPREAD = 0.55
"""Of the logarithm of a year's length about the colony's. It counts at every boundary."""


@dataclass(frozen=True)
class Trust:
    """The odds of a boundary at a place are `unseen + exp(base + line + step)`."""

    unseen: float
    base: float
    line: float
    step: float


IN_A_MODEL = Trust(unseen=0.15, base=-2.6, line=5.5, step=1.5)
IN_A_PERSON = Trust(unseen=0.02, base=-8, line=22, step=1)


@dataclass(frozen=True, eq=False)
class BandSequence:
    """The boundaries along an axis, from its start."""

    places: Floats
    """In points of the axis."""
    seen: Bools
    """False where no line crosses a boundary, which is then inferred from its neighbours."""
    stepped: Bools
    """Whether density changes there as it should. A model also draws lines from rhythm alone."""
    dense_beyond: Bools
    ages: Floats
    """Shape (readings, boundaries): the years from the start, in each of the possible readings."""
    own_ages: Floats

    def certainty(self, first: int | None, last: int) -> float:
        """That the time between two boundaries is right, or with None, the time from the start."""
        return float(np.mean(np.abs(self._errors(first, last)) < 0.5))

    def spread(self, first: int, last: int) -> float:
        """In years: how far the readings usually are from the time between two boundaries."""
        return float(np.median(np.abs(self._errors(first, last))))

    def is_sure(self, first: int | None, last: int) -> bool:
        """Whether the count between two boundaries, or with None from the start, can be used.

        Readings may agree on little evidence, so most boundaries nearby must also have been seen.
        """
        nearby = self.seen[max(last - _NEARBY, 0) : last + _NEARBY + 1]
        is_backed = self.seen[last:].any() and nearby.mean() >= _LEAST_SEEN
        return bool(is_backed) and self.certainty(first, last) >= SURE

    def is_placed(self, index: int) -> bool:
        """Whether a boundary was seen, or lies in a gap whose count is sure."""
        before, after = np.flatnonzero(self.seen[: index + 1]), np.flatnonzero(self.seen[index:])
        if self.seen[index] or not (len(before) and len(after)):
            return bool(self.seen[index])
        is_short = index + after[0] - before[-1] <= min(len(before), len(after)) + 1
        return bool(is_short) and self.certainty(before[-1], index + after[0]) >= SURE

    def _errors(self, first: int | None, last: int) -> Floats:
        errors: Floats = self.ages[:, last] - self.own_ages[last]
        return errors if first is None else errors - (self.ages[:, first] - self.own_ages[first])


def usual_year(profiles: Iterable[Profile]) -> float | None:
    """In pixels, from a clear line to the next but one."""
    years: list[float] = []
    for profile in profiles:
        starts = np.flatnonzero(np.diff(profile.line > _CLEAR, prepend=False))[::2]
        years += (starts[2:] - starts[:-2]).tolist()
    # A missed line lengthens two of these, so the median is too long.
    return float(np.percentile(years, 40)) if len(years) > 2 else None


def find_bands(profile: Profile, trust: Trust, year_px: float | None = None) -> BandSequence | None:
    """None where the axis crosses under two lines.

    `year_px` is the colony's usual year. Without it, a few lines far apart pass for long years.
    """
    # Widths are weighed as growth, which an open crack or a slanting stretch does not add to.
    points = np.interp(np.arange(profile.depth[-1]), profile.depth, range(len(profile.depth)))
    profile = Profile(*(each[points.round().astype(int)] for each in astuple(profile)))
    on_line = profile.line > _HINTED
    if ndimage.label(on_line)[1] < 2:
        return None
    length = min(np.flatnonzero(on_line)[-1] + 6, len(on_line))
    rise = _density_steps(profile)
    odds = _odds(profile, rise, trust)[:length:_STEP_PX]
    unusual = np.log(_model()[2] / year_px) / _YEAR_SPREAD if year_px else np.zeros(1)
    readings = _drawn(
        _forward(odds[..., None] * np.exp(-(unusual**2) / 2)), np.random.default_rng(0)
    )
    readings = [each for each in readings if len(each[0]) > 1]
    if len(readings) < _READINGS / 2:
        return None
    curves = np.array([_age_curve(places, year, len(odds)) for places, _, year in readings])
    # The reading that most others agree with, band by band and in the count.
    usual = np.median(curves, axis=0)
    usual_pace = np.median(np.diff(curves[:, ::4]), axis=0)
    misfit = np.abs(curves - usual).mean(axis=1) / 20
    best = int(np.argmin(misfit + np.abs(np.diff(curves[:, ::4]) - usual_pace).mean(axis=1)))
    steps, dense, _ = readings[best]
    places = _STEP_PX * _centred(steps, dense, readings)
    nearest = places.round().astype(int)
    seen = ndimage.maximum_filter1d(profile.line, 7)[nearest] > _SEEN
    stepped = rise[nearest] * np.where(dense, 1, -1) > _LEAST_STEP
    places = np.interp(places, range(len(points)), points)
    return BandSequence(places, seen, stepped, dense, curves[:, steps], curves[best, steps])


def _density_steps(profile: Profile) -> Floats:
    """How steeply density rises at each point, against what is usual nearby."""
    known = np.flatnonzero(~np.isnan(profile.grey))
    step = np.zeros(len(profile.grey))
    if len(known) > 1:
        grey = np.interp(np.arange(len(step)), known, profile.grey[known])
        fine, broad = (
            ndimage.gaussian_filter1d(grey - grey[0], sigma, order=1, mode="nearest")
            for sigma in (3.5, 25)
        )
        usual = ndimage.gaussian_filter1d(np.abs(fine - broad), 120)
        step = np.clip((fine - broad) / (1.25 * usual + 1e-9 * np.abs(grey).max() + 1e-30), -2, 2)
    return step


def _odds(profile: Profile, step: Floats, trust: Trust) -> Floats:
    """Shape (points, 2): of a boundary with a light band beyond it, and with a dense one."""
    shown = trust.base + trust.line * profile.line[:, None] + trust.step * np.outer(step, [-1, 1])
    odds: Floats = trust.unseen + np.exp(shown)
    # A crack, a boring or the glare of the surface may hide a boundary, and is not one.
    blind = ndimage.maximum_filter1d(profile.hidden, 5) | (np.arange(len(step)) < 8)
    odds[blind & (profile.line < 0.5)] = 0.7
    return odds


@cache
def _model() -> tuple[Floats, Floats, Floats]:
    """The chance of each width by (width, band, pace), of a change of pace, and each pace's year.

    A pace is a length of year together with the dense band's share of it.
    """
    years, shares = (each.ravel() for each in np.meshgrid(_YEARS_PX, _DENSE_SHARES))
    steps = np.arange(1, _WIDEST_STEPS + 1)[:, None, None]
    off = np.log(steps * _STEP_PX / (years * np.array([1 - shares, shares]))) / _WIDTH_SPREAD
    widths = (np.exp(-(off**2) / 2) + _ODD_WIDTHS * np.exp(-(off**2) / 8)) / steps
    faster = np.log(years[:, None] / years) / np.log(_YEARS_PX[1] / _YEARS_PX[0])
    changes = _CHANGE_OF_PACE ** np.abs(faster) * np.where(shares[:, None] == shares, 1, 0.02)
    return widths / widths.sum(axis=0), changes / changes.sum(axis=1, keepdims=True), years


def _at_least(widths: Floats) -> Floats:
    """The chance that a band is this wide or wider, for the two that an axis's ends cut."""
    return np.cumsum(widths[::-1], axis=0)[::-1]


def _forward(odds: Floats) -> tuple[Floats, Floats, Floats]:
    """At each step, by the band beyond it and the pace: the weight of a first boundary, and of any.

    Weights are scaled to a sum of 1, and the third array has the logarithm of that scale.
    """
    widths, changes, years = _model()
    first, weights, onward = np.zeros((3, len(odds), *widths.shape[1:]))
    scales = np.zeros(len(odds))
    opening = _at_least(widths) / years
    for step in range(len(odds)):
        back = min(step, _WIDEST_STEPS)
        before = slice(step - back, step)
        scale = scales[before].max() if back else 0.0
        recent = onward[before] * np.exp(scales[before] - scale)[:, None, None]
        ending = np.einsum("wbp,wbp->bp", recent, widths[:back][::-1])
        start = opening[step] * np.exp(-scale) if step < _WIDEST_STEPS else 0 * ending
        both = np.array([start, start + ending])[:, ::-1] * odds[step]
        first[step], weights[step] = both / both[1].sum()
        scales[step] = scale + np.log(both[1].sum())
        onward[step] = weights[step] @ changes
    return first, weights, scales


Reading = tuple[Ints, Bools, float]
"""The steps that are boundaries, whether a dense band lies beyond each, and the first year."""


def _drawn(forward: tuple[Floats, Floats, Floats], rng: np.random.Generator) -> list[Reading]:
    """Whole readings, each drawn from its last boundary back to its first."""

    def choose(chances: Floats) -> Array:
        total = np.cumsum(chances, axis=1)
        return np.asarray((total < rng.random((len(total), 1)) * total[:, -1:]).sum(axis=1))

    (first, weights, scales), (widths, changes, years) = forward, _model()
    onward, back = weights @ changes, np.arange(1, _WIDEST_STEPS + 1)
    last = len(weights) - back[: len(weights)]
    ends = onward[last] * _at_least(widths)[: len(last)]
    ends *= np.exp(scales[last] - scales[last].max())[:, None, None]
    drawn = rng.choice(ends.size, _READINGS, p=ends.ravel() / ends.sum())
    index, band, pace = np.unravel_index(drawn, ends.shape)
    step, going, year = last[index], np.ones(_READINGS, bool), np.zeros(_READINGS)
    steps, bands = [], []
    while going.any():
        steps.append(np.where(going, step, -1))
        bands.append(band)
        pace = choose(weights[step, band] * changes[:, pace].T)
        year = np.where(going, years[pace], year)
        going &= rng.random(_READINGS) * weights[step, band, pace] > first[step, band, pace]
        band, earlier = 1 - band, (step[:, None] - back).clip(0)
        chances = onward[earlier, band[:, None], pace[:, None]] * widths[:, band, pace].T
        chances *= np.exp(scales[earlier] - scales[step, None]) * (step[:, None] >= back)
        step = (step - 1 - choose(chances)).clip(0)
    rows = zip(np.array(steps[::-1]).T, np.array(bands[::-1]).T, year, strict=True)
    return [(own[own >= 0], dense[own >= 0] > 0, length) for own, dense, length in rows]


def _age_curve(steps: Ints, year_px: float, length: int) -> Floats:
    """The age at each step. The first band is unfinished, so its time is told from its width."""
    ages = steps[0] * _STEP_PX / year_px + np.arange(len(steps)) / 2
    end = ages[-1] + (length - steps[-1]) * (ages[-1] - ages[-2]) / (steps[-1] - steps[-2])
    return np.asarray(np.interp(np.arange(length), [-1e-3, *steps, length], [0, *ages, end]))


def _centred(steps: Ints, dense: Bools, readings: list[Reading]) -> Floats:
    """Each boundary at the middle of where the readings put it."""
    every, kinds = (np.concatenate([each[part] for each in readings]) for part in (0, 1))
    reach = (
        np.gradient(steps).clip(
            max=np.minimum(np.diff(steps, prepend=-99), np.diff(steps, append=2**30))
        )
        / 2
    )
    near = (
        every[(kinds == kind) & (np.abs(every - step) < own)]
        for step, kind, own in zip(steps, dense, reach, strict=True)
    )
    return np.array([each.mean() for each in near])
