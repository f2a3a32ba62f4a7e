"""Where each circulus runs: its radius at every bearing from the focus.

A bearing is in radians from the anterior axis, so the tables' seam lies in the posterior field.
"""

from dataclasses import dataclass

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.scale.growth import Growth
from sclerobench.datasets.simulators.scale.noise import Noise, ramp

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


def lay_rings(rng: np.random.Generator, growth: Growth) -> Rings:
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


def _posterior_limit(rng: np.random.Generator, growth: Growth) -> Array:
    """The radius of a shallow V behind the focus, beyond which no circuli form."""
    river = growth.spacings[: growth.river_circuli].sum()
    behind = growth.focus_radius + rng.uniform(30, 90) + river * rng.uniform(0.2, 0.7)
    facing = np.cos(np.pi - np.abs(BEARINGS) + rng.uniform(0.05, 0.5))
    return np.asarray(behind / np.maximum(facing, 1e-3), dtype=np.float32)
