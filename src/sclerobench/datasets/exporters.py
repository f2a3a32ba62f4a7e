"""Where each format's tools expect its files, and what the format can hold."""

import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, counted
from sclerobench.core.files import write_file
from sclerobench.core.images import png_bytes
from sclerobench.core.names import IMAGE_SUFFIXES, fold, without_image_suffix
from sclerobench.datasets.adapters import imagej, voc, yolo
from sclerobench.datasets.adapters.coco_writer import coco_json
from sclerobench.datasets.outlines import outlined, painted
from sclerobench.datasets.table_writer import write_table
from sclerobench.datasets.tables import column_key
from sclerobench.tasks.classification.annotations import Labels
from sclerobench.tasks.detection.annotations import Boxes, Shape
from sclerobench.tasks.identity.annotations import NO_FRAME, Identities
from sclerobench.tasks.segmentation.annotations import Masks

_MOSTLY = 0.8
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.I)
_LONGEST_STEM_BYTES = 230


class Layout(NamedTuple):
    images: str
    write: Callable[[Mapping[str, Any], Path, bool], None]
    """Takes the marks by split ('' for none), the folder, and whether they are simulated."""


def image_names(samples: Sequence[Sample]) -> list[str]:
    """A plain file name for each sample's image. No two share a stem, even ignoring case."""
    names, taken = [], set[str]()
    for sample in samples:
        given = sample.path.name if sample.path else sample.file or ""
        suffix = "." + given.rpartition(".")[2]
        stem = first = safe_stem(without_image_suffix(sample.id))
        copy = 1
        while fold(stem) in taken:
            stem = f"{first}~{(copy := copy + 1)}"
        taken.add(fold(stem))
        names.append(stem + (suffix if suffix.lower() in IMAGE_SUFFIXES else ".jpg"))
    return names


def safe_stem(name: str) -> str:
    """A name that is one harmless path component."""
    return _UNSAFE.sub("_", name).encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore") or "_"


def _coco(parts: Mapping[str, Boxes], folder: Path, simulated: bool) -> None:
    for split, boxes in parts.items():
        content = coco_json(boxes, [each.id for each in boxes.samples], simulated=simulated)
        write_file(folder / split / "annotations.json", content)


def _file_for_each_image(
    parts: Mapping[str, Boxes],
    folder: Path,
    pattern: str,
    suffix: str,
    content: Callable[[Boxes], str | bytes],
) -> None:
    for split, boxes in parts.items():
        for one in boxes.each_sample():
            name = Path(one.samples[0].id).with_suffix(suffix)
            write_file(folder / pattern.format(split=split or ".") / name, content(one))


def _voc(parts: Mapping[str, Boxes], folder: Path, _: bool) -> None:
    _file_for_each_image(
        parts,
        folder,
        "{split}/Annotations",
        ".xml",
        lambda one: voc.voc_xml(one, one.samples[0].id),
    )


def _imagej(parts: Mapping[str, Boxes], folder: Path, _: bool) -> None:
    _file_for_each_image(parts, folder, "{split}/rois", ".zip", imagej.roi_zip)


def _yolo(parts: Mapping[str, Boxes], folder: Path, _: bool) -> None:
    _file_for_each_image(parts, folder, "labels/{split}", ".txt", yolo.label_text)
    folders = {each or "train": f"images/{each}".rstrip("/") for each in parts}
    for boxes in parts.values():
        write_file(folder / "data.yaml", yolo.data_yaml(boxes.classes, folders))


def _masks_in(pattern: str) -> Callable[[Mapping[str, Masks], Path, bool], None]:
    def write(parts: Mapping[str, Masks], folder: Path, _: bool) -> None:
        for split, masks in parts.items():
            for sample, mask in zip(masks.samples, masks.arrays, strict=True):
                if mask is not None:
                    suffix, content = _mask_file(mask)
                    name = Path(sample.id).with_suffix(suffix)
                    write_file(folder / pattern.format(split=split or ".") / name, content)

    return write


def _mask_file(mask: Array) -> tuple[str, bytes]:
    if mask.min() >= 0 and mask.max() < 2**16:
        return ".png", png_bytes(mask.astype(np.uint8 if mask.max() < 2**8 else np.uint16))
    stream = io.BytesIO()
    Image.fromarray(mask.astype(np.int32)).save(stream, "TIFF", compression="tiff_adobe_deflate")
    return ".tif", stream.getvalue()


