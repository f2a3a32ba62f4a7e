"""Where each circulus runs, and how much light a scale or its impression stops at each point.

A bearing is in radians from the anterior axis, so the tables' seam lies in the posterior field.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.noise import Noise, log_uniform, ramp
from sclerobench.datasets.simulators.scale.growth import LifeHistory

COLUMNS = 1024
BEARINGS = np.linspace(-np.pi, np.pi, COLUMNS + 1, dtype=np.float32)
_PRESENT = 0.5
# Further than any radius: added once a column, it makes the whole table one sorted list.
_COLUMN_STRIDE = 1e5


@dataclass(frozen=True, eq=False)
class Rings:
    """Tables of shape (circuli, COLUMNS + 1), and rows of COLUMNS + 1."""

    radius: Array
    presence: Array
    """Falls from 1 to 0 where a circulus tapers out and its neighbours close up."""
    spacing: Array
    """The room that a circulus has, which sets its thickness."""
    edge: Array
    """The radius of the scale's outline."""
    ringed: Array
    """The radius at which circuli give way to the smooth posterior field."""
    _boundaries: Array
    _last_present: Array

    def around(self, radius: Array, column: Array) -> tuple[Array, Array]:
        """The circuli next inside and next outside each point."""
        count = len(self.radius)
        whole = np.rint(column).astype(np.intp)
        found = np.searchsorted(self._boundaries, radius + whole * _COLUMN_STRIDE) - whole * count
        inner, outer = np.clip(found - 1, 0, count - 1), np.minimum(found, count - 1)
        return self._last_present[inner, whole], self._last_present[outer, whole]


def column_of(bearing: Array) -> Array:
    """The tables' fractional column for any bearing."""
    turns = bearing / (2 * np.pi) + 0.5
    column: Array = (turns - np.floor(turns)) * COLUMNS
    return column


def look_up(table: Array, circulus: Array, column: Array) -> Array:
    """Read a table between its columns."""
    left = np.minimum(np.floor(column), COLUMNS - 1)
    index = circulus * (COLUMNS + 1) + left.astype(np.intp)
    before = table.take(index)
    values: Array = before + (table.take(index + 1) - before) * (column - left)
    return values


def lay_rings(rng: np.random.Generator, growth: LifeHistory) -> Rings:
    noise = Noise(rng)
    count = len(growth.spacings)
    number = np.arange(count, dtype=np.float32)[:, None]
    nominal = growth.spacings.astype(np.float32)[:, None]
    reach = growth.focus_radius + np.cumsum(nominal, axis=0) - nominal[0]
    at_sea = ramp(number, growth.river_circuli - 6, growth.river_circuli + 6)

    # The river's rings are an oval; the sea's grow mostly forwards, with shoulders.
    river_shape, sea_shape = _shape(rng, 0.85, 0.75), _shape(rng, 0.7, 0.6)
    drift = noise(0, np.cos(BEARINGS) * 1.2 + number / 60, np.sin(BEARINGS)[None] * 1.2)
    spacing = nominal * (river_shape + (sea_shape - river_shape) * at_sea) * np.exp(0.05 * drift)

    # The flanks have less room, so more of their circuli end there.
    arc = BEARINGS * np.sqrt(reach * 300)
    ending = rng.uniform(1.5, 2.4) - rng.uniform(0.4, 0.9) * ramp(np.abs(BEARINGS), 0.3, 1.4)
    presence = ramp(noise(1, arc / rng.uniform(150, 350), number * 2.3) + ending, -0.4, 0.4)
    presence[[0, -1]] = 1
    room = presence * np.exp(rng.uniform(0.08, 0.2) * noise(2, arc / 110, number * 2.3))
    # Neighbours share out what a circulus gives up, so the outline stays smooth.
    shared = cv2.blur(cv2.blur(room, (1, 7)), (1, 7))
    gaps = spacing * np.maximum(1 + room - shared, 0.05)
    gaps[0] = growth.focus_radius * _shape(rng, 0.92, 0.95) ** 0.7
    radius = np.cumsum(gaps, axis=0, dtype=np.float32)
    # The first rings are often lopsided, so a transect meets them at a slant.
    lean = rng.uniform(0, 0.16) * np.cos(2 * BEARINGS + rng.uniform(0, 7))
    lean += rng.uniform(0, 0.07) * np.cos(5 * BEARINGS + rng.uniform(0, 7))
    radius += lean * 300 * np.tanh(radius / 300)

    edge = radius[-1] + spacing[-1] * rng.uniform(0.5, 1.5)
    last_present = np.maximum.accumulate(np.where(presence > _PRESENT, number, 0)).astype(np.intp)
    standing = np.take_along_axis(radius, last_present, axis=0)
    return Rings(
        radius=radius,
        presence=ramp(presence, _PRESENT, 0.8),
        spacing=np.asarray(spacing / np.maximum(shared, 0.8), dtype=np.float32),
        edge=edge,
        ringed=np.minimum(edge, _posterior_limit(rng, growth)),
        _boundaries=(standing + np.arange(COLUMNS + 1) * _COLUMN_STRIDE).T.ravel(),
        _last_present=last_present,
    )


