"""Simulated medical CT scans of coral cores, with the time at which each voxel grew.

Lengths are in millimetres and densities in g/cm3. The first axis runs down the core.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Floats
from sclerobench.datasets.simulators.noise import log_uniform

End = Literal["living", "sawn", "broken"]
HU_PER_DENSITY = 1800
"""Air is -1000, and each g/cm3 adds this much."""
_STEPS_A_YEAR = 96
_AIR_MM = 8


@dataclass(frozen=True, eq=False)
class SimulatedCore:
    voxels: Array
    """Hounsfield units, as (slice, row, column)."""
    grown: Array
    """The year in which each voxel grew, with its fraction."""
    pixel_mm: float
    slice_mm: float
    collected: date
    extension_mm: dict[int, float]
    """Of each calendar year that is whole across the core."""
    density: dict[int, float]
    top_is_first: bool


def simulate_core(rng: np.random.Generator, years: int, top: End = "living") -> SimulatedCore:
    """One in seven years has a faint band, and one in twenty a second, false one."""
    rate = log_uniform(rng, 4, 18)
    pixel = round(rng.uniform(0.25, 0.45), 3)
    between = round(rng.uniform(0.3, min(1.0, rate / 8)), 3)
    diameter = rng.uniform(35, 55)
    collected = date(2020, 1, 1) + timedelta(days=int(rng.integers(365)))
    now = 2020 + (collected.timetuple().tm_yday - 0.5) / 366
    times, depths, densities = _history(rng, now, years + 12, rate)
    length = float(np.interp(years, now - times, depths))

    side = np.arange(-0.65 * diameter, 0.65 * diameter, pixel, dtype=np.float32)
    x, y = np.meshgrid(side, side)
    z = np.arange(-_AIR_MM, length + 2.5 * _AIR_MM, between, dtype=np.float32)[:, None, None]
    lean = rng.normal(0, 0.03 * diameter / length, 2).astype(np.float32)
    middle = z - np.float32(length / 2)
    radius = np.hypot(x - lean[0] * middle, y - lean[1] * middle) / np.float32(diameter / 2)

    # A crack pushes all that lies below it further down.
    solid, unopened = np.clip((1 - radius) * diameter / pixel / 2 + 0.5, 0, 1), z + 0 * x
    for place in rng.uniform(0.05, 1, rng.poisson(1 + length / 150)) * length:
        width, past = rng.uniform(0.2, 1.2), z - place - _fracture(rng, x, y)
        solid *= 1 - min(width / between, 1) * np.exp(-((past / (0.56 * max(width, between))) ** 2))
        unopened -= np.float32(width) * (past > 0)
    depth = unopened - _growth_surfaces(rng, x, y, z[:, 0, 0])
    for end, sign, level in ((top, 1, 8.0), (rng.choice(["sawn", "broken"]), -1, length + 8)):
        face = _fracture(rng, x, y) if end == "broken" else rng.normal(0, 0.05) * x
        inside = sign * (unopened - level - face)
        if end == "living":
            inside = depth + 0.15 * _rough(rng, x.shape, 0.6 / pixel)
        solid *= np.clip(np.minimum(inside, depth + 1) / between + 0.5, 0, 1)
    _bore(rng, solid, np.array([between, pixel, pixel]), rng.poisson(length / 25))

    steps = np.clip(depth * 20, 0, None).astype(np.int32)
    fine = np.arange(steps.max() + 1) / 20
    density = np.interp(fine, depths, densities).astype(np.float32)[steps]
    density *= 1 + rng.uniform(0.04, 0.12) * _columns(rng, depth.shape, 0.4 / pixel, 6 / between)
    density *= 1 + rng.uniform(0.01, 0.03) * _columns(rng, depth.shape, 4 / pixel, 5 / between)
    density *= solid * (1 + rng.uniform(0, 0.06) * (radius**2 - 0.5))
    density += np.float32(0.5) * (np.abs(y - 0.61 * diameter) < 0.8)  # The tray.
    density += rng.uniform(0.01, 0.04) * rng.standard_normal(depth.shape, dtype=np.float32)

    order = 1 if rng.random() < 0.5 else -1
    whole = range(int(now - years) + 1, int(now))
    in_year = {year: np.floor(times) == year for year in whole}
    ends = np.interp(-np.arange(whole.start, whole.stop + 1), -times, depths)
    return SimulatedCore(
        voxels=(density * HU_PER_DENSITY - 1000).astype(np.int16)[::order],
        grown=np.interp(fine, depths, times).astype(np.float32)[steps][::order],
        pixel_mm=pixel,
        slice_mm=between,
        collected=collected,
        extension_mm=dict(zip(whole, (-np.diff(ends)).tolist(), strict=True)),
        density={year: float(densities[within].mean()) for year, within in in_year.items()},
        top_is_first=order == 1,
    )


def write_dicom(
    slices: Iterable[Array], pixel_mm: float, slice_mm: float, files: Sequence[Path]
) -> None:
    """One file a slice, stored unsigned with an intercept as most scanners do."""
    import pydicom

    series = pydicom.uid.generate_uid()
    for number, (pixels, path) in enumerate(zip(slices, files, strict=True), start=1):
        data = pydicom.Dataset()
        data.SOPClassUID, data.Modality = pydicom.uid.CTImageStorage, "CT"
        data.SeriesInstanceUID, data.InstanceNumber = series, number
        data.PixelSpacing = [round(pixel_mm, 8)] * 2
        data.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        data.ImagePositionPatient = [0, 0, round(-number * slice_mm, 6)]
        data.RescaleSlope, data.RescaleIntercept = 1, -2048
        data.set_pixel_data((pixels + 2048).astype(np.uint16), "MONOCHROME2", 16)
        path.parent.mkdir(parents=True, exist_ok=True)
        data.save_as(path, enforce_file_format=True)


def _history(
    rng: np.random.Generator, now: float, years: int, rate: float
) -> tuple[Floats, Floats, Floats]:
    """Times back from collection, with the depth and the density of what grew at each."""
    times = now - np.arange(years * _STEPS_A_YEAR) / _STEPS_A_YEAR
    count = years + 3

    def slow(spread: float) -> Floats:
        wave: Floats = ndimage.gaussian_filter1d(rng.standard_normal(count), 4) * 3.8 * spread
        return wave

    # The dense band forms in the same season each year, which depends on the reef.
    peaks = np.floor(now) + 1 - np.arange(count) + rng.random() + rng.normal(0, 0.04, count)
    strengths = rng.lognormal(0, 0.3, count)
    strengths *= np.where(rng.random(count) < 1 / 7, rng.uniform(0.05, 0.3, count), 1)
    false = np.where(rng.random(count) < 1 / 20, rng.uniform(0.3, 0.7, count), 0)
    half_width, apart = rng.uniform(0.17, 0.3), times[:, None] - peaks
    bands = np.exp(-(np.abs(apart / half_width) ** 3)) @ strengths
    bands += np.exp(-(((apart - 0.5) / 0.08) ** 2)) @ false
    bands += 0.35 * ndimage.gaussian_filter1d(rng.standard_normal(len(times)), 4)
    year = (np.floor(now) - np.floor(times)).astype(int)
    level = rng.uniform(1.05, 1.5) * np.exp(np.interp(now - times, range(count), slow(0.04)))
    density = level * (1 + log_uniform(rng, 0.07, 0.22) * (bands - bands.mean()))
    pace = rate * np.exp(slow(0.12) + rng.normal(0, rng.uniform(0.08, 0.18), count))[year]
    return times, (np.cumsum(pace) - pace[0]) / _STEPS_A_YEAR, density


def _growth_surfaces(rng: np.random.Generator, x: Array, y: Array, z: Array) -> Array:
    """How far each past surface lay below its highest point: bumps that wander as they grow."""
    count = int(np.ptp(z) / 40) + 2
    # A core is drilled on top of a bump, and its neighbours may reach into it.
    around = rng.uniform(0, 2 * np.pi) + np.arange(5) * 2 * np.pi / 5
    centres = np.vstack(
        [[0, 0], rng.uniform(35, 60) * np.column_stack([np.cos(around), np.sin(around)])]
    )
    centres = centres + rng.normal(0, 4, 2) + np.cumsum(rng.normal(0, 3, (count, 6, 2)), axis=0)
    radii = log_uniform(rng, 30, 120) * rng.lognormal(0, 0.2, (count, 6, 1, 1))
    apart = (x - centres[..., 0, None, None]) ** 2 + (y - centres[..., 1, None, None]) ** 2
    shapes = -np.logaddexp.reduce(-apart / (2 * radii) / 0.5, axis=1) * 0.5
    shapes += np.array([0.25 * _rough(rng, x.shape, len(x) / 12) for _ in range(count)])
    shapes = shapes.astype(np.float32)
    below, part = np.divmod(np.linspace(0, count - 1.001, len(z), dtype=np.float32), 1)
    index, part = below.astype(int), part[:, None, None]
    surfaces: Array = shapes[index] * (1 - part) + shapes[index + 1] * part
    return surfaces


def _rough(rng: np.random.Generator, shape: tuple[int, ...], sigma: float) -> Array:
    field = ndimage.gaussian_filter(rng.standard_normal(shape, dtype=np.float32), sigma)
    rough: Array = (field - field.mean()) / field.std()
    return rough


def _fracture(rng: np.random.Generator, x: Array, y: Array) -> Array:
    """The relief of a break, which runs roughly across the core."""
    slope_x, slope_y = rng.normal(0, 0.12, 2).tolist()
    relief = rng.uniform(0.3, 1.5) * _rough(rng, x.shape, len(x) / 10)
    face: Array = slope_x * x + slope_y * y + relief + 0.2 * _rough(rng, x.shape, 2)
    return face


def _columns(rng: np.random.Generator, shape: tuple[int, ...], wide: float, tall: float) -> Array:
    """Noise of unit variance whose features are this many voxels wide and tall."""
    layers = np.array([_rough(rng, shape[1:], wide) for _ in range(int(shape[0] / tall) + 2)])
    below, part = np.divmod(np.arange(shape[0], dtype=np.float32) / np.float32(tall), 1)
    index, turn = below.astype(int), part[:, None, None] * np.float32(np.pi / 2)
    noise: Array = layers[index] * np.cos(turn) + layers[index + 1] * np.sin(turn)
    return noise


def _bore(rng: np.random.Generator, solid: Array, voxel: Floats, count: int) -> None:
    """The chambers of mussels and sponges, and the tubes of worms."""
    for _ in range(count):
        centre = rng.uniform([0, 0.25, 0.25], [1, 0.75, 0.75]) * solid.shape
        radii = log_uniform(rng, 0.8, 5) * np.where(np.arange(3) == rng.integers(3), 3, 1) / voxel
        box = tuple(
            slice(max(int(middle - reach), 0), min(int(middle + reach) + 2, size))
            for middle, reach, size in zip(centre, radii, solid.shape, strict=True)
        )
        places = zip(np.ogrid[box], centre, radii, strict=True)
        solid[box] *= sum(((at - middle) / reach) ** 2 for at, middle, reach in places) > 1
