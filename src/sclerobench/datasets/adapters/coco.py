"""Reads and writes COCO JSON: truth, predictions in the same layout, or a bare list of results."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Raw, Struct, msgpack

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools, Floats, Ints
from sclerobench.core.errors import InputError, counted
from sclerobench.core.files import read_bytes
from sclerobench.core.names import split_named
from sclerobench.datasets import rle
from sclerobench.datasets.numerals import machine_number
from sclerobench.datasets.outlines import outline_bounds, outline_size, parse_outline
from sclerobench.datasets.parsers import read_json
from sclerobench.datasets.shapes import known_size, rectangle, turned
from sclerobench.datasets.source import Part, Source
from sclerobench.tasks.detection.annotations import Boxes, Category, Shape, stacked

Id = int | float | str
VERSION = 1
_ABSENT = Raw()
_PACKED_BOX = np.dtype([("tag", "u1"), ("numbers", [("tag", "u1"), ("value", ">f8")], 4)])
_DIGIT = re.compile(rb"\d")
_LIST = re.compile(rb"\s*\[")
_BETWEEN_OBJECTS = re.compile(rb"\}\s*,(?=\s*\{)")
_BATCH_BYTES = 2**17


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


class _Box(Struct, array_like=True, frozen=True, gc=False, forbid_unknown_fields=True):
    left: float = math.nan
    top: float = math.nan
    width: float = math.nan
    height: float = math.nan


class _PlainAttributes(Struct, gc=False, forbid_unknown_fields=True):
    """What CVAT adds to every object, at values that change nothing."""

    occluded: bool
    rotation: Annotated[float, msgspec.Meta(ge=0, le=0)] = 0


class _Object(Struct, gc=False, forbid_unknown_fields=True):
    image_id: Id
    category_id: Id = ""
    bbox: _Box = _Box()
    score: float = math.nan
    area: float | None = None
    iscrowd: bool | None = None
    ignore: bool | None = None
    segmentation: Raw = _ABSENT
    vertices: Raw = _ABSENT
    """Our own field for a point or line, which COCO has no way to tell from a region."""
    file_name: str | None = None
    """Ultralytics gives it in a results list, where its `image_id` is only the file's stem."""
    id: Any = None
    attributes: _PlainAttributes | None = None


_PLAIN_KEYS = frozenset(_Object.__struct_fields__) - {"score", "iscrowd", "ignore", "attributes"}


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
                raise InputError(
                    f"{file}: the {field} {each.id} is used twice. Change one of them."
                )

    def __missing__(self, key: Id) -> int:
        self[key] = self.positions.setdefault(_text(key) or "", len(self.positions))
        return self[key]

    def column(self, ids: list[Id]) -> Ints:
        if ids and ids.count(ids[0]) == len(ids):
            return np.full(len(ids), self[ids[0]], dtype=np.int64)
        return np.fromiter(map(self.__getitem__, ids), np.int64, len(ids))


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        part = None if "score" in source.columns else _plain_file(source, file)
        yield part or _file_with_attributes(source, file)


def _plain_file(source: Source, file: Path) -> Part | None:
    """The fast way, for a file that has only COCO's own keys. None for any other."""
    data = read_bytes(file)
    is_list = _LIST.match(data)
    if not is_list and b'"occluded"' in data and b'"counts"' in data:
        return None  # CVAT's masks, which it marks as crowds.
    try:
        document = _Document(annotations=Raw(data)) if is_list else _decode(data)
        return _part(source, file, document, _batches(memoryview(document.annotations)))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def _decode(data: bytes) -> _Document:
    return msgspec.json.decode(data, type=_Document, strict=False)


def _batches(array: memoryview) -> Iterator[list[_Object]]:
    """A few objects at a time: twice as fast, as they stay in the CPU's cache."""
    decoder, start, opening = msgspec.json.Decoder(list[_Object], strict=False), 0, b""
    while cut := _BETWEEN_OBJECTS.search(array, start + _BATCH_BYTES):
        yield decoder.decode(b"".join((opening, array[start : cut.start()], b"}]")))
        start, opening = cut.end(), b"["
    yield decoder.decode(opening + array[start:])


