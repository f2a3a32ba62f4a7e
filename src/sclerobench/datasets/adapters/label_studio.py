"""Label Studio's JSON and JSON-MIN exports: percentages, rotation and several labellers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
from msgspec import Struct

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.names import IMAGE_SUFFIXES
from sclerobench.datasets.numerals import machine_number
from sclerobench.datasets.parsers import converted, read_json
from sclerobench.datasets.rle import require_size
from sclerobench.datasets.shapes import Collector, Traits, category, ellipse, in_pixels, known_size
from sclerobench.datasets.source import Part, Source

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
_GROUND_TRUTH = "ground-truth"
_TOOLS = ("rectangle", "polygon", "ellipse", "keypoint", "brush")
_GEOMETRY = frozenset({
    *("x", "y", "width", "height", "rotation", "radiusX", "radiusY", "points", "closed"),
    *("format", "rle", "original_width", "original_height"),
})  # fmt: skip
# What a result says about itself, and not about its region.
_BOOKKEEPING = ("from_name", "to_name", "origin", "readonly", "hidden", "parentID")


class _Result(Struct):
    type: str = ""
    id: str | int | None = None
    value: dict[str, Any] = {}
    original_width: float | None = None
    original_height: float | None = None


class _Annotation(Struct):
    result: list[dict[str, Any]] = []
    completed_by: Any = None
    model_version: Any = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    score: float | None = None


class _Task(Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []
    predictions: list[_Annotation | int] = []


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        tasks = _tasks(file)
        predicted = [[p for p in t.predictions if isinstance(p, _Annotation)] for t in tasks]
        use_predictions = not source.as_truth and any(predicted)
        by_labeller: dict[str, dict[str, _Annotation]] = defaultdict(dict)
        for task, predictions in zip(tasks, predicted, strict=True):
            image = _image_name(source, task, file)
            done = [each for each in task.annotations if not each.was_cancelled]
            used, unused = (predictions, done) if use_predictions else (done, predictions)
            for _ in unused:
                source.remark(
                    "annotation" if use_predictions else "prediction", "were not read. See", image
                )
            if not used and not use_predictions:
                source.remark(
                    "task", "were skipped or not yet labelled, and will not be used:", image
                )
            for annotation in used:
                name = _labeller(annotation)
                while image in by_labeller[name]:
                    name += "-again"
                by_labeller[name][image] = annotation
        for name in sorted(by_labeller, key=lambda each: each != _GROUND_TRUTH):
            marks = Collector()
            for image, annotation in by_labeller[name].items():
                _add_image(source, marks, file, image, annotation)
            yield Part(file, marks.boxes(), name)


def _tasks(file: Path) -> list[_Task]:
    schema: Any = list[dict[str, Any]] | dict[str, Any]
    document = read_json(file, schema, "Label Studio")
    listed = document if isinstance(document, list) else [document]
    whole = [task if "data" in task else _from_minimal(task) for task in listed]
    return converted(whole, list[_Task], str(file), "Label Studio")


def _from_minimal(row: dict[str, Any]) -> dict[str, Any]:
    """JSON-MIN has one row an annotation, with its regions under the name of their tool."""
    regions = [
        {"value": each, "type": next((key for key in each if key.endswith("labels")), "")}
        | {side: each.get(side) for side in ("original_width", "original_height")}
        for cell in row.values()
        if isinstance(cell, list)
        for each in cell
        if isinstance(each, dict)
    ]
    is_labelled = regions or row.get("annotation_id")
    annotation = {"completed_by": row.get("annotator"), "result": regions}
    return {"data": row, "annotations": [annotation] if is_labelled else []}


def _labeller(annotation: _Annotation) -> str:
    who = annotation.completed_by or annotation.model_version or "unnamed"
    if annotation.ground_truth:
        return _GROUND_TRUTH
    return str(who.get("email") or who.get("id") if isinstance(who, dict) else who)


def _image_name(source: Source, task: _Task, file: Path) -> str:
    texts = [each for each in task.data.values() if isinstance(each, str)]
    images = [text for text in texts if any(suffix in text.lower() for suffix in IMAGE_SUFFIXES)]
    # The same image is often given twice: as an address, and as a name.
    if "image" not in task.data and len({_file_name(source, e) for e in images or texts}) > 1:
        raise InputError(
            f"{file}: a task has several fields that may be its image: {some_of(task.data)}. "
            "Rename the right one to 'image'."
        )
    address = task.data.get("image") or next(iter(images or texts), None)
    if not isinstance(address, str):
        raise InputError(f"{file}: a task does not name exactly one image. Export it again.")
    return _image_path(source, address)


def _file_name(source: Source, address: str) -> str:
    return _image_path(source, address).rpartition("/")[2]


def _image_path(source: Source, address: str) -> str:
    if "://" in address or address.startswith("/data/"):
        parts = urlsplit(address)
        address = parse_qs(parts.query).get("d", [unquote(parts.path)])[0]
    folder, _, name = address.rpartition("/")
    if "/upload" in folder:
        # Label Studio puts eight random digits before an uploaded file's name.
        return name if source.knows(name) else _UPLOAD_PREFIX.sub("", name)
    return address


def _add_image(
    source: Source, marks: Collector, file: Path, image: str, annotation: _Annotation
) -> None:
    results = converted(
        annotation.result, list[_Result], f"{file}, image '{image}'", "Label Studio"
    )
    size = next(
        filter(None, (known_size(r.original_width, r.original_height) for r in results)), None
    )
    marks.image(image, size)
    # A region and what other tools say about it are several results with one id.
    regions: dict[object, list[int]] = defaultdict(list)
    for index, result in enumerate(results):
        regions[result.id or index].append(index)
    for number, indices in enumerate(regions.values(), 1):
        tools = [results[index].type.removesuffix("labels") for index in indices]
        if not (tool := next((each for each in tools if each in _TOOLS), None)):
            source.skip_shape(tools[0] or "label", image)
            continue
        place = f"{file}, image '{image}', region {number}"
        value = {key: each for index in indices for key, each in results[index].value.items()}
        attributes = {k: v for index in indices for k, v in _attributes(annotation.result[index])}
        if annotation.score is not None and not source.attributes.has_score(attributes):
            source.remark("region", "were given the score of the whole prediction. See", image)
            attributes["score"] = annotation.score
        traits = source.attributes.traits(attributes, place)
        _add(marks, place, tool, value, size or source.scale_of(image, file), traits)


def _attributes(result: dict[str, Any]) -> Iterator[tuple[str, object]]:
    """A result's further keys, and the answer of a tool such as Number or Choices, by its name."""
    meta = result.get("meta")
    stated = result | result.get("value", {}) | (meta if isinstance(meta, dict) else {})
    for key, value in stated.items():
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if key in ("number", "rating", "choices", "text"):
            yield str(result.get("from_name", key)), value
        elif key == "image_rotation":
            yield key, f"{value} degrees" if value else None
        elif not (
            key in (*_GEOMETRY, *_BOOKKEEPING, "type", "value", "meta") or key.endswith("labels")
        ):
            yield key, value


