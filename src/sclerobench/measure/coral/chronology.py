"""From the bands along each axis to years, their dates, and one record for the whole slice."""

import calendar
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from sclerobench.core.arrays import Bools, Floats
from sclerobench.measure.coral.axes import Axis, Colony, Direction, Profile
from sclerobench.measure.coral.regions import Frame, Point
from sclerobench.measure.coral.sequence import BandSequence, Trust, find_bands, usual_year
from sclerobench.measure.coral.standards import DensityCurve

_LOOSEST = 0.08
"""In years: how loosely the ends of a year may be placed, if it is to have an extension."""
_MOST_INFERRED = 6
"""Boundaries in a row."""
_MOSTLY_SEEN = 0.75
_OUT_OF_STEP = 0.3
"""In years: how far an axis's first year may end from the others'."""
_UNLIKE = 1.7
_BESIDE_PX = 36
_PROFILE_STEP = 2


class Boundary(msgspec.Struct, frozen=True):
    point: Point
    depth_px: float
    seen: bool
    dense_beyond: bool | None
    """Whether the band further along the axis is dense. None without grey values."""
    certainty: float | None
    """Of the count from the living surface."""


class AxisYear(msgspec.Struct, frozen=True):
    """A dense and a light band. Lengths are in pixels of the image as given."""

    back: int | None
    """0 for the unfinished year at the surface. None where the count to it is unsure."""
    depth_px: float
    """Of its older end."""
    extension_px: float | None
    """None where the year is unfinished, or its ends are only loosely placed."""
    middle: Point
    density: float | None
    inferred: bool
    checked: bool
    """Whether a person drew every boundary from the surface down to it."""


class AxisGrowth(msgspec.Struct, frozen=True):
    name: str
    direction: Direction | None
    points: list[Point]
    depths_px: list[float]
    greys: list[float | None]
    densities: list[float | None]
    boundaries: list[Boundary]
    years: list[AxisYear]
    counted: int
    """The most boundaries in a row whose count is sure."""


class Chronology(msgspec.Struct, frozen=True):
    axes: list[AxisGrowth] = []
    collected: date | None = None
    surface_year: int | None = None
    """The calendar year of the unfinished year."""
    starts_dense: bool | None = None
    """Whether each year starts with its dense band."""

    def year(self, back: int | None) -> int | None:
        return None if back is None or self.surface_year is None else self.surface_year - back

    def by_year(self) -> dict[int, list[AxisYear]]:
        """By years back. Axes that have run together count once."""
        found: dict[int, list[AxisYear]] = defaultdict(list)
        for year in (year for axis in self.axes for year in axis.years):
            if year.back is not None:
                gaps = (np.hypot(*np.subtract(year.middle, x.middle)) for x in found[year.back])
                if min(gaps, default=np.inf) > 0.2 * year.depth_px / (year.back + 1):
                    found[year.back].append(year)
        # A year that began just before collection, and is named after the next, is not a row.
        if self.collected and (self.year(0) or 0) > self.collected.year:
            found.pop(0, None)
        return dict(sorted(found.items()))


class AxisBands(NamedTuple):
    axis: Axis
    profile: Profile
    bands: BandSequence

    def points(self, places: Floats) -> Floats:
        along = np.arange(len(self.axis.points))
        return np.column_stack([np.interp(places, along, each) for each in self.axis.points.T])

    def depths(self, places: Floats) -> Floats:
        return np.interp(places, np.arange(len(self.profile.depth)), self.profile.depth)

    def year_ends(self, dense_beyond: bool) -> list[int]:
        return np.flatnonzero(self.bands.dense_beyond == dense_beyond).tolist()


def read_axes(
    colony: Colony, axes: Sequence[Axis], trust: Trust
) -> tuple[list[AxisBands], float | None]:
    """The axes that cross bands, and the pixels in the colony's usual year."""
    profiles = {axis: colony.profile(axis.points) for axis in axes if len(axis.points) > 2}
    year = usual_year(profiles.values())
    found = ((axis, x, find_bands(x, trust, year)) for axis, x in profiles.items())
    return [AxisBands(axis, profile, bands) for axis, profile, bands in found if bands], year


