"""Extension, density and calcification in one region."""

import math
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import msgspec
import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.measure.coral import extension
from sclerobench.measure.coral.regions import Point, Region
from sclerobench.measure.coral.standards import DensityCurve, OffCurve

UNEVEN = 1.45
"""A missed boundary makes a year half as long again, so years this unequal deserve a look."""


class Flag(StrEnum):
    """Why a person should look."""

    OUTSIDE_IMAGE = "outside_image"
    OUTSIDE_SKELETON = "outside_skeleton"
    FEW_BOUNDARIES = "few_boundaries"
    TANGLED = "tangled_boundaries"
    UNEVEN_YEARS = "uneven_years"
    REACHES_SURFACE = "reaches_surface"
    BEYOND_STANDARDS = "beyond_standards"
    DOUBTFUL_STANDARD = "doubtful_standard"
    DOUBTFUL_VOXEL = "doubtful_voxel"
    NO_REGION = "no_region"


ADVICE: dict[str, str] = {
    Flag.OUTSIDE_IMAGE: "No rate: the region lies outside the image.",
    Flag.OUTSIDE_SKELETON: "The region lies outside the skeleton.",
    Flag.FEW_BOUNDARIES: "No rate: a year needs three boundaries. Lengthen the region across the "
    "bands, or draw them.",
    Flag.TANGLED: "No rate: boundaries fork or merge. Move or narrow the region, or redraw them.",
    Flag.UNEVEN_YEARS: "The years are uneven. Look on the overlay for a missed or false line.",
    Flag.REACHES_SURFACE: "The region reaches the surface, which is no boundary. Air is left out.",
    Flag.BEYOND_STANDARDS: "No density: its mean grey is far outside the range of the standards.",
    Flag.DOUBTFUL_STANDARD: "No density: a standard is off the curve. Correct it, or remove it.",
    Flag.DOUBTFUL_VOXEL: "No coral grows at the rate that this voxel size gives, so the "
    "millimetres are left empty. Check the voxel size and its unit.",
    Flag.NO_REGION: "No region is clear enough for a rate. Choose your own with --regions.",
}


class Year(msgspec.Struct, frozen=True):
    extension_px: float
    density: float | None


class Growth(msgspec.Struct, frozen=True):
    """Lengths are in pixels of the image as given, and densities in g/cm3."""

    region: Region
    boundaries: int
    years: tuple[Year, ...] = ()
    """Youngest first. Empty where no rate can be given, and `flags` say why."""
    se_along_bands_px: float | None = None
    """The paper's standard error, over the boundaries' pixels, which are not independent."""
    density: float | None = None
    flags: tuple[Flag, ...] = ()

    @property
    def extension_px(self) -> float | None:
        return float(np.mean([year.extension_px for year in self.years])) if self.years else None

    @property
    def se_between_years_px(self) -> float | None:
        return _standard_error(np.array([year.extension_px for year in self.years]))


class SliceGrowth(msgspec.Struct, frozen=True):
    voxel_mm: float | None
    """None where there is none, or where it cannot be right."""
    boundaries_from: str
    crossings: tuple[Point, ...]
    """Where the transect with the most boundaries meets each. Empty if none meets three."""
    regions: tuple[Growth, ...]
    flags: tuple[Flag, ...] = ()
    """Those that hold for all its regions."""
    off_curve: OffCurve | None = None

    @property
    def years(self) -> float | None:
        """Two boundaries a year. Faint bands are missed, so the colony may be older."""
        return len(self.crossings) / 2 if self.crossings else None


@dataclass(frozen=True, eq=False)
class Bands:
    """A slice as it is measured: resized by `zoom`, with its band boundaries found."""

    lines: Bools
    air: Bools
    image: Array | None = None
    curve: DensityCurve | None = None
    zoom: float = 1.0

    def growth(self, region: Region) -> Growth:
        strip = region.scaled(self.zoom)
        pixels, places = strip.pixels(self.lines.shape)
        if not len(places):
            return Growth(region, 0, flags=(Flag.OUTSIDE_IMAGE,))
        found = extension.boundaries_in(self.lines, strip)
        density = self._density(pixels, np.ones(len(places), dtype=bool))
        flags = self._density_flags(pixels, density)
        if fault := _fault(found):
            return Growth(region, len(found), density=density, flags=(fault, *flags))
        couplets = list(pairwise(found[::2]))
        spans = [extension.distances(*couplet) / self.zoom for couplet in couplets]
        years = tuple(
            Year(float(span.mean()), self._density(pixels, extension.between(places, *couplet)))
            for span, couplet in zip(spans, couplets, strict=True)
        )
        if unevenness(found) > UNEVEN:
            flags.append(Flag.UNEVEN_YEARS)
        error = _standard_error(np.concatenate(spans))
        return Growth(region, len(found), years, error, density, tuple(flags))

    def _density(self, pixels: tuple[Array, Array], chosen: Bools) -> float | None:
        solid = chosen & ~self.air[pixels]
        if self.curve is None or self.image is None or not solid.any():
            return None
        return self.curve.density(float(self.image[pixels][solid].mean(dtype=np.float64)))

    def _density_flags(self, pixels: tuple[Array, Array], density: float | None) -> list[Flag]:
        if self.air[pixels].all():
            return [Flag.OUTSIDE_SKELETON]
        flags = [Flag.REACHES_SURFACE] if self.air[pixels].any() else []
        if self.curve and self.image is not None and density is None:
            flags.append(Flag.BEYOND_STANDARDS)
        return flags


def calcification(
    extension_px: float | None, density: float | None, voxel_mm: float | None
) -> float | None:
    """In g/cm2 a year: extension in centimetres, times density."""
    if extension_px is None or density is None or voxel_mm is None:
        return None
    return extension_px * voxel_mm / 10 * density


def unevenness(boundaries: list[Floats]) -> float:
    """The longest year over the shortest, starting a year at every boundary."""
    places = np.array([each[:, 0].mean() for each in boundaries])
    years = places[:-2] - places[2:]
    return float(years.max() / max(years.min(), 1e-9))


def _fault(boundaries: list[Floats]) -> Flag | None:
    if len(boundaries) < extension.FEWEST_BOUNDARIES:
        return Flag.FEW_BOUNDARIES
    return Flag.TANGLED if any(map(extension.is_tangled, boundaries)) else None


def _standard_error(values: Floats) -> float | None:
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None
