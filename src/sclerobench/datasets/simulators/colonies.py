"""Simulated slices with the faults of real scans, traced as a person traces them.

They add to `skeletons`: knobs with dark valleys between them, walls of corallites, bands that fade
in gradually, pinch out or show mostly as a change of texture, a layer of tissue, cracks, borings,
sawn faces and medical scans.
"""

from functools import partial
from pathlib import Path

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.filters import blurred, combed, shrunk
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.noise import log_uniform
from sclerobench.datasets.simulators.skeletons import (
    SimulatedSlice,
    band_edges,
    corallites,
    lobe_depth,
    outlines,
    scanned,
    slice_dataset,
    smooth_noise,
    standard_scores,
    unbored,
)

_GLARE_PX = 0.8
"""The eye takes a bright area for larger than it is, so a traced line lies on the dark side."""


def simulate(split: str, folder: Path, *, seed: int, size: int, slices: dict[str, int]) -> Dataset:
    draw = partial(simulate_slice, size=size)
    return slice_dataset("simulated-colonies", draw, split, folder, seed, slices[split])


def simulate_slice(rng: np.random.Generator, size: int = 384) -> SimulatedSlice:
    """Draw one square slice."""
    year = log_uniform(rng, 24, 125)
    banded = rng.random() > 0.02
    medical = rng.random() < 0.18
    clutter = rng.uniform(0.2, 0.9) if medical or rng.random() < 0.05 else 1.0
    contrast = banded * log_uniform(rng, 0.022, 0.11) * (1.5 if medical else 1)
    depth, valleys = _knobbly(rng, lobe_depth(rng, size))
    age = _age(rng, depth, year, valleys)
    edges = band_edges(rng, float(age.max()), year) + rng.uniform(0, 18)
    profile, traced = _bands(rng, edges, year)
    ragged = age + rng.uniform(0.4, 2.5) * smooth_noise(rng, size, rng.uniform(3, 10))
    bands = profile[np.clip(ragged * 4, 0, len(profile) - 1).astype(np.intp)]
    bands *= np.exp(rng.uniform(0.15, 0.6) * smooth_noise(rng, size, rng.uniform(20, 70)))

    # Corallite walls are thicker in dense bands, so the texture is stronger there.
    walls = np.exp(banded * rng.uniform(0, 1) ** 2 * np.clip(bands, -0.8, 0.8))
    walls *= np.exp(rng.uniform(0, 0.3) * smooth_noise(rng, size, 40))
    texture = corallites(rng, depth)
    texture -= rng.uniform(0.1, 0.8) * blurred(texture, 3)
    if rng.random() < 0.6:
        texture = rng.uniform(0.3, 0.9) * texture + _walls(rng, depth)
    density = 1 + contrast * bands + _shading(rng, depth, edges[0]) + clutter * texture * walls
    density -= rng.uniform(-0.02, 0.12) * valleys**3
    density *= unbored(rng, size) * _unbroken(rng, size)

    surface = depth + rng.uniform(0, 1) ** 2 * 3.5 * smooth_noise(rng, size, rng.uniform(2, 5))
    if rng.random() < (0.7 if medical else 0.08):
        surface = np.minimum(surface, _sawn_faces(rng, size))
    image = scanned(rng, density, surface, clutter)
    if medical:
        # Its coarse voxels were enlarged.
        image = blurred(image, log_uniform(rng, 0.6, 3)).astype(np.uint16)

    def reading(stray: Array | float) -> Array:
        zones = banded * np.searchsorted(traced, age + stray)
        return outlines(np.where(surface > -_GLARE_PX, zones, -1))

    second = reading(1.8 * smooth_noise(rng, size, 20)) & (smooth_noise(rng, size, 40) > -1.2)
    return SimulatedSlice(image, reading(0), second, year, contrast)


