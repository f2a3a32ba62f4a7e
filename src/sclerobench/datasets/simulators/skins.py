"""Simulated patches of skin, each seen on two occasions: stripes, spots, nets and mottling.

They imitate no species. The marks keep their places, while their colours, their strength, the light
and the background all change, so a network learns that only the layout of the marks lasts.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.noise import log_uniform

SIDE = 96
"""Of a view, in pixels."""
_SHEET = 256
_PATTERNS = 400
_MARGIN = 70


class Warp(NamedTuple):
    source: Array
    """For each pixel, the (x, y) on the skin that it shows, from the middle of the patch."""
    angle: float
    """Of the view's x axis on the skin, in radians."""


def draw_view(random: Generator) -> Warp:
    """From any angle, a little nearer or further, aslant, and with the skin slightly bent."""
    angle, axes = random.uniform(0, 2 * np.pi), _rotation(random.uniform(0, np.pi))
    stretch = np.exp(random.normal(0, 0.085) + np.array([1, -1]) * random.normal(0, 0.09))
    matrix = np.c_[(axes * stretch) @ axes.T @ _rotation(angle), random.uniform(-5, 5, 2)]
    bend = _smooth_field(random, 2) * random.uniform(0.3, 1.5)
    return Warp(cv2.transform(_pixels(), matrix) + bend, angle)


def simulate(random: Generator, views: list[Warp]) -> tuple[list[Array], Array]:
    """One patch of skin in each view, as 8-bit RGB, and where the first view shows skin."""
    middle = random.uniform(_MARGIN, _SHEET - _MARGIN, 2).astype(np.float32)
    layers = [_pattern(each) for each in random.integers(_PATTERNS, size=3)]
    strength = log_uniform(random, 0.04, 0.35)
    shares = np.array([[1], [log_uniform(random, 0.1, 1)], [log_uniform(random, 0.05, 0.6)]])
    colours = np.array([_colour(random) for _ in layers])
    colours /= np.sqrt((colours**2).mean(axis=1, keepdims=True))
    ground, drift = random.normal(-1, 0.3) + random.normal(0, 0.2, 3), random.uniform(0, 0.9)
    outline = _Outline.draw(random) if random.random() < 0.4 else None
    images, on_skin = [], []
    for view in views:
        marks = np.dstack([_read(each, view.source + middle) for each in layers])
        marks *= np.exp(_smooth_field(random, 3) * drift * 0.6)
        marks += random.normal(0, 0.2 * drift) * marks**2  # The marks grow or shrink.
        today = colours + 0.6 * drift * np.array([_colour(random) for _ in layers])
        scene = np.exp(cv2.transform(marks, np.c_[(today * shares * strength).T, ground]))
        cover = outline.cover(random, view) if outline else np.ones_like(scene[..., :1])
        scene = scene * cover + (1 - cover) * _background(random) if outline else scene
        images.append(photograph(random, scene, strength))
        on_skin.append(cover[..., 0])
    return images, on_skin[0]


def photograph(random: Generator, scene: Array, shadows: float) -> Array:
    """A view with RGB from 0 to 1, under new light, with glints, haze, blur and noise."""
    tint = _colour(random) * shadows * log_uniform(random, 0.05, 0.6)
    light = _any_pattern(random) * tint + _smooth_field(random, 1) * random.uniform(0, 0.25)
    scene = scene * np.exp(light + random.normal(0, 0.3) + random.normal(0, 0.1, 3), dtype="f4")
    if random.random() < 0.5:
        sheen = _any_pattern(random) * _any_pattern(random) + 0.6 * _smooth_field(random, 1)
        sheen += 0.24 * _crop(random, _grain())[..., :1] - random.uniform(1, 2.2)
        scene += sheen.clip(0, 1) * log_uniform(random, 0.2, 1.5)
    if random.random() < 0.2:
        scene = scene * random.uniform(0.35, 1) + random.uniform(0.05, 0.3)
    across, down = log_uniform(random, 0.3, 1.9), log_uniform(random, 0.3, 1.9)
    scene = cv2.GaussianBlur(scene, (0, 0), sigmaX=across, sigmaY=down)
    grain = _crop(random, _grain())
    grain = grain[..., :1] + 0.4 * grain
    if random.random() < 0.3:
        grain = 2.5 * cv2.GaussianBlur(grain, (0, 0), 1)
    exposed: Array = (scene + grain * log_uniform(random, 0.001, 0.012)).clip(0, 1) * 255
    return exposed.astype(np.uint8)


