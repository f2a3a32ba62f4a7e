"""Extension, density and calcification in one region.

Extension is the distance from a boundary to the next but one, as in Rutterford et al. A boundary is
an (n, 2) array of its pixels' places in a region: along it, and across it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

import msgspec
import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.filters import blurred, steepest_direction
from sclerobench.core.opencv import cv2
from sclerobench.measure.coral.axes import Colony
from sclerobench.measure.coral.chronology import AxisBands, Chronology, is_sure_year
from sclerobench.measure.coral.regions import Frame, Region
from sclerobench.measure.coral.sequence import IN_A_MODEL, find_bands
from sclerobench.measure.coral.standards import DensityCurve, OffCurve

UNEVEN = 1.45
"""A missed boundary makes a year half as long again, so years this unequal deserve a look."""
FEWEST_BOUNDARIES = 3
_FEWEST_PIXELS = 10
_MOST_TILT = np.radians(60)
_MARGIN_PX = 8
_FORK_PX = 6
_MOST_POINTS = 2000
_MOST_REGIONS = 8
_CONTEXT_PX = 110
"""How far beyond a region's ends its bands are read as a sequence."""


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
    INFERRED = "inferred_boundaries"
    NO_LIVING_SURFACE = "no_living_surface"
    UNSURE_COUNT = "unsure_count"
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
    CoralFlag.INFERRED: "The lines alone gave no even years, so the bands were read as a sequence.",
    CoralFlag.NO_LIVING_SURFACE: "No years are counted, since no edge is clearly the living "
    "surface. Say where it is with --surface, or draw axes from it with --axes.",
    CoralFlag.UNSURE_COUNT: "Dates stop where the count of bands becomes unsure. Draw the missing "
    "lines in the mask in 'boundaries', and give it with --boundaries.",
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
    by_person: bool = False
    """Its years are between the marks of a reader, in `bench review`."""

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
    chronology: Chronology
    regions: tuple[RegionGrowth, ...]
    flags: tuple[CoralFlag, ...] = ()
    """Those that hold for all its regions."""
    dating_flags: tuple[CoralFlag, ...] = ()
    off_curve: OffCurve | None = None
    stretch: tuple[float, float] = (1.0, 1.0)
    """A pixel's width and height, in the unit of `voxel_mm`."""
    years_read: int | None = None
    """A reader's count, which takes the place of the model's."""

    @property
    def years(self) -> float | None:
        """Two boundaries a year. Faint bands are missed, so the colony may be older."""
        if self.years_read is not None:
            return self.years_read
        most = max((axis.counted for axis in self.chronology.axes), default=0)
        return most / 2 if most >= FEWEST_BOUNDARIES else None


