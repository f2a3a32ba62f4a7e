"""QuPath's GeoJSON, in pixels, with one file for each image."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from sclerobench.core.errors import InputError
from sclerobench.datasets.parsers import converted, read_json
from sclerobench.datasets.shapes import Collector, Traits, category, rectangle
from sclerobench.datasets.source import Part, Source
from sclerobench.tasks.detection.annotations import Category

_NAME = "GeoJSON"
_Point = tuple[float, float]
_COORDINATES: dict[str, Any] = {
    "Point": _Point,
    "MultiPoint": list[_Point],
    "LineString": list[_Point],
    "MultiLineString": list[list[_Point]],
    "Polygon": list[list[_Point]],
    "MultiPolygon": list[list[list[_Point]]],
}
_IGNORED_AREA = "Ignore*"
_NO_EFFECT = ("objectType", "object_type", "isLocked", "isMissing", "color", "colorRGB")


class _Geometry(Struct):
    type: str
    coordinates: Any = None
    plane: dict[str, int] = {}


class _Feature(Struct):
    geometry: _Geometry | None = None
    id: Any = None
    properties: dict[str, Any] | None = None
    features: "list[_Feature] | None" = None
    crs: Any = None


class _Object(Struct):
    geometry: _Geometry
    kind: Category
    is_detection: bool
    attributes: dict[str, Any]

    @property
    def plane(self) -> tuple[int, int]:
        return self.geometry.plane.get("z", 0), self.geometry.plane.get("t", 0)


def read(source: Source) -> Iterator[Part]:
    by_file = {file: list(_objects(source, file, _features(file))) for file in source.files}
    every = [each for own in by_file.values() for each in own if each.kind.name != _IGNORED_AREA]
    if len({each.is_detection for each in every}) > 1:
        raise InputError(
            f"{source.root} holds both annotations and detections. Choose one kind with "
            "--format qupath-annotations or --format qupath-detections."
        )
    classes = [*dict.fromkeys(each.kind for each in every)] or [category(None)]
    for file, objects in by_file.items():
        marks, planes = Collector(), sorted({each.plane for each in objects}) or [(0, 0)]
        for z, t in planes:
            marks.image(f"{file.stem}_z{z}_t{t}" if len(planes) > 1 else file.stem)
            for number, each in enumerate(objects, 1):
                place = f"{file}, object {number}"
                if each.plane != (z, t):
                    continue
                if each.kind.name != _IGNORED_AREA:
                    traits = source.attributes.traits(each.attributes, place)
                    _add(marks, place, each.kind, each.geometry, traits)
                elif source.as_truth:
                    for kind in classes:
                        _add(marks, place, kind, each.geometry, Traits(crowd=True))
        yield Part(file, marks.boxes())


def _features(file: Path) -> list[_Feature]:
    schema: Any = list[_Feature] | _Feature
    document = read_json(file, schema, _NAME)
    if isinstance(document, list):
        return document
    if document.crs:
        raise InputError(f"{file}: its coordinates are on a map. Export them in image pixels.")
    return [document] if document.features is None else document.features


def _objects(source: Source, file: Path, features: list[_Feature]) -> Iterator[_Object]:
    for feature in features:
        properties = dict(feature.properties or {})
        children = converted(properties.pop("childObjects", []), list[_Feature], str(file), _NAME)
        yield from _objects(source, file, children)
        # Before version 0.3, the type was given as an id such as PathCellObject.
        stated = properties.get("objectType") or properties.get("object_type") or feature.id
        kind = str(stated).lower().removeprefix("path").removesuffix("object")
        is_detection = kind in ("detection", "cell", "tile")
        name = _class_name(source, properties)
        if feature.geometry is None or kind == "root":
            continue
        if feature.geometry.type not in _COORDINATES:
            source.skip_shape(feature.geometry.type, file.name)
        elif name.endswith("*") and name != _IGNORED_AREA:
            source.remark("object", f"were skipped, as QuPath ignores {name}. See", file.name)
        elif name == _IGNORED_AREA or source.layout in ("", _plural(is_detection)):
            yield _Object(
                feature.geometry, category(name), is_detection, _attributes(properties, file)
            )


def _plural(is_detection: bool) -> str:
    return "detections" if is_detection else "annotations"


def _class_name(source: Source, properties: dict[str, Any]) -> str:
    """Takes the class out of the properties."""
    stated = properties.pop(source.attributes.chosen("class", properties) or "classification", None)
    if isinstance(stated, dict):
        if "probability" in stated:
            properties["probability"] = stated["probability"]
        stated = stated.get("name") or ": ".join(map(str, stated.get("names") or ()))
    return "" if stated is None else str(stated)


def _attributes(properties: dict[str, Any], file: Path) -> dict[str, Any]:
    measurements = properties.pop("measurements", None) or {}
    if isinstance(measurements, list):  # Before version 0.4.
        listed = converted(measurements, list[dict[str, Any]], str(file), _NAME)
        measurements = {str(each.get("name")): each.get("value") for each in listed}
    attributes = properties | converted(measurements, dict[str, Any], str(file), _NAME)
    if "Detection probability" in attributes:  # As QuPath's StarDist names it.
        attributes.setdefault("score", attributes.pop("Detection probability"))
    return {name: value for name, value in attributes.items() if name not in _NO_EFFECT}


def _add(marks: Collector, place: str, kind: Category, geometry: _Geometry, traits: Traits) -> None:
    xy = converted(geometry.coordinates, _COORDINATES[geometry.type], place, _NAME)
    parts = xy if geometry.type.startswith("Multi") else [xy]
    if geometry.type.endswith("Point"):
        marks.points(place, kind, parts, **traits)
    elif geometry.type.endswith("LineString"):
        marks.line(place, kind, *parts, **traits)
    elif corners := _upright_rectangle(rings := [ring for part in parts for ring in part]):
        marks.box(place, kind, corners, **traits)
    else:
        marks.rings(place, kind, rings, **traits)


def _upright_rectangle(rings: list[list[_Point]]) -> tuple[float, ...] | None:
    """GeoJSON has no boxes, so QuPath saves one as a polygon."""
    if len(rings) != 1 or len(rings[0]) != 5:
        return None
    corners = (*np.min(rings[0], axis=0), *np.max(rings[0], axis=0))
    return corners if {*map(tuple, rectangle(*corners).tolist())} == {*rings[0]} else None
