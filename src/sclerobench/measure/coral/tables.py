"""The tables of coral growth. A value in pixels is never put under a heading in millimetres."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean, stdev
from typing import Any

from sclerobench.core.annotations import Sample
from sclerobench.measure.coral.chronology import AxisGrowth, AxisYear
from sclerobench.measure.coral.growth import ADVICE, CoralFlag, SliceGrowth, calcification
from sclerobench.measure.coral.regions import Point
from sclerobench.measure.runner import Row, Table, status_cells

_PLACE = ("x1", "y1", "x2", "y2", "width")
_RATES = ("extension_px_yr", "extension_mm_yr", "density_g_cm3", "calcification_g_cm2_yr")
_SLICES = (
    *("image", "file", "years_counted", "regions_with_rate", "voxel_mm", "boundaries_from"),
    *("years_from_surface", "oldest_year", "year_starts_with", "error", "status", "flags"),
)
_REGIONS = (
    *("image", "region", *_PLACE, "boundaries", "years", *_RATES),
    *("se_between_years_px", "se_between_years_mm", "se_along_bands_px", "se_along_bands_mm"),
    *("younger_end", "notes", "status", "flags"),
)
_BANDS = {True: "dense", False: "light", None: None}
_SPREADS = ("extension_sd_px", "extension_sd_mm", "density_sd", "calcification_sd")
_YEAR = ("year", "year_back", "dating", "bands")
_DEPTH = ("depth_px", "depth_mm")
_COLUMNS = {
    "slices": _SLICES,
    "regions": _REGIONS,
    "years": ("image", "region", "year_back", *_RATES),
    "annual": ("image", *_YEAR, "axes", *_RATES, *_SPREADS, *_DEPTH),
    "axis_years": ("image", "axis", *_YEAR, "x", "y", *_RATES, *_DEPTH),
    "bands": (
        "image",
        "axis",
        "direction",
        "x",
        "y",
        *_DEPTH,
        "evidence",
        "next_band",
        "certainty",
    ),
    "profile": ("image", "axis", "direction", "x", "y", *_DEPTH, "grey", "density_g_cm3"),
}
TABLE_FILES = tuple(f"{name}.csv" for name in _COLUMNS)


def coral_tables(*, in_mm: bool) -> list[Table[SliceGrowth]]:
    unit = "mm" if in_mm else "px"
    slices = {
        "image": "Slice",
        "status": "Status",
        "years_counted": "Years counted",
        "years_from_surface": "From the surface",
        "regions_with_rate": "Regions with a rate",
        "boundaries_from": "Boundaries",
    }
    regions = {
        "image": "Slice",
        "region": "Region",
        "status": "Status",
        "years": "Years",
        f"extension_{unit}_yr": f"Extension, {unit}/yr",
        f"se_between_years_{unit}": "SE",
        "density_g_cm3": "Density",
        "calcification_g_cm2_yr": "Calcification",
    }
    annual = {
        "image": "Slice",
        "year": "Year",
        "year_back": "Back",
        "dating": "Dating",
        "axes": "Axes",
        f"extension_{unit}_yr": f"Extension, {unit}/yr",
        "density_g_cm3": "Density",
        "calcification_g_cm2_yr": "Calcification",
    }
    return [
        Table("slices", _SLICES, _slice_rows, slices, message="error"),
        Table("regions", _REGIONS, _region_rows, regions),
        Table("years", _COLUMNS["years"], _year_rows),
        Table("annual", _COLUMNS["annual"], _named_annual_rows, annual),
        Table("axis_years", _COLUMNS["axis_years"], _axis_year_rows),
        Table("bands", _COLUMNS["bands"], _band_rows),
        Table("profile", _COLUMNS["profile"], _profile_rows),
    ]


def _slice_rows(sample: Sample, result: SliceGrowth) -> Iterator[Row]:
    of_regions = (flag for growth in result.regions for flag in growth.flags)
    flags, record = [*result.flags, *result.dating_flags, *of_regions], result.chronology
    oldest = max(record.by_year(), default=None)
    yield {
        "image": sample.id,
        "file": sample.file,
        "years_counted": result.years,
        "years_from_surface": oldest,
        "oldest_year": record.year(oldest),
        "year_starts_with": _BANDS[record.starts_dense],
        "regions_with_rate": sum(bool(growth.years) for growth in result.regions),
        "voxel_mm": result.voxel_mm,
        "boundaries_from": result.boundaries_from,
        **status_cells(flags),
    }


def _region_rows(sample: Sample, result: SliceGrowth) -> Iterator[Row]:
    """These can be edited and given back as --regions."""
    for growth in result.regions:
        of_slice = (x for x in result.flags if not (growth.by_person and x == CoralFlag.UNREVIEWED))
        region, flags = growth.region, (*growth.flags, *of_slice)
        place = (round(value, 2) for value in (*region.start, *region.end, region.width))
        notes = [*(ADVICE[flag] for flag in flags), *map(str, filter(None, [result.off_curve]))]
        yield {
            "image": sample.id,
            "region": region.name,
            **dict(zip(_PLACE, place, strict=True)),
            "boundaries": growth.boundaries,
            "years": len(growth.years),
            **_rates(growth.extension_px, growth.density, result.voxel_mm),
            "se_between_years_px": _product(growth.se_between_years_px),
            "se_between_years_mm": _product(growth.se_between_years_px, result.voxel_mm),
            "se_along_bands_px": _product(growth.se_along_bands_px),
            "se_along_bands_mm": _product(growth.se_along_bands_px, result.voxel_mm),
            "younger_end": "second" if region.directed else "unknown",
            "notes": " ".join(notes) or None,
            **status_cells(flags),
        }


def _year_rows(sample: Sample, result: SliceGrowth) -> Iterator[Row]:
    for growth in result.regions:
        for number, year in enumerate(growth.years, start=1):
            back = number if growth.region.directed else None
            names = {"image": sample.id, "region": growth.region.name, "year_back": back}
            yield names | _rates(year.extension_px, year.density, result.voxel_mm)


def annual_rows(result: SliceGrowth) -> Iterator[dict[str, Any]]:
    """Each year's means over the axes that reach it with a sure count, youngest first."""
    for years in result.chronology.by_year().values():
        cells = [_year_cells([year], result) for year in years]
        known = {x: [row[x] for row in cells if row[x] is not None] for x in (*_RATES, *_DEPTH)}
        spreads = (known[name] for name in _RATES)
        yield {
            **_year_cells(years, result),
            "axes": len(years),
            **{name: round(fmean(each), 4) if each else None for name, each in known.items()},
            **{
                name: round(stdev(each), 4) if len(each) > 1 else None
                for name, each in zip(_SPREADS, spreads, strict=True)
            },
        }


