"""Reads and writes COCO JSON: truth, predictions in the same layout, or a bare list of results."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw, Struct

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Bools, Ints
from sclerobench.core.errors import InputError, counted
from sclerobench.core.files import read_bytes
from sclerobench.core.names import split_named
from sclerobench.datasets import rle
from sclerobench.datasets.coco_objects import CocoObject, Id, Ids, Objects, id_text
from sclerobench.datasets.numerals import machine_number
from sclerobench.datasets.outlines import outline_bounds, outline_size, parse_outline
from sclerobench.datasets.parsers import read_json
from sclerobench.datasets.shapes import known_size, rectangle, turned
from sclerobench.datasets.source import Part, Source
from sclerobench.tasks.detection.annotations import Boxes, Category, Shape

VERSION = 1
_LIST = re.compile(rb"\s*\[")
_ANNOTATIONS = re.compile(rb'"annotations"\s*:\s*\[')
_PLAIN_KEYS = frozenset(CocoObject.__struct_fields__) - {"score", "iscrowd", "ignore", "attributes"}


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


class _Document(Struct):
    info: Any = None
    images: list[_Image] | None = None
    categories: list[_Category] | None = None
    annotations: Raw = Raw(b"[]")


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        part = None if "score" in source.columns else _plain_file(source, file)
        yield part or _file_with_attributes(source, file)


def _plain_file(source: Source, file: Path) -> Part | None:
    """The fast way, for a file that has only COCO's own keys. None for any other."""
    data = read_bytes(file)
    if not (opening := (is_list := _LIST.match(data)) or _ANNOTATIONS.search(data)):
        return None
    by_file_name = bool(is_list) or b'"images"' not in data
    objects = Objects(by_file_name=by_file_name)
    try:
        end = objects.decode(data, opening.end())
        # The mark in place of the objects shows whether they were the document's own.
        rest = b"".join((data[: opening.end()], b"0", data[end:]))
        document = _Document(annotations=msgspec.json.decode(rest, type=Raw)) if is_list else None
        document = document or _decode(rest)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    as_assumed = document.annotations == Raw(b"[0]") and by_file_name == (document.images is None)
    # CVAT marks its masks as crowds.
    is_plain = as_assumed and not objects.has_cvat_masks
    return _part(source, file, document, objects) if is_plain else None


def _decode(data: bytes) -> _Document:
    return msgspec.json.decode(data, type=_Document, strict=False)


def _file_with_attributes(source: Source, file: Path) -> Part:
    schema: Any = list[Any] | dict[str, Any]
    whole = read_json(file, schema, "COCO")
    whole = {"annotations": whole} if isinstance(whole, list) else whole
    where, plain = str(file), list[CocoObject]()
    try:
        listed = msgspec.convert(whole.pop("annotations", []), list[dict[str, Any]])
        document = _decode(msgspec.json.encode(whole))
        for number, item in enumerate(listed, 1):
            where = f"{file}, annotation {number}"
            text = msgspec.json.encode(_plain_object(source, item, where))
            plain.append(msgspec.json.decode(text, type=CocoObject, strict=False))
    except msgspec.ValidationError as error:
        raise InputError(
            f"{where}: not valid COCO: {error}. Fix or remove it. NaN counts as null."
        ) from error
    objects = Objects(by_file_name=document.images is None)
    objects.add(plain)
    return _part(source, file, document, objects)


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


def _part(source: Source, file: Path, document: _Document, objects: Objects) -> Part:
    if source.as_truth and document.images is None:
        raise InputError(
            f"{file} lists no images, so it holds results and not truth. Pass it as predictions."
        )
    boxes = _crowds_checked(_boxes(document, objects, file), file)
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


def _boxes(document: _Document, objects: Objects, file: Path) -> Boxes:
    columns: dict[str, Any] = objects.columns()
    image_keys, images = _as_listed(objects.images, document.images or (), "image id", file)
    class_keys, classes = _as_listed(
        objects.classes, document.categories or (), "category id", file
    )
    columns |= {"sample": images.take(columns["sample"]), "label": classes.take(columns["label"])}

    def place(row: int) -> str:
        return f"{file}, annotation {row + 1} (image_id {image_keys[columns['sample'][row]]})"

    def refuse(faulty: Bools, fault: str) -> None:
        if faulty.any():
            raise InputError(f"{place(int(faulty.argmax()))}: {fault}. Fix or remove it.")

    if document.images is not None:
        refuse(columns["sample"] >= len(document.images), "its image is not among the images")
        samples = list(map(_sample, document.images, image_keys))
    else:
        named = objects.old_ids
        samples = [
            Sample(key, key, id_text(named[key])) if key in named else Sample(key, key=key)
            for key in image_keys
        ]
    if document.categories:
        refuse(columns["label"] >= len(document.categories), "its category_id is not listed")
    xywh = columns.pop("xywh")
    if "outline" in columns:
        outlines = columns["outline"]
        for row in np.flatnonzero(np.isnan(xywh[:, 0])).tolist():
            if outlines[row]:
                xywh[row] = outline_bounds(outlines[row], place(row))
        indices, first_rows = np.unique(columns["sample"], return_index=True)
        for index, row in zip(indices.tolist(), first_rows.tolist(), strict=True):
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


def _as_listed(
    met: Ids, listed: Sequence[_Image | _Category], field: str, file: Path
) -> tuple[list[str], Ints]:
    """The listed ids and then any others, and the place among them of each id that was met."""
    places: dict[str, int] = {}
    for place, each in enumerate(listed):
        if places.setdefault(id_text(each.id), place) != place:
            raise InputError(f"{file}: the {field} {each.id} is used twice. Change one of them.")
    moved = [places.setdefault(text, len(places)) for text in met.texts]
    return list(places), np.array(moved, dtype=np.int64)


def _text(value: Id | None) -> str | None:
    return None if value is None else id_text(value)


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
