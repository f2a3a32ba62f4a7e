"""Eggs of many looks on trays of many kinds, for a detector that must meet any laboratory's.

No scene imitates one species. Colour, shape, light and background are drawn so widely that only
what eggs have in common is left to learn. Places are complex numbers, with the imaginary part down.
"""

from collections.abc import Mapping
from pathlib import Path
from string import ascii_letters, digits
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.dataset import Dataset
from sclerobench.core.names import SPLITS
from sclerobench.core.opencv import cv2
from sclerobench.core.progress import track
from sclerobench.datasets.simulators.egg import FOCUS_TYPES, photograph_dish, simulate_egg
from sclerobench.datasets.simulators.noise import log_uniform, ramp
from sclerobench.tasks.detection.annotations import Boxes

_SEEDS_A_SPLIT = 100_000
_FIRST_SEED = 500_000
"""Past the seeds of the other sets' eggs, so that none of their test eggs is in a dish here."""
_DISH_SHARE = 0.12
_EMPTY_SHARE = 0.2
_SLIVER = 2


class _Clutch(NamedTuple):
    """What the eggs of one photograph share. Lengths are shares of an egg's radius."""

    elongation: float
    colour: Floats
    odd_colour: Floats
    odd_share: float
    """Dead eggs are often of another colour."""
    variety: float
    opacity: float
    rim: float
    """How much lighter, or if negative darker, the egg is at its edge."""
    yolk: float
    shell: float
    spots: float
    grain: float
    light: complex
    gloss: float
    shadow: float


def simulate(split: str, folder: Path, *, scenes: Mapping[str, int]) -> Dataset:
    """`scenes` counts each split's photographs."""
    first, samples, boxes = _FIRST_SEED + SPLITS.index(split) * _SEEDS_A_SPLIT, [], []
    for seed in track(range(first, first + scenes[split]), f"Simulating {split} trays"):
        image, found = photograph_tray(seed)
        path, size = folder / f"tray{seed}.jpg", (image.shape[1], image.shape[0])
        Image.fromarray(image).save(path, quality=70 + seed % 26)
        name = path.stem
        samples.append(Sample(name, path.name, size=size, path=path, specimen=name, split=split))
        boxes.append(found)
    truth = Boxes.from_images(samples, boxes, "egg")
    return Dataset(name="simulated trays", truth=truth, simulated=True)


def photograph_tray(seed: int) -> tuple[Array, Floats]:
    """8-bit RGB, and a box about the part of each egg that is in the frame."""
    rng = np.random.default_rng([seed, 6])
    if rng.random() < _DISH_SHARE:
        return photograph_dish(simulate_egg(seed), rng.choice(FOCUS_TYPES))[:2]
    low, high = ((12, 24), (24, 48), (48, 160))[rng.choice(3, p=[0.08, 0.8, 0.12])]
    radius = log_uniform(rng, low, high) / 2
    side = int(np.clip(15 * radius, 144, 320))
    scene, boxes = _tray(rng, side, radius), []
    if rng.random() > _EMPTY_SHARE:
        clutch = _clutch(rng)
        for centre, size in zip(*_packed(rng, side, radius, clutch.elongation), strict=True):
            boxes += _add_egg(scene, rng, clutch, centre, size)
    scene *= 1 + rng.uniform(0, 0.2) * _field(rng, side, side / 2)[..., None]
    scene = cv2.GaussianBlur(scene, (0, 0), log_uniform(rng, 0.3, 0.5 + radius / 16))
    return (255 * scene.clip(0, 1)).astype(np.uint8), np.reshape(boxes, (-1, 4)).round(1)


def _colour(rng: Generator, paleness: float = 1.0) -> Floats:
    """Any hue. The higher `paleness`, the nearer to grey it usually is."""
    hsv = np.array([[[rng.uniform(0, 360), rng.random() ** paleness, rng.random()]]], np.float32)
    return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0], dtype=np.float64)


def _field(rng: Generator, side: int, feature: float) -> Array:
    """Smooth noise with a spread of about 1, and features this many pixels across."""
    cells = 2 + int(side / max(feature, 1))
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def _tray(rng: Generator, side: int, radius: float) -> Array:
    """One to three surfaces that meet along straight or round edges, with things lying on them."""
    scene = _surface(rng, side, radius)
    for _ in range(rng.choice(3, p=[0.45, 0.35, 0.2])):
        region = np.zeros((side, side), np.uint8)
        centre, sides = rng.uniform(0, side, 2).tolist(), rng.uniform(0.3, 2, 2) * side
        outline = (centre, sides.tolist(), _angle(rng))
        if rng.random() < 0.3:
            cv2.ellipse(region, (centre, (sides + 8 * radius).tolist(), 0), (1,), cv2.FILLED)
        else:
            cv2.fillConvexPoly(region, cv2.boxPoints(outline).astype(np.int32), (1,))
        cv2.copyTo(_surface(rng, side, radius), region, scene)
    for _ in range(rng.poisson(2.5)):
        _add_clutter(scene, rng, radius)
    return scene


