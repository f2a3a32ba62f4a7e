"""COCO JSON: truth, predictions in the same layout, or a bare list of results."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Raw, Struct, msgpack

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools, Floats, Ints
from sclerobench.core.boxes import Boxes, Category, Shape, stacked
from sclerobench.core.errors import InputError
from sclerobench.core.files import read_bytes
from sclerobench.datasets.collecting import known_size
from sclerobench.datasets.locating import split_named
from sclerobench.datasets.parsing import json_batches, parse_json
from sclerobench.datasets.source import Part, Source

Id = int | float | str
_ABSENT = Raw()
_PACKED_BOX = np.dtype([("tag", "u1"), ("numbers", [("tag", "u1"), ("value", ">f8")], 4)])
_ARRAY_OF_FOUR, _LONGEST_HEADER = 0x94, 5
_DIGIT = re.compile(rb"\d")
_LIST = re.compile(rb"[^{]*?\[")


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
    segmentation: Raw = _ABSENT
    vertices: Raw = _ABSENT
    """Our own field for a point or line, which COCO has no way to tell from a region."""


class _Document(Struct):
    info: Any = None
    images: list[_Image] | None = None
    categories: list[_Category] | None = None
    annotations: Raw = Raw(b"[]")


class _Keys(dict[Id, int]):
    """Each id's position: as the file lists them, then as they are met."""

    def __init__(self, listed: Sequence[_Image | _Category], field: str, file: Path) -> None:
        self.positions: dict[str, int] = {}
        for position, each in enumerate(listed):
            if self[each.id] != position:
                raise InputError(f"{file}: the {field} {each.id} is defined twice. Renumber one.")

    def __missing__(self, key: Id) -> int:
        self[key] = self.positions.setdefault(_text(key) or "", len(self.positions))
        return self[key]

    def column(self, ids: list[Id]) -> Ints:
        if ids and ids.count(ids[0]) == len(ids):
            return np.full(len(ids), self[ids[0]], dtype=np.int64)
        return np.fromiter(map(self.__getitem__, ids), np.int64, len(ids))


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        data = read_bytes(file)
        is_list = _LIST.match(data)
        document = _Document() if is_list else parse_json(data, _Document, file, "COCO")
        if source.as_truth and document.images is None:
            raise InputError(f"{file} lists no images, so it is results and not truth.")
        array, at = (data, "$") if is_list else (document.annotations, "$.annotations")
        boxes = _boxes(document, json_batches(array, list[_Object], file, "COCO", at), file)
        simulated = isinstance(document.info, dict) and document.info.get("simulated") is True
        yield Part(file, boxes, simulated=simulated)


def _boxes(document: _Document, batches: Iterator[list[_Object]], file: Path) -> Boxes:
    images = _Keys(document.images or (), "image id", file)
    classes = _Keys(document.categories or (), "category id", file)
    columns = stacked([_columns(batch, images, classes) for batch in batches])
    image_keys, class_keys = list(images.positions), list(classes.positions)

    def place(row: int) -> str:
        return f"{file}, annotation {row + 1} (image_id {image_keys[columns['sample'][row]]})"

    def refuse(faulty: Bools, fault: str) -> None:
        if faulty.any():
            raise InputError(f"{place(int(faulty.argmax()))}: {fault}. Mend or remove it.")

    if document.images is not None:
        refuse(columns["sample"] >= len(document.images), "its image is not among the images")
    if document.categories:
        refuse(columns["label"] >= len(document.categories), "its category_id is not listed")
    xywh = columns.pop("xywh")
    for row in np.flatnonzero(np.isnan(xywh[:, 0])).tolist() if "outline" in columns else ():
        from sclerobench.datasets.painting import outline_bounds

        if outline := columns["outline"][row]:
            xywh[row] = outline_bounds(outline, place(row))
    left, top, width, height = xywh.T
    refuse(np.minimum(width, height) < 0, "its box has a negative width or height")
    box_area = width * height
    width += left
    height += top
    refuse(~np.isfinite(width + height), "its bbox is not four finite numbers")
    if "score" in columns:
        refuse(~np.isfinite(columns["score"]), "its score is missing or not finite")
    names = [_text(each.name) for each in document.categories or ()] or [None] * len(class_keys)
    return Boxes(
        samples=tuple(
            [Sample(key, key=key) for key in image_keys]
            if document.images is None
            else map(_sample, document.images, image_keys)
        ),
        classes=(Category(),) if names == [""] else tuple(map(_category, names, class_keys)),
        xyxy=xywh,
        box_area=box_area,
        **columns,
    )


