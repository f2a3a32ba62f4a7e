"""Simulated CT slices of massive corals: density bands under the texture of corallites.

Every pixel has a depth below the colony's surface. Bands are intervals of that depth, and
corallites run along its gradient. Strengths are shares of the skeleton's mean grey.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from skimage.morphology import skeletonize

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools
from sclerobench.core.dataset import Dataset
from sclerobench.core.files import write_file
from sclerobench.core.filters import blurred, combed
from sclerobench.core.images import png_bytes
from sclerobench.core.names import SPLITS
from sclerobench.core.opencv import cv2
from sclerobench.core.progress import track
from sclerobench.core.workers import spread
from sclerobench.datasets.simulators.noise import log_uniform
from sclerobench.tasks.segmentation.annotations import Masks


@dataclass(frozen=True, eq=False)
class SimulatedSlice:
    image: Array
    """16-bit grey."""
    boundaries: Bools
    """Lines one pixel wide between bands, and along the colony's surface."""
    second_reading: Bools
    """The same, as traced by a simulated labeller who strays and skips."""
    year_px: float
    """The typical width of two bands."""
    contrast: float
    """The typical step in grey between bands."""


def simulate(split: str, folder: Path, *, seed: int, size: int, slices: dict[str, int]) -> Dataset:
    draw = partial(simulate_slice, size=size)
    return slice_dataset("simulated-skeletons", draw, split, folder, seed, slices[split])


def slice_dataset(
    dataset: str,
    draw: Callable[[np.random.Generator], SimulatedSlice],
    split: str,
    folder: Path,
    seed: int,
    count: int,
) -> Dataset:
    """A slice depends on the seed, its split and its number alone, so the splits share none."""
    samples, truth, second = [], [], []
    streams = (np.random.default_rng([seed, SPLITS.index(split), each]) for each in range(count))
    slices = spread(draw, streams)
    for number, made in zip(track(range(count), "Simulating slices"), slices, strict=True):
        name = f"simulated-{split}-{number:04}"
        path = folder / f"{name}.png"
        write_file(path, png_bytes(made.image), overwrite=True)
        strata = {
            "bands": "narrow" if made.year_px < 50 else "wide",
            "contrast": "faint" if made.contrast < 0.067 else "clear",
        }
        samples.append(
            Sample(
                id=name,
                file=path.name,
                size=made.image.shape[::-1],
                path=path,
                specimen=name,
                split=split,
                strata=strata,
            )
        )
        truth.append(made.boundaries.astype(np.uint8) * 255)
        second.append(made.second_reading.astype(np.uint8) * 255)
    return Dataset(
        name=dataset,
        truth=Masks(samples=tuple(samples), arrays=tuple(truth)),
        labellers={"second": Masks(samples=tuple(samples), arrays=tuple(second))},
        simulated=True,
    )


def simulate_slice(rng: np.random.Generator, size: int = 384) -> SimulatedSlice:
    """Draw one square slice."""
    year = log_uniform(rng, 24, 110)
    # Some skeletons show no bands, and a model must then draw none.
    banded = rng.random() > 0.05
    contrast = banded * log_uniform(rng, 0.035, 0.13)
    # Averaging slices into a slab weakens everything but the bands.
    clutter = rng.uniform(0.25, 0.7) if rng.random() < 0.1 else 1.0
    depth = lobe_depth(rng, size)
    surface = depth + rng.uniform(0, 1) ** 2 * 2.2 * smooth_noise(rng, size, rng.uniform(2, 4))
    age = _age(rng, depth, year)
    edges = band_edges(rng, float(age.max()), year)
    band = banded * np.searchsorted(edges, age)
    first_dense = int(rng.random() < 0.75)

    # No band is as regular as the smooth line that a reader draws along it.
    ragged = age + rng.uniform(0.3, 1.8) * smooth_noise(rng, size, rng.uniform(3, 12))
    bands = _band_density(rng, ragged, edges, year, first_dense)
    bands *= np.exp(rng.uniform(0.15, 0.5) * smooth_noise(rng, size, rng.uniform(25, 70)))
    density = 1 + contrast * bands + _shading(rng, depth)
    density += clutter * corallites(rng, depth) * (1 + banded * rng.uniform(0, 0.4) * bands)
    image = scanned(rng, density * unbored(rng, size), surface, clutter)

    # A reader's hand strays by a pixel or two, and over tens of pixels.
    strayed = banded * np.searchsorted(edges, age + 1.8 * smooth_noise(rng, size, 20))
    legible = smooth_noise(rng, size, 40) > -1.2
    return SimulatedSlice(
        image=image,
        boundaries=outlines(np.where(surface > 0, band, -1)),
        second_reading=outlines(np.where(surface > 0, strayed, -1)) & legible,
        year_px=year,
        contrast=contrast,
    )


