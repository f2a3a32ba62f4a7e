"""What the user's files say about each slice: voxel size, standards, date and drawn lines."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

import msgspec
from roifile import ImagejRoi

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, UnknownNameError, some_of
from sclerobench.core.files import existing, list_files
from sclerobench.core.join import rows_of
from sclerobench.core.names import IMAGE_SUFFIXES, fold, stem_key
from sclerobench.core.progress import notify
from sclerobench.datasets import table_columns
from sclerobench.datasets.tables import Table, read_table
from sclerobench.measure.coral.regions import (
    DEFAULT_WIDTH_PX,
    ROI_SUFFIXES,
    DrawnAxis,
    Point,
    Region,
    as_axis,
    as_region,
    rois_on,
)
from sclerobench.measure.coral.slices import Slice
from sclerobench.measure.coral.standards import DensityCurve, OffCurve
from sclerobench.measure.coral.surface import SIDES
from sclerobench.measure.inputs import with_user_columns

Place = TypeVar("Place")

_VOXEL_MM = (0.001, 2.0)
_THICKEST_MM = 5.0
_GREY_HEADINGS = (
    *("grey", "gray", "grey_value", "gray_value", "mean_grey", "mean_gray"),
    *("mean", "intensity", "hu"),
)
_MASK_ENDINGS = ("", "_boundaries", "_label", "_mask", "_skel")


@dataclass(frozen=True)
class Plan:
    """One slice, with everything but the model that settles its result."""

    slice: Slice
    voxel_mm: float | None
    standards: DensityCurve | OffCurve | None
    regions: tuple[Region, ...]
    """Empty where regions are to be proposed."""
    drawn: Path | None
    axes: tuple[DrawnAxis, ...]
    """Empty where axes are to be found."""
    collected: date | None
    surface: str | None
    """The side of the picture that the living surface faces, where the user has said."""
    slice_mm: float | None

    @property
    def sides(self) -> tuple[float, float, float]:
        return self.slice.sides(self.voxel_mm, self.slice_mm)

    @property
    def curve(self) -> DensityCurve | None:
        return self.standards if isinstance(self.standards, DensityCurve) else None

    @property
    def off_curve(self) -> OffCurve | None:
        return self.standards if isinstance(self.standards, OffCurve) else None


def plan_slices(
    slices: Sequence[Slice],
    *,
    voxel_mm: float | None,
    metadata: Path | None,
    standards: Path | None,
    regions: Path | None,
    boundaries: Path | None,
    axes: Path | None,
    collected: date | str | None,
    surface: str | None,
    slice_mm: float | None,
) -> list[Plan]:
    """Every table is checked here, before any slice is measured."""
    nothing = [None] * len(slices)
    table = read_table(metadata) if metadata else None
    if slice_mm is not None and not _VOXEL_MM[0] <= slice_mm <= _THICKEST_MM:
        raise InputError(f"--slice-mm must be from {_VOXEL_MM[0]:g} to {_THICKEST_MM:g} mm.")
    columns = zip(
        slices,
        _voxel_sizes(slices, voxel_mm, table),
        _curves(slices, read_table(standards)) if standards else nothing,
        _regions(slices, existing(regions)) if regions else [()] * len(slices),
        _drawn(slices, existing(boundaries)) if boundaries else nothing,
        _axes(slices, existing(axes)) if axes else [()] * len(slices),
        [text and _date(text) for text in _texts(slices, table, "collected", collected)],
        [text and _side(text) for text in _texts(slices, table, "surface", surface)],
        strict=True,
    )
    plans = [Plan(*column, slice_mm) for column in columns]  # type: ignore[call-arg]
    _require_slice_distances(plans, is_voxel_given=voxel_mm is not None)
    if any(plan.voxel_mm is None for plan in plans):
        notify("With no voxel size, lengths are in pixels. Give --voxel-mm for millimetres.")
    if any(plan.standards is None for plan in plans):
        notify("With no standards, there is no density or calcification. Give --standards.")
    for standard in dict.fromkeys(plan.off_curve for plan in plans if plan.off_curve):
        notify(f"{standards}: {standard} There is no density until you correct or remove it.")
    return plans


def slice_samples(slices: Sequence[Slice], metadata: Path | None) -> list[Sample]:
    """With the user's columns, from the row that names the slice or its stack."""
    joined = with_user_columns([each.named for each in slices], metadata)
    pairs = zip(slices, joined, strict=True)
    return [msgspec.structs.replace(each.sample, strata=named.strata) for each, named in pairs]