def _columns(objects: list[_Object], images: _Keys, classes: _Keys) -> dict[str, Array]:
    """One batch, without the optional columns that none of its objects has."""
    count = len(objects)
    columns: dict[str, Array] = {
        "sample": images.column([each.image_id for each in objects]),
        "label": classes.column([each.category_id for each in objects]),
        "xywh": _bounds([each.bbox for each in objects]),
    }
    if (scores := [each.score for each in objects]).count(math.nan) < count:
        columns["score"] = np.fromiter(scores, np.float64, count)
    if any(areas := [each.area for each in objects]) or 0 in areas:
        columns["area"] = np.fromiter(areas, np.float64, count)
    # One pass finds that a batch is all plain boxes, as most are.
    if [
        each
        for each in objects
        if each.iscrowd
        or each.ignore
        or each.segmentation is not _ABSENT
        or each.vertices is not _ABSENT
    ]:
        if any(crowds := [each.iscrowd for each in objects]):
            columns["crowd"] = np.array(crowds, dtype=np.bool_)
        if any(ignored := [each.ignore for each in objects]):
            columns["ignore"] = np.array(ignored, dtype=np.bool_)
        columns |= _outlines(objects)
    return columns


def _bounds(boxes: list[tuple[float, ...]]) -> Floats:
    """Shape (n, 4), and NaN where there is no `bbox` of four numbers."""
    # MessagePack lays the numbers out at a fixed stride, three times as fast as numpy gathers them.
    packed = msgpack.encode(boxes)
    start = len(packed) - len(boxes) * _PACKED_BOX.itemsize
    rows = np.frombuffer(packed, _PACKED_BOX, offset=start) if start > 0 else None
    if rows is None or start > _LONGEST_HEADER or (rows["tag"] != _ARRAY_OF_FOUR).any():
        return np.array([box if len(box) == 4 else (math.nan,) * 4 for box in boxes])
    return rows["numbers"]["value"].astype(np.float64)


def _outlines(objects: list[_Object]) -> dict[str, Array]:
    """Outlines stay as JSON text, since scoring boxes never looks at them."""
    if not [each for each in objects if each.vertices or len(each.segmentation) > len("[]")]:
        return {}
    outline, shape = np.full(len(objects), None), np.zeros(len(objects), np.int64)
    for row, each in enumerate(objects):
        text = bytes(each.vertices or each.segmentation)
        if each.vertices and text.count(b",") == 1:
            shape[row] = Shape.POINT
        elif _DIGIT.search(text):
            outline[row], shape[row] = text.decode(), Shape.LINE if each.vertices else Shape.REGION
    return {"outline": outline, "shape": shape} if shape.any() else {}


def _text(value: Id | None) -> str | None:
    """Ids are opaque, except that 0, 0.0 and "0" are one id."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value is None else str(value).strip()


def _category(name: str | None, key: str) -> Category:
    return Category(name or None, key or None)


def _sample(image: _Image, key: str) -> Sample:
    file, size = image.file_name or None, known_size(image.width, image.height)
    split = None if image.split is None else split_named(str(image.split))
    return Sample(file or key, file, key, size, None, _text(image.specimen), split, image.strata)