def _shape(rng: np.random.Generator, flank: float, posterior: float) -> Array:
    """Growth at each bearing, as a share of the growth straight ahead."""
    flank, posterior = flank * rng.uniform(0.85, 1.2), posterior * rng.uniform(0.8, 1.25)
    cosine = np.cos(BEARINGS + rng.normal(0, 0.15))
    shape = flank ** (1 - cosine**2) * posterior ** (cosine * (cosine - 1) / 2)
    for harmonic in range(2, 10):
        shape *= np.exp(
            rng.normal(0, 0.07 / harmonic) * np.cos(harmonic * BEARINGS + rng.uniform(0, 7))
        )
    for _ in range(4):
        # Circuli turn a corner where two fields of the scale meet.
        offset = np.abs(BEARINGS - rng.uniform(-2, 2))
        width = rng.uniform(0.15, 0.5)
        shape *= 1 + rng.uniform(-0.3, 0.8) * width * np.exp(-offset / width) * 0.7
    return np.asarray(shape, dtype=np.float32)


def _posterior_limit(rng: np.random.Generator, growth: LifeHistory) -> Array:
    """The radius of a shallow V behind the focus, beyond which no circuli form."""
    river = growth.spacings[: growth.river_circuli].sum()
    behind = growth.focus_radius + rng.uniform(30, 90) + river * rng.uniform(0.2, 0.7)
    facing = np.cos(np.pi - np.abs(BEARINGS) + rng.uniform(0.05, 0.5))
    return np.asarray(behind / np.maximum(facing, 1e-3), dtype=np.float32)


class Shading(NamedTuple):
    """One value a point."""

    ink: Array
    circulus: Array
    """The number of the nearest circulus."""
    footprint: Array
    """True on that circulus's course, even where it is broken."""
    ridge_ink: Array
    """The part of the ink that is that circulus's own."""