def is_own_regions(path: Path, out: Path) -> bool:
    """Whether this is the table that an earlier run wrote, given back to keep or move regions."""
    ours = out / "regions.csv"
    if not (ours.exists() and path.samefile(ours)):
        return False
    return read_table(ours).find("extension_px_yr") is not None


def _rows_by_slice(table: Table, slices: Sequence[Slice], *, shared: bool) -> list[list[int]]:
    """A row names a slice or its stack. With no such column, it serves all, if it can be shared."""
    column = table.find(*table_columns.IMAGE, "slice", "scan")
    if not table.rows:
        raise InputError(f"{table.path} has a header but no rows.")
    if column is None:
        if not shared and len({each.scan.id for each in slices}) > 1:
            raise InputError(f"{table.path}: add a column 'image' to say which image a row is for.")
        return [list(range(len(table)))] * len(slices)
    names, by_id = table.texts(column), defaultdict(list)
    for row, name in enumerate(names):
        if not name:
            raise InputError(f"{table.place(row)}: the image is not named.")
        by_id[name].append(row)
    scans = list({each.scan.id: each.scan for each in slices}.values())
    of_scan = dict(zip((scan.id for scan in scans), rows_of(scans, names), strict=True))
    of_slice = rows_of([each.named for each in slices], names)
    # Our own tables name a slice by its id, which may hold its folder.
    found = [
        own or by_id.get(each.sample.id) or of_scan[each.scan.id]
        for each, own in zip(slices, of_slice, strict=True)
    ]
    absent = [each.sample.id for each, own in zip(slices, found, strict=True) if not own]
    if len(absent) == len(slices):
        raise InputError(
            f"{table.path} names {some_of(dict.fromkeys(table.texts(column)), 3)}, "
            f"but the images are {some_of(absent, 3)}."
        )
    if absent:
        notify(f"{table.path.name} has no row for {some_of(absent)}.")
    return found


def _in_unit(table: Table, column: int, unit: str) -> list[float]:
    if table.unit(column) not in ("", unit):
        raise InputError(
            f"{table.path}: '{table.header[column]}' is in {table.unit(column)}. Give it in {unit}."
        )
    values: list[float] = table.numbers(column).tolist()
    return values


def _filled(table: Table, *names: str, unit: str | None = None) -> list[float]:
    column = table.column(*names)
    values = _in_unit(table, column, unit) if unit else table.numbers(column).tolist()
    for row, value in enumerate(values):
        if math.isnan(value):
            raise InputError(f"{table.place(row)}: '{names[0]}' has no value.")
    return values


def _voxel_sizes(
    slices: Sequence[Slice], given: float | None, table: Table | None
) -> list[float | None]:
    """From the table, else from the option, else from the file's own calibration."""
    sizes = [each.pixel_mm if given is None else given for each in slices]
    if table and (column := table.find("voxel_mm", "voxel_size_mm", "voxel_size")) is not None:
        values = _in_unit(table, column, "mm")
        for index, rows in enumerate(_rows_by_slice(table, slices, shared=False)):
            own = {values[row] for row in rows if not math.isnan(values[row])}
            if len(own) > 1:
                raise InputError(f"{table.place(rows[-1])}: a second voxel size for one image.")
            sizes[index] = own.pop() if own else sizes[index]
    for size in sizes:
        if size is not None and not _VOXEL_MM[0] <= size <= _VOXEL_MM[1]:
            raise InputError(
                f"A voxel of {size:g} mm is outside {_VOXEL_MM[0]:g} to {_VOXEL_MM[1]:g} mm. "
                "Give --voxel-mm in millimetres: 76 micrometres is 0.076."
            )
    return sizes