@dataclass(frozen=True)
class Dating:
    collected: date | None
    frame: Frame
    curve: DensityCurve | None
    drawn: bool

    def chronology(self, found: Sequence[AxisBands]) -> Chronology:
        directed = [each for each in found if each.axis.direction]
        now = _in_years(self.collected) if self.collected else 0
        ages = {kind: _age_of_last_end(directed, kind) for kind in (True, False)}
        # The season of the dense band differs from reef to reef. Years end at whichever kind of
        # boundary falls nearest to 1 January, so that they overlap the calendar's the most.
        kind = min(ages, key=lambda x: abs((now - ages[x] + 0.5) % 1 - 0.5) if now else ages[x])
        counts = _agreed(directed, [_counted(each, kind, ages[kind]) for each in directed])
        backs = {each.axis: count for each, count in zip(directed, counts, strict=True)}
        axes = [self._growth(each, kind, backs.get(each.axis, {})) for each in found]
        axes = [axis for axis in axes if axis.boundaries]
        if not any(counts):
            return Chronology(axes, self.collected)
        has_greys = any(np.isfinite(each.profile.grey).any() for each in found)
        surface_year = round(now - ages[kind]) if self.collected else None
        # Beyond a boundary lies the older band, so the younger year starts with the other kind.
        return Chronology(axes, self.collected, surface_year, not kind if has_greys else None)

    def _growth(self, found: AxisBands, kind: bool, backs: dict[int, int]) -> AxisGrowth:
        axis, profile, bands = found
        has_greys = np.isfinite(profile.grey).any()
        points = self.frame.to_image(found.points(bands.places)).round(1).tolist()
        depths = (found.depths(bands.places) / self.frame.zoom).tolist()
        visible = self._visible(bands)
        boundaries = [
            Boundary(
                tuple(points[index]),
                depths[index],
                bool(visible[index]),
                bool(bands.dense_beyond[index]) if has_greys else None,
                bands.certainty(None, index) if axis.direction else None,
            )
            for index in range(len(points))
            if index <= max(backs, default=-1) or bands.is_placed(index)
        ]
        shown = np.s_[: int(bands.places[-1]) + 20 : _PROFILE_STEP]
        greys = [None if np.isnan(grey) else grey for grey in profile.grey[shown].tolist()]
        return AxisGrowth(
            name=axis.name,
            direction=axis.direction,
            points=list(map(tuple, self.frame.to_image(axis.points[shown]).round(1).tolist())),
            depths_px=(profile.depth[shown] / self.frame.zoom).tolist(),
            greys=greys,
            densities=[self._density(np.array([grey], float)) for grey in greys],
            boundaries=boundaries,
            years=list(self._years(found, kind, backs)),
            counted=_longest_sure_run(bands),
        )

    def _years(self, found: AxisBands, kind: bool, backs: dict[int, int]) -> Iterator[AxisYear]:
        bands = found.bands
        for first, last in pairwise([None, *found.year_ends(kind)]):
            assert last is not None
            back = backs.get(last)
            if back == 0:
                first = None
            elif first is None or (back is None and not is_sure_year(bands, first)):
                continue
            ends = np.array([0 if first is None else bands.places[first], bands.places[last]])
            middle = self.frame.to_image(found.points(ends.mean(keepdims=True)))[0]
            top, bottom = (found.depths(ends) / self.frame.zoom).tolist()
            is_measured = first is not None and _has_firm_ends(bands, first, last)
            # A year that counts as checked cannot begin above the first line that was drawn.
            is_measured &= not self.drawn or bool(bands.seen[: (first or 0) + 1].any())
            yield AxisYear(
                back=back,
                depth_px=bottom,
                extension_px=bottom - top if is_measured else None,
                middle=tuple(middle.round(1).tolist()),
                density=self._density(found.profile.grey[round(ends[0]) : round(ends[1])]),
                inferred=not self._visible(bands)[first : last + 1].all(),
                checked=self.drawn and bool(bands.seen[bands.seen.argmax() : last + 1].all()),
            )

    def _visible(self, bands: BandSequence) -> Bools:
        return bands.seen if self.drawn else bands.seen & bands.stepped

    def _density(self, greys: Floats) -> float | None:
        """None where cracks or borings take up half of the way."""
        known = greys[~np.isnan(greys)]
        is_known = len(known) > len(greys) / 2
        return self.curve.density(float(known.mean())) if self.curve and is_known else None