def _add(
    marks: Collector,
    place: str,
    tool: str,
    value: dict[str, Any],
    size: tuple[int, int],
    traits: Traits,
) -> None:
    def pixels(x: object, y: object) -> tuple[float, float]:
        across, down = in_pixels([machine_number(str(each), place) / 100 for each in (x, y)], size)
        return across, down

    def pair(x: str, y: str) -> tuple[float, float]:
        return pixels(value.get(x), value.get(y))

    names = next((v for k, v in value.items() if k.endswith("labels") and isinstance(v, list)), [])
    kind = category(", ".join(map(str, names)))
    degrees = machine_number(str(value.get("rotation") or 0), place)
    if tool == "rectangle":
        (x, y), (width, height) = pair("x", "y"), pair("width", "height")
        marks.box(place, kind, (x, y, x + width, y + height), degrees, (x, y), **traits)
    elif tool == "ellipse":
        outline = ellipse(*pair("x", "y"), *pair("radiusX", "radiusY"), degrees)
        marks.region(place, kind, outline, **traits)
    elif tool == "keypoint":
        marks.points(place, kind, pair("x", "y"), **traits)
    elif tool == "polygon":
        points = [pixels(*each[:2]) for each in value.get("points") or () if len(each) > 1]
        (marks.line if value.get("closed") is False else marks.region)(
            place, kind, points, **traits
        )
    else:
        marks.patch(place, kind, _brushed(value.get("rle"), size, place), (0, 0), **traits)


def _brushed(packed: Any, size: tuple[int, int], place: str) -> Array:
    """A brush stroke is RGBA pixels, packed as bits into repeated and literal runs."""
    width, height = require_size(size, place)
    position = 0

    def take(count: int) -> int:
        nonlocal position
        position += count
        return int(bits[position - count : position], 2)

    try:
        bits = "".join(f"{byte:08b}" for byte in bytes(list(packed)))
        total, word = take(32), take(5) + 1
        length_bits = [take(4) + 1 for _ in range(4)]
        if total != width * height * 4:
            raise ValueError
        painted, done = np.zeros(total, np.bool_), 0
        while done < total:
            repeats, length = take(1), take(length_bits[take(2)]) + 1
            values = [take(word) > 127 for _ in range(1 if repeats else length)]
            painted[done : (done := done + length)] = values
    except (ValueError, TypeError) as error:
        raise InputError(f"{place}: its brush stroke is damaged. Export it again.") from error
    return painted.reshape(height, width, 4)[..., 3]
