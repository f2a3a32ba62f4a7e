"""Models in ONNX files. docs/models.md lists the layouts that are understood."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
import onnxruntime
import yaml
from scipy.special import expit, softmax

from sclerobench.catalog.cards import ModelCard, Strict
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.files import read_bytes
from sclerobench.core.opencv import cv2
from sclerobench.core.progress import notify
from sclerobench.core.settings import current_settings
from sclerobench.zoo.compact import session_options
from sclerobench.zoo.model import Detections
from sclerobench.zoo.pixels import on_byte_scale, with_channels

_INPUT_TYPES = {"uint8": np.uint8, "float16": np.float16, "float": np.float32, "double": np.float64}
_LETTERBOX_GREY = 114
_NMS_IOU, _ULTRALYTICS_NMS_IOU = 0.45, 0.7
_PROVIDERS = {"cuda": "CUDAExecutionProvider", "mps": "CoreMLExecutionProvider"}
_MAX_SETTINGS_BYTES = 2**20

Outputs = dict[str, Array]
HeadKind = Literal["rtdetr", "end-to-end", "yolo-segment"]
_LARGEST_FRACTION = 1.5
_FRACTIONS = (
    "its boxes are fractions of the image. Export it to give pixels. For RT-DETR, write "
    "'head: rtdetr' in its settings file."
)


class OnnxSettings(Strict, frozen=True, kw_only=True):
    """What an ONNX file cannot say about itself: a card's options, or MODEL.onnx.yaml."""

    version: Literal[1] = 1
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (255.0,)
    """A float input is (pixel - mean) / std, with pixels from 0 to 255."""
    colour: Literal["rgb", "bgr"] = "rgb"
    fit: Literal["stretch", "letterbox"] | None = None
    """How an image is brought to a fixed input size."""
    multiple: int | None = None
    """A free input size is padded to a multiple of this."""
    output: Literal["logits", "probabilities"] | None = None
    """Of a segmenter."""
    classes: tuple[str, ...] = ()
    head: HeadKind | None = None
    size: tuple[int, int] | None = None
    """The height and width that an image is brought to, where the input's own size is free."""
    score_floor: float = 0.01
    nms_iou: float | None = None
    """This and the floor apply to raw YOLO output, whose boxes are not yet suppressed."""


class DetectorLayout(NamedTuple):
    """What is known about a detector before its outputs are seen."""

    head: HeadKind | None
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


