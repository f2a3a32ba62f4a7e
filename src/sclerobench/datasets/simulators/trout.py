"""Spotted trout, filmed in a fish ladder or photographed out of the water."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.filters import blurred
from sclerobench.core.names import SPLITS
from sclerobench.core.opencv import cv2
from sclerobench.core.progress import track
from sclerobench.datasets.simulators.noise import Noise, log_uniform, ramp
from sclerobench.tasks.identity.annotations import Identities, Sighting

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

_CLEAR, _PEATY = np.array([0.33, 0.52, 0.5]), np.array([0.47, 0.42, 0.2])
_POSE_SPREAD = np.array([0.22, 0.3, 0.11, 0.13])
"""Of roll, yaw, pitch and arch."""
_MEMORY = 0.85
"""How much of its pose and light one frame hands to the next."""
_GROUNDS = ((0.8, 0.8, 0.77), (0.55, 0.42, 0.27), (0.25, 0.38, 0.17), (0.42, 0.42, 0.44))
"""A measuring board, wood, grass and rock."""

_FISH_A_DAY = 12
_JPEG_QUALITY = 80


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


def simulate(
    split: str,
    folder: Path,
    *,
    seed: int,
    fish: dict[str, int],
    passages: dict[str, list[int]] | None = None,
    photographs: int = 0,
) -> Dataset:
    """`passages` gives the frames in each of a fish's clips, which are from different days.

    A fish depends on the seed, its split and its number alone, so the splits share none.
    """
    samples, sightings = [], []
    for number in track(range(fish[split]), "Simulating trout"):
        key = [seed, SPLITS.index(split)]
        name = f"simulated-{seed}-{split}-{number:03}"
        clips = passages[split] if passages else []
        made = _images(key, number, clips, photographs)
        for index, (image, sighting) in enumerate(made):
            path = folder / f"{name}-{index:02}.jpg"
            Image.fromarray(image).save(path, quality=_JPEG_QUALITY)
            size = (image.shape[1], image.shape[0])
            samples.append(
                Sample(path.stem, path.name, size=size, path=path, specimen=name, split=split)
            )
            sightings.append(sighting._replace(individual=name))
    truth = Identities(samples=tuple(samples), sightings=tuple(sightings))
    return Dataset(name="simulated trout", truth=truth, simulated=True)


def _images(
    key: list[int], number: int, clips: list[int], photographs: int
) -> Iterator[tuple[Array, Sighting]]:
    random = np.random.default_rng([*key, 0, number])
    skin = grow_skin(random)
    first_day = number // _FISH_A_DAY
    for passage, frames in enumerate(clips):
        day = first_day + passage * int(random.integers(1, 100))
        water = Water.on_a_day(np.random.default_rng([*key, 1, day]))
        for frame, image in enumerate(ladder_clip(random, skin, water, frames)):
            # Unmatched pairs come from one day, or the water would tell them apart.
            yield image, Sighting(track=str(passage), frame=frame, pool=f"day {first_day}")
    for _ in range(photographs):
        yield photograph(random, skin), Sighting()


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
