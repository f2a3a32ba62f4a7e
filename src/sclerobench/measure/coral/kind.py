"""From one slice to its boundaries, its count of years and its regions' growth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools
from sclerobench.core.bit_depth import standard_depth
from sclerobench.core.errors import InputError
from sclerobench.core.images import MAX_PIXELS, png_bytes
from sclerobench.core.opencv import cv2
from sclerobench.datasets.reader import read_annotations
from sclerobench.measure.coral.growth import ADVICE, Bands, CoralFlag, RegionGrowth, SliceGrowth
from sclerobench.measure.coral.options import Plan
from sclerobench.measure.coral.overlay import draw_overlay
from sclerobench.measure.coral.regions import ROI_SUFFIXES, as_mask, rois_on
from sclerobench.measure.coral.slices import band_lines, find_air
from sclerobench.measure.coral.tables import coral_tables
from sclerobench.measure.coral.transects import find_transects, longest_run, propose_regions
from sclerobench.measure.output import is_generated
from sclerobench.measure.runner import Kind, Measured, Run, Table, content_hash
from sclerobench.tasks.segmentation.annotations import Masks, above_otsu, thinned
from sclerobench.zoo.model import ModelSource

_USUAL_VOXEL_MM = 0.1
_FINEST_VOXEL_MM = 0.06
_USUAL_YEAR_PX = 55
_SMALLEST_PX = 32
_EXTENSION_MM = (0.5, 35)
"""Wider than the rates a year that are known of massive corals."""


@dataclass(kw_only=True)
class Coral(Kind[SliceGrowth]):
    name = "coral"
    noun = "slice"
    start_with = "regions"
    result_type = SliceGrowth
    outputs = ("slices.csv", "regions.csv", "years.csv", "boundaries", "overlays")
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
        given = (plan.slice.places_in_stack, plan.voxel_mm, plan.standards, plan.regions)
        return repr((given, hashes, self.pictures))

    def measure(self, sample: Sample) -> Measured[SliceGrowth]:
        plan = self.plans[sample.id]
        image = plan.slice.read()
        bands, strength = (
            _drawn_bands(plan, image) if plan.drawn else self._found_bands(plan, image)
        )
        if not bands.lines.any():
            raise InputError(
                "No band boundaries: the slice is empty, or shows none."
                if plan.drawn is None
                else f"{plan.drawn.name} holds no boundaries inside the skeleton."
            )
        result = self._growth(plan, bands, strength)
        files = {f"boundaries/{sample.id}.png": _full_size_png(bands.lines, image.shape)}
        if plan.drawn and is_own_boundaries(plan.drawn.parent, self.out):
            # The user's corrections stay exactly as they were saved.
            files = {f"boundaries/{plan.drawn.name}": plan.drawn.read_bytes()}
        if self.pictures:
            files[f"overlays/{sample.id}.jpg"] = draw_overlay(bands, result)
        return Measured(result, files)

    def tables(self, run: Run[SliceGrowth]) -> Sequence[Table[SliceGrowth]]:
        return coral_tables(in_mm=all(result.voxel_mm for _, result in run))

    def finish(self, run: Run[SliceGrowth]) -> dict[str, object]:
        curves = dict.fromkeys(plan.curve for plan in self.plans.values() if plan.curve)
        return {"density_curves": [each.coefficients for each in curves]}

    def _growth(self, plan: Plan, bands: Bands, strength: Array) -> SliceGrowth:
        transects = find_transects(bands.lines)
        regions = plan.regions or [
            region.scaled(1 / bands.zoom)
            for region in propose_regions(transects, bands.lines, strength)
        ]
        growths = tuple(map(bands.growth, regions))
        raised = {
            CoralFlag.NO_REGION: not regions,
            CoralFlag.DOUBTFUL_STANDARD: plan.off_curve is not None,
            CoralFlag.DOUBTFUL_VOXEL: _is_impossible(plan.voxel_mm, growths),
            CoralFlag.UNREVIEWED: plan.drawn is None,
        }
        return SliceGrowth(
            voxel_mm=None if raised[CoralFlag.DOUBTFUL_VOXEL] else plan.voxel_mm,
            boundaries_from=self.source.info.name if self.source else "drawn",
            crossings=tuple(
                map(tuple, ((longest_run(transects) + 0.5) / bands.zoom - 0.5).tolist())
            ),
            regions=growths,
            flags=tuple(flag for flag, is_raised in raised.items() if is_raised),
            off_curve=plan.off_curve,
        )

    def _found_bands(self, plan: Plan, image: Array) -> tuple[Bands, Array]:
        if image.min() == image.max():
            raise InputError(f"The slice is empty: every pixel is {image.flat[0]}.")
        zoom = self._zoom(plan.voxel_mm)
        if min(image.shape) * zoom < _SMALLEST_PX or image.size * zoom**2 > MAX_PIXELS:
            raise InputError(
                f"At the scale that models work at, the slice is {image.shape[1] * zoom:,.0f}x"
                f"{image.shape[0] * zoom:,.0f} px, which is too small or too large to measure."
            )
        picture = standard_depth(image)
        if zoom != 1:
            image, picture = _zoomed(image, zoom), standard_depth(_zoomed(picture, zoom))
        # In one step, so that the floats are freed: they are the largest array of a large slice.
        strength = cv2.convertScaleAbs(
            np.asarray(self.loaded["model"].predict([picture])[0]), alpha=255
        )
        air = find_air(image)
        lines = band_lines(thinned(above_otsu(strength)), air)
        return Bands(lines, air, image, plan.curve, zoom), strength

    def _zoom(self, voxel_mm: float | None) -> float:
        """Models know bands of tens of pixels, as in scans at about 0.1 mm."""
        if self.year_px:
            return _USUAL_YEAR_PX / self.year_px
        return voxel_mm / _USUAL_VOXEL_MM if voxel_mm and voxel_mm < _FINEST_VOXEL_MM else 1.0


def is_own_boundaries(folder: Path, out: Path) -> bool:
    """Whether this is the folder of masks that an earlier run wrote, for a person to correct."""
    ours = out / "boundaries"
    return is_generated(ours) and folder.samefile(ours)


def _is_impossible(voxel_mm: float | None, growths: Sequence[RegionGrowth]) -> bool:
    rates = [each.extension_px for each in growths if each.extension_px]
    if not (voxel_mm and rates):
        return False
    return not _EXTENSION_MM[0] <= np.median(rates) * voxel_mm <= _EXTENSION_MM[1]


def _zoomed(image: Array, zoom: float) -> Array:
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    return cv2.resize(image.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=method)


def _drawn_bands(plan: Plan, image: Array) -> tuple[Bands, Array]:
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
    lines = thinned(drawn)
    if plan.drawn.samefile(plan.slice.pages[0].path) or np.array_equal(mask, image):
        # The lines alone were given, so there is no skeleton to outline or weigh.
        return Bands(lines, np.zeros_like(lines)), lines
    air = find_air(image)
    return Bands(band_lines(lines, air), air, image, plan.curve), lines


def _full_size_png(lines: Bools, shape: tuple[int, ...]) -> bytes:
    if lines.shape != shape:
        enlarging = shape[0] > lines.shape[0]
        method = cv2.INTER_LINEAR if enlarging else cv2.INTER_AREA
        resized = cv2.resize(lines * np.uint8(255), (shape[1], shape[0]), interpolation=method)
        lines = thinned(resized > (64 if enlarging else 0))
    return png_bytes(lines * np.uint8(255))
