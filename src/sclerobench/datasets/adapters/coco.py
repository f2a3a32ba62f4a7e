"""COCO JSON: truth, predictions in the same layout, or a bare list of results."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Raw, Struct

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools, Floats, Ints
from sclerobench.core.boxes import Boxes, Category, Shape
from sclerobench.core.errors import InputError
from sclerobench.datasets.collecting import known_size
from sclerobench.datasets.locating import split_named
from sclerobench.datasets.parsing import read_json
from sclerobench.datasets.source import Part, Source

Id = int | float | str
_NO_OUTLINE = Raw(b"[]")
_DIGIT = re.compile(rb"\d")


class _Image(Struct, gc=False):
    id: Id
    file_name: str | None = None
    width: float | None = None
    height: float | None = None
    specimen: Id | None = None
    split: Id | None = None
    strata: dict[str, str] = {}


class _Category(Struct, gc=False):
    id: Id
    name: Id | None = None


class _Object(Struct, gc=False):
    image_id: Id
    category_id: Id = ""
    bbox: tuple[float, ...] = ()
    score: float = math.nan
    area: float | None = None
    iscrowd: bool | None = None
    ignore: bool | None = None
    segmentation: Raw = _NO_OUTLINE
    vertices: Raw = _NO_OUTLINE
    """Our own field for a point or line, which COCO has no way to tell from a region."""


class _Document(Struct):
    info: Any = None
    images: list[_Image] | None = None
    categories: list[_Category] | None = None
    annotations: list[_Object] = []


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        schema: Any = _Document | list[_Object]
        parsed = read_json(file, schema, "COCO")
        document = _Document(annotations=parsed) if isinstance(parsed, list) else parsed
        if source.as_truth and document.images is None:
            raise InputError(f"{file} lists no images, so it is results and not truth.")
        simulated = isinstance(document.info, dict) and document.info.get("simulated") is True
        yield Part(file, _boxes(document, file), simulated=simulated)


def _boxes(document: _Document, file: Path) -> Boxes:
    objects = document.annotations

    def refuse(faulty: Bools, fault: str) -> None:
        if faulty.any():
            index = int(faulty.argmax())
            place = f"{file}, annotation {index + 1} (image_id {objects[index].image_id})"
            raise InputError(f"{place}: {fault}. Mend or remove it.")

    image_keys, sample = _indices(objects, "image_id", document.images, file)
    class_keys, label = _indices(objects, "category_id", document.categories or None, file)
    refuse(sample < 0, "its image is not among the file's images")
    refuse(label < 0, "its category_id is not among the file's categories")
    outline, shape = _outlines(objects)
    xywh = _bounds(objects, outline, file, refuse)
    refuse((xywh[:, 2] < 0) | (xywh[:, 3] < 0), "its box has a negative width or height")
    box_area = xywh[:, 2] * xywh[:, 3]
    xywh[:, 2:] += xywh[:, :2]
    score = np.fromiter(map(attrgetter("score"), objects), np.float64, len(objects))
    refuse(~np.isfinite(xywh[:, 2] + xywh[:, 3]) | np.isinf(score), "a number is not finite")
    scored = not np.isnan(score).all() or (not objects and document.images is None)
    names = [_text(each.name) for each in document.categories or ()] or [None] * len(class_keys)
    return Boxes(
        samples=tuple(
            map(Sample, image_keys, [None] * len(image_keys), image_keys)
            if document.images is None
            else map(_sample, document.images, image_keys)
        ),
        classes=(Category(),) if names == [""] else tuple(map(_category, names, class_keys)),
        sample=sample,
        xyxy=xywh,
        label=label,
        score=score if scored else None,
        ignore=_optional(objects, "ignore", np.bool_),
        crowd=_optional(objects, "iscrowd", np.bool_),
        area=_areas(objects),
        box_area=box_area,
        shape=shape,
        outline=outline,
    )


def _text(value: Id | None) -> str | None:
    """Ids are opaque, except that 0, 0.0 and "0" are one id."""
    whole = isinstance(value, float) and value.is_integer()
    return None if value is None else str(int(value) if whole else value).strip()


def _category(name: str | None, key: str) -> Category:
    return Category(name or None, key or None)


def _sample(image: _Image, key: str) -> Sample:
    file, size = image.file_name or None, known_size(image.width, image.height)
    split = None if image.split is None else split_named(str(image.split))
    return Sample(file or key, file, key, size, None, _text(image.specimen), split, image.strata)


def _indices(
    objects: list[_Object], field: str, listed: Sequence[_Image | _Category] | None, file: Path
) -> tuple[list[str], Ints]:
    """The keys, as listed or else as met, and each object's index among them (-1 if absent)."""
    used = list(map(attrgetter(field), objects))
    spelt = {each: _text(each) or "" for each in dict.fromkeys(used)}
    keys = (
        [*dict.fromkeys(spelt.values())] if listed is None else [_text(e.id) or "" for e in listed]
    )
    position = {key: index for index, key in enumerate(keys)}
    if len(position) < len(keys):
        twice = next(key for index, key in enumerate(keys) if position[key] != index)
        raise InputError(f"{file}: the {field} {twice} is defined twice. Give each its own id.")
    if len(spelt) == 1:
        return keys, np.full(len(used), position.get(spelt[used[0]], -1))
    index_of = {each: position.get(key, -1) for each, key in spelt.items()}
    return keys, np.fromiter(map(index_of.__getitem__, used), np.int64, len(used))


def _optional(objects: list[_Object], field: str, kind: type[np.generic]) -> Array | None:
    get = attrgetter(field)
    return np.array(list(map(get, objects)), dtype=kind) if any(map(get, objects)) else None


def _areas(objects: list[_Object]) -> Floats | None:
    areas = [each.area for each in objects]
    return None if areas.count(None) == len(areas) else np.array(areas, dtype=np.float64)


def _outlines(objects: list[_Object]) -> tuple[Array | None, Ints | None]:
    """Outlines stay as JSON text, since scoring boxes never looks at them."""
    outline, shape = None, None
    for field, kind in (("segmentation", Shape.REGION), ("vertices", Shape.LINE)):
        raws = list(map(attrgetter(field), objects))
        if raws.count(_NO_OUTLINE) == len(raws):
            continue
        for row, raw in enumerate(raws):
            if _DIGIT.search(text := bytes(raw)):
                if outline is None or shape is None:
                    outline, shape = np.full(len(raws), None), np.zeros(len(raws), np.int64)
                is_point = kind == Shape.LINE and text.count(b",") == 1
                outline[row], shape[row] = (
                    (None, Shape.POINT) if is_point else (text.decode(), kind)
                )
    return outline, shape


def _bounds(
    objects: list[_Object], outline: Array | None, file: Path, refuse: Callable[[Bools, str], None]
) -> Floats:
    """Shape (n, 4): each `bbox`, or the bounds of the outline where that is all there is."""
    boxes = list(map(attrgetter("bbox"), objects))
    if set(map(len, boxes)) - {4}:
        from sclerobench.datasets.painting import outline_bounds

        for row, text in enumerate(() if outline is None else outline):
            if text and not boxes[row]:
                boxes[row] = outline_bounds(text, f"{file}, annotation {row + 1}")
        refuse(np.array([len(box) != 4 for box in boxes]), "its bbox is not four numbers")
    return np.fromiter(chain.from_iterable(boxes), np.float64, 4 * len(boxes)).reshape(-1, 4)