def is_sure_year(bands: BandSequence, first: int) -> bool:
    """Whether this boundary and the next two make a year that can be measured on its own."""
    return bands.seen[first : first + 3].sum() > 1 and bands.is_sure(first, first + 2)


def _has_firm_ends(bands: BandSequence, first: int, last: int) -> bool:
    """An inferred end gives a length only among clear bands, which then fix its place."""
    is_clear = bands.seen[[first, last]].all() or bands.seen.mean() > _MOSTLY_SEEN
    return bool(is_clear) and bands.spread(first, last) < _LOOSEST


def _in_years(day: date) -> float:
    return day.year + (day.timetuple().tm_yday - 0.5) / (365 + calendar.isleap(day.year))


def _age_of_last_end(directed: Sequence[AxisBands], kind: bool) -> float:
    """The years since a boundary of this kind last formed, from all the axes."""
    ages = np.array([_first_age(each, kind) for each in directed])
    if not len(ages):
        return 0
    # On a circle, since one axis may show a boundary that lies too near the surface on another.
    part = float(np.angle(np.exp(2j * np.pi * ages).sum())) / (2 * np.pi)
    return part + round(float(np.median(ages)) - part)


def _first_age(found: AxisBands, kind: bool) -> float:
    """The depth of the first boundary of this kind, in lengths of the years beneath it."""
    ends = found.year_ends(kind)[:5]
    if len(ends) < 2:
        return float(found.bands.own_ages[ends[0]])
    depths = found.depths(found.bands.places[ends])
    return float(depths[0] / np.diff(depths).mean())


def _counted(found: AxisBands, kind: bool, age: float) -> dict[int, int]:
    """For each boundary that starts a year, how far back that is, while the count is sure."""
    late = _first_age(found, kind) - age
    backs: dict[int, int] = {}
    if abs(late - round(late)) > _OUT_OF_STEP:
        return backs
    bands, ends = found.bands, found.year_ends(kind)
    for back, end in enumerate(ends, start=round(late)):
        blind = not bands.seen[max(end - _MOST_INFERRED, 0) : end + 1].any() and end > 1
        if blind or not bands.is_sure(None, end):
            break
        if back >= 0:
            backs[end] = back
    return backs if any(backs.values()) else {}


def _agreed(directed: Sequence[AxisBands], counts: list[dict[int, int]]) -> list[dict[int, int]]:
    """Each axis's count, up to the first year on which most of the others contradict it."""
    spans = [
        {back: each.bands.places[[end - 2, end]] for end, back in count.items() if back and end > 1}
        for each, count in zip(directed, counts, strict=True)
    ]
    usual = [np.median([np.ptp(x) for x in each.values()]) if each else 0 for each in spans]

    def contradict(one: int, other: int, back: int) -> bool:
        own, theirs = spans[one][back], spans[other][back]
        # A missed year is twice as long as the same year on another axis, and a split one half.
        if abs(np.log(np.ptp(own) / usual[one] * usual[other] / np.ptp(theirs))) > np.log(_UNLIKE):
            return True
        middle = directed[one].points(own.mean(keepdims=True))
        gaps = np.linalg.norm(directed[other].axis.points - middle, axis=1)
        is_beside = gaps.min() < _BESIDE_PX
        return bool(is_beside and abs(gaps.argmin() - theirs.mean()) > 0.6 * np.ptp(theirs))

    limits = [np.inf] * len(counts)
    for back in sorted({back for each in spans for back in each}):
        dating = [axis for axis, each in enumerate(spans) if back in each and limits[axis] > back]
        for one in dating:
            votes = [contradict(one, other, back) for other in dating if other != one]
            # Where several other axes cross these bands and have given up, one is not enough.
            is_alone = not votes and sum(_reaches(each, back) for each in directed) > 2
            if is_alone or (votes and np.mean(votes) > 0.5):
                limits[one] = back
    pairs = zip(counts, limits, strict=True)
    return [{end: x for end, x in count.items() if x < limit > 1} for count, limit in pairs]


def _reaches(found: AxisBands, back: int) -> bool:
    return bool(found.bands.own_ages[-1] > back + 1)


def _longest_sure_run(bands: BandSequence) -> int:
    longest, seen = 0, np.flatnonzero(bands.seen).tolist()
    for first in seen:
        for last in (each for each in seen if each >= first + longest):
            if not bands.is_sure(first, last):
                break
            longest = last - first + 1
    return longest