def _file_with_attributes(source: Source, file: Path) -> Part:
    schema: Any = list[Any] | dict[str, Any]
    whole = read_json(file, schema, "COCO")
    whole = {"annotations": whole} if isinstance(whole, list) else whole
    where, objects = str(file), list[_Object]()
    try:
        listed = msgspec.convert(whole.pop("annotations", []), list[dict[str, Any]])
        document = _decode(msgspec.json.encode(whole))
        for number, item in enumerate(listed, 1):
            where = f"{file}, annotation {number}"
            plain = msgspec.json.encode(_plain_object(source, item, where))
            objects.append(msgspec.json.decode(plain, type=_Object, strict=False))
    except msgspec.ValidationError as error:
        raise InputError(
            f"{where}: not valid COCO: {error}. Fix or remove it. NaN counts as null."
        ) from error
    return _part(source, file, document, [objects])


def _plain_object(source: Source, item: dict[str, Any], place: str) -> dict[str, Any]:
    """The object in COCO's own keys, with what its further keys and `attributes` say."""
    plain = {key: item.pop(key) for key in _PLAIN_KEYS & item.keys()}
    stated = item.pop("attributes") if isinstance(item.get("attributes"), dict) else {}
    outline = plain.get("segmentation")
    if "occluded" in stated and isinstance(outline, dict) and item.pop("iscrowd", None):
        what = "were not counted as a crowd, since CVAT sets iscrowd on every mask. See"
        source.remark("mask", what, f"image_id {plain.get('image_id')}")
    # CVAT saves a rotated box upright, with its angle beside it.
    degrees = machine_number(str(stated.pop("rotation", None) or 0), place)
    if degrees % 360 and not outline:
        bbox = msgspec.convert(plain.pop("bbox", None), tuple[Any, Any, Any, Any])
        left, top, width, height = (machine_number(str(each), place) for each in bbox)
        upright = rectangle(left, top, left + width, top + height)
        plain["segmentation"] = [turned(upright, upright.mean(axis=0), degrees).ravel().tolist()]
    traits: dict[str, Any] = {**source.attributes.traits(stated | item, place)}
    return plain | {"iscrowd": traits.pop("crowd", None)} | traits


def _part(
    source: Source, file: Path, document: _Document, batches: Iterable[list[_Object]]
) -> Part:
    if source.as_truth and document.images is None:
        raise InputError(
            f"{file} lists no images, so it holds results and not truth. Pass it as predictions."
        )
    boxes = _crowds_checked(_boxes(document, batches, file), file)
    simulated = isinstance(document.info, dict) and document.info.get("simulated") is True
    return Part(file, boxes, simulated=simulated)


def _crowds_checked(boxes: Boxes, file: Path) -> Boxes:
    """Several tools set `iscrowd` on every painted mask, only to say that it is run lengths."""
    if boxes.crowd is None:
        return boxes
    count = counted(int(boxes.crowd.sum()), "object")
    painted = boxes.outline is not None and all(str(each)[0] == "{" for each in boxes.outline)
    if painted and boxes.crowd.all():
        return replace(boxes, crowd=None).with_notices(
            f"{file.name}: every object is a mask marked iscrowd, so none was counted as a crowd."
        )
    return boxes.with_notices(
        f"{file.name}: {count} marked iscrowd will count as neither found nor missed. "
        "If they are single objects, set iscrowd to 0."
    )