def _angle(rng: Generator) -> float:
    """In degrees. What people make usually lies square to the camera."""
    return rng.normal(0, 3) if rng.random() < 0.6 else rng.uniform(0, 180)


def _surface(rng: Generator, side: int, radius: float) -> Array:
    """Plain, mottled, or a mesh; often the white of a light table or the black of a dark field."""
    brightness = (rng.uniform(0.85, 1.1), rng.uniform(0, 0.12), None)[rng.choice([0, 1, 2, 2])]
    colour = _colour(rng, 2) if brightness is None else brightness + rng.normal(0, 0.02, 3)
    surface = np.full((side, side, 3), colour, np.float32)
    for _ in range(rng.poisson(0.8)):
        mottle = _field(rng, side, log_uniform(rng, 1.5, 60))
        surface *= 1 + log_uniform(rng, 0.02, 0.3) * mottle[..., None]
    if rng.random() < 0.4:
        period, thread = max(3, radius * log_uniform(rng, 0.25, 2.5)), rng.uniform(0.08, 0.45)
        places = _places(np.arange(side), np.arange(side)) * np.exp(1j * np.radians(_angle(rng)))
        across = [np.abs(each / period % 1 - 0.5) for each in (places.real, places.imag)]
        nearest = np.minimum(*across) if rng.random() < 0.85 else across[0]
        threads = ramp(nearest, thread / 2 + 0.6 / period, thread / 2 - 0.6 / period)
        surface += (threads[..., None] * (_colour(rng, 3) ** 2 - surface)).astype(np.float32)
    return surface


def _places(columns: Array, rows: Array) -> Array:
    """The middles of these pixels."""
    return np.asarray(columns + 0.5 + 1j * (rows[:, None] + 0.5), dtype=np.complex64)


def _add_clutter(scene: Array, rng: Generator, radius: float) -> None:
    """Something that is no egg: tiles, lettering, a fibre, specks, rings, or a shard."""
    side, kind, colour = len(scene), rng.integers(6), _colour(rng, 2).tolist()
    place, size = rng.uniform(0, side, 2), radius * log_uniform(rng, 0.4, 4)
    if kind == 0:
        angle, shape = _angle(rng), 2 * size * rng.uniform(0.7, 1.2, 2)
        for row, column in np.ndindex(*rng.integers(1, 5, 2)):
            step = complex(*(1.25 * shape * (column, row))) * np.exp(1j * np.radians(angle))
            middle = [place[0] + step.real, place[1] + step.imag]
            corners = cv2.boxPoints((middle, shape.tolist(), angle))
            cv2.fillConvexPoly(scene, corners.astype(np.int32), _colour(rng).tolist())
    elif kind == 1:
        ink = np.zeros((side, side), np.uint8)
        text = "".join(rng.choice([*ascii_letters, *digits], rng.integers(2, 10)))
        origin, weight = (place - [side / 4, 0]).astype(int).tolist(), 1 + int(size / 8)
        cv2.putText(ink, text, origin, int(rng.integers(5)), size / 14, (255,), weight)
        scene[np.rot90(ink, int(rng.integers(4))) > 127] = colour
    elif kind == 2:
        steps = rng.normal(rng.normal(0, 12, 2), rng.uniform(0, 6), (rng.integers(3, 25), 2))
        path = (place + steps.cumsum(axis=0)).astype(np.int32)
        cv2.polylines(scene, [path], False, colour, 1 + int(size * rng.random() ** 3))
    elif kind == 3:
        for speck in rng.uniform(0, side, (rng.integers(1, 30), 2)):
            corners = speck + rng.normal(0, 0.12 * radius * rng.random(), (4, 2))
            cv2.fillPoly(scene, [corners.astype(np.int32)], colour)
    elif kind == 4:
        for ring in size * np.cumprod(rng.uniform(1.1, 2.5, rng.integers(1, 4))):
            weight = 1 + int(ring * rng.uniform(0, 0.15))
            cv2.circle(scene, place.astype(int).tolist(), int(ring), colour, weight)
    else:
        corners = place + rng.normal(0, size, (rng.integers(3, 8), 2))
        cv2.fillPoly(scene, [corners.astype(np.int32)], colour)


def _clutch(rng: Generator) -> _Clutch:
    return _Clutch(
        elongation=rng.uniform(1, 1.12) if rng.random() < 0.72 else rng.uniform(1.15, 2.9),
        colour=0.08 + 0.9 * _colour(rng) ** 0.7,
        odd_colour=0.1 + 0.9 * _colour(rng, 2) ** 0.4,
        odd_share=rng.uniform(0, 0.4) * (rng.random() < 0.6),
        variety=rng.uniform(0.02, 0.25),
        opacity=min(1, rng.uniform(0.55, 1.4)),
        rim=rng.uniform(-0.7, 0.25),
        yolk=1 if rng.random() < 0.7 else rng.uniform(0.5, 0.92),
        shell=rng.uniform(-0.7, 0.5) * (rng.random() < 0.5),
        spots=rng.uniform(0, 4),
        grain=log_uniform(rng, 0.01, 0.2),
        light=rng.uniform(0, 0.6) * np.exp(2j * np.pi * rng.random()),
        gloss=rng.uniform(0, 1) * (rng.random() < 0.5),
        shadow=rng.uniform(0, 0.5) * (rng.random() < 0.5),
    )