class _Outline(NamedTuple):
    """The edge of the body. It shifts over the skin as the fish rolls, so it is a poor guide."""

    axes: Array
    distance: float
    curvature: float
    width: float

    @classmethod
    def draw(cls, random: Generator) -> "_Outline":
        axes = _rotation(random.uniform(0, 2 * np.pi))
        distance, curvature = random.uniform(-15, 35), random.uniform(-0.003, 0.01)
        return cls(axes, distance, curvature, log_uniform(random, 45, 300))

    def cover(self, random: Generator, view: Warp) -> Array:
        outward, along = np.split(cv2.transform(view.source, self.axes), 2, axis=2)
        depth = self.distance + random.normal(0, 3) - outward - self.curvature * along**2
        depth = np.minimum(depth, self.width - depth - 2 * self.curvature * along**2)
        cover: Array = (depth / log_uniform(random, 1, 5)).clip(0, 1)
        return cover


def _background(random: Generator) -> Array:
    texture = _any_pattern(random) * log_uniform(random, 0.005, 0.3)
    colour: Array = np.exp(texture + random.uniform(-2, 0.3) + random.normal(0, 0.1, 3), dtype="f4")
    return colour


@cache
def _pattern(number: int) -> Array:
    random = np.random.default_rng(number)
    period = log_uniform(random, 7, 32)
    match random.choice(5, p=[0.3, 0.3, 0.1, 0.2, 0.1]):
        case 0:  # Stripes and mazes.
            waves = _noise(random, period, random.uniform(0.15, 0.6), log_uniform(random, 1, 4))
            marks = np.tanh((waves - random.uniform(-0.3, 1.2)) * log_uniform(random, 1, 4))
        case 1:
            marks = _spots(random, period)
        case 2:  # A net of lines.
            waves = _noise(random, 1.6 * period, random.uniform(0.2, 0.5), random.uniform(1, 2))
            marks = 2 * np.exp(-((waves / random.uniform(0.3, 0.7)) ** 2))
        case 3:  # Mottling.
            marks = 0.6 * _noise(random, period, random.uniform(0.5, 1.2), random.uniform(1, 2))
        case _:  # Large blotches.
            marks = np.tanh(2 * _noise(random, 4 * period, 0.5))
    bend = np.dstack([_noise(random, 90, 0.4), _noise(random, 90, 0.4)]) * random.uniform(1, 6)
    marks = _read(marks, bend + np.indices(marks.shape, dtype=np.float32).T)
    fading = (1 + random.uniform(0, 0.6) * _noise(random, 100, 0.5)).clip(0, 2)
    pattern: Array = (marks - marks.mean()) * fading
    return pattern


def _spots(random: Generator, period: float) -> Array:
    marks, placed = np.zeros((_SHEET, _SHEET), np.float32), np.empty((0, 2))
    radius, tries = period * random.uniform(0.1, 0.3), (_SHEET / period) ** 2
    for place in random.uniform(0, _SHEET, (int(tries * random.uniform(0.4, 2)), 2)):
        if np.hypot(*(placed - place).T).min(initial=np.inf) > 2.6 * radius:
            placed = np.vstack([placed, place])
            size = 2 * radius * np.exp(random.normal(0, 0.25) + random.normal(0, 0.12, 2))
            box = (tuple(place), tuple(size), random.uniform(0, 180))
            cv2.ellipse(marks, box, (random.uniform(1.2, 2),), -1)
    return cv2.GaussianBlur(marks, (0, 0), random.uniform(0.5, 1.2))


def _noise(random: Generator, period: float, spread: float, stretch: float = 1) -> Array:
    """Waves of about one period, in pixels. `spread` is in the log of the period."""
    across, down = np.fft.rfftfreq(_SHEET) * stretch, np.fft.fftfreq(_SHEET)[:, None]
    frequency = np.hypot(across, down) * period / np.sqrt(stretch) + 1e-6
    gain = np.exp(-0.5 * (np.log(frequency) / spread) ** 2) / np.maximum(frequency, 0.3)
    waves = np.fft.irfft2(np.fft.rfft2(random.standard_normal((_SHEET, _SHEET))) * gain)
    return np.asarray(waves / waves.std(), dtype=np.float32)


def _colour(random: Generator) -> Array:
    """A change in log RGB: lighter or darker, and often of another hue."""
    return random.normal() + random.normal(size=3) * log_uniform(random, 0.1, 1)


def _smooth_field(random: Generator, channels: int) -> Array:
    coarse = random.standard_normal((4, 4, channels), dtype=np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC).reshape(SIDE, SIDE, -1)


def _any_pattern(random: Generator) -> Array:
    return _crop(random, _pattern(random.integers(_PATTERNS)))[..., None]


def _crop(random: Generator, sheet: Array) -> Array:
    top, left = random.integers(_SHEET - SIDE, size=2)
    return sheet[top : top + SIDE, left : left + SIDE]


def _read(sheet: Array, places: Array) -> Array:
    x, y = places[..., 0], places[..., 1]
    return cv2.remap(sheet, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _rotation(angle: float) -> Array:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


@cache
def _pixels() -> Array:
    return np.ascontiguousarray(np.indices((SIDE, SIDE), dtype=np.float32).T - (SIDE - 1) / 2)


@cache
def _grain() -> Array:
    return np.random.default_rng(0).standard_normal((_SHEET, _SHEET, 3), dtype=np.float32)
