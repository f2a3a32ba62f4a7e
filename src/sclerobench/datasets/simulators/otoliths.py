"""Whole otoliths on black, with a dark winter zone for each year. They only let `age` run."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.dataset import Dataset
from sclerobench.core.files import write_file
from sclerobench.core.images import png_bytes
from sclerobench.core.names import SPLITS
from sclerobench.datasets.simulators.noise import Noise, log_uniform, ramp
from sclerobench.tasks.classification.annotations import Labels

_SIZE = (320, 400)
_SEEDS_A_SPLIT = 100_000
_OLDEST = 12


def simulate(split: str, folder: Path, *, fish: Mapping[str, int]) -> Dataset:
    first = (SPLITS.index(split) + 1) * _SEEDS_A_SPLIT
    samples, ages = [], []
    for seed in range(first, first + fish[split]):
        rng = np.random.default_rng(seed)
        age, path = int(log_uniform(rng, 1, _OLDEST + 1)), folder / f"sim{seed}.png"
        write_file(path, png_bytes(otolith(age, rng)), overwrite=True)
        samples.append(Sample(path.stem, path.name, None, _SIZE, path, path.stem, split))
        ages.append(str(age))
    truth = Labels.from_names(samples, ages)
    return Dataset(name="simulated otoliths", truth=truth, simulated=True)


def otolith(age: int, rng: np.random.Generator) -> Array:
    """Growth slows with age and differs between fish, so size is only a rough guide to age."""
    years = np.exp(-rng.uniform(0.15, 0.5) * np.arange(age + 1)) + 0.1
    years *= rng.lognormal(0, 0.2, age + 1)
    years[-1] *= rng.uniform(0.1, 1)
    half_length = min(70 * years.sum() ** 0.5 * rng.lognormal(0, 0.12), 165)

    noise, (y, x) = Noise(rng), np.indices(_SIZE[::-1]) + 0.5
    place = ((x - _SIZE[0] / 2) / rng.uniform(0.55, 0.8) + 1j * (y - _SIZE[1] / 2)) / half_length
    lobes = sum(rng.normal(0, 0.03) * np.cos(k * np.angle(place) + k) for k in (2, 3, 4, 5, 17))
    radius = np.abs(place) / (1 + lobes) + 0.005 * noise(0, x / 25, y / 25)

    zones = _winter_zones(radius, years / years.sum(), rng)
    zones *= rng.uniform(0.06, 0.25) * np.maximum(1 + 0.4 * noise(1, x / 80, y / 80), 0)
    tone = 1 - zones - 0.25 * radius**3 + 0.015 * noise(2, x / 8, y / 8)
    grey = 15 + rng.uniform(110, 210) * tone * ramp(1 - radius, 0, 0.03)
    return np.asarray(np.clip(grey + rng.normal(0, 1.5, grey.shape), 0, 255), np.uint8)


def _winter_zones(radius: Floats, years: Floats, rng: np.random.Generator) -> Floats:
    """A zone ends every year but the last, and is narrower after a year of little growth."""
    widths = np.minimum(years[:-1], 0.2) * rng.uniform(0.12, 0.24, len(years) - 1)
    distances = (radius[..., None] - np.cumsum(years)[:-1]) / widths
    return np.asarray(np.exp(-(distances**2) / 2) @ rng.uniform(0.5, 1.2, len(widths)))
