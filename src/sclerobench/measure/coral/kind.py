"""From one slice to its boundaries, its years along growth axes, and its regions' growth."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools
from sclerobench.core.bit_depth import standard_depth
from sclerobench.core.errors import InputError
from sclerobench.core.images import MAX_PIXELS, png_bytes
from sclerobench.core.opencv import cv2
from sclerobench.datasets.reader import read_annotations
from sclerobench.datasets.readings import ImageReadings
from sclerobench.measure.coral.axes import Colony
from sclerobench.measure.coral.by_person import with_reading
from sclerobench.measure.coral.chronology import Chronology, Dating, read_axes
from sclerobench.measure.coral.cores import SLAB_MM
from sclerobench.measure.coral.growth import (
    ADVICE,
    Bands,
    CoralFlag,
    RegionGrowth,
    SliceGrowth,
    propose_regions,
)
from sclerobench.measure.coral.options import Plan
from sclerobench.measure.coral.overlay import draw_overlay, stretched
from sclerobench.measure.coral.regions import ROI_SUFFIXES, Frame, as_mask, rois_on
from sclerobench.measure.coral.sequence import IN_A_MODEL, IN_A_PERSON
from sclerobench.measure.coral.skeleton import (
    band_lines,
    disc,
    filled,
    find_air,
    find_voids,
    without_stripes,
    year_along_core,
)
from sclerobench.measure.coral.surface import find_pieces
from sclerobench.measure.coral.tables import TABLE_FILES, coral_tables
from sclerobench.measure.output import is_generated
from sclerobench.measure.runner import Kind, Measured, Run, Table, content_hash
from sclerobench.tasks.segmentation.annotations import Masks, above_otsu, thinned
from sclerobench.zoo.boundaries import BoundaryFinder
from sclerobench.zoo.model import ModelSource

_USUAL_VOXEL_MM = 0.1
_FINEST_VOXEL_MM = 0.06
_USUAL_YEAR_PX = 55
_EASY_YEAR_PX = (38, 70)
_STRIPE_PX = 2
_SMALLEST_PX = 32
_LONGEST_PX = 32_000
"""OpenCV samples no larger image."""
_EXTENSION_MM = (0.5, 35)
"""Wider than the rates a year that are known of massive corals."""


@dataclass(kw_only=True)
class Coral(Kind[SliceGrowth]):
    name = "coral"
    noun = "slice"
    start_with = "regions"
    result_type = SliceGrowth
    outputs = (*TABLE_FILES, "boundaries", "overlays", "figures", "slabs")
    advice = ADVICE

    plans: Mapping[str, Plan]
    source: ModelSource | None
    """None where every slice has drawn boundaries."""
    year_px: float | None
    slab: int
    pictures: bool
    out: Path

    def models(self) -> dict[str, ModelSource]:
        return {"model": self.source} if self.source else {}

    def settings(self) -> dict[str, object]:
        boundaries = "model" if self.source else "drawn"
        return {"boundaries": boundaries, "year_px": self.year_px, "slab": self.slab}

    def key(self, sample: Sample) -> str:
        plan = self.plans[sample.id]
        files = {page.path for page in plan.slice.pages} - {sample.path}
        hashes = [content_hash(file) for file in [*sorted(files), *filter(None, [plan.drawn])]]
        place = (plan.slice.places_in_stack, plan.slice.core, plan.slice.fault, plan.sides)
        given = (
            plan.voxel_mm,
            plan.standards,
            plan.regions,
            plan.axes,
            plan.collected,
            plan.surface,
        )
        return repr((place, given, hashes, self.pictures))

    def measure(self, sample: Sample) -> Measured[SliceGrowth]:
        plan = self.plans[sample.id]
        image = plan.slice.read(plan.sides, self._thickness(plan))
        frame = self._frame(plan, image)
        upright = plan.slice.core is not None
        colony = _drawn(plan, image, frame) if plan.drawn else self._found(image, frame, upright)
        if not colony.lines.any():
            raise InputError(
                "No band boundaries: the slice is empty, or shows none."
                if plan.drawn is None
                else f"{plan.drawn.name} holds no boundaries inside the skeleton."
            )
        result = self._growth(plan, colony, frame)
        lines = _resized_lines(colony.lines, image.shape)
        files = {f"boundaries/{sample.id}.png": png_bytes(lines * np.uint8(255))}
        if plan.drawn and is_own_boundaries(plan.drawn.parent, self.out):
            # The user's corrections stay exactly as they were saved.
            files = {f"boundaries/{plan.drawn.name}": plan.drawn.read_bytes()}
        if plan.slice.core:
            files[f"slabs/{sample.id}.tif"] = _tiff_bytes(image, plan.voxel_mm)
        if self.pictures:
            files[f"overlays/{sample.id}.jpg"] = draw_overlay(colony, frame, result)
        if self.pictures and result.chronology.axes:
            from sclerobench.measure.coral.figure import draw_figure

            figure = draw_figure(sample.id, stretched(colony), image.shape, result)
            files[f"figures/{sample.id}.png"] = figure
        return Measured(result, files)

    def tables(self, run: Run[SliceGrowth]) -> Sequence[Table[SliceGrowth]]:
        return coral_tables(in_mm=all(result.voxel_mm for _, result in run))

    def finish(self, run: Run[SliceGrowth]) -> dict[str, object]:
        curves = dict.fromkeys(plan.curve for plan in self.plans.values() if plan.curve)
        return {"density_curves": [each.coefficients for each in curves]}

    def remarks(self, run: Run[SliceGrowth]) -> Iterator[str]:
        records = [result.chronology for _, result in run if result.chronology.by_year()]
        if records:
            yield "annual.csv has a row for each year that is counted from the living surface."
        if not all(record.collected for record in records):
            yield "For calendar years, give the date of collection with --collected."

    def pages(self, sample: Sample) -> Sequence[tuple[Path, int]]:
        own = self.plans[sample.id].slice
        return [(self.out / f"slabs/{sample.id}.tif", 0)] if own.core else own.pages

    def for_tables(self) -> dict[str, Any]:
        return {}

    @classmethod
    def restored(cls, out: Path, for_tables: Mapping[str, Any]) -> Self:
        return cls(plans={}, source=None, year_px=None, slab=1, pictures=False, out=out)

    def revised(
        self, sample: Sample, result: SliceGrowth | None, readings: ImageReadings
    ) -> Measured[SliceGrowth] | None:
        if (final := readings.final) is None:
            return None
        result = with_reading(result or SliceGrowth(None, "read", Chronology(), ()), final)
        if _is_impossible(result.voxel_mm, result.regions, result.chronology):
            result = replace(result, voxel_mm=None, flags=(*result.flags, CoralFlag.DOUBTFUL_VOXEL))
        return Measured(result)

    def mm_per_pixel(self, result: SliceGrowth) -> float | None:
        return result.voxel_mm if result.stretch == (1, 1) else None

    def _growth(self, plan: Plan, colony: Colony, frame: Frame) -> SliceGrowth:
        axes = [
            colony.drawn_axis(name, frame.to_picture(np.array(corners)))
            for name, corners in plan.axes
        ] or colony.find_axes(plan.surface)
        found, year = read_axes(colony, axes, IN_A_PERSON if plan.drawn else IN_A_MODEL)
        chronology = Dating(plan.collected, frame, plan.curve, bool(plan.drawn)).chronology(found)
        bands = Bands(colony, plan.curve, frame, may_infer=plan.drawn is None, year_px=year)
        regions = plan.regions or [frame.as_given(x) for x in propose_regions(found, colony.lines)]
        growths = tuple(map(bands.growth, regions))
        wants_dates = bool(plan.collected or plan.axes or plan.surface or plan.slice.core)
        raised = {
            CoralFlag.NO_REGION: not regions,
            CoralFlag.DOUBTFUL_STANDARD: plan.off_curve is not None,
            CoralFlag.DOUBTFUL_VOXEL: _is_impossible(plan.voxel_mm, growths, chronology),
            CoralFlag.UNREVIEWED: plan.drawn is None,
        }
        return SliceGrowth(
            voxel_mm=None if raised[CoralFlag.DOUBTFUL_VOXEL] else plan.voxel_mm,
            boundaries_from=self.source.info.name if self.source else "drawn",
            chronology=chronology,
            regions=growths,
            flags=tuple(flag for flag, is_raised in raised.items() if is_raised),
            dating_flags=tuple(_dating_flags(chronology)) if wants_dates else (),
            off_curve=plan.off_curve,
            stretch=frame.stretch,
        )

    def _found(self, image: Array, frame: Frame, upright: bool) -> Colony:
        if image.min() == image.max():
            raise InputError(f"The slice is empty: every pixel is {image.flat[0]}.")
        picture = standard_depth(image)
        if frame != Frame():
            image, picture = frame.resized(image), standard_depth(frame.resized(picture))
        air = find_air(image)
        if upright:
            # A crack is so much darker than a band that the model would miss the bands near it.
            voids = find_voids(image, air)
            inside = cv2.erode(find_pieces(air), disc(5)) > 0
            picture = filled(picture, voids & inside, ~voids)
            # A medical scanner blurs corallites into stripes as wide as bands.
            picture = without_stripes(picture, inside | ~voids)
            sigma = _STRIPE_PX * max(frame.zoom, 1)
            picture = cv2.GaussianBlur(picture, (2 * round(3 * sigma) + 1, 1), sigma)
        model = self.loaded["model"]
        # Each in one step, so that the floats are freed: they are a large slice's largest array.
        if isinstance(model, BoundaryFinder):
            strength = cv2.convertScaleAbs(model.with_faint_lines(picture), alpha=255)
            # Noise alone gives a few weak lines, but seldom one of twice the least height.
            strength *= strength.max() > 255 * (0.5 + model.floor)
            lines, faint = thinned(strength > 127), thinned((strength > 0) & (strength <= 127))
        else:
            strength = cv2.convertScaleAbs(np.asarray(model.predict([picture])[0]), alpha=255)
            lines = faint = thinned(above_otsu(strength))
        strength *= band_lines(lines | faint, air)
        return Colony(band_lines(lines, air), strength, air, image, upright)

    def _thickness(self, plan: Plan) -> float:
        """Of a core's slabs, in pixels."""
        return self.slab if self.slab > 1 else SLAB_MM / (plan.voxel_mm or 3 * _USUAL_VOXEL_MM)

    def _frame(self, plan: Plan, image: Array) -> Frame:
        """Models know bands of tens of pixels, as in scans at about 0.1 mm."""
        stretch = (1.0, 1.0) if plan.slice.core else plan.sides[:2]
        voxel, zoom = plan.voxel_mm, 1.0
        if self.year_px:
            zoom = _USUAL_YEAR_PX / self.year_px
        elif year := _year_px(image, stretch, plan.slice.core is not None):
            zoom = float(np.clip(year, *_EASY_YEAR_PX)) / year
        elif voxel and voxel < _FINEST_VOXEL_MM and (plan.slice.core or not plan.drawn):
            zoom = voxel / _USUAL_VOXEL_MM
        size = np.array(image.shape[::-1]) * stretch * zoom
        if size.min() < _SMALLEST_PX or size.max() > _LONGEST_PX or size.prod() > MAX_PIXELS:
            raise InputError(
                f"At the scale that models work at, the slice is {size[0]:,.0f}x{size[1]:,.0f} px, "
                "which is too small or too large to measure."
            )
        return Frame(zoom, stretch)