class OnnxModel:
    def __init__(self, path: Path, settings: OnnxSettings | None = None) -> None:
        self.path = path
        self.session = _open(path)
        inputs = self.session.get_inputs()
        kind = inputs[0].type.removeprefix("tensor(").removesuffix(")") if inputs else ""
        if len(inputs) != 1 or len(inputs[0].shape) not in (3, 4) or kind not in _INPUT_TYPES:
            found = ", ".join(f"{each.name} {each.type} {each.shape}" for each in inputs)
            raise InputError(f"{path}: it must take one image as its only input, not: {found}.")
        self.input, self.dtype = inputs[0], _INPUT_TYPES[kind]
        sides = [side if isinstance(side, int) and side > 0 else None for side in self.input.shape]
        self.batch = (sides[0] or 1) if len(sides) == 4 else None
        self.channels_last = sides[-3] not in (1, 3) and sides[-1] in (1, 3)
        self.channels = sides[-1 if self.channels_last else -3] or 3
        self.size = sides[-3:-1] if self.channels_last else sides[-2:]
        self.metadata: dict[str, str] = self.session.get_modelmeta().custom_metadata_map
        self.from_ultralytics = {"names", "stride"} <= set(self.metadata)
        self.settings = self._completed(settings or self._settings_beside())
        self.labels_seen: set[int] = set()

    def predict(self, images: Sequence[Array]) -> list[Any]:
        return [self._predict(image) for image in images]

    def _predict(self, image: Array) -> Detections | Array:
        pixels, (left, top, width, height) = self._fitted(image)
        outputs = self._run(pixels)
        settings = self.settings
        if settings.head is None and is_map(outputs, pixels.shape[:2]):
            whole = cv2.resize(read_probabilities(outputs, settings.output), pixels.shape[1::-1])
            return cv2.resize(whole[top : top + height, left : left + width], image.shape[1::-1])
        nms_iou = _NMS_IOU if settings.nms_iou is None else settings.nms_iou
        detector = DetectorLayout(
            settings.head, len(settings.classes), settings.score_floor, nms_iou
        )
        try:
            boxes = read_boxes(outputs, detector, pixels.shape[:2])
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        limits = np.tile(image.shape[1::-1], 2)
        xyxy = (boxes.xyxy - [left, top] * 2) * limits / ([width, height] * 2)
        return Detections(xyxy.clip(0, limits), boxes.scores, self._names(boxes))

    def _fitted(self, image: Array) -> tuple[Array, tuple[int, int, int, int]]:
        """The input's pixels, and the left, top, width and height of the image within them."""
        pixels = with_channels(image, self.channels)
        own = np.array(pixels.shape[:2])
        wanted = zip(self.size, self.settings.size or (np.nan, np.nan), strict=True)
        ratios = np.array([fixed or stated for fixed, stated in wanted]) / own
        if self.settings.fit == "letterbox" and not np.isnan(ratios).all():
            ratios[:] = np.nanmin(ratios)
        inner = np.maximum(1, np.round(own * np.nan_to_num(ratios, nan=1))).astype(int)
        rounded = inner + -inner % (self.settings.multiple or 1)
        outer = np.array([side or free for side, free in zip(self.size, rounded, strict=True)])
        letterbox = self.settings.fit == "letterbox"
        before = (outer - inner) // 2 * letterbox
        resized = cv2.resize(pixels, inner[::-1].tolist()).reshape(*inner, self.channels)
        margins = [*zip(before, outer - inner - before, strict=True), (0, 0)]
        padded = np.pad(
            on_byte_scale(resized), margins, constant_values=_LETTERBOX_GREY * letterbox
        )
        return padded, (before[1], before[0], inner[1], inner[0])

    def _run(self, pixels: Array) -> dict[str, Array]:
        if self.settings.colour == "bgr":
            pixels = pixels[..., ::-1]
        if self.dtype == np.uint8:
            pixels = pixels.round()
        else:
            pixels = (pixels - np.array(self.settings.mean)) / np.array(self.settings.std)
        tensor = pixels if self.channels_last else pixels.transpose(2, 0, 1)
        tensor = tensor if self.batch is None else np.stack([tensor] * self.batch)
        try:
            values = self.session.run(None, {self.input.name: tensor.astype(self.dtype, order="C")})
        except Exception as error:  # onnxruntime's errors share no base class.
            raise InputError(
                f"{self.path}: it fails on an input of shape {tensor.shape} ({_brief(error)}). If "
                f"sides must be multiples of 32, put 'multiple: 32' in {self.path.name}.yaml."
            ) from error
        names = [output.name for output in self.session.get_outputs()]
        return {name: np.asarray(value) for name, value in zip(names, values, strict=True)}

    def _names(self, boxes: RawBoxes) -> list[str] | None:
        classes = self.settings.classes
        self.labels_seen.update(boxes.labels[np.isfinite(boxes.scores)].tolist())
        if len(classes) <= 1 and len(self.labels_seen) <= 1:
            return None
        if not self.labels_seen <= set(range(len(classes))):
            raise InputError(
                f"{self.path}: it finds the classes {sorted(self.labels_seen)}. Name them, "
                f"from class 0 on, in {self.path.name}.yaml: 'classes: [first, second]'."
            )
        return [classes[label] for label in boxes.labels]

    def _settings_beside(self) -> OnnxSettings:
        beside = self.path.with_name(f"{self.path.name}.yaml")
        if beside.exists():
            try:
                return _checked(yaml.safe_load(read_bytes(beside, _MAX_SETTINGS_BYTES)), beside)
            except yaml.YAMLError as error:
                raise InputError(f"{beside}: not valid YAML: {_brief(error)}") from error
        if self.dtype != np.uint8 and not self.from_ultralytics:
            notify(
                f"{self.path.name} is given {'grey' if self.channels == 1 else 'RGB'} values from "
                f"0 to 1. If it was trained on others, set `mean` and `std` in {beside.name}."
            )
        return OnnxSettings()

    def _completed(self, settings: OnnxSettings) -> OnnxSettings:
        """Fill in what Ultralytics' exports say about themselves."""
        if not {len(settings.mean), len(settings.std)} <= {1, self.channels} or 0 in settings.std:
            raise InputError(f"{self.path}: give `mean` and a non-zero `std` for each channel.")
        metadata = self.metadata
        if metadata.get("task", "detect") not in ("detect", "segment") and "stride" in metadata:
            raise InputError(f"{self.path}: a YOLO '{metadata['task']}' model is not a detector.")
        if not self.from_ultralytics:
            return settings
        try:
            names = ast.literal_eval(metadata["names"])
            classes = tuple(map(str, names.values() if isinstance(names, dict) else names))
            stride = int(metadata["stride"])
            size = msgspec.json.decode(metadata.get("imgsz", "null"), type=tuple[int, int] | None)
        except (SyntaxError, TypeError, ValueError, msgspec.DecodeError) as error:
            raise InputError(
                f"{self.path}: its `names`, `stride` or `imgsz` cannot be read. Export it again."
            ) from error
        head = settings.head or _ultralytics_head(metadata)
        return msgspec.structs.replace(
            settings,
            classes=settings.classes or classes,
            head=head,
            size=settings.size or size,
            fit=settings.fit or ("stretch" if head == "rtdetr" else "letterbox"),
            multiple=settings.multiple or stride,
            nms_iou=_ULTRALYTICS_NMS_IOU if settings.nms_iou is None else settings.nms_iou,
        )


