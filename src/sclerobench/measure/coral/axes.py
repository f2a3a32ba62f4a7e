"""Growth axes: paths that follow the corallites inwards, and what lies along each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from string import ascii_uppercase

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.filters import blurred, sampled, shrunk
from sclerobench.core.opencv import cv2
from sclerobench.measure.coral.flow import STEP, Flow, at, sideways
from sclerobench.measure.coral.skeleton import find_voids
from sclerobench.measure.coral.surface import (
    SIDES,
    WIDEST_CRACK_PX,
    Outline,
    find_pieces,
    is_living_end,
    living_surface,
)

_HALF_WIDTH_PX, _CORE_HALF_WIDTH_PX = 20, 36
_MOST_AXES = 8
_MOST_SEEDS = 120
_STRIDE_PX = 4
_SHARPEST_TURN = np.radians(25)
_CLEAR_OF_EDGE_PX = 28
_APART_PX = 36
_LEAST_FAN = 0.15
_NEAR_SURFACE_PX = 15


class Direction(StrEnum):
    """How it is known that an axis starts at the living surface."""

    FOUND = "found"
    GIVEN = "given"


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    points: Floats
    """(x, y), a pixel apart, from the living surface inwards."""
    direction: Direction | None
    """None where either end may be the younger."""


@dataclass(frozen=True, eq=False)
class Profile:
    """Means across an axis's strip, along the curve of the bands, at each of its points."""

    depth: Floats
    """The growth from the first point, square to the bands and without open cracks."""
    grey: Floats
    """NaN in a crack or a boring, and where there is no image."""
    line: Floats
    """From 0 to 1: how much of the strip a boundary crosses, and how clearly."""
    hidden: Bools


