"""Extension, density and calcification in one region."""

import math
from dataclasses import dataclass
from itertools import pairwise

import msgspec
import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.errors import counted
from sclerobench.measure.coral import extension
from sclerobench.measure.coral.regions import Region
from sclerobench.measure.coral.standards import DensityCurve

UNEVEN = 1.45
"""A missed boundary makes a year half as long again, so years this unequal deserve a look."""


class Year(msgspec.Struct, frozen=True):
    extension_px: float
    density: float | None


class Growth(msgspec.Struct, frozen=True):
    """Lengths are in pixels of the image as given, and densities in g/cm3."""

    region: Region
    boundaries: int
    years: tuple[Year, ...] = ()
    """Youngest first. Empty where no rate can be given, and `notes` says why."""
    se_along_bands_px: float | None = None
    """The paper's standard error, over the boundaries' pixels, which are not independent."""
    density: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def extension_px(self) -> float | None:
        return float(np.mean([year.extension_px for year in self.years])) if self.years else None

    @property
    def se_between_years_px(self) -> float | None:
        return _standard_error(np.array([year.extension_px for year in self.years]))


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
            return Growth(region, 0, notes=("No rate: the region lies outside the image.",))
        found = extension.boundaries_in(self.lines, strip)
        density = self._density(pixels, np.ones(len(places), dtype=bool))
        notes = self._density_notes(pixels, density)
        if fault := _fault(found):
            return Growth(region, len(found), density=density, notes=(fault, *notes))
        couplets = list(pairwise(found[::2]))
        spans = [extension.distances(*couplet) / self.zoom for couplet in couplets]
        years = tuple(
            Year(float(span.mean()), self._density(pixels, extension.between(places, *couplet)))
            for span, couplet in zip(spans, couplets, strict=True)
        )
        if unevenness(found) > UNEVEN:
            notes.append("Its years are uneven: look on the overlay for a missed or false line.")
        error = _standard_error(np.concatenate(spans))
        return Growth(region, len(found), years, error, density, tuple(notes))

    def _density(self, pixels: tuple[Array, Array], chosen: Bools) -> float | None:
        solid = chosen & ~self.air[pixels]
        if self.curve is None or self.image is None or not solid.any():
            return None
        return self.curve.density(float(self.image[pixels][solid].mean(dtype=np.float64)))

    def _density_notes(self, pixels: tuple[Array, Array], density: float | None) -> list[str]:
        if self.air[pixels].all():
            return ["It lies outside the skeleton."]
        notes = []
        if self.air[pixels].any():
            notes.append("It reaches the surface, which is no boundary. Air is left out.")
        if self.curve and self.image is not None and density is None:
            notes.append(
                f"No density: its mean grey, {self.image[pixels].mean():,.0f}, is far outside the "
                f"standards' {self.curve.darkest:,.0f} to {self.curve.brightest:,.0f}."
            )
        return notes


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


def _fault(boundaries: list[Floats]) -> str | None:
    if len(boundaries) < extension.FEWEST_BOUNDARIES:
        return (
            f"No rate: it holds {counted(len(boundaries), 'boundary', 'boundaries')}, and a year "
            "needs three. Lengthen it across the bands, or draw them."
        )
    if any(map(extension.is_tangled, boundaries)):
        return "No rate: boundaries fork or merge in it. Move or narrow it, or redraw them."
    return None


def _standard_error(values: Floats) -> float | None:
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None