def load(card: ModelCard, weights: Path | None) -> OnnxModel:
    if weights is None:
        raise InputError(f"The card of {card.name} must name its ONNX file as `weights`.")
    return OnnxModel(weights, _checked(card.options, card.name) if card.options else None)


def _ultralytics_head(metadata: dict[str, str]) -> HeadKind | None:
    # Exports that are too old to name their head name the model's file in their description.
    if re.search("rt-?detr", metadata.get("head") or metadata.get("description", ""), re.I):
        return "rtdetr"
    if metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", ""):
        return "end-to-end"
    return "yolo-segment" if metadata.get("task") == "segment" else None


def _checked(values: object, source: object) -> OnnxSettings:
    try:
        return msgspec.convert(values or {}, OnnxSettings)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}: not valid ONNX settings: {error}") from error


def _open(path: Path) -> Any:
    asked = current_settings().device
    kind, _, number = (asked or "cuda").partition(":")
    providers: list[Any] = ["CPUExecutionProvider"]
    if (wanted := _PROVIDERS.get(kind)) in onnxruntime.get_available_providers():
        providers.insert(0, (wanted, {"device_id": number} if number else {}))
    try:
        session = onnxruntime.InferenceSession(path, session_options(), providers=providers)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise InputError(
            f"{path}: it is truncated, or is not a model that can run ({_brief(error)})."
        ) from error
    if asked and wanted and wanted not in session.get_providers():
        notify(f"{path.name} runs on the CPU, because this onnxruntime cannot use {asked}.")
    return session


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200]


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


def read_boxes(outputs: Outputs, detector: DetectorLayout, input_size: tuple[int, ...]) -> RawBoxes:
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
        raise InputError(
            f"its outputs ({shapes}) have no layout that can be read. See docs/models.md."
        )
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


def _raw_yolo(first: Array, detector: DetectorLayout) -> RawBoxes | None:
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
