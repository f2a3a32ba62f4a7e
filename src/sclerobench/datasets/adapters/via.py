"""The VGG Image Annotator, versions 1 and 2: its JSON export, project file and CSV export."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from sclerobench.core.errors import InputError, some_of
from sclerobench.datasets import table_columns
from sclerobench.datasets.collecting import Collector, Traits, category, ellipse
from sclerobench.datasets.numerals import machine_number
from sclerobench.datasets.parsing import read_json
from sclerobench.datasets.source import Part, Source
from sclerobench.datasets.tables import column_key, read_table

_CLASS_ATTRIBUTES = ("class", "label", "category", "species", "type", "object", "name")


class _Region(Struct):
    shape_attributes: dict[str, Any]
    region_attributes: dict[str, Any] = {}


class _Image(Struct):
    filename: str
    regions: list[_Region] | dict[str, _Region] = []

    @property
    def listed(self) -> list[_Region]:
        return list(self.regions.values()) if isinstance(self.regions, dict) else self.regions


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        is_table = file.suffix.lower() in (".csv", ".tsv", ".xlsx")
        try:
            images = _from_table(file) if is_table else _from_json(file)
        except msgspec.DecodeError as error:
            raise InputError(f"{file}: not valid VIA: {error}. Export it again.") from error
        marks, attribute = Collector(), _class_attribute(source, images)
        for image in images:
            marks.image(image.filename)
            for number, region in enumerate(image.listed, 1):
                place = f"{file}, image '{image.filename}', region {number}"
                if not _add(marks, place, region, attribute):
                    source.pass_over(str(region.shape_attributes.get("name")), image.filename)
        yield Part(file, marks.boxes())


def _from_json(file: Path) -> list[_Image]:
    document = read_json(file, dict[str, Any], "VIA")
    return list(
        msgspec.convert(document.get("_via_img_metadata", document), dict[str, _Image]).values()
    )


def _from_table(file: Path) -> list[_Image]:
    table, regions = read_table(file), dict[str, list[_Region]]()
    columns = ("filename", "region_shape_attributes", "region_attributes")
    for name, *cells in zip(*map(table.texts, columns), strict=True):
        shape, attributes = (msgspec.json.decode(cell or "{}", type=dict) for cell in cells)
        regions.setdefault(name, []).extend([_Region(shape, attributes)] if shape else [])
    return [_Image(name, listed) for name, listed in regions.items()]


def _class_attribute(source: Source, images: list[_Image]) -> str | None:
    """Users name their own attributes, so the class is the likeliest name or the only one."""
    names = dict.fromkeys(n for i in images for r in i.listed for n in r.region_attributes)
    others = {column_key(n): n for n in names if column_key(n) not in table_columns.SCORE}
    if chosen := next((others[key] for key in _CLASS_ATTRIBUTES if key in others), None):
        return chosen
    if len(others) > 1:
        raise InputError(
            f"{source.root}: which attribute is the class, of {some_of(others.values())}? "
            "Rename it to 'class' in VIA."
        )
    return next(iter(others.values()), None)


def _add(marks: Collector, place: str, region: _Region, attribute: str | None) -> bool:
    shape = region.shape_attributes

    def numbers(*names: str) -> list[float]:
        return [machine_number(str(shape.get(name, "")), place) for name in names]

    def vertices() -> list[tuple[float, float]]:
        xs, ys = shape.get("all_points_x"), shape.get("all_points_y")
        if not (isinstance(xs, list) and isinstance(ys, list) and len(xs) == len(ys)):
            return []
        pairs = zip(xs, ys, strict=True)
        return [(machine_number(str(x), place), machine_number(str(y), place)) for x, y in pairs]

    name = region.region_attributes.get(attribute or "")
    # A checkbox attribute holds the names that are ticked.
    kind = category(", ".join(k for k in name if name[k]) if isinstance(name, dict) else name)
    scores = (
        v for k, v in region.region_attributes.items() if column_key(k) in table_columns.SCORE
    )
    traits = Traits(score=next((machine_number(str(s), place) for s in scores if s != ""), None))
    match str(shape.get("name")).strip().lower():
        case "rect":
            x, y, width, height = numbers("x", "y", "width", "height")
            marks.box(place, kind, (x, y, x + width, y + height), **traits)
        case "circle":
            marks.region(place, kind, ellipse(*numbers("cx", "cy", "r", "r")), **traits)
        case "ellipse":
            degrees = math.degrees(numbers("theta")[0]) if shape.get("theta") else 0
            x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
            marks.region(place, kind, ellipse(x, y, radius_x, radius_y, degrees), **traits)
        case "polygon":
            marks.region(place, kind, vertices(), **traits)
        case "polyline":
            marks.line(place, kind, vertices(), **traits)
        case "point":
            marks.points(place, kind, numbers("cx", "cy"), **traits)
        case _:
            return False
    return True
