"""Extension, density and calcification in one region.

Extension is the distance from a boundary to the next but one, as in Rutterford et al. A boundary is
an (n, 2) array of its pixels' places in a region: along it, and across it.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import msgspec
import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.filters import blurred, steepest_direction
from sclerobench.core.opencv import cv2
from sclerobench.measure.coral.regions import Point, Region
from sclerobench.measure.coral.standards import DensityCurve, OffCurve

UNEVEN = 1.45
"""A missed boundary makes a year half as long again, so years this unequal deserve a look."""
FEWEST_BOUNDARIES = 3
_FEWEST_PIXELS = 10
_MOST_TILT = np.radians(60)
_MARGIN_PX = 8
_FORK_PX = 6
_MOST_POINTS = 2000


class CoralFlag(StrEnum):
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
    UNREVIEWED = "unreviewed_lines"


ADVICE: dict[str, str] = {
    CoralFlag.OUTSIDE_IMAGE: "No rate: the region lies outside the image.",
    CoralFlag.OUTSIDE_SKELETON: "The region lies outside the skeleton.",
    CoralFlag.FEW_BOUNDARIES: "No rate: a year needs three boundaries. Lengthen the region across "
    "the bands, or draw them.",
    CoralFlag.TANGLED: "No rate: boundaries fork or merge. Move the region, or redraw them.",
    CoralFlag.UNEVEN_YEARS: "The years are uneven. Look on the overlay for a missed or false line.",
    CoralFlag.REACHES_SURFACE: "The region reaches the surface of the colony. Air is left out.",
    CoralFlag.BEYOND_STANDARDS: "No density: the grey is far outside the range of the standards.",
    CoralFlag.DOUBTFUL_STANDARD: "No density: a standard is off the curve. Correct or remove it.",
    CoralFlag.DOUBTFUL_VOXEL: "No coral grows at the rate that this voxel size gives, so the "
    "millimetres are left empty. Check the voxel size and its unit.",
    CoralFlag.NO_REGION: "No region is clear enough for a rate. Choose your own with --regions.",
    CoralFlag.UNREVIEWED: "A model drew the lines, and one missed or false line changes a year by "
    "half. Check the overlay, correct the mask in 'boundaries', and give it with --boundaries.",
}


class Year(msgspec.Struct, frozen=True):
    extension_px: float
    density: float | None


class RegionGrowth(msgspec.Struct, frozen=True):
    """Lengths are in pixels of the image as given, and densities in g/cm3."""

    region: Region
    boundaries: int
    years: tuple[Year, ...] = ()
    """Youngest first. Empty where no rate can be given, and `flags` say why."""
    se_along_bands_px: float | None = None
    """The paper's standard error, over the boundaries' pixels, which are not independent."""
    density: float | None = None
    flags: tuple[CoralFlag, ...] = ()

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
    regions: tuple[RegionGrowth, ...]
    flags: tuple[CoralFlag, ...] = ()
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

    def growth(self, region: Region) -> RegionGrowth:
        strip = region.scaled(self.zoom)
        pixels, places = strip.pixels(self.lines.shape)
        if not len(places):
            return RegionGrowth(region, 0, flags=(CoralFlag.OUTSIDE_IMAGE,))
        found = boundaries_in(self.lines, strip)
        density = self._density(pixels, np.ones(len(places), dtype=bool))
        flags = self._density_flags(pixels, density)
        if fault := _fault(found):
            return RegionGrowth(region, len(found), density=density, flags=(fault, *flags))
        couplets = list(pairwise(found[::2]))
        spans = [_distances(*couplet) / self.zoom for couplet in couplets]
        years = tuple(
            Year(float(each.mean()), self._density(pixels, _between(places, *couplet)))
            for each, couplet in zip(spans, couplets, strict=True)
        )
        if unevenness(found) > UNEVEN:
            flags.append(CoralFlag.UNEVEN_YEARS)
        error = _standard_error(np.concatenate(spans))
        return RegionGrowth(region, len(found), years, error, density, tuple(flags))

    def _density(self, pixels: tuple[Array, Array], chosen: Bools) -> float | None:
        solid = chosen & ~self.air[pixels]
        if self.curve is None or self.image is None or not solid.any():
            return None
        return self.curve.density(float(self.image[pixels][solid].mean(dtype=np.float64)))

    def _density_flags(self, pixels: tuple[Array, Array], density: float | None) -> list[CoralFlag]:
        if self.air[pixels].all():
            return [CoralFlag.OUTSIDE_SKELETON]
        flags = [CoralFlag.REACHES_SURFACE] if self.air[pixels].any() else []
        if self.curve and self.image is not None and density is None:
            flags.append(CoralFlag.BEYOND_STANDARDS)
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


def _fault(boundaries: list[Floats]) -> CoralFlag | None:
    if len(boundaries) < FEWEST_BOUNDARIES:
        return CoralFlag.FEW_BOUNDARIES
    return CoralFlag.TANGLED if any(map(is_tangled, boundaries)) else None


def _standard_error(values: Floats) -> float | None:
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None


def boundaries_in(lines: Bools, region: Region) -> list[Floats]:
    """The lines that cross a region, youngest first, with broken ones joined."""
    (rows, columns), places = region.pixels(lines.shape)
    on_line = lines[rows, columns]
    if not on_line.any():
        return []
    places, rows, columns = places[on_line], rows[on_line], columns[on_line]
    top, left = max(rows.min() - _MARGIN_PX, 0), max(columns.min() - _MARGIN_PX, 0)
    window = lines[top : rows.max() + _MARGIN_PX, left : columns.max() + _MARGIN_PX]
    rows, columns = rows - top, columns - left
    # What runs along the region is a corallite wall or a bridge between two boundaries.
    normal = steepest_direction(blurred(window, 1), 2)[rows, columns]
    crosses = np.abs(region.axes[0] @ [np.cos(normal), np.sin(normal)]) > np.cos(_MOST_TILT)
    clipped = np.zeros(window.shape, np.uint8)
    clipped[rows, columns] = crosses
    labels = cv2.connectedComponents(clipped)[1][rows, columns]
    sizes = np.bincount(labels, weights=crosses)
    joined = _joined([_side_to_side(places[labels == each]) for each in np.flatnonzero(sizes >= 3)])
    long = [each for each in joined if len(each) >= min(_FEWEST_PIXELS, 0.6 * region.width)]
    return sorted(long, key=lambda each: -float(each[:, 0].mean()))


def _side_to_side(places: Floats) -> Floats:
    return places[np.argsort(places[:, 1], kind="stable")]


def span(boundary: Floats) -> float:
    """How much of the region's width a boundary covers."""
    return float(np.ptp(boundary[:, 1]))


