"""The two settings: behind the glass of a fish ladder, and in the air. Each gives 8-bit crops."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.filters import blurred
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.scale.noise import Noise, log_uniform, ramp
from sclerobench.datasets.simulators.trout.skin import Pose, Skin, view

_CLEAR, _PEATY = np.array([0.33, 0.52, 0.5]), np.array([0.47, 0.42, 0.2])
_POSE_SPREAD = np.array([0.22, 0.3, 0.11, 0.13])
"""Of roll, yaw, pitch and arch."""
_MEMORY = 0.85
"""How much of its pose and light one frame hands to the next."""
_GROUNDS = ((0.8, 0.8, 0.77), (0.55, 0.42, 0.27), (0.25, 0.38, 0.17), (0.42, 0.42, 0.44))
"""A measuring board, wood, grass and rock."""


class Water(NamedTuple):
    colour: Array
    turbidity: float
    light: float
    bubbles: float
    wall: Noise

    @classmethod
    def on_a_day(cls, random: np.random.Generator) -> Self:
        return cls(
            colour=_CLEAR + random.random() * (_PEATY - _CLEAR) + random.normal(0, 0.025, 3),
            turbidity=log_uniform(random, 0.25, 1.1),
            light=log_uniform(random, 0.65, 1.25),
            bubbles=log_uniform(random, 1, 14),
            wall=Noise(random),
        )


def ladder_clip(
    random: np.random.Generator, skin: Skin, water: Water, frames: int
) -> Iterator[Array]:
    """A fish swims from right to left, while its pose, its distance and the light drift."""
    pixels, speed = random.uniform(140, 210), random.uniform(0.03, 0.12)
    bend, sway, beat = random.uniform(0.3, 0.9), random.uniform(0, 7), random.uniform(0.6, 1.3)
    start, level, drift = random.uniform(0, 1.5), random.uniform(-0.3, 0.3), random.normal(size=6)
    for frame in range(frames):
        drift = _MEMORY * drift + np.sqrt(1 - _MEMORY**2) * random.normal(size=6)
        roll, yaw, pitch, arch = (drift[:4] * _POSE_SPREAD).tolist()
        pose = Pose(roll, yaw, pitch, arch, bend, sway + beat * frame)
        distance = float(np.exp(0.25 * drift[4]))
        x, y = _box(random, pose, pixels / distance**0.3)
        colour, opacity, _ = view(skin, pose, x, y)
        x, y = x + start - speed * frame, y + level
        algae = water.wall(0, x * 4, y * 4) + 0.5 * water.wall(1, x * 15, y * 15)
        wall = (0.6 + 0.13 * algae[..., None]) * (0.9, 1, 0.8)
        clarity = np.exp(-water.turbidity * distance * (opacity + 2.5 * (1 - opacity)))
        lit = (opacity * colour + (1 - opacity) * wall) * (0.55 + water.colour)
        scene = clarity * lit + (1 - clarity) * water.colour
        ripples = 0.1 * water.wall(2, x * 1.3, y * 1.3) + 0.06 * Noise(random)(0, x * 7, y * 5)
        scene *= (water.light * np.exp(0.12 * drift[5] + ripples - 0.3 * y))[..., None]
        scene = _with_bubbles(random, scene.astype(np.float32), water.bubbles)
        blur = 0.35 + 0.55 * water.turbidity * distance
        smear = float(np.hypot(blur, speed * random.uniform(2, 10)))
        scene = cv2.GaussianBlur(scene, (0, 0), sigmaX=smear, sigmaY=blur)
        yield _exposed(random, scene, noise=0.012 / water.light)


def photograph(random: np.random.Generator, skin: Skin) -> Array:
    """A wet fish on whatever was at hand, in that moment's daylight."""
    roll, yaw, pitch, arch = (random.normal(size=4) * (0.2, 0.15, 0.08, 0.2)).tolist()
    pose = Pose(roll, yaw, pitch, arch, bend=random.uniform(0, 0.4), sway=random.uniform(0, 7))
    x, y = _box(random, pose, random.uniform(260, 340))
    colour, opacity, around = view(skin, pose, x, y)
    noise = Noise(random)
    grain = noise(0, x * log_uniform(random, 3, 60), y * log_uniform(random, 15, 80))
    ground = (1 + random.uniform(0.03, 0.25) * grain[..., None]) * random.choice(_GROUNDS)
    shadow = blurred(np.roll(opacity[..., 0], random.integers(2, 9), axis=0), 4)
    sheen = np.exp(-(((around - random.uniform(-0.9, 0.2)) / 0.2) ** 2))
    glints = random.uniform(0.1, 0.7) * sheen * ramp(noise(1, x * 35, y * 70), 0, 1.5)
    scene = opacity * colour + (1 - opacity) * ground * (1 - 0.5 * shadow[..., None])
    warmth = random.normal(0, 0.08) * np.array([1, 0, -1])
    daylight = log_uniform(random, 0.8, 1.4) * np.exp(0.12 * noise(2, x * 2, y * 2))
    scene = (scene + glints[..., None]) * daylight[..., None] * np.exp(warmth)
    return _exposed(random, blurred(scene, random.uniform(0.4, 1.1)), noise=0.006)


def _box(random: np.random.Generator, pose: Pose, pixels: float) -> tuple[Array, Array]:
    """The pixels of a loosely drawn box round the fish, in fish lengths."""
    half_width = 0.5 * np.cos(min(abs(pose.yaw), 1.0))
    half_height = 0.17 + 0.3 * abs(np.sin(pose.pitch))
    left, right, top, bottom = random.uniform(-0.01, 0.05, 4)
    columns = np.arange(-half_width - left, half_width + right, 1 / pixels)
    x, y = np.meshgrid(columns, np.arange(-half_height - top, half_height + bottom, 1 / pixels))
    return x, y


def _with_bubbles(random: np.random.Generator, scene: Array, expected: float) -> Array:
    marks = np.zeros(scene.shape[:2], dtype=np.float32)
    for _ in range(random.poisson(expected)):
        centre = int(random.integers(scene.shape[1])), int(random.integers(scene.shape[0]))
        # The dark ones are silt, which passes for a spot.
        shade = random.uniform(-0.5, 0.8)
        cv2.circle(marks, centre, int(random.integers(1, 4 if shade > 0 else 3)), (shade,), -1)
    return scene * (1 + marks[..., None])


def _exposed(random: np.random.Generator, scene: Array, noise: float) -> Array:
    noisy = scene + noise * random.standard_normal(scene.shape, dtype=np.float32)
    exposed: Array = (noisy.clip(0, 1) * 255).round().astype(np.uint8)
    return exposed
