"""The objects of a COCO file as columns. Scoring a large file spends most of its time here."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Raw, Struct, msgpack

from sclerobench.core.arrays import Array, Floats, Ints
from sclerobench.tasks.detection.annotations import Shape, stacked

Id = int | float | str
Item = TypeVar("Item")
_ExactId = Annotated[float, msgspec.Meta(gt=-(2**53), lt=2**53)]

_ABSENT = Raw()
_DIGIT = re.compile(r"\d")
_BETWEEN_OBJECTS = re.compile(rb"\}\s*,(?=\s*\{)")
_AFTER_OBJECTS = re.compile(rb"\}\s*(?=\])")
_BATCH_BYTES = 2**17
_COLUMNS = {
    **{"image_id": "sample", "category_id": "label", "iscrowd": "crowd"},
    **{"score": "score", "area": "area"},
}


class _Box(Struct, array_like=True, frozen=True, gc=False, forbid_unknown_fields=True):
    left: float = math.nan
    top: float = math.nan
    width: float = math.nan
    height: float = math.nan


class _PlainAttributes(Struct, gc=False, forbid_unknown_fields=True):
    """What CVAT adds to every object, at values that change nothing."""

    occluded: bool
    rotation: Annotated[float, msgspec.Meta(ge=0, le=0)] = 0


class CocoObject(Struct, gc=False, forbid_unknown_fields=True):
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


class _Numeric(Struct, gc=False, forbid_unknown_fields=True, omit_defaults=True):
    """What nearly every file holds, which reads faster for being only numbers."""

    bbox: _Box
    image_id: _ExactId
    category_id: _ExactId


class _Detection(_Numeric, gc=False):
    score: float


class _OutlinedDetection(_Detection, gc=False):
    segmentation: Raw = _ABSENT


class _Truth(_Numeric, gc=False):
    id: float
    area: float
    iscrowd: Annotated[float, msgspec.Meta(ge=0, le=1)]
    segmentation: Raw = _ABSENT


class Ids(dict[Id, int]):
    """A number for each id, in the order in which they are met."""

    def __init__(self) -> None:
        self.texts: dict[str, int] = {}

    def __missing__(self, key: Id) -> int:
        self[key] = number = self.texts.setdefault(id_text(key), len(self.texts))
        return number

    def column(self, ids: list[Id]) -> Ints:
        if ids and ids.count(ids[0]) == len(ids):
            return np.full(len(ids), self[ids[0]], dtype=np.int64)
        return np.fromiter(map(self.__getitem__, ids), np.int64, len(ids))

    def numeric_column(self, ids: Ints) -> Ints:
        """The same, with one look-up for each different id."""
        if (span := int(np.ptp(ids))) < len(ids):
            slot = ids - ids.min()
        else:
            distinct, slot = np.unique(ids, return_inverse=True)
            span = len(distinct)
        first, numbers = np.full((2, span + 1), len(ids))
        np.minimum.at(first, slot, np.arange(len(ids)))
        as_met = np.sort(first[first < len(ids)])
        numbers[slot[as_met]] = self.column(ids[as_met].tolist())
        column: Ints = numbers.take(slot)
        return column


class Objects:
    """Gathers a file's objects. With `by_file_name`, an object's file name is its image's id."""

    def __init__(self, *, by_file_name: bool) -> None:
        self.images, self.classes = Ids(), Ids()
        self.old_ids: dict[str, Id] = {}
        """The id that each file name replaced."""
        self.has_cvat_masks = False
        self._by_file_name = by_file_name
        self._batches: list[dict[str, Array]] = []

    def columns(self) -> dict[str, Array]:
        """Fields of `Boxes`, without those that no object has, and with 'xywh' for the corners."""
        return self._batches[0] if len(self._batches) == 1 else stacked(self._batches)

    def decode(self, data: bytes, start: int) -> int:
        """Add the objects of the JSON array that is open at `start`, and return where it closes.

        Raises `msgspec.DecodeError` unless it has some, and they have only COCO's own keys.
        """
        for kind in (_Detection, _OutlinedDetection, _Truth):
            with suppress(msgspec.ValidationError):
                batches, end = _in_batches(data, start, kind, _numeric_columns, strict=True)
                if self._add_numeric(stacked(batches)):
                    return end
        return _in_batches(data, start, CocoObject, self.add, strict=False)[1]

    def _add_numeric(self, columns: dict[str, Array]) -> bool:
        """Adds nothing where an id or a flag is a fraction."""
        whole = {
            x: columns[x].astype(np.int64) for x in columns.keys() & {"sample", "label", "crowd"}
        }
        if not all(np.array_equal(each, columns.pop(name)) for name, each in whole.items()):
            return False
        columns["sample"] = self.images.numeric_column(whole["sample"])
        columns["label"] = self.classes.numeric_column(whole["label"])
        if "crowd" in whole and whole["crowd"].any():
            columns["crowd"] = whole["crowd"] > 0
        self._batches.append(columns)
        return True

    def add(self, objects: list[CocoObject]) -> None:
        count = len(objects)
        for each in [x for x in objects if x.file_name] if self._by_file_name else ():
            name = str(each.file_name).strip()
            self.old_ids[name], each.image_id = each.image_id, name
        columns: dict[str, Array] = {
            "sample": self.images.column([each.image_id for each in objects]),
            "label": self.classes.column([each.category_id for each in objects]),
            "xywh": _numbers([each.bbox for each in objects], _Box()),
        }
        if (scores := [each.score for each in objects]).count(math.nan) < count:
            columns["score"] = np.fromiter(scores, np.float64, count)
        if (areas := [each.area for each in objects]).count(None) < count:
            columns["area"] = np.fromiter(areas, np.float64, count)
        # One pass finds the few objects that are more than a box or a region.
        special = {
            row: each
            for row, each in enumerate(objects)
            if each.iscrowd or each.ignore or each.vertices is not _ABSENT
        }
        for name, flag in (("crowd", "iscrowd"), ("ignore", "ignore")):
            if rows := [row for row, each in special.items() if getattr(each, flag)]:
                columns[name] = np.bincount(rows, minlength=count) > 0
        self.has_cvat_masks |= any(
            each.attributes and bytes(each.segmentation)[:1] == b"{" for each in special.values()
        )
        vertices = {row: each.vertices for row, each in special.items() if each.vertices}
        self._batches.append(columns | _outlines([x.segmentation for x in objects], vertices))


