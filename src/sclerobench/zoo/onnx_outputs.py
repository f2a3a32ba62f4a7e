"""Recognising what an ONNX model's outputs for one image mean."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.opencv import cv2

Outputs = dict[str, Array]
Head = Literal["rtdetr", "end-to-end", "yolo-segment"]

_LARGEST_FRACTION = 1.5
_FRACTIONS = (
    "its boxes are fractions of the image. Export it to give pixels. For RT-DETR, write "
    "'head: rtdetr' in its settings file."
)


class Detector(NamedTuple):
    """What is known about a detector before its outputs are seen."""

    head: Head | None
    """None: the shapes of the outputs show their layout."""
    classes: int
    """0 where their number is not known."""
    score_floor: float
    nms_iou: float


class RawBoxes(NamedTuple):
    """In the pixels of the model's input."""

    xyxy: Array
    scores: Array
    labels: Array


def is_map(outputs: Outputs, input_size: tuple[int, ...]) -> bool:
    first = next(iter(outputs.values()))
    return first.ndim == 4 or first.shape[-2:] == input_size


def read_probabilities(outputs: Outputs, kind: str | None) -> Array:
    """The chance that each pixel is not background. `kind` None: tell logits by their range."""
    values = next(iter(outputs.values()))
    values = values[0] if values.ndim == 4 else values.reshape(-1, *values.shape[-2:])[:1]
    if values.shape[-1] < values.shape[0]:
        values = np.moveaxis(values, -1, 0)
    if values.dtype.kind != "f":
        labelled: Array = (values[0] > 0).astype(np.float32)
        return labelled
    values = values.astype(np.float32)
    if kind == "logits" or (kind is None and ((values < 0) | (values > 1)).any()):
        values = expit(values) if len(values) == 1 else softmax(values, axis=0)
    probability: Array = values[0] if len(values) == 1 else values[1:].sum(axis=0).clip(max=1)
    return probability


def read_boxes(outputs: Outputs, detector: Detector, input_size: tuple[int, ...]) -> RawBoxes:
    """NaN anywhere gives one box of NaN."""
    if any(np.isnan(each).any() for each in outputs.values() if each.dtype.kind == "f"):
        return RawBoxes(np.full((1, 4), np.nan), np.full(1, np.nan), np.zeros(1, dtype=int))
    first = next(iter(outputs.values()))
    found: RawBoxes | None
    if detector.head == "rtdetr":
        found = _queries(first, detector.classes, input_size)
    elif detector.head == "end-to-end" and first.ndim == 3 and first.shape[-1] >= 6:
        found = RawBoxes(first[0, :, :4], first[0, :, 4], first[0, :, 5])
    elif detector.head == "yolo-segment" and first.ndim == 3:
        found = _raw_yolo(first[:, : 4 + detector.classes], detector)
    else:
        found = _finished(outputs) or _raw_yolo(first, detector)
    if found is None:
        shapes = ", ".join(f"{name} {list(each.shape)}" for name, each in outputs.items())
        raise InputError(f"its outputs ({shapes}) are in no layout that docs/models.md lists.")
    # Outputs of a fixed length are filled up with rows of score 0.
    xyxy, scores, labels = (column[found.scores > 0].astype(float) for column in found)
    if len(xyxy) and xyxy.max() <= _LARGEST_FRACTION:
        raise InputError(_FRACTIONS)
    # A network may predict a box of negative size. It matches nothing, and so counts as false.
    xyxy[:, 2:] = np.maximum(xyxy[:, :2], xyxy[:, 2:])
    return RawBoxes(xyxy, scores, labels.astype(int))


def _queries(output: Array, classes: int, input_size: tuple[int, ...]) -> RawBoxes | None:
    """RT-DETR: centre and size as fractions, then a score and a class, or a score a class."""
    if output.ndim != 3:
        return None
    table = output[0].astype(float)
    centre, size = table[:, :2], table[:, 2:4]
    xyxy = np.hstack([centre - size / 2, centre + size / 2]) * np.tile(input_size[::-1], 2)
    if table.shape[1] == 6 and (table[:, 5] % 1 == 0).all():
        return RawBoxes(xyxy, table[:, 4], table[:, 5])
    if table.shape[1] <= 4 or classes not in (0, table.shape[1] - 4):
        return None
    return RawBoxes(xyxy, table[:, 4:].max(axis=1), table[:, 4:].argmax(axis=1))


def _finished(outputs: Outputs) -> RawBoxes | None:
    """Corners with their scores and classes, as further columns or further outputs."""
    tables = [n for n, a in outputs.items() if a.ndim in (2, 3) and a.shape[-1] in (4, 5, 6)]
    if not tables:
        return None
    # Batched scores of exactly 4 to 6 boxes look like a table too, but have a dimension less.
    name, rest = max(tables, key=lambda n: outputs[n].ndim), dict(outputs)
    table = _first_image(rest.pop(name), 2)
    columns = {n: _first_image(a, 1) for n, a in rest.items() if a.ndim == outputs[name].ndim - 1}
    columns = {n: a for n, a in columns.items() if len(a) == len(table)}
    labels = {n: a for n, a in columns.items() if a.dtype.kind != "f" or _names_classes(n)}
    scores = [*table.T[4:5], *(a for n, a in columns.items() if n not in labels)]
    label = [*table.T[5:6], *labels.values(), np.zeros(len(table))][0]
    if not scores or (label % 1).any():
        return None
    # Read as corners, most centres and sizes are inside out. Of real corners, only a few are.
    in_order = (table[:, 2:4] >= table[:, :2]).all(axis=1)
    are_corners = in_order.sum() >= 0.75 * len(table)
    return RawBoxes(table[:, :4], scores[0], label) if are_corners else None


def _raw_yolo(first: Array, detector: Detector) -> RawBoxes | None:
    """Centres and sizes for every anchor: in rows with objectness, or in columns without."""
    _, classes, floor, nms_iou = detector
    if first.ndim != 3 or first.dtype.kind != "f":
        return None
    table = first[0].astype(float)
    if table.shape[0] == 4 + classes or table.shape[0] < table.shape[1]:
        table, by_class = table.T, table.T[:, 4:]
    elif table[:, :4].max() <= _LARGEST_FRACTION:
        raise InputError(_FRACTIONS)
    elif not table[:, 5:].any():
        return None  # These are class numbers, not class scores.
    else:
        by_class = table[:, 4:5] * table[:, 5:]
    plausible = by_class.size and by_class.min() >= 0 and by_class.max() <= 1
    if not plausible or classes not in (0, by_class.shape[1]) or (table[:, 2:4] < 0).any():
        return None
    scores, labels = by_class.max(axis=1), by_class.argmax(axis=1)
    left_top, size = table[:, :2] - table[:, 2:4] / 2, table[:, 2:4]
    xywh = np.hstack([left_top, size])
    chosen = cv2.dnn.NMSBoxesBatched(
        xywh.tolist(), scores.tolist(), labels.tolist(), floor, nms_iou
    )
    kept = np.array(chosen, dtype=int)
    return RawBoxes(np.hstack([left_top, left_top + size])[kept], scores[kept], labels[kept])


def _first_image(array: Array, dimensions: int) -> Array:
    one: Array = array[0] if array.ndim > dimensions else array
    return one


def _names_classes(name: str) -> bool:
    return "label" in name.lower() or "class" in name.lower()