@dataclass(frozen=True, eq=False)
class Colony:
    """A slice at the scale that the models know, with the lines that were found or drawn."""

    lines: Bools
    strength: Array
    """From 0 to 255 on the lines, and on any that are too faint to draw. 0 elsewhere."""
    air: Bools
    image: Array | None
    upright: bool = False
    """Whether it is the slabs of a core, whose ends are at the top and the bottom."""

    @cached_property
    def voids(self) -> Bools:
        return self.air if self.image is None else find_voids(self.image, self.air)

    @cached_property
    def flow(self) -> Flow:
        return Flow.of(self.lines, self.image, self.voids, upright=self.upright)

    @cached_property
    def pieces(self) -> Array:
        return find_pieces(self.air)

    def find_axes(self, side: str | None = None) -> list[Axis]:
        """The clearest axes from the living surface, and in pieces that show none, any."""
        facing = side or (self._living_end() if self.upright else None)
        paths = self._from_surface(facing) if facing or not self.upright else []
        direction = Direction.GIVEN if side else Direction.FOUND
        axes = [Axis("", path, direction) for path in self._clearest(paths)]
        alive = [int(self._piece_at(axis.points[[len(axis.points) // 2]])[0]) for axis in axes]
        seeds = np.argwhere(self.lines & ~np.isin(self.pieces, [0, *alive]))[:, ::-1].astype(float)
        if len(seeds) > 0.1 * self.lines.sum():
            seeds = seeds[:: max(30, 2 * len(seeds) // _MOST_SEEDS)]
            heading = self.flow.along(seeds, np.array([1.0, 0.0]))
            halves = zip(self._traced(seeds, -heading), self._traced(seeds, heading), strict=True)
            paths = [np.concatenate([back[:0:-1], ahead]) for back, ahead in halves]
            axes += [Axis("", path, None) for path in self._clearest(paths)]
        return [replace(axis, name=name) for name, axis in zip(ascii_uppercase, axes, strict=False)]

    def _from_surface(self, side: str | None) -> list[Floats]:
        points, outwards = living_surface(self.pieces, self.flow, self.lines, side)
        if not len(points):
            return []
        # From a corner, an axis would have to move sideways at once.
        roomy = at(self._clearance, points - 30 * outwards)[:, 0] > 18
        starts = np.flatnonzero(roomy)[:: max(2, len(points) // _MOST_SEEDS)]
        paths = self._traced(points[starts], -outwards[starts])
        # The base of a colony can follow its bands too, but corallites spread away from it.
        return [path for path in paths if side or self._fan_towards_start(path) > _LEAST_FAN]

    def _living_end(self) -> str | None:
        alive = [side for side in ("top", "bottom") if self._looks_alive(side)]
        return alive[0] if len(alive) == 1 else None

    def _looks_alive(self, side: str) -> bool:
        points, outwards = living_surface(self.pieces, self.flow, self.lines, side)
        if not len(points):
            return False
        inner = at(self._clearance, points - 30 * np.array(SIDES[side]))[:, 0] > 12
        if not is_living_end(Outline(points[inner], outwards[inner]), self.flow, side):
            return False
        fans = [self._fan_towards_start(path) for path in self._from_surface(side)]
        return bool(fans and np.median(fans) > 0)

    def drawn_axis(self, name: str, corners: Floats) -> Axis:
        """A user's line starts at the living surface if its first point is at the edge."""
        points = _evenly(corners.clip(0, np.array(self.air.shape[::-1]) - 1))
        inside = np.flatnonzero(self._piece_at(points))
        if len(inside) < 2:
            return Axis(name, points, None)
        points = points[inside[0] : inside[-1] + 1]
        heading = points[0] - points[min(10, len(points) - 1)]
        beyond = points[0] + np.arange(_NEAR_SURFACE_PX)[:, None] * heading / np.linalg.norm(
            heading
        )
        edge = np.flatnonzero(self._piece_at(beyond) == 0)
        if not len(edge) or self._fan_towards_start(points) < -_LEAST_FAN:
            return Axis(name, points, None)
        return Axis(name, np.concatenate([beyond[1 : edge[0]][::-1], points]), Direction.GIVEN)

    def is_skeleton(self, points: Floats) -> Bools:
        in_view = ((points >= 0) & (points <= np.array(self.air.shape[::-1]) - 1)).all(axis=-1)
        inside: Bools = in_view & (self._piece_at(points) > 0)
        return inside

    def profile(self, points: Floats, half_width: float | None = None) -> Profile:
        half_width = half_width or (_CORE_HALF_WIDTH_PX if self.upright else _HALF_WIDTH_PX)
        steps = np.gradient(points, axis=0)
        heading = self.flow.along(points, steps)
        ribs = [points]
        for _ in range(max(round(half_width / 2), 1)):
            left, right = (2 * sideways(self.flow.along(ribs[end], heading)) for end in (0, -1))
            ribs = [ribs[0] - left, *ribs, ribs[-1] + right]
        strip = np.stack(ribs, axis=1)
        in_view = ((strip > -0.5) & (strip < np.array(self.air.shape[::-1]) - 0.5)).all(axis=2)
        solid = in_view & (sampled(self.voids.view(np.uint8), strip) == 0)
        count = solid.sum(axis=1)
        hidden = count < 0.35 * len(ribs)
        grey = np.full(len(points), np.nan)
        if self.image is not None:
            total = (sampled(self._greys, strip) * solid).sum(axis=1, dtype=np.float64)
            grey[~hidden] = total[~hidden] / count[~hidden]
        line = ndimage.maximum_filter1d(sampled(self._thick_lines, strip) / 255, 3, axis=0)
        line = (line * solid).sum(axis=1) / np.maximum(count, len(ribs) / 2)
        within = self._piece_at(strip) > 0
        cracked = within & (sampled(self.air.view(np.uint8), strip) > 0)
        growth = np.abs(np.vecdot(steps, heading)) * (1 - _opening(cracked, within))
        line = ndimage.gaussian_filter1d(line * ~hidden, 1)
        return Profile(np.cumsum(growth) - growth[0] / 2, grey, line, hidden)

    @cached_property
    def _greys(self) -> Array:
        assert self.image is not None
        return self.image.astype(np.float32, copy=False)

    @cached_property
    def _thick_lines(self) -> Array:
        return cv2.dilate(self.strength, np.ones((3, 3), np.uint8))

    @cached_property
    def _clearance(self) -> Array:
        """Coarse: the pixels to the edge of the skeleton or of the image, and their slope."""
        inside = np.pad(shrunk(self.pieces > 0, STEP) > 0.5, 1).astype(np.uint8)
        distance = blurred(cv2.distanceTransform(inside, cv2.DIST_L2, 5), 1)
        return np.dstack([STEP * distance, *np.gradient(distance)[::-1]])[1:-1, 1:-1].copy()

    def _piece_at(self, points: Floats) -> Array:
        return sampled(self.pieces, points.round())

    def _fan_towards_start(self, path: Floats) -> float:
        if len(path) < 2:
            return 0
        return -float(np.vecdot(at(self.flow.fan, path), np.gradient(path, axis=0)).mean())

    def _traced(self, starts: Floats, heading: Floats) -> list[Floats]:
        """From each start to the far edge, or to the centre from which the corallites spread."""
        if not len(starts):
            return []
        trail, counts = [starts], np.ones(len(starts), int)
        going, first = np.ones(len(starts), bool), self.flow.along(starts, heading)
        heading = first
        while going.any() and len(trail) * _STRIDE_PX < sum(self.air.shape):
            turned = self.flow.along(trail[-1] + heading * _STRIDE_PX / 2, heading)
            going &= np.vecdot(turned, heading) > np.cos(_SHARPEST_TURN)
            heading, side = turned, sideways(turned)
            # Near the side of a core, the axis moves inwards along a band, as a reader does.
            edge = at(self._clearance, trail[-1])
            push = np.clip(2 - 2 * edge[:, 0] / _CLEAR_OF_EDGE_PX, 0, 1)
            push *= np.vecdot(edge[:, 1:], side) * (len(trail) > 3)
            points = trail[-1] + _STRIDE_PX * (heading + push[:, None] * side)
            going &= (np.vecdot(heading, first) > -0.3) & (
                self.is_skeleton(points) | (len(trail) < 3)
            )
            left, right = (self.flow.along(points + way * 8 * side, heading) for way in (1, -1))
            going &= np.vecdot(left, right) > 0.3
            trail.append(points)
            counts += going
        paths = np.stack(trail, axis=1)
        return [_evenly(path[:count]) for path, count in zip(paths, counts, strict=True)]

    def _clearest(self, paths: Sequence[Floats]) -> list[Floats]:
        """Those that cross the most lines, and that lie apart. They come in order of position."""
        lines = blurred(shrunk(self._thick_lines, STEP), 2) / 255
        scores = [float(at(lines, path).sum()) for path in paths]
        taken, chosen = np.zeros(self.air.shape, np.uint8), list[Floats]()
        for index in np.argsort(scores)[::-1]:
            path = paths[index]
            # A line is about four pixels thick here, so this asks for two clear ones.
            if scores[index] < max(6, 0.3 * max(scores)) or len(chosen) == _MOST_AXES:
                break
            free = sampled(taken, path) == 0
            if free[:_APART_PX].all() or free.mean() > 0.5:
                cv2.polylines(taken, [path[::8].astype(np.int32)], False, (1,), 2 * _APART_PX)
                chosen.append(path)
        return sorted(chosen, key=lambda path: path[0].tolist())


def _opening(air: Bools, within: Bools) -> Floats:
    """At each row of a strip, the share by which a crack has pushed the skeleton apart.

    A boring took the place of skeleton that did grow. It is wider, or does not cross the strip.
    """
    opening = np.zeros(len(air))
    gaps, _ = ndimage.label(air, np.ones((3, 3)))
    for number, (rows, _) in enumerate(ndimage.find_objects(gaps), start=1):
        gap = gaps[rows] == number
        width = np.percentile(gap.sum(axis=0)[within[rows].any(axis=0)], 20)
        if width <= WIDEST_CRACK_PX:
            opening[rows] += width * gap.sum(axis=1) / gap.sum()
    return opening.clip(max=1)


def _evenly(corners: Floats) -> Floats:
    along = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))])
    places = np.arange(along[-1] + 0.5)
    return np.column_stack([np.interp(places, along, each) for each in corners.T])