def _packed(rng: Generator, side: int, radius: float, elongation: float) -> tuple[Array, Floats]:
    """Centres and radii, from a few strays to a layer in which every egg touches its neighbours."""
    reach, cover = side + 2 * radius, rng.uniform(0.65, 0.85) / elongation**0.45
    crowded = rng.random() < 0.65
    count = round((cover if crowded else cover * rng.random() ** 2) * reach**2 / np.pi / radius**2)
    radii = radius * rng.lognormal(0, rng.uniform(0.02, 0.12), count + 1)
    centres = rng.uniform(0, reach, (count + 1, 2)) @ np.array([1, 1j])
    room = (radii[:, None] + radii) * rng.uniform(0.9, 1.02) * elongation**0.22
    for _ in range(20):
        gaps = centres[:, None] - centres
        apart = np.abs(gaps) + 1e-6
        centres = centres + 0.4 * (gaps / apart * (room - apart).clip(0)).sum(axis=1)
    centres = centres - radius * (1 + 1j)
    columns, rows = (each.astype(int).clip(0, side - 1) for each in (centres.real, centres.imag))
    kept = _field(rng, side, 7 * radius)[rows, columns] > rng.uniform(-1.8, 0.7)
    return centres[kept], radii[kept]


def _add_egg(
    scene: Array, rng: Generator, clutch: _Clutch, centre: complex, radius: float
) -> list[list[float]]:
    """Returns its box, or none if the frame leaves too little of it."""
    stretch = np.sqrt(clutch.elongation * rng.uniform(0.95, 1.08))
    columns, rows = (
        np.arange(max(0, int(x - reach)), min(len(scene), int(x + reach)))
        for reach in [1.3 * radius * stretch + 2]
        for x in (centre.real, centre.imag)
    )
    if min(len(columns), len(rows)) <= _SLIVER:
        return []
    upright = (_places(columns, rows) - np.complex64(centre)) / np.float32(radius)
    turned = upright * np.exp(2j * np.pi * rng.random()).astype(np.complex64)
    z = turned.real / np.float32(stretch) + 1j * turned.imag * np.float32(stretch)
    distance = np.abs(z) * (1 + rng.uniform(0, 0.035) * np.cos(rng.integers(3, 6) * np.angle(z)))
    soft = 0.7 / radius
    inside = ramp(distance, 1 + soft, 1 - soft)
    yolk = ramp(distance, clutch.yolk + soft, clutch.yolk - soft)

    odd = rng.random() < clutch.odd_share
    colour = (clutch.odd_colour if odd else clutch.colour) * rng.lognormal(0, clutch.variety)
    colour = colour * rng.lognormal(0, clutch.variety / 2, 3)
    mottle = _field(rng, max(z.shape), radius * rng.uniform(0.2, 0.9))[: len(rows), : len(columns)]
    shade = 1 + clutch.rim * (distance / clutch.yolk).clip(0, 1) ** rng.uniform(2, 6)
    shade += 0.5 * (upright * clutch.light).real + clutch.grain * mottle
    body = shade[..., None] * colour
    for _ in range(rng.poisson(clutch.spots)):
        # An oil droplet, an eye or the embryo.
        near = np.abs(z - rng.uniform(0, 0.7) * np.exp(2j * np.pi * rng.random()))
        size = log_uniform(rng, 0.07, 0.45)
        spot = ramp(near, size + soft, size * rng.uniform(0.3, 1))[..., None]
        body += spot * (colour * rng.uniform(0.1, 1.6) * rng.lognormal(0, 0.2, 3) - body)

    window = scene[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    window *= 1 - clutch.shadow * ramp(distance, 1.25, 0.9)[..., None]
    # An egg is a lens, which blurs what lies behind it.
    behind = cv2.blur(window, (1 + int(radius * rng.uniform(0, 0.6)),) * 2)
    cover = (clutch.opacity * (0.25 + 0.75 * yolk))[..., None]
    egg = behind + cover * (body - behind)
    shell = clutch.shell or (-0.4 if clutch.yolk < 1 else 0)
    edge = ramp(distance, 0.92 - 2 * soft, 0.97)[..., None]
    egg += abs(shell) * edge * ((shell > 0) - egg)
    egg += clutch.gloss * ramp(np.abs(upright - clutch.light.conjugate()), 0.2, 0.05)[..., None]
    window += inside[..., None] * (egg - window)

    left, top, width, height = cv2.boundingRect((inside > 0.5).astype(np.uint8))
    left, top = left + columns[0], top + rows[0]
    return [[left, top, left + width, top + height]] if min(width, height) > _SLIVER else []
