"""Models in ONNX files. docs/models.md lists the layouts that are understood."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import yaml

from sclerobench.catalog.cards import ModelCard, Strict
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, SetupError
from sclerobench.core.files import read_bytes
from sclerobench.core.opencv import cv2
from sclerobench.core.progress import notify
from sclerobench.core.settings import current_settings
from sclerobench.zoo.model import Detections
from sclerobench.zoo.onnx_outputs import (
    Detector,
    Head,
    RawBoxes,
    is_map,
    read_boxes,
    read_probabilities,
)
from sclerobench.zoo.pixels import on_byte_scale, with_channels

_INPUT_TYPES = {"uint8": np.uint8, "float16": np.float16, "float": np.float32, "double": np.float64}
_LETTERBOX_GREY = 114
_NMS_IOU, _ULTRALYTICS_NMS_IOU = 0.45, 0.7
_PROVIDERS = {"cuda": "CUDAExecutionProvider", "mps": "CoreMLExecutionProvider"}
_MAX_SETTINGS_BYTES = 2**20


class Settings(Strict, frozen=True, kw_only=True):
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
    head: Head | None = None
    size: tuple[int, int] | None = None
    """The height and width that an image is brought to, where the input's own size is free."""
    score_floor: float = 0.01
    nms_iou: float | None = None
    """This and the floor apply to raw YOLO output, whose boxes are not yet suppressed."""


class OnnxModel:
    def __init__(self, path: Path, settings: Settings | None = None) -> None:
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
        detector = Detector(settings.head, len(settings.classes), settings.score_floor, nms_iou)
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

    def _settings_beside(self) -> Settings:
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
        return Settings()

    def _completed(self, settings: Settings) -> Settings:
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


def _ultralytics_head(metadata: dict[str, str]) -> Head | None:
    # Exports that are too old to name their head name the model's file in their description.
    if re.search("rt-?detr", metadata.get("head") or metadata.get("description", ""), re.I):
        return "rtdetr"
    if metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", ""):
        return "end-to-end"
    return "yolo-segment" if metadata.get("task") == "segment" else None


def load(card: ModelCard, weights: Path | None) -> OnnxModel:
    if weights is None:
        raise InputError(f"The card of {card.name} must name its ONNX file as `weights`.")
    return OnnxModel(weights, _checked(card.options, card.name) if card.options else None)


def _checked(values: object, source: object) -> Settings:
    try:
        return msgspec.convert(values or {}, Settings)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}: not valid ONNX settings: {error}") from error


def _open(path: Path) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise SetupError("ONNX models need onnxruntime: pip install onnxruntime") from error
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Failures reach us as exceptions.
    asked = current_settings().device
    kind, _, number = (asked or "cuda").partition(":")
    providers: list[Any] = ["CPUExecutionProvider"]
    if (wanted := _PROVIDERS.get(kind)) in onnxruntime.get_available_providers():
        providers.insert(0, (wanted, {"device_id": number} if number else {}))
    try:
        session = onnxruntime.InferenceSession(path, options, providers=providers)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise InputError(
            f"{path}: truncated, or not a model that can run ({_brief(error)})."
        ) from error
    if asked and wanted and wanted not in session.get_providers():
        notify(f"{path.name} runs on the CPU, because this onnxruntime cannot use {asked}.")
    return session


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
