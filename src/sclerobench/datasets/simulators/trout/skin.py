"""One trout's left flank, laid flat, and how it looks from a camera."""

from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.filters import blurred
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.scale.noise import Noise, log_uniform, ramp

_LENGTH, _HEIGHT = 320, 128
# Along the fish from snout (0) to tail (1), with the body's half depth there in fish lengths.
_STATIONS = (0, 0.015, 0.06, 0.14, 0.26, 0.4, 0.55, 0.7, 0.82, 0.88, 0.92)
_HALF_DEPTHS = (0.001, 0.018, 0.044, 0.076, 0.104, 0.114, 0.102, 0.071, 0.042, 0.04, 0.001)
_FINS = (
    ((0.85, -0.035), (1, -0.105), (0.985, 0), (1, 0.105), (0.85, 0.035)),
    ((0.39, -0.09), (0.46, -0.185), (0.54, -0.135), (0.53, -0.08)),
    ((0.72, -0.05), (0.77, -0.088), (0.78, -0.04)),
    ((0.67, 0.06), (0.73, 0.14), (0.77, 0.09), (0.76, 0.04)),
    ((0.48, 0.09), (0.56, 0.155), (0.56, 0.08)),
    ((0.2, 0.07), (0.3, 0.145), (0.29, 0.08)),
)
_DOWN_THE_FLANK = (-1.5, -0.7, 0, 0.7, 1.5)
_BACK_TO_BELLY = np.array(
    [
        (0.2, 0.18, 0.11),
        (0.42, 0.35, 0.2),
        (0.66, 0.55, 0.32),
        (0.8, 0.71, 0.46),
        (0.88, 0.85, 0.74),
    ]
)


class Skin(NamedTuple):
    flank: Array
    """RGB from 0 to 1. Columns run from snout to tail, and rows round the body from the back."""
    depth: float
    """Of the body, relative to the usual."""


class Pose(NamedTuple):
    """Angles in radians. `sway` is the phase of the tail beat, and `bend` its strength."""

    roll: float
    yaw: float
    pitch: float
    arch: float
    bend: float
    sway: float


def grow_skin(random: np.random.Generator) -> Skin:
    """Ground colours differ little between fish. The spots are what tells them apart."""
    along, around = np.linspace(0, 1, _LENGTH), np.linspace(-np.pi / 2, np.pi / 2, _HEIGHT)
    ground = np.stack([np.interp(around, _DOWN_THE_FLANK, each) for each in _BACK_TO_BELLY.T], -1)
    ground = ground + random.uniform(0, 0.4) * (ground.mean(-1, keepdims=True) - ground)
    mottle = 1 + 0.04 * Noise(random)(0, along * 22, around[:, None] * 2.5)
    flank = (ground[:, None] * mottle[..., None] * random.uniform(0.9, 1.1)).astype(np.float32)
    radius, red_share = random.uniform(1.9, 3.0), random.uniform(0.05, 0.35)
    spots = np.empty((0, 2))
    for _ in range(round(log_uniform(random, 45, 130))):
        place = random.uniform(0.1, 0.85) * _LENGTH, random.beta(2.2, 2.8) * _HEIGHT
        if np.hypot(*(spots - place).T).min(initial=np.inf) > 3 * radius:
            spots = np.vstack([spots, place])
            is_red = place[1] > 0.4 * _HEIGHT and random.random() < 2 * red_share
            colour = (0.62, 0.16, 0.08) if is_red else (0.07, 0.05, 0.04)
            _paint_spot(flank, place, radius * random.uniform(0.65, 1.35), colour)
    cv2.ellipse(flank, (38, 68), (24, 58), 0, -75, 75, (0.3, 0.24, 0.14), 1)
    cv2.line(flank, (0, 70), (24, 88), (0.2, 0.16, 0.1), 2)
    _paint_spot(flank, (20, 46), 4, (0.02, 0.02, 0.02))
    return Skin(blurred(flank, 0.6), random.uniform(0.9, 1.1))


def _paint_spot(
    flank: Array, place: tuple[float, float], radius: float, colour: tuple[float, ...]
) -> None:
    x, y = round(place[0]), round(place[1])
    # Rows lie closer together where the body is slim, and the spot must still look round.
    stretch = 0.127 / max(float(np.interp(x / _LENGTH, _STATIONS, _HALF_DEPTHS)), 0.04)
    halo = np.minimum(flank[min(y, _HEIGHT - 1), x] * 1.15 + 0.06, 0.92).tolist()
    for size, shade in ((radius * 1.6, halo), (radius, colour)):
        cv2.ellipse(flank, ((x, y), (2 * size, 2 * size * stretch), 0), shade, -1)


def view(skin: Skin, pose: Pose, x: Array, y: Array) -> tuple[Array, Array, Array]:
    """Colour, opacity and the angle round the body, at points in fish lengths from its middle."""
    cos, sin = float(np.cos(pose.pitch)), float(np.sin(pose.pitch))
    x, y = x * cos + y * sin, y * cos - x * sin
    spine = np.linspace(-0.3, 1.3, 161)
    beat = pose.bend * spine.clip(0) ** 1.5 * np.sin(5 * spine - pose.sway)
    heading = (pose.yaw + beat).clip(-1.3, 1.3)
    across, away = (np.cumsum(each) * 0.01 for each in (np.cos(heading), np.sin(heading)))
    across, nearness = across - across[80], 1 - 0.35 * (away - away[80])
    along = np.interp(x, across, spine)
    below = y / np.interp(x, across, nearness) - pose.arch * (along - 0.45) ** 2
    half_depth = np.interp(along, _STATIONS, _HALF_DEPTHS) * skin.depth
    around = np.arcsin((below / half_depth).clip(-1, 1))
    flank = _read(skin.flank, along, (around + pose.roll) / np.pi + 0.5)
    facing = np.interp(x, across, np.cos(heading + 0.3)) * np.cos(around + 0.3)
    body = ramp(half_depth - np.abs(below), 0.001, 0.006)[..., None]
    fins = _read(_fins(), along * 0.8 + 0.1, below / skin.depth * 2 + 0.5)[..., None]
    colour = body * flank * (0.6 + 0.45 * facing[..., None]) + (1 - body) * (0.3, 0.25, 0.16)
    return colour, np.maximum(body, 0.8 * fins), np.where(body[..., 0] > 0, around, np.pi)


def _read(texture: Array, x: Array, y: Array) -> Array:
    """The texture at points given as shares of its width and height."""
    columns, rows = (x * texture.shape[1]).astype("f4"), (y * texture.shape[0]).astype("f4")
    return cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _fins() -> Array:
    mask = np.zeros((200, 500), dtype=np.float32)
    return cv2.fillPoly(mask, [(np.array(x) * 400 + (50, 100)).astype("i4") for x in _FINS], (1,))