def _require_slice_distances(plans: Sequence[Plan], *, is_voxel_given: bool) -> None:
    """A core's years are measured across its slices, so a pixel's size alone is not enough."""
    for plan in (plan for plan in plans if plan.slice.core):
        stated, name = plan.slice.stated, plan.slice.sample.id
        if plan.slice_mm and not plan.voxel_mm:
            raise InputError(f"--slice-mm needs the size of a pixel of {name}. Add --voxel-mm.")
        if plan.slice_mm or (stated and stated.between):
            continue
        if stated and not is_voxel_given:
            raise InputError(
                f"{name} states the size of a pixel, but not the distance between its slices. "
                "Give it with --slice-mm."
            )
        notify(f"{name}: voxels are taken to be cubes. If they are not, give --slice-mm.")


def _texts(
    slices: Sequence[Slice], table: Table | None, heading: str, given: object
) -> list[str | None]:
    """For each slice, its cell in this column of --metadata, or else the option."""
    default = None if given is None else str(given)
    if table is None or (column := table.find(heading)) is None:
        return [default] * len(slices)
    cells, found = table.texts(column), []
    for rows in _rows_by_slice(table, slices, shared=False):
        if len(own := {cells[row] for row in rows} - {""}) > 1:
            raise InputError(f"{table.place(rows[-1])}: a second '{heading}' for one image.")
        found.append(own.pop() if own else default)
    return found


def _date(text: str) -> date:
    """A month alone stands for its middle."""
    try:
        day = datetime.fromisoformat(f"{text}-15" if re.fullmatch(r"\d{4}-\d\d", text) else text)
    except ValueError:
        raise InputError(
            f"'{text}' is not a date of collection. Write it as 2019-03-28, or as 2019-03."
        ) from None
    if day.date() > date.today():
        raise InputError(f"The date of collection, {text}, is in the future.")
    return day.date()


def _side(text: str) -> str:
    if text.lower() not in SIDES:
        raise UnknownNameError("side for the living surface", text, SIDES)
    return text.lower()


def _axes(slices: Sequence[Slice], path: Path) -> list[tuple[DrawnAxis, ...]]:
    if _holds_rois(path):
        found = _from_rois(slices, path, as_axis)
    else:
        table, found = read_table(path), []
        points = list(zip(*(_filled(table, axis, unit="px") for axis in "xy"), strict=True))
        named = table.find("axis", "name")
        names = ["A"] * len(table) if named is None else table.texts(named)
        for rows in _rows_by_slice(table, slices, shared=False):
            own = defaultdict(list)
            for row in rows:
                own[fold(names[row])].append(row)
            found.append([(names[x[0]], tuple(points[row] for row in x)) for x in own.values()])
    for name, corners in (axis for axes in found for axis in axes):
        if len(set(corners)) < 2:
            raise InputError(f"{path}: axis '{name}' needs two points or more, one in each row.")
        if _turns_back(corners):
            raise InputError(
                f"{path}: axis '{name}' turns back on itself, so it would count years twice. Give "
                "its points in order from the surface, and each axis its own name under 'axis'."
            )
    return [tuple(axes) for axes in found]


def _turns_back(corners: Sequence[Point]) -> bool:
    """By more than the tremor of a freehand line."""
    reach = [math.dist(corners[0], corner) for corner in corners]
    return any(x < 0.9 * most - 5 for x, most in zip(reach, accumulate(reach, max), strict=True))