def _joined(pieces: list[Floats]) -> list[Floats]:
    """Counting both halves of a broken line would turn every later year into a half."""
    whole: list[Floats] = []
    for piece in sorted(pieces, key=lambda each: float(each[0, 1])):
        jumps = [_jump(each, piece) for each in whole]
        if min(jumps, default=np.inf) < np.inf:
            nearest = int(np.argmin(jumps))
            whole[nearest] = _side_to_side(np.concatenate([whole[nearest], piece]))
        else:
            whole.append(piece)
    return whole


def _jump(line: Floats, piece: Floats) -> float:
    """How far a piece starts from the line that it carries on; infinite if it is another line."""
    gap = piece[0, 1] - line[-1, 1]
    jump = abs(piece[0, 0] - np.interp(piece[0, 1], line[:, 1], line[:, 0]))
    # Two ends may pass each other, but lines that run side by side bound a narrow band.
    side_by_side = -gap > max(span(line), span(piece)) / 2
    near = jump <= np.clip(5 + gap / 2, 7, 9)
    return float(jump) if near and not side_by_side else np.inf


def is_tangled(boundary: Floats) -> bool:
    """Whether a line forks or has merged with another, so that it cannot count as one."""
    lane = np.round(boundary[:, 1] - boundary[:, 1].min()).astype(np.intp)
    first, last = np.full(lane.max() + 1, np.inf), np.full(lane.max() + 1, -np.inf)
    np.minimum.at(first, lane, boundary[:, 0])
    np.maximum.at(last, lane, boundary[:, 0])
    return bool(np.mean(last - first > _FORK_PX) > 0.25)


def _distances(younger: Floats, older: Floats) -> Floats:
    """From each pixel of one boundary to the nearest pixel of the other.

    A pixel that lies beyond the other's end is left out: its distance would be a diagonal.
    """
    younger = younger[:: 1 + len(younger) // _MOST_POINTS]
    apart = np.hypot(*(younger.T[:, :, None] - older.T[:, None, :]))
    nearest = apart.min(axis=1)
    facing = np.minimum(apart[:, 0], apart[:, -1]) > nearest
    kept: Floats = nearest[facing] if facing.any() else nearest[[nearest.argmin()]]
    return kept


def _between(places: Floats, younger: Floats, older: Floats) -> Bools:
    """Which places of a region lie between two of its boundaries."""
    top, bottom = (np.interp(places[:, 1], each[:, 1], each[:, 0]) for each in (younger, older))
    inside: Bools = (places[:, 0] > bottom) & (places[:, 0] <= top)
    return inside
