"""Label Studio's JSON and JSON-MIN exports: percentages, rotation and several labellers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec
import numpy as np
from msgspec import Struct

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.naming import IMAGE_SUFFIXES
from sclerobench.datasets.collecting import Collector, Traits, category, ellipse, known_size
from sclerobench.datasets.layouts import in_pixels
from sclerobench.datasets.numerals import machine_number
from sclerobench.datasets.parsing import read_json
from sclerobench.datasets.source import Part, Source

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
_GROUND_TRUTH = "ground-truth"


class _Result(Struct):
    type: str = ""
    id: str | int | None = None
    value: dict[str, Any] = {}
    original_width: float | None = None
    original_height: float | None = None
    score: float | None = None


class _Annotation(Struct):
    result: list[_Result] = []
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
                    "annotation" if use_predictions else "prediction", "not read, on", image
                )
            if not used and not use_predictions:
                source.remark("task", "skipped or not yet labelled, left out:", image)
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
    try:
        whole = [task if "data" in task else _from_minimal(task) for task in listed]
        return msgspec.convert(whole, list[_Task], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{file}: not valid Label Studio: {error}. Export it again.") from error


def _from_minimal(row: dict[str, Any]) -> dict[str, Any]:
    """JSON-MIN has one row an annotation, with its regions under the name of their tool."""
    regions = [
        {"value": each, "type": next((key for key in each if key.endswith("labels")), "")} | each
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
    images = (text for text in texts if any(suffix in text.lower() for suffix in IMAGE_SUFFIXES))
    address = task.data.get("image") or next(images, None) or next(iter(texts), None)
    if not isinstance(address, str):
        raise InputError(f"{file}: a task names no single image in its data. Export it again.")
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
    sizes = (known_size(r.original_width, r.original_height) for r in annotation.result)
    size = next(filter(None, sizes), None)
    marks.image(image, size)
    # A region and the label given to it by another tool are two results with one id.
    regions: dict[object, list[_Result]] = defaultdict(list)
    for number, result in enumerate(annotation.result):
        regions[result.id or number].append(result)
    for number, results in enumerate(regions.values(), 1):
        value = {key: each for result in results for key, each in result.value.items()}
        score = next((r.score for r in results if r.score is not None), annotation.score)
        tool = next((r.type for r in results if r.type != "labels"), "").removesuffix("labels")
        if tool in ("rectangle", "polygon", "ellipse", "keypoint", "brush"):
            place = f"{file}, image '{image}', region {number}"
            _add(
                marks, place, tool, value, size or source.scale_of(image, file), Traits(score=score)
            )
        else:
            source.pass_over(tool or "label", image)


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
    from sclerobench.datasets.rle import require_size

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