def id_text(value: Id) -> str:
    """Ids are opaque, except that 0, 0.0 and "0" are one id."""
    if isinstance(value, int):
        return str(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _in_batches(
    data: bytes, start: int, kind: type[Item], use: Callable[[list[Item]], Any], *, strict: bool
) -> tuple[list[Any], int]:
    """A few objects at a time, which is twice as fast, as they stay in the CPU's cache.

    A batch is valid JSON only if it was cut between two objects of this array.
    """
    decoder = msgspec.json.Decoder(list[kind], strict=strict)  # type: ignore[valid-type]
    view, made = memoryview(data), []

    def up_to(cut: re.Match[bytes]) -> int:
        made.append(use(decoder.decode(b"".join((b"[", view[start : cut.start()], b"}]")))))
        return cut.end()

    try:
        while cut := _BETWEEN_OBJECTS.search(data, start + _BATCH_BYTES):
            start = up_to(cut)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        pass  # The cut lay beyond the array.
    if not (cut := _AFTER_OBJECTS.search(data, start)):
        raise msgspec.DecodeError("The array has no objects, or no end.")
    return made, up_to(cut)


def _numeric_columns(objects: Sequence[Any]) -> dict[str, Array]:
    kind = type(objects[0])
    _, *names = kind.__struct_fields__
    outlines = []
    if "segmentation" in names:
        names.remove("segmentation")
        outlines = [each.segmentation for each in objects]
        for each in objects if any(outlines) else ():
            each.segmentation = _ABSENT
    table = _numbers(objects, kind(_Box(), *[math.nan] * len(names)))
    columns = {_COLUMNS[x]: table[:, at] for at, x in enumerate(names, 4) if x in _COLUMNS}
    return columns | {"xywh": table[:, :4]} | _outlines(outlines, {})


def _numbers(records: Sequence[Struct], blank: Struct) -> Floats:
    """A row of numbers for each record. `blank` is such a record with NaN for every number."""
    # MessagePack lays the numbers out at a fixed stride, three times as fast as numpy gathers them.
    layout, packed = msgpack.encode(blank), msgpack.encode(records)
    places = _places_of_numbers(layout)
    first, table = len(packed) - len(records) * len(layout), np.empty((len(records), len(places)))
    for column, place in enumerate(places if records else ()):
        table[:, column] = np.ndarray(len(records), ">f8", packed, first + place, [len(layout)])
    return table


@cache
def _places_of_numbers(layout: bytes) -> list[int]:
    return [each.start() + 1 for each in re.finditer(re.escape(msgpack.encode(math.nan)), layout)]


def _outlines(regions: list[Raw], vertices: dict[int, Raw]) -> dict[str, Array]:
    """Outlines stay as JSON text, since scoring boxes never looks at them."""
    for row, each in vertices.items():
        regions[row] = each
    if not any(regions) or max(map(len, regions)) <= len("[]"):
        return {}
    # Tools write [[]] or null for no outline. Looking for one digit first saves most searches.
    texts = [
        text if "1" in (text := str(each, "utf-8")) or _DIGIT.search(text) else None
        for each in regions
    ]
    outline = np.fromiter(texts, object, len(texts))
    shape = Shape.REGION.value * outline.astype(bool)
    for row in [row for row in vertices if texts[row]]:
        is_point = outline[row].count(",") == 1
        outline[row], shape[row] = (None, Shape.POINT) if is_point else (outline[row], Shape.LINE)
    return {"outline": outline, "shape": shape} if shape.any() else {}
