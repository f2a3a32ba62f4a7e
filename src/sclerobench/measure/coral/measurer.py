"""From one slice to its boundaries, its count of years and its regions' growth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools
from sclerobench.core.bit_depth import standard_depth
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes
from sclerobench.core.images import MAX_PIXELS, png_bytes
from sclerobench.core.lines import above_otsu, drawn_pixels, thinned
from sclerobench.core.opencv import cv2
from sclerobench.datasets.adapters.masks import stored_values
from sclerobench.measure.batch import Measured, content_hash
from sclerobench.measure.coral.colony import band_lines, find_air
from sclerobench.measure.coral.growth import Bands, Growth
from sclerobench.measure.coral.regions import Point
from sclerobench.measure.coral.rois import ROI_SUFFIXES, as_mask, rois_on
from sclerobench.measure.coral.scans import Job
from sclerobench.measure.coral.transects import find_transects, propose_regions
from sclerobench.zoo.model import Model, ModelSource

_USUAL_VOXEL_MM = 0.1
_FINEST_VOXEL_MM = 0.06
_USUAL_YEAR_PX = 55
_SMALLEST_PX = 32


class SliceResult(msgspec.Struct, frozen=True):
    voxel_mm: float | None
    boundaries_from: str
    crossings: tuple[Point, ...]
    """Where the transect with the most boundaries meets each. Empty if none meets three."""
    regions: tuple[Growth, ...]

    @property
    def years(self) -> float | None:
        """Two boundaries a year. Faint bands are missed, so the colony may be older."""
        return len(self.crossings) / 2 if self.crossings else None


Overlay = Callable[[Bands, SliceResult], bytes]
"""Draws a JPEG."""


@dataclass
class CoralMeasurer:
    jobs: Mapping[str, Job]
    source: ModelSource | None
    """None where every slice has drawn boundaries."""
    year_px: float | None
    overlay: Overlay | None
    result_type: type[SliceResult] = SliceResult

    @cached_property
    def _model(self) -> Model | None:
        return self.source.load() if self.source else None

    @cached_property
    def _method(self) -> str:
        code = (file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
        model = (self.source.cache_key or uuid4().hex) if self.source else ""
        return hash_bytes(
            *code, version("sclerobench"), model, repr((self.year_px, not self.overlay))
        )

    def key(self, sample: Sample) -> str:
        job = self.jobs[sample.id]
        files = {page.path for page in job.slice.pages} - {sample.path}
        hashes = [content_hash(file) for file in [*sorted(files), *filter(None, [job.drawn])]]
        settings = repr((job.slice.places_in_stack, job.voxel_mm, job.curve, job.regions))
        return hash_bytes(self._method, settings, *hashes)

    def prepare(self) -> None:
        _ = self._model

    def measure(self, sample: Sample) -> Measured[SliceResult]:
        job = self.jobs[sample.id]
        image = job.slice.read()
        bands, strength = _drawn_bands(job, image) if job.drawn else self._found_bands(job, image)
        if not bands.lines.any():
            raise InputError(
                "No band boundaries: the slice is empty, or shows none."
                if job.drawn is None
                else f"{job.drawn.name} holds no boundaries inside the skeleton."
            )
        transects = find_transects(bands.lines)
        regions = job.regions or [
            region.scaled(1 / bands.zoom)
            for region in propose_regions(transects, bands.lines, strength)
        ]
        longest = max((each.points for each in transects), key=len, default=np.empty((0, 2)))
        result = SliceResult(
            voxel_mm=job.voxel_mm,
            boundaries_from=self.source.info.name if self.source else "drawn",
            crossings=tuple(map(tuple, ((longest + 0.5) / bands.zoom - 0.5).tolist())),
            regions=tuple(map(bands.growth, regions)),
        )
        files = {f"boundaries/{sample.id}.png": _full_size_png(bands.lines, image.shape)}
        if self.overlay:
            files[f"overlays/{sample.id}.jpg"] = self.overlay(bands, result)
        return Measured(result, files)

    def _found_bands(self, job: Job, image: Array) -> tuple[Bands, Array]:
        assert self._model is not None
        if image.min() == image.max():
            raise InputError(f"The slice is empty: every pixel is {image.flat[0]}.")
        zoom = self._zoom(job.voxel_mm)
        if min(image.shape) * zoom < _SMALLEST_PX or image.size * zoom**2 > MAX_PIXELS:
            raise InputError(
                f"At the scale that models work at, the slice is {image.shape[1] * zoom:,.0f}x"
                f"{image.shape[0] * zoom:,.0f} px, which is too small or too large to measure."
            )
        picture = standard_depth(image)
        if zoom != 1:
            image, picture = _zoomed(image, zoom), standard_depth(_zoomed(picture, zoom))
        # In one step, so that the floats are freed: they are the largest array of a large slice.
        strength = cv2.convertScaleAbs(np.asarray(self._model.predict([picture])[0]), alpha=255)
        air = find_air(image)
        lines = band_lines(thinned(above_otsu(strength)), air)
        return Bands(lines, air, image, job.curve, zoom), strength

    def _zoom(self, voxel_mm: float | None) -> float:
        """Models know bands of tens of pixels, as in scans at about 0.1 mm."""
        if self.year_px:
            return _USUAL_YEAR_PX / self.year_px
        return voxel_mm / _USUAL_VOXEL_MM if voxel_mm and voxel_mm < _FINEST_VOXEL_MM else 1.0


def _zoomed(image: Array, zoom: float) -> Array:
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    return cv2.resize(image.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=method)


def _drawn_bands(job: Job, image: Array) -> tuple[Bands, Array]:
    assert job.drawn is not None
    if job.drawn.suffix.lower() in ROI_SUFFIXES:
        mask = as_mask(rois_on(job.drawn, job.slice.places_in_stack), image.shape, job.drawn)
    else:
        mask = stored_values(job.drawn)
    if mask.shape != image.shape:
        raise InputError(
            f"The image is {image.shape[1]}x{image.shape[0]} px, but its mask {job.drawn.name} is "
            f"{mask.shape[1]}x{mask.shape[0]}. Draw the boundaries on the image at its own size."
        )
    lines = thinned(drawn_pixels(mask, job.drawn.name))
    if job.drawn.samefile(job.slice.pages[0].path) or np.array_equal(mask, image):
        # The lines alone were given, so there is no skeleton to outline or weigh.
        return Bands(lines, np.zeros_like(lines)), lines
    air = find_air(image)
    return Bands(band_lines(lines, air), air, image, job.curve), lines


def _full_size_png(lines: Bools, shape: tuple[int, ...]) -> bytes:
    if lines.shape != shape:
        enlarging = shape[0] > lines.shape[0]
        method = cv2.INTER_LINEAR if enlarging else cv2.INTER_AREA
        resized = cv2.resize(lines * np.uint8(255), (shape[1], shape[0]), interpolation=method)
        lines = thinned(resized > (64 if enlarging else 0))
    return png_bytes(lines * np.uint8(255))
