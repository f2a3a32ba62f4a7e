"""The VGG Image Annotator, versions 1 and 2: its JSON export, project file and CSV export."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from sclerobench.core.errors import InputError, some_of
from sclerobench.datasets.numerals import is_number, machine_number
from sclerobench.datasets.parsers import read_json
from sclerobench.datasets.shapes import Collector, category, ellipse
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
            raise InputError(f"{file}: it is not valid VIA: {error}. Export it again.") from error
        marks, attribute = Collector(), _class_attribute(source, images)
        for image in images:
            marks.image(image.filename)
            for number, region in enumerate(image.listed, 1):
                place = f"{file}, image '{image.filename}', region {number}"
                _add(source, marks, place, region, attribute)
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
    """The attribute that the user names, the one with a documented name, or the only one."""
    stated = [region.region_attributes for image in images for region in image.listed]
    names = dict.fromkeys(name for each in stated for name in each)
    if "class" in source.columns:
        chosen = source.attributes.chosen("class", names)
        if chosen or source.columns["class"] == "none":
            return chosen
    # A number with decimals is a measurement or a score, never a class.
    measured = {name for each in stated for name, value in each.items() if _has_decimals(value)}
    others = [n for n in names if n not in measured and not source.attributes.is_score_or_flag(n)]
    by_key = {column_key(name): name for name in others}
    found = [by_key[key] for key in _CLASS_ATTRIBUTES if key in by_key][:1] or others
    if len(found) > 1:
        raise InputError(
            f"{source.root}: the class could be any of the attributes {some_of(found)}. "
            f"Name it, as in {source.attributes.flag} 'class={found[0]}', or pass class=none."
        )
    return next(iter(found), None)


def _has_decimals(value: object) -> bool:
    return is_number(text := str(value)) and not text.lstrip("+-").isdecimal()


def _add(
    source: Source, marks: Collector, place: str, region: _Region, attribute: str | None
) -> None:
    shape = region.shape_attributes

    def numbers(*names: str) -> list[float]:
        return [machine_number(str(shape.get(name, "")), place) for name in names]

    def vertices() -> list[tuple[float, float]]:
        xs, ys = shape.get("all_points_x"), shape.get("all_points_y")
        if not (isinstance(xs, list) and isinstance(ys, list) and len(xs) == len(ys)):
            return []
        pairs = zip(xs, ys, strict=True)
        return [(machine_number(str(x), place), machine_number(str(y), place)) for x, y in pairs]

    # A checkbox attribute holds the names that are ticked.
    attributes = {
        name: ", ".join(key for key in value if value[key]) if isinstance(value, dict) else value
        for name, value in region.region_attributes.items()
    }
    kind = category(attributes.pop(attribute or "", None))
    traits = source.attributes.traits(attributes, place)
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
        case other:
            raise InputError(f"{place}: VIA has no shape called '{other}'. Fix or remove it.")
