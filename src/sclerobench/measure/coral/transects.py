"""Straight lines across the bands: they count a slice's years and propose its regions."""

from dataclasses import dataclass

import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.filters import blurred, shrunk, steepest_direction
from sclerobench.core.opencv import cv2
from sclerobench.measure.coral.growth import (
    FEWEST_BOUNDARIES,
    UNEVEN,
    boundaries_in,
    is_tangled,
    span,
    unevenness,
)
from sclerobench.measure.coral.regions import Region

_STEP = 2
_PIXELS_A_SEED = 30
_MOST_SEEDS = 1500
_MOST_TILT = np.radians(40)
_LONGEST_GAP = 2.8
"""In typical band widths. Past a longer gap, boundaries have been missed."""
_SIDE_PX = 15
_MOST_REGIONS = 8
_MOST_TRIES = 300
_NEIGHBOURS = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))


@dataclass(frozen=True, eq=False)
class BandRun:
    """An unbroken run of boundaries, from the oldest to the youngest."""

    points: Floats
    """Shape (n, 2): where it crosses each, as (x, y)."""
    seed: int
    """The crossing at which it is square to the bands."""

    def region(self, first: int, last: int) -> Region:
        """A strip over these crossings that stops short of their neighbours."""
        inner = self.points[first : last + 1]
        heading = (inner[-1] - inner[0]) / np.linalg.norm(inner[-1] - inner[0])
        gaps = np.linalg.norm(np.diff(self.points[max(first - 1, 0) : last + 2], axis=0), axis=1)
        start, end = inner[0] - heading * gaps[0] / 2, inner[-1] + heading * gaps[-1] / 2
        return Region("", tuple(start.round().tolist()), tuple(end.round().tolist()))


def find_transects(lines: Bools) -> list[BandRun]:
    """From points spread along the lines, those that cross three boundaries or more."""
    rows, columns = np.nonzero(lines)
    every = max(_PIXELS_A_SEED, len(rows) // _MOST_SEEDS)
    normals = steepest_direction(blurred(shrunk(lines, _STEP), 1), 4)
    # Thickened, or a transect could slip between two pixels that touch at a corner.
    walls = cv2.dilate(lines.astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    seeds = np.column_stack([columns, rows])[::every].astype(np.float64)
    found = (_through(seed, walls, normals) for seed in seeds)
    return [each for each in found if len(each.points) >= FEWEST_BOUNDARIES]


def longest_run(transects: list[BandRun]) -> Floats:
    """The most crossings in a row. Stray lines far apart are no run, however even their gaps."""
    gaps = [np.linalg.norm(np.diff(each.points, axis=0), axis=1) for each in transects]
    widest = _LONGEST_GAP * np.median(np.concatenate(gaps)) if gaps else 0
    runs = (
        run
        for each, apart in zip(transects, gaps, strict=True)
        for run in np.split(each.points, np.flatnonzero(apart > widest) + 1)
        if len(run) >= FEWEST_BOUNDARIES
    )
    return max(runs, key=len, default=np.empty((0, 2)))


def propose_regions(transects: list[BandRun], lines: Bools, strength: Array) -> list[Region]:
    """Strips that whole, evenly spaced boundaries cross: five of them at best, or else four."""
    chosen: list[Region] = []
    taken = np.zeros(lines.shape, dtype=bool)
    for count in (5, 4):
        for region in _candidates(transects, count, strength)[:_MOST_TRIES]:
            pixels, _ = region.pixels(lines.shape)
            if not taken[pixels].any() and _is_well_resolved(lines, region, count):
                taken[pixels] = True
                chosen.append(Region(f"proposed-{len(chosen) + 1}", region.start, region.end))
            if len(chosen) == _MOST_REGIONS:
                return chosen
    return chosen


def _at(field: Array, points: Floats, step: int = 1) -> Array:
    columns, rows = np.clip(points.round() // step, 0, np.array(field.shape[::-1]) - 1).T
    values: Array = field[rows.astype(np.intp), columns.astype(np.intp)]
    return values


def _tilt(normals: Array, points: Floats, angle: float) -> Floats:
    """How far the bands at these points are from square to a heading."""
    return (_at(normals, points, _STEP).astype(np.float64) - angle + np.pi / 2) % np.pi - np.pi / 2


def _through(seed: Floats, walls: Array, normals: Array) -> BandRun:
    angle = float(_at(normals, seed[None], _STEP)[0])
    heading = np.array([np.cos(angle), np.sin(angle)])
    size = np.array(walls.shape[::-1])
    edges = np.sort(np.array([-seed, size - 1 - seed]) / np.where(heading, heading, 1e-9), axis=0)
    steps = np.arange(np.ceil(edges[0].max()), edges[1].min() + 1)
    changes = np.diff(
        _at(walls, seed + steps[:, None] * heading).astype(np.int8), prepend=0, append=0
    )
    places = (steps[changes[:-1] > 0] + steps[changes[1:] < 0]) / 2
    if len(places) < FEWEST_BOUNDARIES:
        return BandRun(np.empty((0, 2)), 0)
    points, own = seed + places[:, None] * heading, int(np.abs(places).argmin())

    gaps, square = np.diff(places), np.abs(_tilt(normals, points, angle)) < _MOST_TILT
    typical = np.median(gaps[max(own - 3, 0) : own + 3])
    linked = square[:-1] & square[1:] & (gaps < _LONGEST_GAP * typical)
    runs = np.concatenate([[0], np.cumsum(~linked)])
    run = np.flatnonzero(runs == runs[own])
    side = _SIDE_PX * np.array([-heading[1], heading[0]])
    bend = _tilt(normals, points[run] + side, angle) - _tilt(normals, points[run] - side, angle)
    return _outwards(points[run], own - run[0], bend / (2 * _SIDE_PX))


def _outwards(points: Floats, seed: int, curvature: Floats) -> BandRun:
    """Bands bulge towards the surface. A line through the centre is cut there, or counts twice."""
    gaps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    # The logarithm of how far neighbouring corallites have fanned apart.
    fan = np.concatenate([[0], np.cumsum(gaps * (curvature[:-1] + curvature[1:]) / 2)])
    centre = int(fan.argmin())
    if min(fan[0], fan[-1]) - fan[centre] > np.log(1.6):
        # The two crossings nearest the centre are one ring, so the cut falls between them.
        cut = centre + int(curvature[centre] < 0)
        if seed >= cut:
            return BandRun(points[cut:], seed - cut)
        return BandRun(points[:cut][::-1], cut - 1 - seed)
    if fan[-1] < fan[0]:
        return BandRun(points[::-1], len(points) - 1 - seed)
    return BandRun(points, seed)


def _candidates(transects: list[BandRun], count: int, strength: Array) -> list[Region]:
    """Strips of `count` boundaries around each seed, those whose faintest is clearest first."""
    scored = []
    for transect in transects:
        first = transect.seed - count // 2
        last = first + count - 1
        if first >= 0 and last < len(transect.points):
            crossings = transect.points[first : last + 1]
            around = [_at(strength, crossings + np.array(step)) for step in _NEIGHBOURS]
            scored.append((float(np.max(around, axis=0).min()), transect.region(first, last)))
    return [region for _, region in sorted(scored, key=lambda each: -each[0])]


def _is_well_resolved(lines: Bools, region: Region, count: int) -> bool:
    found = boundaries_in(lines, region)
    return (
        len(found) == count
        and all(span(each) > 0.9 * region.width for each in found)
        and not any(map(is_tangled, found))
        and unevenness(found) <= UNEVEN
    )
