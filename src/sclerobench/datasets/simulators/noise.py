"""Smooth random fields that can be read at any point, so that any window of a scale agrees."""

from functools import cache

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2

_TILE_PIXELS = 1024
_PIXELS_PER_FEATURE = 6
_FIELDS = 48


class Noise:
    """Independent fields of mean 0 and deviation 1, with features about one unit across."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._origins = rng.uniform(0, _TILE_PIXELS, (_FIELDS, 2)).tolist()

    def __call__(self, field: int, x: Array, y: Array) -> Array:
        """Read field number `field` at two-dimensional arrays of points."""
        columns, rows = (
            np.asarray(values * _PIXELS_PER_FEATURE + origin, dtype=np.float32, order="C")
            for values, origin in zip(np.broadcast_arrays(x, y), self._origins[field], strict=True)
        )
        for values in (columns, rows):
            values -= np.floor(values / _TILE_PIXELS) * _TILE_PIXELS
        return cv2.remap(_tile(), columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def ramp(values: Array, low: Array | float, high: Array | float) -> Array:
    """0 at `low`, rising in a straight line to 1 at `high`, and level beyond both."""
    risen: Array = np.clip((values - low) / (high - low), 0, 1)
    return risen


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


@cache
def _tile() -> Array:
    white = np.random.default_rng(0).standard_normal((_TILE_PIXELS, _TILE_PIXELS))
    frequency = np.hypot(np.fft.fftfreq(_TILE_PIXELS)[:, None], np.fft.rfftfreq(_TILE_PIXELS))
    low_pass = np.exp(-2 * (np.pi * frequency * _PIXELS_PER_FEATURE / 2.5) ** 2)
    tile = np.fft.irfft2(np.fft.rfft2(white) * low_pass)
    return np.asarray((tile - tile.mean()) / tile.std(), dtype=np.float32)
