"""The tables. A value in an unknown unit is never put under a heading in millimetres."""

from collections.abc import Iterable, Iterator

from sclerobench.measure.batch import Outcome
from sclerobench.measure.coral.growth import Growth, calcification
from sclerobench.measure.coral.measurer import SliceResult

Row = dict[str, str | float | None]
Outcomes = Iterable[Outcome[SliceResult]]

_RATES = ("extension_px_yr", "extension_mm_yr", "density_g_cm3", "calcification_g_cm2_yr")
SLICE_COLUMNS = (
    *("image", "file", "years_counted", "regions_with_rate", "voxel_mm", "boundaries_from"),
    "error",
)
REGION_COLUMNS = (
    *("image", "region", "x1", "y1", "x2", "y2", "width", "boundaries", "years", *_RATES),
    *("se_between_years_px", "se_between_years_mm", "se_along_bands_px", "se_along_bands_mm"),
    "notes",
)
YEAR_COLUMNS = ("image", "region", "year_back", *_RATES)


def slice_rows(outcomes: Outcomes) -> Iterator[Row]:
    for each in outcomes:
        row: Row = dict.fromkeys(SLICE_COLUMNS)
        row |= {"image": each.sample.id, "file": each.sample.file, "error": each.error}
        if result := each.result:
            row |= {
                "years_counted": result.years,
                "regions_with_rate": sum(bool(growth.years) for growth in result.regions),
                "voxel_mm": result.voxel_mm,
                "boundaries_from": result.boundaries_from,
            }
        yield row


def region_rows(outcomes: Outcomes) -> Iterator[Row]:
    """These can be edited and given back as --regions."""
    for image, voxel_mm, growth in _regions(outcomes):
        region = growth.region
        place = (round(value, 2) for value in (*region.start, *region.end, region.width))
        yield {
            "image": image,
            "region": region.name,
            **dict(zip(("x1", "y1", "x2", "y2", "width"), place, strict=True)),
            "boundaries": growth.boundaries,
            "years": len(growth.years),
            **_rates(growth.extension_px, growth.density, voxel_mm),
            "se_between_years_px": _product(growth.se_between_years_px),
            "se_between_years_mm": _product(growth.se_between_years_px, voxel_mm),
            "se_along_bands_px": _product(growth.se_along_bands_px),
            "se_along_bands_mm": _product(growth.se_along_bands_px, voxel_mm),
            "notes": " ".join(growth.notes) or None,
        }


def year_rows(outcomes: Outcomes) -> Iterator[Row]:
    for image, voxel_mm, growth in _regions(outcomes):
        for number, year in enumerate(growth.years, start=1):
            names: Row = {"image": image, "region": growth.region.name, "year_back": number}
            yield names | _rates(year.extension_px, year.density, voxel_mm)


def _regions(outcomes: Outcomes) -> Iterator[tuple[str, float | None, Growth]]:
    for each in outcomes:
        if each.result:
            for growth in each.result.regions:
                yield each.sample.id, each.result.voxel_mm, growth


def _rates(extension_px: float | None, density: float | None, voxel_mm: float | None) -> Row:
    values = (
        _product(extension_px),
        _product(extension_px, voxel_mm),
        _product(density),
        _product(calcification(extension_px, density, voxel_mm)),
    )
    return dict(zip(_RATES, values, strict=True))


def _product(*factors: float | None) -> float | None:
    """None if any factor is unknown."""
    result = 1.0
    for factor in factors:
        if factor is None:
            return None
        result *= factor
    return round(result, 4)