def _holds_rois(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in ROI_SUFFIXES


def _from_rois(
    slices: Sequence[Slice], path: Path, convert: Callable[[ImagejRoi, Path], Place]
) -> list[list[Place]]:
    pairs = zip(slices, _files_by_slice(slices, path, ROI_SUFFIXES), strict=True)
    return [[convert(x, file) for x in rois_on(file, each.places_in_stack)] for each, file in pairs]


def _curves(slices: Sequence[Slice], table: Table) -> list[DensityCurve | OffCurve | None]:
    greys = _filled(table, *_GREY_HEADINGS)
    densities = _filled(table, "density", "density_g_cm3", "density_g_cm³")
    return [
        DensityCurve.fit([greys[r] for r in rows], [densities[r] for r in rows], table.path)
        if rows
        else None
        for rows in _rows_by_slice(table, slices, shared=True)
    ]


def _regions(slices: Sequence[Slice], path: Path) -> list[tuple[Region, ...]]:
    if _holds_rois(path):
        found = _from_rois(slices, path, as_region)
    else:
        found = _table_regions(slices, read_table(path))
    for region in (region for regions in found for region in regions):
        if region.length < 1 or region.width < 1:
            raise InputError(f"{path}: region '{region.name}' has no length or no width.")
    return [tuple(regions) for regions in found]


def _table_regions(slices: Sequence[Slice], table: Table) -> list[list[Region]]:
    x1, y1, x2, y2 = (
        _filled(
            table,
            f"{axis}{number}",
            *(f"{axis}_{w}" for w in words),
            *(f"{w}_{axis}" for w in words),
            unit="px",
        )
        for number, words in ((1, ("from", "start")), (2, ("to", "end")))
        for axis in "xy"
    )
    has_width = table.find("width", "width_px") is not None
    widths = (
        _filled(table, "width", "width_px", unit="px")
        if has_width
        else [DEFAULT_WIDTH_PX] * len(table)
    )
    named = table.find("region", "roi", "name", "label")
    names = [""] * len(table) if named is None else table.texts(named)
    end = table.find("younger_end")
    known = [True] * len(table) if end is None else [x != "unknown" for x in table.texts(end)]
    return [
        [
            Region(names[r] or str(number), (x1[r], y1[r]), (x2[r], y2[r]), widths[r], known[r])
            for number, r in enumerate(rows, start=1)
        ]
        for rows in _rows_by_slice(table, slices, shared=False)
    ]


def _drawn(slices: Sequence[Slice], path: Path) -> list[Path | None]:
    if path.suffix.lower() in IMAGE_SUFFIXES and len(slices) > 1:
        raise InputError(
            f"{path} is one mask for several slices. Name a folder, with one for each."
        )
    return [*_files_by_slice(slices, path, IMAGE_SUFFIXES | ROI_SUFFIXES)]


def _files_by_slice(slices: Sequence[Slice], path: Path, suffixes: frozenset[str]) -> list[Path]:
    """The one file given, or in a folder, the file that is named after each slice."""
    if not path.is_dir():
        if len({each.scan.id for each in slices}) > 1:
            raise InputError(f"{path} is for one image. Name a folder, with a file for each.")
        return [path] * len(slices)
    by_stem = defaultdict(list)
    for file in list_files(path, suffixes):
        by_stem[stem_key(file.stem)].append(file)
    files = []
    for each in slices:
        stems = [stem_key(each.sample.id + ending) for ending in _MASK_ENDINGS]
        own = [file for stem in stems for file in by_stem[stem]]
        own = own or [f for f in by_stem[stem_key(each.scan.id)] if f.suffix in ROI_SUFFIXES]
        own = [file for file in own if not file.samefile(each.pages[0].path)] or own
        if len(own) != 1:
            names = some_of(file.name for file in own)
            raise InputError(
                f"{path} needs one file named after {each.sample.id}, and has {names}."
            )
        files += own
    return files
