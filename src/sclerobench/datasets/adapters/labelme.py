"""LabelMe's JSON, with one file for each image."""

import io
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from PIL import Image

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.names import fold
from sclerobench.datasets.parsers import converted, read_json
from sclerobench.datasets.rle import require_size
from sclerobench.datasets.shapes import Collector, Traits, category, ellipse, known_size
from sclerobench.datasets.source import Part, Source


class _Shape(Struct):
    points: list[tuple[float, float]]
    label: str | int | None = None
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: bytes | None = None


class _File(Struct, rename="camel"):
    shapes: list[dict[str, Any]]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        parsed, marks = read_json(file, _File, "LabelMe"), Collector()
        size = known_size(parsed.image_width, parsed.image_height)
        marks.image(source.image_of(file, parsed.image_path), size)
        # Polygons that share a label and a group are the pieces of one object.
        objects: dict[object, list[tuple[str, _Shape]]] = defaultdict(list)
        attributes = {}
        for number, stated in enumerate(parsed.shapes, 1):
            place = f"{file}, shape {number}"
            shape, attributes[place] = (
                converted(stated, _Shape, place, "LabelMe"),
                _attributes(stated),
            )
            is_piece = shape.group_id is not None and shape.shape_type in (None, "polygon")
            objects[(shape.label, shape.group_id) if is_piece else number].append((place, shape))
        for pieces in objects.values():
            place, shape = pieces[0]
            traits = source.attributes.traits(attributes[place], place)
            if not _add(marks, place, [each for _, each in pieces], traits):
                source.skip_shape(str(shape.shape_type), file.name)
        yield Part(file, marks.boxes())


def _attributes(shape: dict[str, Any]) -> dict[str, Any]:
    """All that a shape states beyond its geometry, with the groups of attributes opened."""
    found: dict[str, Any] = {}
    for name, value in shape.items():
        if name == "description" and isinstance(value, str):
            # LabelMe's own detector keeps its score there, as JSON.
            with suppress(msgspec.DecodeError, RecursionError):
                value = msgspec.json.decode(value, type=dict)
        # X-AnyLabeling repeats a rotated box's angle as its direction.
        if name not in (*_Shape.__struct_fields__, "direction"):
            found |= value if isinstance(value, dict) else {name: value}
    return found


def _add(marks: Collector, place: str, pieces: list[_Shape], traits: Traits) -> bool:
    shape, kind = pieces[0], category(pieces[0].label)
    match fold(shape.shape_type or "polygon"), shape.points:
        case "rectangle", [_, _, *_]:
            xs, ys = zip(*shape.points, strict=True)
            marks.box(place, kind, (min(xs), min(ys), max(xs), max(ys)), **traits)
        case "circle", [centre, edge]:
            radius = math.dist(centre, edge)
            marks.region(place, kind, ellipse(*centre, radius, radius), **traits)
        case "mask", [(left, top), *_] if shape.mask:
            marks.patch(place, kind, _patch(shape.mask, place), (int(left), int(top)), **traits)
        case (("rectangle" | "circle" | "mask") as name, _):
            raise InputError(f"{place}: the {name} is incomplete. Fix or remove it.")
        case (("polygon" | "oriented_rectangle" | "rotation"), _):
            marks.region(place, kind, *(each.points for each in pieces), **traits)
        case (("line" | "linestrip"), points):
            marks.line(place, kind, points, **traits)
        case (("point" | "points"), points):
            marks.points(place, kind, points, **traits)
        case _:
            return False
    return True


def _patch(png: bytes, place: str) -> Array:
    try:
        with Image.open(io.BytesIO(png), formats=["PNG"]) as image:
            require_size(image.size, place)
            return np.asarray(image.convert("L")) > 0
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{place}: its mask is not a readable image. Save it again.") from error
