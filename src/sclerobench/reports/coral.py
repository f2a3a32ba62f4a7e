"""What `bench measure coral` shows: a picture of each slice, and a summary."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.errors import counted
from sclerobench.core.filters import shrunk
from sclerobench.core.opencv import cv2
from sclerobench.measure.batch import Batch
from sclerobench.measure.coral.growth import Bands, Growth, calcification
from sclerobench.measure.coral.measurer import SliceResult
from sclerobench.reports.document import Block, Table

# Okabe and Ito's colours, in OpenCV's order.
_BOUNDARY, _TRANSECT = (0, 159, 230), (233, 180, 86)
_MEASURED, _REFUSED = (66, 228, 240), (167, 121, 204)
_MOST_SHOWN = 20


def draw_overlay(bands: Bands, result: SliceResult) -> bytes:
    """Boundaries in orange, the count of years in blue, and numbered regions in yellow or pink."""
    picture = cv2.cvtColor(_stretched(bands), cv2.COLOR_GRAY2BGR)
    weight = 1 + max(picture.shape) // 2500
    picture[cv2.dilate(bands.lines.astype(np.uint8), np.ones((weight, weight))) > 0] = _BOUNDARY
    crossings = np.round(np.array(result.crossings) * bands.zoom).astype(np.int32)
    for point in crossings.tolist():
        cv2.circle(picture, point, 3 * weight, _TRANSECT, -1, cv2.LINE_AA)
    for number, growth in enumerate(result.regions, start=1):
        colour = _MEASURED if growth.years else _REFUSED
        strip = growth.region.scaled(bands.zoom)
        corners = np.round(strip.corners).clip(-(2**14), 2**16).astype(np.int32)
        cv2.polylines(picture, [corners], True, colour, weight, cv2.LINE_AA)
        x, y = np.clip(corners[1:3].mean(axis=0), 12, np.array(picture.shape[1::-1]) - 12)
        cv2.circle(picture, (round(x), round(y)), 9 * weight, colour, -1, cv2.LINE_AA)
        font = (cv2.FONT_HERSHEY_SIMPLEX, 0.45 * weight)
        (width, height), _ = cv2.getTextSize(str(number), *font, weight)
        origin = (round(x - width / 2), round(y + height / 2))
        cv2.putText(picture, str(number), origin, *font, (0, 0, 0), weight, cv2.LINE_AA)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 93])[1].tobytes()


def _stretched(bands: Bands) -> Array:
    """The skeleton's own range of grey fills the picture's, so that bands show."""
    if bands.image is None:
        return np.zeros(bands.lines.shape, np.uint8)
    solid = shrunk(bands.image, 2)[shrunk(bands.air, 2) == 0]
    low, high = np.percentile(solid, [1, 99.8]).tolist()
    gain = 215 / max(high - low, 1e-9)
    return cv2.addWeighted(bands.image, gain, bands.image, 0, 30 - gain * low, dtype=cv2.CV_8U)


def summary_blocks(batch: Batch[SliceResult]) -> Iterator[Block]:
    measured = ((each.sample.id, each.result) for each in batch if each.result)
    for name, result in islice(measured, _MOST_SHOWN):
        yield from _slice_blocks(name, result)
    done = counted(len(batch.samples) - batch.failed, "slice")
    failed = f", and {batch.failed:,} failed" if batch.failed else ""
    yield f"Measured {done}{failed}. The tables and pictures are in {batch.folder.root}."
    if batch.failed < len(batch.samples):
        yield "Check each region on its overlay: one missed or false line changes a year by half."


def _slice_blocks(name: str, result: SliceResult) -> Iterator[Block]:
    count = "too few bands in a row to count years"
    if result.years:
        count = f"{result.years:g} years counted on its longest run of bands"
    yield f"{name}: {count} (boundaries: {result.boundaries_from})."
    if not result.regions:
        yield "No region is resolved well enough for a rate. Choose your own with --regions."
        return
    unit = "mm" if result.voxel_mm else "px"
    header = ["", "Region", "Years", f"Extension, {unit}/yr", "SE of years", "SE along bands"]
    rows = [
        [str(number), *_cells(growth, result.voxel_mm)]
        for number, growth in enumerate(result.regions, start=1)
    ]
    if any(growth.density for growth in result.regions):
        header += ["Density, g/cm3", "Calcification, g/cm2/yr"]
    yield Table(header, [row[: len(header)] for row in rows])
    for growth in result.regions:
        if growth.notes:
            yield f"Region {growth.region.name}: {' '.join(growth.notes)}"


def _cells(growth: Growth, voxel_mm: float | None) -> list[str]:
    lengths = (growth.extension_px, growth.se_between_years_px, growth.se_along_bands_px)
    values = [None if length is None else length * (voxel_mm or 1) for length in lengths]
    values += [growth.density, calcification(growth.extension_px, growth.density, voxel_mm)]
    shown = ["-" if value is None else f"{value:.2f}" for value in values]
    return [growth.region.name, str(len(growth.years)), *shown]