def _table(parts: Mapping[str, Labels | Identities], folder: Path, _: bool) -> None:
    """A row an image, with all that is known about it."""
    rows: list[dict[str, object]] = []
    for marks in parts.values():
        for sample, own in zip(marks.samples, _own_columns(marks), strict=True):
            known = {"image": sample.id, **own, "split": sample.split, "specimen": sample.specimen}
            taken = {*map(column_key, known)}
            rows.append(
                known | {k: v for k, v in sample.strata.items() if column_key(k) not in taken}
            )
    header = [
        *dict.fromkeys(name for row in rows for name, value in row.items() if value is not None)
    ]
    write_table(folder / "labels.csv", header, ([row.get(name) for name in header] for row in rows))


def _own_columns(marks: Labels | Identities) -> list[dict[str, object]]:
    if isinstance(marks, Labels):
        return [{"label": name} for name in marks.names]
    return [
        {"individual": name, "track": each.track or None, "pool": each.pool or None}
        | {"frame": None if each.frame == NO_FRAME else each.frame}
        for name, each in zip(marks.individuals(), marks.sightings, strict=True)
    ]


LAYOUTS = {
    "coco": Layout("{split}/images", _coco),
    "voc": Layout("{split}/JPEGImages", _voc),
    "yolo": Layout("images/{split}", _yolo),
    "imagej": Layout("{split}/images", _imagej),
    "mmseg": Layout("img_dir/{split}", _masks_in("ann_dir/{split}")),
    "table": Layout("images/{split}", _table),
    "masks": Layout("{split}/images", _masks_in("{split}/masks")),
}


def fitted(marks: Annotations, to: str, origin: Path) -> tuple[Annotations, list[str]]:
    """The marks as the kind that the format holds, and notices of what that changes or loses."""
    marks = replace(marks, notices=())
    if (to == "table") != isinstance(marks, Labels | Identities):
        raise InputError(
            f"{origin} cannot be written as {to}: classes and identities go in a table, and boxes, "
            "outlines and masks in the other formats."
        )
    if isinstance(marks, Masks):
        marks = marks if to == "masks" else _as_class_indices(marks)
        marks = marks if to in ("masks", "mmseg") else outlined(marks)
    elif isinstance(marks, Boxes) and to in ("masks", "mmseg"):
        lost = _losses(marks, to)
        marks = painted(marks, origin).with_notices(*lost)
    if isinstance(marks, Boxes):
        marks = marks.with_notices(*_losses(marks, to))
    return marks, list(marks.notices)


def _as_class_indices(masks: Masks) -> Masks:
    """White on black becomes 1 on 0, since mmseg ignores 255 and stray greys are no classes."""
    if masks.ignore_value is not None:
        return masks
    arrays = [each for each in masks.arrays if each is not None]
    white = max((int(each.max(initial=0)) for each in arrays), default=0)
    whites = sum(np.count_nonzero(each == white) for each in arrays)
    if white not in (255, 65_535) or whites < _MOSTLY * sum(map(np.count_nonzero, arrays)):
        return masks
    indices = (
        None if each is None else (each > white / 2).astype(np.uint8) for each in masks.arrays
    )
    return replace(masks, arrays=tuple(indices)).with_notices(
        f"The masks are white on black: values above {white // 2:,} were written as class 1, and "
        "the rest as 0. To keep the values, use --to masks."
    )


def _losses(boxes: Boxes, to: str) -> list[str]:
    shapes = np.bincount([] if boxes.shape is None else boxes.shape, minlength=len(Shape))
    if to in ("voc", "yolo") and shapes[Shape.POINT] + shapes[Shape.LINE]:
        raise InputError(f"{to} holds only boxes, not points or lines. Use --to coco or imagej.")
    outlines = [] if boxes.outline is None else boxes.outline[boxes.shape == Shape.REGION]
    # ImageJ gets one polygon an object.
    intricate = sum("{" in text or text.count("[") > 2 for text in outlines if text)
    as_bounds = {"voc": shapes[Shape.REGION], "yolo": shapes[Shape.REGION], "imagej": intricate}
    unflagged = boxes.uncounted.sum() if to == "yolo" else 0
    crowds = boxes.crowd.sum() if to in ("voc", "imagej") and boxes.crowd is not None else 0
    unscored = len(boxes) if to in ("masks", "mmseg") and boxes.score is not None else 0
    return [
        f"In {to}, {counted(int(count), noun)} {what}."
        for count, noun, what in (
            (as_bounds.get(to, 0), "outline", "became the bounding box"),
            (
                unflagged,
                "difficult or crowd object",
                "will count like any other, which changes the scores",
            ),
            (crowds, "crowd", "became a single difficult object"),
            (unscored, "object", "lost the score"),
        )
        if count
    ]