def is_own_boundaries(folder: Path, out: Path) -> bool:
    """Whether this is the folder of masks that an earlier run wrote, for a person to correct."""
    ours = out / "boundaries"
    return is_generated(ours) and folder.samefile(ours)


def _year_px(image: Array, stretch: tuple[float, float], is_core: bool) -> float | None:
    """Of a core's slabs, or of any picture as long and narrow as one."""
    width, height = np.array(image.shape[::-1]) * stretch
    if not is_core and max(width, height) < 4 * min(width, height):
        return None
    upright = is_core or height > width
    image = image if upright else np.ascontiguousarray(image.T)
    year = year_along_core(image, find_air(image))
    return year and year * stretch[int(upright)]


def _dating_flags(chronology: Chronology) -> Iterator[CoralFlag]:
    directed = [axis for axis in chronology.axes if axis.direction]
    dated = max(chronology.by_year(), default=0)
    if not directed:
        yield CoralFlag.NO_LIVING_SURFACE
    elif not dated or dated < max(len(axis.boundaries) for axis in directed) / 2 - 3:
        yield CoralFlag.UNSURE_COUNT


def _is_impossible(
    voxel_mm: float | None, growths: Sequence[RegionGrowth], chronology: Chronology
) -> bool:
    years = [year.extension_px for axis in chronology.axes for year in axis.years]
    rates = list(filter(None, [*(each.extension_px for each in growths), *years]))
    if not (voxel_mm and rates):
        return False
    return not _EXTENSION_MM[0] <= np.median(rates) * voxel_mm <= _EXTENSION_MM[1]