def _named_annual_rows(sample: Sample, result: SliceGrowth) -> Iterator[Row]:
    return ({"image": sample.id} | row for row in annual_rows(result))


def _year_cells(years: Sequence[AxisYear], result: SliceGrowth) -> dict[str, Any]:
    """What one year has in common on these axes, and its measures on the first."""
    year = years[0]
    dating = "checked" if all(each.checked for each in years) else "suggested"
    return {
        "year": result.chronology.year(year.back),
        "year_back": year.back,
        "dating": None if year.back is None else dating,
        "bands": "inferred" if all(each.inferred for each in years) else "seen",
        # The unfinished year has no rate, and its skeleton is still thickening.
        **_rates(year.extension_px, None if year.back == 0 else year.density, result.voxel_mm),
        **_depths(year.depth_px, result),
    }


def _axis_year_rows(sample: Sample, result: SliceGrowth) -> Iterator[Row]:
    for axis in result.chronology.axes:
        for year in axis.years:
            yield _on_axis(sample, axis, year.middle) | _year_cells([year], result)


def _band_rows(sample: Sample, result: SliceGrowth) -> Iterator[Row]:
    for axis in result.chronology.axes:
        for each in axis.boundaries:
            yield {
                **_on_axis(sample, axis, each.point),
                **_depths(each.depth_px, result),
                "evidence": "seen" if each.seen else "inferred",
                "next_band": _BANDS[each.dense_beyond],
                "certainty": each.certainty,
            }


def _profile_rows(sample: Sample, result: SliceGrowth) -> Iterator[Row]:
    for axis in result.chronology.axes:
        columns = (axis.points, axis.depths_px, axis.greys, axis.densities)
        for point, depth, grey, density in zip(*columns, strict=True):
            values = {"grey": _product(grey), "density_g_cm3": _product(density)}
            yield _on_axis(sample, axis, point) | _depths(depth, result) | values


def _on_axis(sample: Sample, axis: AxisGrowth, point: Point) -> dict[str, Any]:
    direction = str(axis.direction or "unknown")
    return {
        "image": sample.id,
        "axis": axis.name,
        "direction": direction,
        "x": point[0],
        "y": point[1],
    }


def _depths(depth_px: float, result: SliceGrowth) -> dict[str, Any]:
    return {"depth_px": _product(depth_px), "depth_mm": _product(depth_px, result.voxel_mm)}


def _rates(
    extension_px: float | None, density: float | None, voxel_mm: float | None
) -> dict[str, Any]:
    values = (
        _product(extension_px),
        _product(extension_px, voxel_mm),
        _product(density),
        _product(calcification(extension_px, density, voxel_mm)),
    )
    return dict(zip(_RATES, values, strict=True))


def _product(*factors: float | None) -> float | None:
    """None if any factor is unknown."""
    known = [float(each) for each in factors if each is not None]
    return round(math.prod(known), 4) if len(known) == len(factors) else None
