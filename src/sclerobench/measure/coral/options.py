"""What the user's files say about each slice: voxel size, standards, regions and drawn lines."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import existing, list_files
from sclerobench.core.images import stated_calibration
from sclerobench.core.join import rows_of
from sclerobench.core.names import IMAGE_SUFFIXES, stem_key
from sclerobench.core.progress import notify
from sclerobench.datasets import table_columns
from sclerobench.datasets.tables import Table, read_table
from sclerobench.measure.coral.regions import (
    DEFAULT_WIDTH_PX,
    ROI_SUFFIXES,
    Region,
    as_region,
    rois_on,
)
from sclerobench.measure.coral.slices import Slice
from sclerobench.measure.coral.standards import DensityCurve, OffCurve
from sclerobench.measure.inputs import with_user_columns

_VOXEL_MM = (0.001, 2.0)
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
) -> list[Plan]:
    """Every table is checked here, before any slice is measured."""
    nothing = [None] * len(slices)
    columns = zip(
        slices,
        _voxel_sizes(slices, voxel_mm, metadata),
        _curves(slices, read_table(standards)) if standards else nothing,
        _regions(slices, existing(regions)) if regions else [()] * len(slices),
        _drawn(slices, existing(boundaries)) if boundaries else nothing,
        strict=True,
    )
    plans = [Plan(*column) for column in columns]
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
    slices: Sequence[Slice], given: float | None, metadata: Path | None
) -> list[float | None]:
    """From the table, else from the option, else from the TIFF's own calibration."""
    scans = {each.scan.id: each.scan for each in slices}
    stored = {name: _stored_size(scan) if given is None else given for name, scan in scans.items()}
    sizes = [stored[each.scan.id] for each in slices]
    table = read_table(metadata) if metadata else None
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


def _stored_size(scan: Sample) -> float | None:
    try:
        stored = stated_calibration(scan.path) if scan.path else None
    except InputError:
        return None  # The image fails on its own when it is read, and the others go on.
    return stored.mm_per_pixel if stored else None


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
    if path.is_dir() or path.suffix.lower() in ROI_SUFFIXES:
        files = _files_by_slice(slices, path, ROI_SUFFIXES)
        found = [
            [as_region(roi, file) for roi in rois_on(file, each.places_in_stack)]
            for each, file in zip(slices, files, strict=True)
        ]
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
    return [
        [
            Region(names[r] or str(number), (x1[r], y1[r]), (x2[r], y2[r]), widths[r])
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