def _knobbly(rng: np.random.Generator, depth: Array) -> tuple[Array, Array]:
    """The depth with knobs on it, and from 0 to 1, the valleys in which they meet.

    A valley lasts for years, so it runs along the line of growth.
    """
    size, step = len(depth), 4
    down, across = np.gradient(blurred(shrunk(depth, step), 4))
    width = log_uniform(rng, 16, 55)
    noise = smooth_noise(rng, len(down), width / step)
    sides = blurred(combed(noise, np.arctan2(down, across), 50), 2)
    # Dividing by the slope gives the distance to where the noise changes its sign.
    slope = blurred(np.hypot(*np.gradient(sides)), 6) / step
    away = cv2.resize(sides / slope, (size, size), interpolation=cv2.INTER_CUBIC)
    valleys = np.exp((4 - np.hypot(away, 4)) / (rng.uniform(0.5, 1.1) * width))
    valleys *= 0.5 + 0.5 * np.tanh(smooth_noise(rng, size, 80) + rng.uniform(-0.5, 2))
    # Knobs grow as the colony does, so old bands are smoother.
    grown = np.exp(-np.maximum(depth, 0) / log_uniform(rng, 80, 800))
    return depth - rng.uniform(0.15, 1.2) * width * grown * valleys, valleys


def _age(rng: np.random.Generator, depth: Array, year: float, valleys: Array) -> Array:
    """Depth, stretched so that bands spread on a lobe and crowd between lobes."""
    size = len(depth)
    pace = np.exp(rng.uniform(0.04, 0.28) * smooth_noise(rng, size, 90))
    wander = rng.uniform(0.02, 0.13) * (reach := rng.uniform(14, 30)) * min(year / 60, 1)
    age: Array = depth + 100 * np.tanh(depth / 100) * (pace - 1)
    age += rng.uniform(0, 12) * np.tanh(depth / 40) * valleys
    age += wander * smooth_noise(rng, size, reach)
    return age


def _bands(rng: np.random.Generator, edges: Array, year: float) -> tuple[Array, Array]:
    """The density at each quarter pixel of age, and the ages at which a reader draws lines."""
    ages = np.arange(0, edges[-1], 0.25)
    signs = np.resize([1, -1], len(edges) + 1) * (1 if rng.random() < 0.75 else -1)
    levels = 0.5 * signs * rng.lognormal(0, 0.45, len(signs))
    if rng.random() < 0.35:
        # Dense bands on a level ground. In some years they hardly form.
        weak = np.where(rng.random(len(signs)) < 0.15, rng.uniform(0.1, 0.4, len(signs)), 1)
        levels = np.where(signs > 0, 2 * levels * weak, 0.2 * levels) - 0.4
    # Density often climbs slowly through a year and drops at once, or the other way round.
    soft = log_uniform(rng, 1, 2 + year / 16) * np.exp(rng.uniform(-0.5, 0.5) * signs[1:])
    soft = soft * rng.lognormal(0, 0.3, len(edges))
    steps = 0.5 + 0.5 * np.tanh((ages[:, None] - edges) / (1.25 * soft))
    profile = levels[0] + steps @ np.diff(levels)
    seasons = blurred(rng.standard_normal((1, len(ages))), 4 * rng.uniform(1.5, 6))[0]
    profile += rng.uniform(0.03, 0.22) * standard_scores(seasons)
    # A reader passes over a thin line, such as a stress band, that lies within a band.
    for place in rng.uniform(0, edges[-1], rng.poisson(0.15 * len(edges))):
        profile += rng.normal(0, 0.4) * np.exp(-0.5 * ((ages - place) / rng.uniform(1, 2.5)) ** 2)
    traced = edges - signs[1:] * _GLARE_PX * (0.5 + soft / 6)
    return profile.astype(np.float32), np.sort(traced)