@dataclass(frozen=True, eq=False)
class Bands:
    """A slice's boundaries, to be measured in regions."""

    colony: Colony
    curve: DensityCurve | None = None
    frame: Frame = field(default_factory=Frame)
    may_infer: bool = False
    """Whether the lines are a model's, which may lack a faint one or hold a false one."""
    year_px: float | None = None
    """The colony's usual year, which helps to infer them."""

    def growth(self, region: Region) -> RegionGrowth:
        strip = self.frame.placed(region)
        pixels, places = strip.pixels(self.colony.lines.shape)
        if not len(places):
            return RegionGrowth(region, 0, flags=(CoralFlag.OUTSIDE_IMAGE,))
        found = boundaries_in(self.colony.lines, strip)
        density = self._density(pixels, np.ones(len(places), dtype=bool))
        flags = self._density_flags(pixels, density)
        is_doubtful = _fault(found) or unevenness(found) > UNEVEN
        if self.may_infer and is_doubtful and (read := self._as_sequence(strip)):
            is_same = len(read) == len(found) and not _fault(found)
            found, flags = (found, flags) if is_same else (read, [CoralFlag.INFERRED, *flags])
        if fault := _fault(found):
            return RegionGrowth(region, len(found), density=density, flags=(fault, *flags))
        couplets = list(pairwise(found[::2]))
        spans = [_distances(*couplet) / self.frame.zoom for couplet in couplets]
        years = tuple(
            Year(float(each.mean()), self._density(pixels, _between(places, *couplet)))
            for each, couplet in zip(spans, couplets, strict=True)
        )
        if unevenness(found) > UNEVEN:
            flags.append(CoralFlag.UNEVEN_YEARS)
        error = None if CoralFlag.INFERRED in flags else _standard_error(np.concatenate(spans))
        return RegionGrowth(region, len(found), years, error, density, tuple(flags))

    def _as_sequence(self, strip: Region) -> list[Floats]:
        """The youngest run of sure years in a strip, as boundaries square to the growth."""
        along = np.arange(strip.length + _CONTEXT_PX, -_CONTEXT_PX, -1)
        points = strip.start + along[:, None] * strip.axes[0]
        inside = self.colony.is_skeleton(points)
        along, points = along[inside], points[inside]
        if len(points) < 3 or np.ptp(along) > len(along):
            return []
        bands = find_bands(self.colony.profile(points, strip.width / 2), IN_A_MODEL, self.year_px)
        if bands is None:
            return []
        places, run = along[0] - bands.places, list[int]()
        within = np.flatnonzero((places >= 0) & (places <= strip.length)).tolist()
        for first in within[:-2]:
            if (not run or first == run[-1]) and is_sure_year(bands, first):
                run = [*run[:-1], first, first + 1, first + 2]
        if not run:
            return []
        growth = self.colony.flow.along(points[bands.places[run].astype(int)], strip.axes[0])
        ahead, aside = strip.axes @ growth.T
        if ahead.min() < np.cos(_MOST_TILT):
            return []
        across = np.arange(-strip.width / 2, strip.width / 2 + 1)
        pairs = zip(places[run], aside / ahead, strict=True)
        return [np.column_stack([place - slope * across, across]) for place, slope in pairs]

    def _density(self, pixels: tuple[Array, Array], chosen: Bools) -> float | None:
        solid, image = chosen & ~self.colony.air[pixels], self.colony.image
        if self.curve is None or image is None or not solid.any():
            return None
        return self.curve.density(float(image[pixels][solid].mean(dtype=np.float64)))

    def _density_flags(self, pixels: tuple[Array, Array], density: float | None) -> list[CoralFlag]:
        air = self.colony.air[pixels]
        if air.all():
            return [CoralFlag.OUTSIDE_SKELETON]
        flags = [CoralFlag.REACHES_SURFACE] if air.any() else []
        if self.curve and self.colony.image is not None and density is None:
            flags.append(CoralFlag.BEYOND_STANDARDS)
        return flags


def propose_regions(axes: Sequence[AxisBands], lines: Bools) -> list[Region]:
    """Strips on the axes that whole, evenly spaced boundaries cross: five at best, or else four."""
    chosen: list[Region] = []
    taken = np.zeros(lines.shape, dtype=bool)
    for count in (5, 4):
        for region in _candidates(axes, count):
            pixels, _ = region.pixels(lines.shape)
            if not taken[pixels].any() and _is_well_resolved(lines, region, count):
                taken[pixels] = True
                chosen.append(msgspec.structs.replace(region, name=f"proposed-{len(chosen) + 1}"))
            if len(chosen) == _MOST_REGIONS:
                return chosen
    return chosen


def _candidates(axes: Sequence[AxisBands], count: int) -> list[Region]:
    """Strips over `count` seen boundaries, those whose faintest is clearest first."""
    scored = []
    for each in axes:
        places, gaps = each.bands.places, np.pad(np.diff(each.bands.places), 1, mode="edge")
        for first in range(len(places) - count + 1):
            last = first + count - 1
            if each.bands.seen[first : last + 1].all():
                ends = np.array(
                    [places[last] + gaps[last + 1] / 2, places[first] - gaps[first] / 2]
                )
                start, end = map(tuple, each.points(ends).round().tolist())
                faintest = each.profile.line[places[first : last + 1].round().astype(int)].min()
                scored.append(
                    (faintest, Region("", start, end, directed=bool(each.axis.direction)))
                )
    return [region for _, region in sorted(scored, key=lambda each: -each[0])]


def _is_well_resolved(lines: Bools, region: Region, count: int) -> bool:
    found = boundaries_in(lines, region)
    return (
        len(found) == count
        and all(span(each) > 0.9 * region.width for each in found)
        and not any(map(is_tangled, found))
        and unevenness(found) <= UNEVEN
    )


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