def _drawn(plan: Plan, image: Array, frame: Frame) -> Colony:
    assert plan.drawn is not None
    if plan.drawn.suffix.lower() in ROI_SUFFIXES:
        mask = as_mask(rois_on(plan.drawn, plan.slice.places_in_stack), image.shape, plan.drawn)
        drawn = mask > 0
    else:
        masks = read_annotations(plan.drawn, format="masks")
        assert isinstance(masks, Masks)
        mask, drawn = masks.labelled(0)[0], masks.boundaries(0)[0]
    if mask.shape != image.shape:
        raise InputError(
            f"The image is {image.shape[1]}x{image.shape[0]} px, but its mask {plan.drawn.name} is "
            f"{mask.shape[1]}x{mask.shape[0]}. Draw the boundaries on the image at its own size."
        )
    picture = frame.resized(image)
    lines = _resized_lines(thinned(drawn), picture.shape)
    strength = lines * np.uint8(255)
    if plan.drawn.samefile(plan.slice.pages[0].path) or np.array_equal(mask, image):
        # The lines alone were given, so there is no skeleton to outline or weigh.
        return Colony(lines, strength, np.zeros_like(lines), None)
    air = find_air(picture)
    lines = band_lines(lines, air)
    return Colony(lines, strength * lines, air, picture, plan.slice.core is not None)


def _resized_lines(lines: Bools, shape: tuple[int, ...]) -> Bools:
    if lines.shape == shape:
        return lines
    enlarging = shape[0] >= lines.shape[0]
    method = cv2.INTER_LINEAR if enlarging else cv2.INTER_AREA
    resized = cv2.resize(lines * np.uint8(255), (shape[1], shape[0]), interpolation=method)
    return thinned(resized > (48 if enlarging else 0))


def _tiff_bytes(image: Array, voxel_mm: float | None) -> bytes:
    """With its own grey values and pixel size, to draw on in ImageJ."""
    import tifffile

    stream, size = io.BytesIO(), (1 / (voxel_mm or 1),) * 2
    unit = {"unit": "mm"} if voxel_mm else {}
    tifffile.imwrite(stream, image, imagej=True, resolution=size, metadata=unit)
    return stream.getvalue()