def _walls(rng: np.random.Generator, depth: Array) -> Array:
    """Corallites of one size, whose bright walls form a net, or ladders where they lie flat."""
    size, width = len(depth), log_uniform(rng, 8, 17)
    rows, columns = np.mgrid[: int(size / width / 0.87) + 2, : int(size / width) + 2]
    centres = np.stack([0.87 * rows, columns + rows % 2 / 2]) + rng.normal(0, 0.2, (2, *rows.shape))
    seeds = np.ones((size, size), np.uint8)
    seeds[tuple(np.clip(centres * width, 0, size - 1).astype(np.intp))] = 0
    _, cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)
    net = cv2.morphologyEx(cells.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    down, across = np.gradient(blurred(depth, 5))
    angle = np.arctan2(down, across) + rng.uniform(0.03, 0.2) * smooth_noise(rng, size, 50)
    walls = standard_scores(blurred(net, rng.uniform(0.6, 1.3)))
    cut = standard_scores(combed(walls, angle, rng.uniform(1, 5)))
    flat = standard_scores(combed(walls, angle, rng.uniform(12, 40)))
    rungs = combed(smooth_noise(rng, size, 0.7), angle + np.float32(np.pi / 2), width / 3)
    flat += rng.uniform(0, 0.8) * standard_scores(rungs)
    share = 1 / (1 + np.exp(-2.5 * (smooth_noise(rng, size, 60) + rng.uniform(-2, 0.7))))
    texture: Array = log_uniform(rng, 0.02, 0.07) * (share * cut + (1 - share) * flat)
    return texture


def _shading(rng: np.random.Generator, depth: Array, first_edge: float) -> Array:
    """Beam hardening, patches, and the newest skeleton, which tissue has not yet thickened."""
    size, below = len(depth), np.maximum(depth, 0)
    shading: Array = rng.uniform(-0.05, 0.35) * np.exp(-below / log_uniform(rng, 15, 150))
    if rng.random() < 0.3:
        shading -= rng.uniform(0.05, 0.25) * np.exp(
            -((below / rng.uniform(0.3, 0.9) / first_edge) ** 2)
        )
    for sigma, strength in ((3, 0.022), (7, 0.02), (18, 0.022), (60, 0.05)):
        shading += rng.uniform(0.2, 1) * strength * smooth_noise(rng, size, sigma)
    return shading


def _unbroken(rng: np.random.Generator, size: int) -> Array:
    """1, but lower in cracks and in swarms of small borings."""
    solid = np.ones((size, size), np.float32)
    for _ in range(rng.poisson(0.5)):
        turns = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, rng.uniform(0, 0.25), 30))
        path = np.cumsum(rng.uniform(2, 14) * np.column_stack([np.cos(turns), np.sin(turns)]), 0)
        points = (path - path[15] + rng.uniform(0, size, 2)).astype(np.int32)
        cv2.polylines(solid, [points], False, (rng.uniform(0.3, 0.85),), int(rng.integers(1, 4)))
    if rng.random() < 0.15:
        swarm = rng.uniform(0, size, 2) + rng.normal(0, 90, (rng.integers(30, 250), 2))
        for centre in swarm.tolist():
            axes = (log_uniform(rng, 1, 9), log_uniform(rng, 1, 3))
            cv2.ellipse(solid, (centre, axes, rng.uniform(0, 180)), (rng.uniform(0.5, 0.85),), -1)
    if rng.random() < 0.12:
        chamber = (rng.uniform(0, size, 2).tolist(), rng.uniform(10, [90, 40]).tolist())
        cv2.ellipse(solid, (*chamber, rng.uniform(0, 180)), (rng.uniform(0.1, 0.6),), -1)
    return blurred(solid, rng.uniform(0.6, 1.2))


def _sawn_faces(rng: np.random.Generator, size: int) -> Array:
    """Pixels inside a straight cut, or between the two sides of a core."""
    y, x = np.mgrid[:size, :size].astype(np.float32) - size / 2
    angle = rng.uniform(0, 2 * np.pi)
    outwards = x * np.cos(angle) + y * np.sin(angle)
    if rng.random() < 0.4:
        outwards = np.abs(outwards)
    inside: Array = rng.uniform(0.15, 0.45) * size - outwards
    return inside.astype(np.float32)