@dataclass(frozen=True, eq=False)
class RidgePattern:
    """One scale's manner. Fault levels are in deviations of noise: the higher, the rarer."""

    rings: Rings
    noise: Noise
    fill: float
    """A wide ridge's thickness, as a share of its spacing."""
    density: float
    waviness: float
    raggedness: float
    break_level: float
    faint_level: float
    hollow_level: float
    clutter_level: float
    haze: float
    outline_ink: float
    relief: float
    """Oblique light brightens one side of each ridge."""

    @classmethod
    def random(cls, rng: np.random.Generator, rings: Rings, *, impression: bool) -> Self:
        return cls(
            rings=rings,
            noise=Noise(rng),
            fill=rng.uniform(0.26, 0.52) if impression else rng.uniform(0.2, 0.45),
            density=rng.uniform(2.2, 4) if impression else log_uniform(rng, 0.7, 3),
            waviness=rng.uniform(0.4, 1.4),
            raggedness=rng.uniform(0.15, 0.45),
            break_level=rng.uniform(1.8, 3),
            faint_level=rng.uniform(0.5, 2),
            hollow_level=rng.uniform(0.2, 1.8),
            clutter_level=rng.uniform(0.2, 1.7),
            haze=rng.uniform(0, 0.2),
            outline_ink=rng.uniform(0, 0.05) if impression else rng.uniform(0, 0.6),
            relief=0 if impression or rng.random() < 0.5 else rng.uniform(-0.3, 0.3),
        )

    def polar(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Radius and table column of points, bent so that neighbouring circuli wave together."""
        radius = np.sqrt(x * x + y * y)
        wave = 1.1 * self.noise(0, x / 28, y / 28) + 4 * self.noise(1, x / 120, y / 120)
        bent = radius + self.waviness * wave * ramp(radius, -30, 120)
        return np.maximum(bent, 0), column_of(np.arctan2(y, x))

    def shade(self, x: Array, y: Array, pixel: float) -> Shading:
        """Shade points in scale units, with x forwards, for pixels `pixel` units across."""
        noise, rings = self.noise, self.rings
        radius, column = self.polar(x, y)
        circulus, offset = self._nearest(radius, column)
        spacing = look_up(rings.spacing, circulus, column)
        row = np.zeros_like(circulus)
        past_rings = radius - look_up(rings.ringed, row, column) + 5 * noise(2, x / 25, y / 25)
        past_edge = radius - look_up(rings.edge, row, column)
        posterior = past_rings - past_edge > 25
        ringed = np.where(posterior, ramp(past_rings, 10, -25), past_edge < 0)
        standing = look_up(rings.presence, circulus, column) * ringed

        # Each circulus reads the noise in a lane of its own.
        arc, lane = column * look_up(rings.radius, circulus, row + 512) / 200, circulus * 2.3
        grain, speckle = noise(3, x / 3.2, y / 3.2), noise(4, x / 5.5, y / 5.5)
        river = ramp(radius, 280, 140)
        rough = ramp(noise(5, x / 90, y / 90) + 0.7 * river - self.clutter_level, -0.5, 1)
        # An impression takes worst at the thin centre of the scale and at its rim.
        thin = 0.5 * river + 0.6 * ramp(radius, 60, 20) + 1.3 * ramp(past_edge, -45, -10)
        weakness = noise(6, x / 170, y / 170) + 0.55 * noise(7, arc / 60, lane) + thin
        faint = ramp(weakness - self.faint_level, -0.5, 1.3)
        hollow = ramp(
            noise(8, x / 130, y / 130) + 0.6 * noise(9, arc / 45, lane) - self.hollow_level, 0, 0.8
        )
        whole = ramp(
            noise(10, arc / 15, lane) + 0.9 * (rough + faint) - self.break_level, 0.5, -0.6
        )

        offset += noise(11, arc / 20, lane) * (0.3 + 0.3 * rough + spacing * (0.012 + 0.06 * rough))
        stoutness = np.exp(0.16 * noise(12, x / 200, y / 200) + 0.15 * noise(13, arc / 50, lane))
        half = self.fill / 2 * np.minimum(spacing, 13 + 0.35 * spacing) * stoutness
        half *= (0.8 + 0.2 * ramp(spacing, 7, 14)) * (1 - 0.68 * ramp(faint, 0, 0.7) * (1 - hollow))
        outside = np.abs(offset) - half * standing**0.7 * (0.15 + 0.85 * whole)
        outside += grain * self.raggedness * (0.5 + rough + hollow) * ramp(half, -1, 3)
        cover = ramp(outside, 0.7 * pixel, -0.7 * pixel) * ramp(standing * whole, 0, 0.5)
        # A ridge that touched the acetate only with its flanks prints as two mottled lines.
        cover *= 1 - hollow * np.maximum(ramp(outside, -0.6, -1.6), 0.6) * ramp(speckle, 1.6, -0.2)
        strength = self.density * 0.13**faint * (0.35 + 0.65 * ramp(half, 0.7, 3))
        strength *= np.exp(0.3 * noise(18, arc / 35, lane))
        ridge_ink = cover * (1 - np.exp(-strength * np.exp(0.3 * speckle)))

        marks = ringed * self._false_ridges(offset, spacing, arc, lane, rough, pixel)
        marks += ringed * ramp(0.8 * speckle + 0.6 * grain + 1.6 * rough, 2.2, 3.4) * 0.8
        marks *= (1 - np.exp(-0.5 * strength)) * (radius > rings.radius[0].min() * 0.6)
        haze = (
            ringed
            * (self.haze + 0.2 * rough)
            * ramp(noise(14, x / 60, y / 60) + 0.5 * grain, -1, 2)
        )
        net = posterior * ramp(np.abs(past_rings), 40, 10) * (past_edge < 0)
        net = net * ramp(np.abs(noise(15, x / 13, y / 13)), 0.55, 0.1) * min(0.6, self.density / 3)
        outline = self.outline_ink * ramp(np.abs(past_edge + speckle * 0.6), 2.5, 0.5)
        body = self.outline_ink * (past_edge < 0) * (0.2 + 0.03 * speckle)
        glint = self.relief * standing * np.sin(np.pi * np.clip(offset / (2.5 * half), -1, 1))
        light = (1 - ridge_ink) * (1 - np.minimum(marks, 0.9)) * (1 - haze) * (1 - net)
        light *= (1 - outline) * (1 - body) * (1 + glint)
        footprint = (np.abs(offset) < np.maximum(half, 0.6 * pixel)) & (standing > 0.1)
        return Shading(1 - light, circulus, footprint, ridge_ink)

    def _nearest(self, radius: Array, column: Array) -> tuple[Array, Array]:
        """The nearest circulus to each point, and how far outside it the point lies."""
        inner, outer = self.rings.around(radius, column)
        past_inner = radius - look_up(self.rings.radius, inner, column)
        past_outer = radius - look_up(self.rings.radius, outer, column)
        nearer = np.abs(past_inner) < np.abs(past_outer)
        return np.where(nearer, inner, outer), np.where(nearer, past_inner, past_outer)

    def _false_ridges(
        self, offset: Array, spacing: Array, arc: Array, lane: Array, rough: Array, pixel: float
    ) -> Array:
        """Short spurs that leave a circulus, cross it or run beside it."""
        course = offset - 0.24 * spacing * self.noise(16, arc / 22, lane)
        present = ramp(self.noise(17, arc / 18, lane) + 1.5 * rough, 1.7, 2.1)
        spurs: Array = present * ramp(np.abs(course) - 0.04 * spacing, 1.1 * pixel, -0.2 * pixel)
        return spurs