def _boxes(document: _Document, batches: Iterable[list[_Object]], file: Path) -> Boxes:
    images = _Keys(document.images or (), "image id", file)
    classes = _Keys(document.categories or (), "category id", file)
    named: dict[str, Id] = {}
    if document.images is None:
        batches = (_by_file_name(batch, named) for batch in batches)
    columns = stacked([_columns(batch, images, classes) for batch in batches])
    image_keys, class_keys = list(images.positions), list(classes.positions)

    def place(row: int) -> str:
        return f"{file}, annotation {row + 1} (image_id {image_keys[columns['sample'][row]]})"

    def refuse(faulty: Bools, fault: str) -> None:
        if faulty.any():
            raise InputError(f"{place(int(faulty.argmax()))}: {fault}. Fix or remove it.")

    if document.images is not None:
        refuse(columns["sample"] >= len(document.images), "its image is not among the images")
        samples = list(map(_sample, document.images, image_keys))
    else:
        samples = [
            Sample(key, key, _text(named[key])) if key in named else Sample(key, key=key)
            for key in image_keys
        ]
    if document.categories:
        refuse(columns["label"] >= len(document.categories), "its category_id is not listed")
    xywh = columns.pop("xywh")
    if "outline" in columns:
        outlines = columns["outline"]
        for row in np.flatnonzero(np.isnan(xywh[:, 0]) & outlines.astype(bool)).tolist():
            xywh[row] = outline_bounds(outlines[row], place(row))
        for index, row in zip(*np.unique(columns["sample"], return_index=True), strict=True):
            if samples[index].size is None and outlines[row]:
                size = outline_size(outlines[row], place(row))
                samples[index] = msgspec.structs.replace(samples[index], size=size)
    left, top, width, height = xywh.T
    refuse(np.minimum(width, height) < 0, "its box has a negative width or height")
    box_area = width * height
    width += left
    height += top
    refuse(~np.isfinite(width + height), "its bbox is not four finite numbers")
    if "score" in columns:
        refuse(np.isinf(columns["score"]), "its score is infinite")
    names = [_text(each.name) for each in document.categories or ()] or [None] * len(class_keys)
    return Boxes(
        samples=tuple(samples),
        classes=(Category(),) if names == [""] else tuple(map(_category, names, class_keys)),
        xyxy=xywh,
        box_area=box_area,
        **columns,
    )


def _by_file_name(objects: list[_Object], named: dict[str, Id]) -> list[_Object]:
    """Where results name their images, the name is the id. `named` gains each name's old id."""
    for each in [each for each in objects if each.file_name]:
        name = str(each.file_name).strip()
        named[name], each.image_id = each.image_id, name
    return objects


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
    if (areas := [each.area for each in objects]).count(None) < count:
        columns["area"] = np.fromiter(areas, np.float64, count)
    # One pass finds the few objects that are more than a plain box.
    special = {
        row: each
        for row, each in enumerate(objects)
        if each.iscrowd
        or each.ignore
        or each.vertices is not _ABSENT
        or (each.segmentation is not _ABSENT and len(each.segmentation) > len("[]"))
    }
    for name, flag in (("crowd", "iscrowd"), ("ignore", "ignore")):
        if rows := [row for row, each in special.items() if getattr(each, flag)]:
            columns[name] = np.bincount(rows, minlength=count) > 0
    columns |= _outlines(special, count)
    return columns


def _bounds(boxes: list[_Box]) -> Floats:
    """Shape (n, 4), and NaN where a number is missing."""
    # MessagePack lays the numbers out at a fixed stride, three times as fast as numpy gathers them.
    packed = msgpack.encode(boxes)
    rows = np.frombuffer(
        packed, _PACKED_BOX, offset=len(packed) - len(boxes) * _PACKED_BOX.itemsize
    )
    return rows["numbers"]["value"].astype(np.float64)


def _outlines(objects: dict[int, _Object], count: int) -> dict[str, Array]:
    """Outlines stay as JSON text, since scoring boxes never looks at them."""
    texts = {row: bytes(each.vertices or each.segmentation) for row, each in objects.items()}
    if not (rows := [row for row, text in texts.items() if _DIGIT.search(text)]):
        return {}
    outline, shape = np.full(count, None), np.zeros(count, np.int64)
    outline[rows], shape[rows] = [texts[row].decode() for row in rows], Shape.REGION
    for row in [row for row in rows if objects[row].vertices]:
        is_point = texts[row].count(b",") == 1
        outline[row], shape[row] = (None, Shape.POINT) if is_point else (outline[row], Shape.LINE)
    return {"outline": outline, "shape": shape}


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


