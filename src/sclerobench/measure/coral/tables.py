"""The tables of coral growth. A value in pixels is never put under a heading in millimetres."""

import math
from collections.abc import Iterator
from typing import Any

from sclerobench.core.annotations import Sample
from sclerobench.measure.coral.growth import ADVICE, SliceGrowth, calcification
from sclerobench.measure.runner import Row, Table, status_cells

_PLACE = ("x1", "y1", "x2", "y2", "width")
_RATES = ("extension_px_yr", "extension_mm_yr", "density_g_cm3", "calcification_g_cm2_yr")
_SLICES = (
    *("image", "file", "years_counted", "regions_with_rate", "voxel_mm", "boundaries_from"),
    *("error", "status", "flags"),
)
_REGIONS = (
    *("image", "region", *_PLACE, "boundaries", "years", *_RATES),
    *("se_between_years_px", "se_between_years_mm", "se_along_bands_px", "se_along_bands_mm"),
    *("notes", "status", "flags"),
)


def coral_tables(*, in_mm: bool) -> list[Table[SliceGrowth]]:
    unit = "mm" if in_mm else "px"
    slices = {
        "image": "Slice",
        "status": "Status",
        "years_counted": "Years counted",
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
    return [
        Table("slices", _SLICES, _slice_rows, slices, message="error"),
        Table("regions", _REGIONS, _region_rows, regions),
        Table("years", ("image", "region", "year_back", *_RATES), _year_rows),
    ]


def _slice_rows(sample: Sample, result: SliceGrowth) -> Iterator[Row]:
    flags = [*result.flags, *(flag for growth in result.regions for flag in growth.flags)]
    yield {
        "image": sample.id,
        "file": sample.file,
        "years_counted": result.years,
        "regions_with_rate": sum(bool(growth.years) for growth in result.regions),
        "voxel_mm": result.voxel_mm,
        "boundaries_from": result.boundaries_from,
        **status_cells(flags),
    }


def _region_rows(sample: Sample, result: SliceGrowth) -> Iterator[Row]:
    """These can be edited and given back as --regions."""
    for growth in result.regions:
        region, flags = growth.region, (*growth.flags, *result.flags)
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
            "notes": " ".join(notes) or None,
            **status_cells(flags),
        }


def _year_rows(sample: Sample, result: SliceGrowth) -> Iterator[Row]:
    for growth in result.regions:
        for number, year in enumerate(growth.years, start=1):
            names = {"image": sample.id, "region": growth.region.name, "year_back": number}
            yield names | _rates(year.extension_px, year.density, result.voxel_mm)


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