def standard_scores(field: Array) -> Array:
    standard: Array = (field - field.mean()) / field.std()
    return standard


def smooth_noise(rng: np.random.Generator, size: int, sigma: float) -> Array:
    """Smooth noise of unit variance, drawn on a coarse grid where that is enough."""
    step = max(1, int(sigma / 2))
    cells, margin = -(-size // step), int(3 * sigma / step) + 1
    white = rng.standard_normal((cells + 2 * margin,) * 2, dtype=np.float32)
    coarse = standard_scores(blurred(white, sigma / step))[margin:-margin, margin:-margin]
    fine = cv2.resize(coarse, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
    return blurred(fine[:size, :size], 1 + step / 8) if step > 1 else fine


def lobe_depth(rng: np.random.Generator, size: int) -> Array:
    """Pixels below the surface of a few lobes that have grown into each other."""
    y, x = np.mgrid[:size, :size].astype(np.float32) - size / 2
    heading, below = rng.uniform(0, 2 * np.pi), rng.uniform(0.05, 0.65) * size
    lobes = []
    for place in np.linspace(-0.6, 0.6, rng.integers(2, 5)) + rng.uniform(-0.3, 0.3):
        radius = log_uniform(rng, 200, 800)
        turn = heading + place * rng.uniform(0, 1.2)
        tip = np.exp(1j * heading) * (below * rng.uniform(0.7, 1.1) + 1j * place * size)
        # The oldest part of a lobe grew from below, so its bands never close into rings.
        offset = (x + 1j * y - complex(tip)) * complex(np.exp(-1j * turn)) + radius
        behind = np.minimum(offset.real - 80, 0)
        lobes.append(radius - np.hypot(offset.real - behind, offset.imag) - 0.8 * behind)
    rounding = log_uniform(rng, 5, 30)
    depth = rounding * np.logaddexp.reduce(np.stack(lobes) / rounding)
    bumpy: Array = depth + rng.uniform(2, 9) * smooth_noise(rng, size, rng.uniform(35, 60))
    return bumpy


def _age(rng: np.random.Generator, depth: Array, year: float) -> Array:
    """Depth, stretched so that growth is faster in some places than in others."""
    size = len(depth)
    pace = np.exp(rng.uniform(0.03, 0.2) * smooth_noise(rng, size, 90))
    wander = rng.uniform(0.01, 0.05) * year * smooth_noise(rng, size, rng.uniform(14, 30))
    near = 120 * np.tanh(depth / 120)
    age: Array = depth + near * (pace - 1) + wander
    return age


def band_edges(rng: np.random.Generator, oldest: float, year: float) -> Array:
    """The ages at which one band gives way to the next."""
    count = int(8 * max(oldest, 0) / year) + 4
    share = rng.uniform(0.35, 0.65)
    widths = year * np.resize([share, 1 - share], count)
    widths *= np.exp(rng.uniform(0.12, 0.38) * rng.standard_normal(count))
    widths *= np.repeat(np.exp(0.15 * rng.standard_normal(count)), 4)[:count]
    widths[0] = max(widths[0], rng.uniform(12, 50))
    return np.cumsum(np.maximum(widths, 6))


def _band_density(
    rng: np.random.Generator, age: Array, edges: Array, year: float, first_dense: int
) -> Array:
    """About +0.5 in dense bands and -0.5 in light ones, with seasons that are no boundary."""
    ages = np.arange(0, edges[-1], 0.25)
    number = np.arange(len(edges) + 1)
    levels = np.where(number % 2 == first_dense, -0.5, 0.5) * rng.lognormal(0, 0.45, len(number))
    steps = levels[np.searchsorted(edges, ages)]
    softness = rng.uniform(1, 2 + year / 25)
    profile = blurred(steps[None], 4 * softness)[0]
    seasons = blurred(rng.standard_normal((1, len(ages))), 4 * rng.uniform(1.5, 5))[0]
    profile += rng.uniform(0.03, 0.2) * standard_scores(seasons)
    density: Array = profile[np.clip(age * 4, 0, len(ages) - 1).astype(np.intp)]
    return density


def _shading(rng: np.random.Generator, depth: Array) -> Array:
    """Patches of denser skeleton, and the bright rim that beam hardening gives."""
    size = len(depth)
    rim = rng.uniform(-0.05, 0.35) * np.exp(-np.maximum(depth, 0) / log_uniform(rng, 15, 150))
    patches = [
        rng.uniform(0.2, 1) * strength * smooth_noise(rng, size, sigma)
        for sigma, strength in ((3, 0.024), (7, 0.022), (18, 0.025), (60, 0.05))
    ]
    shading: Array = rim + sum(patches)
    return shading


def corallites(rng: np.random.Generator, depth: Array) -> Array:
    """Streaks where the slice runs along the corallites, and a honeycomb where it cuts them."""
    size = len(depth)
    down, across = np.gradient(blurred(depth, 5))
    lean = rng.uniform(0.03, 0.25) * smooth_noise(rng, size, 50)
    angle = np.arctan2(down, across) + lean
    seeds = (rng.random((size, size)) > 1 / log_uniform(rng, 70, 200)).astype(np.uint8)
    cells = np.minimum(cv2.distanceTransform(seeds, cv2.DIST_L2, 3), 7)
    fine = smooth_noise(rng, size, rng.uniform(0.5, 1.1))
    coarse = smooth_noise(rng, size, rng.uniform(2, 5))
    streaks = standard_scores(combed(fine, angle, log_uniform(rng, 6, 30)))
    bundles = standard_scores(combed(coarse, angle, log_uniform(rng, 8, 40)))
    honeycomb = standard_scores(combed(cells, angle, rng.uniform(1, 8)))
    cut = 1 / (1 + np.exp(-2 * (smooth_noise(rng, size, 60) + rng.uniform(-1.8, 0.5))))
    texture: Array = log_uniform(rng, 0.025, 0.075) * ((1 - cut) * streaks + 0.8 * cut * honeycomb)
    texture += rng.uniform(0.008, 0.036) * bundles
    return texture


def unbored(rng: np.random.Generator, size: int) -> Array:
    """1, but lower in the holes that borers leave."""
    solid = np.ones((size, size), np.float32)
    for _ in range(int(rng.exponential(1.6) ** 2)):
        centre = rng.uniform(0, size, 2).tolist()
        axes = (log_uniform(rng, 2, 24), log_uniform(rng, 2, 10))
        cv2.ellipse(solid, (centre, axes, rng.uniform(0, 180)), (rng.uniform(0.4, 0.9),), -1)
    return blurred(solid, rng.uniform(0.6, 1.5))


def scanned(rng: np.random.Generator, density: Array, surface: Array, clutter: float) -> Array:
    """What the scanner stores: air, packing and noise, in some window of grey."""
    size = len(density)
    air = np.full((size, size), rng.uniform(-0.05, 0.42), np.float32)
    for _ in range(rng.integers(0, 4)):
        start, end = rng.integers(-size // 2, size * 3 // 2, (2, 2)).tolist()
        grey = float(air.min()) + log_uniform(rng, 0.03, 0.4)
        cv2.line(air, start, end, (grey,), int(log_uniform(rng, 1, 80)))
    # Packing never quite touches the colony.
    air = blurred(np.where(surface < -8, air, air.min()), 1.2)
    inside = 0.5 + 0.5 * np.tanh(surface / rng.uniform(0.8, 2.5))
    grain = log_uniform(rng, 0.02, 0.08) * smooth_noise(rng, size, rng.uniform(0.3, 0.65))
    grey_levels = air + inside * (density - air) + clutter * grain * (0.4 + 0.6 * inside)
    return np.clip(grey_levels * rng.uniform(14_000, 44_000), 0, 65_535).astype(np.uint16)


def outlines(zones: Array) -> Bools:
    """Thin lines between zones, with no bias to either side."""
    marked = zones.astype(np.float32)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    lines: Bools = skeletonize(cv2.morphologyEx(marked, cv2.MORPH_GRADIENT, cross) > 0)
    return lines