def coco_json(boxes: Boxes, file_names: Sequence[str], *, simulated: bool = False) -> bytes:
    """A whole COCO document, with the fields that pycocotools and mmdet require.

    Specimens, splits and strata are extra fields of its images.
    """
    image_ids, class_ids = _ids(boxes)
    images = zip(boxes.samples, image_ids, file_names, strict=True)
    description = "Simulated images and labels" if simulated else ""
    info = {"description": description, "sclerobench_version": VERSION, "simulated": simulated}
    return msgspec.json.encode({
        "info": info,
        "images": [_image_entry(*each) for each in images],
        "categories": [
            {"id": number, "name": each.name or each.key or ""}
            for each, number in zip(boxes.classes, class_ids, strict=True)
        ],
        "annotations": [{"id": n, **each} for n, each in enumerate(_object_entries(boxes), 1)],
    })  # fmt: skip


def results_json(boxes: Boxes) -> bytes:
    """A bare results list, numbered as `coco_json` numbers the same samples and classes."""
    return msgspec.json.encode([{"score": 1.0} | each for each in _object_entries(boxes)])


def _ids(boxes: Boxes) -> tuple[list[int], list[int]]:
    return _numbers([s.key for s in boxes.samples]), _numbers([c.key for c in boxes.classes])


def _numbers(keys: Sequence[str | None]) -> list[int]:
    """The file's own numbers where it had them, so that its results lists still fit."""
    own = {key: int(key) for key in keys if key and key.isdecimal() and len(key) < 19}
    if len(set(own.values())) < len([key for key in keys if key]) or not own:
        return list(range(1, len(keys) + 1))
    spare = iter(range(max(own.values()) + 1, max(own.values()) + 1 + len(keys)))
    return [own[key] if key else next(spare) for key in keys]


def _image_entry(sample: Sample, number: int, file_name: str) -> dict[str, Any]:
    width, height = sample.size or (0, 0)
    known = {"specimen": sample.specimen, "split": sample.split, "strata": sample.strata}
    image = {"id": number, "file_name": file_name, "width": width, "height": height}
    return image | {name: value for name, value in known.items() if value}


def _object_entries(boxes: Boxes) -> list[dict[str, Any]]:
    image_ids, class_ids = _ids(boxes)
    columns = {name: column.tolist() for name, column in boxes.columns().items()}
    objects = []
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        left, top, right, bottom = row["xyxy"]
        bbox = [left, top, _length(left, right), _length(top, bottom)]
        item = {
            "image_id": image_ids[row["sample"]],
            "category_id": class_ids[row["label"]],
            "bbox": bbox,
            "area": bbox[2] * bbox[3],
            "iscrowd": int(row.get("crowd", 0)),
        }
        shape, outline = row.get("shape"), row.get("outline")
        if shape in (Shape.POINT, Shape.LINE):
            ends = [row["xyxy"][: 2 if shape == Shape.POINT else 4]]
            item["vertices"] = msgspec.Raw(outline) if outline else ends
        elif outline:
            region = parse_outline(outline, boxes.samples[row["sample"]].id)
            item |= {"segmentation": region, "area": _area(region)}
        if not math.isnan(row.get("area", math.nan)):
            item["area"] = row["area"]
        if row.get("ignore"):
            item["ignore"] = 1
        objects.append(item | ({"score": row["score"]} if "score" in row else {}))
    return objects


def _length(start: float, end: float) -> float:
    """The difference without the noise of subtraction, if that still adds up to `end`."""
    tidy = round(end - start, 9)
    return tidy if start + tidy == end else end - start


def _area(region: list[list[float]] | rle.Rle) -> float:
    if isinstance(region, dict):
        return rle.area(region)
    shoelaces = (
        np.dot(path[::2], np.roll(path[1::2], 1)) - np.dot(path[1::2], np.roll(path[::2], 1))
        for path in region
    )
    return float(sum(abs(each) / 2 for each in shoelaces))
