"""Writes a data set as a file or folder that other tools can read, and names what is lost."""

import io
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.files import list_files, write_file
from sclerobench.core.images import png_bytes
from sclerobench.core.names import IMAGE_SUFFIXES, fold, stem_key, without_image_suffix
from sclerobench.core.progress import track
from sclerobench.datasets.adapters import imagej, voc, yolo
from sclerobench.datasets.adapters.coco import coco_json
from sclerobench.datasets.formats import MANIFEST
from sclerobench.datasets.image_finder import full_path
from sclerobench.datasets.manifest import LABELLERS, Entry, Manifest, own_manifest
from sclerobench.datasets.outlines import outlined, painted, size_of
from sclerobench.datasets.table_writer import write_table
from sclerobench.datasets.tables import column_key
from sclerobench.tasks.detection.annotations import Boxes, Shape
from sclerobench.tasks.segmentation.annotations import Masks

_MOSTLY = 0.8
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.I)
_LONGEST_STEM_BYTES = 230


class _Layout(NamedTuple):
    images: str
    write: Callable[[Mapping[str, Any], Path, bool], None]
    """Takes the marks by split ('' for none), the folder, and whether they are simulated."""


def write_dataset(
    dataset: Dataset, out: Path, to: str = "coco", *, images: bool = True, overwrite: bool = False
) -> list[str]:
    """Write all or nothing, and return notices of whatever the format cannot hold.

    An `out` that ends in .json is one COCO file. Any other is a folder, which also gets copies
    of the images, the further labellers, and a manifest of specimens and strata.
    """
    if to not in _LAYOUTS:
        raise UnknownNameError("format to write", to, _LAYOUTS)
    dataset = dataset.with_samples(
        [msgspec.structs.replace(sample, size=size_of(sample)) for sample in dataset.samples]
    )
    if out.suffix.lower() == ".json":
        return _write_one_file(dataset, out, to, overwrite)
    require_replaceable(out, overwrite)
    out = full_path(out)
    staging, old = (out.with_name(f".{uuid.uuid4().hex}.{what}") for what in ("partial", "old"))
    try:
        notices = _write_folder(dataset, staging, to, images)
        if out.is_dir() and not any(out.iterdir()):
            # It may be a mount point or somebody's working folder, so it is filled, not replaced.
            for child in list(staging.iterdir()):
                shutil.move(child, out)
            return notices
        if out.exists():
            out.rename(old)
        staging.rename(out)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return notices


def require_replaceable(out: Path, overwrite: bool) -> None:
    """Even with `overwrite`, only what we wrote earlier is ever removed."""
    if out.is_file() and out.suffix.lower() != ".json":
        raise InputError(f"{out} is a file, and a folder is needed. Choose another name.")
    if not out.is_dir() or not any(out.iterdir()):
        return
    if not overwrite:
        raise InputError(f"{out} is not empty. Choose another folder, or pass --overwrite.")
    ours = {*own_manifest(out).files, MANIFEST}
    present = (each for each in out.rglob("*") if not each.is_dir())
    names = (each.relative_to(out).as_posix() for each in present if each.name != ".DS_Store")
    if strangers := sorted(set(names) - ours):
        raise InputError(
            f"{out} holds files that sclerobench did not write: {some_of(strangers, 3)}. "
            "Move them, or choose another folder."
        )


def _write_one_file(dataset: Dataset, out: Path, to: str, overwrite: bool) -> list[str]:
    if to != "coco":
        raise InputError(f"{out}: only COCO is one JSON file. For {to}, name a folder.")
    boxes, notices = _fitted(dataset.truth, to, out)
    assert isinstance(boxes, Boxes)
    names = [_name_in_one_file(each.id, each.file, each.path) for each in boxes.samples]
    write_file(out, coco_json(boxes, names, simulated=dataset.simulated), overwrite=overwrite)
    if dataset.labellers:
        others = some_of(dataset.labellers)
        notices.append(f"One file holds one labeller. To keep {others} too, name a folder.")
    return notices


def _name_in_one_file(name: str, file: str | None, path: Path | None) -> str:
    """As the labels gave it, with a suffix and any folders that tell it from a namesake."""
    given = path.name if path and "/" not in (file or "") else file or name
    folders = name.rpartition("/")[0]
    return f"{folders}/{given}" if folders and "/" not in given.replace("\\", "/") else given


def _write_folder(dataset: Dataset, folder: Path, to: str, with_images: bool) -> list[str]:
    layout, names = _LAYOUTS[to], _image_names(dataset.samples)
    renamed = {
        sample.id: msgspec.structs.replace(sample, id=name, file=name)
        for sample, name in zip(dataset.samples, names, strict=True)
    }
    named = dataset.with_samples(list(renamed.values()))
    notices = _write_marks(named, named.truth, folder, to)
    subfolders = {name: f"{n}-{_safe_stem(name)}" for n, name in enumerate(dataset.labellers, 1)}
    for name, marks in dataset.labellers.items():
        kept = [index for index, sample in enumerate(marks.samples) if sample.id in renamed]
        marks = marks.on_samples([renamed[marks.samples[index].id] for index in kept], kept)
        notices += _write_marks(named, marks, folder / LABELLERS / subfolders[name], to)
    if changed := [old for old, new in renamed.items() if stem_key(new.id) != fold(old)]:
        notices.append(
            f"Renamed {counted(len(changed), 'image')} to be unique and valid on every system: "
            f"{some_of((f'{old} to {renamed[old].id}' for old in changed), 3)}."
        )
    if with_images:
        notices += _copy_images(named, folder, layout)
    rows = (
        [name, sample.id, sample.specimen, sample.split]
        for sample, name in zip(dataset.samples, names, strict=True)
    )
    if to != "table":
        write_table(folder / "samples.csv", ["image", "source", "specimen", "split"], rows)
    manifest = Manifest(
        format=_format_to_read(dataset.truth, to),
        simulated=dataset.simulated,
        images=[Entry(s.id, s.size, s.specimen, s.strata) for s in named.samples],
        labellers=subfolders,
        files=[file.relative_to(folder).as_posix() for file in list_files(folder)],
    )
    write_file(folder / MANIFEST, msgspec.json.encode(manifest))
    return list(dict.fromkeys(notices))


def _format_to_read(marks: Annotations, to: str) -> str | None:
    """The `--format` that the written files would otherwise need."""
    if to == "table":
        return marks.TABLE_FORMAT
    return "yolo-score-last" if to == "yolo" and marks.has_scores else None


def _write_marks(dataset: Dataset, marks: Annotations, folder: Path, to: str) -> list[str]:
    marks, notices = _fitted(marks, to, Path(dataset.name))
    parts = {}
    for split in dict.fromkeys(sample.split for sample in marks.samples):
        rows = [index for index, sample in enumerate(marks.samples) if sample.split == split]
        parts[split or ""] = marks.select(rows)
    _LAYOUTS[to].write(parts, folder, dataset.simulated)
    return notices


def _copy_images(dataset: Dataset, folder: Path, layout: _Layout) -> Sequence[str]:
    for sample in track(dataset.samples, "Copying images"):
        if sample.path:
            target = folder / layout.images.format(split=sample.split or ".") / sample.id
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(sample.path, target)
    missing = [sample.id for sample in dataset.samples if not sample.path]
    notice = f"Could not find {counted(len(missing), 'image')} to copy: {some_of(missing, 3)}."
    return [notice] if missing else []


def _image_names(samples: Sequence[Sample]) -> list[str]:
    """A plain file name for each sample's image. No two share a stem, even ignoring case."""
    names, taken = [], set[str]()
    for sample in samples:
        given = sample.path.name if sample.path else sample.file or ""
        suffix = "." + given.rpartition(".")[2]
        stem = first = _safe_stem(without_image_suffix(sample.id))
        copy = 1
        while fold(stem) in taken:
            stem = f"{first}~{(copy := copy + 1)}"
        taken.add(fold(stem))
        names.append(stem + (suffix if suffix.lower() in IMAGE_SUFFIXES else ".jpg"))
    return names


def _safe_stem(name: str) -> str:
    """A name that is one harmless path component."""
    return _UNSAFE.sub("_", name).encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore") or "_"


def _coco(parts: Mapping[str, Boxes], folder: Path, simulated: bool) -> None:
    for split, boxes in parts.items():
        content = coco_json(boxes, [each.id for each in boxes.samples], simulated=simulated)
        write_file(folder / split / "annotations.json", content)


def _voc(parts: Mapping[str, Boxes], folder: Path, _: bool) -> None:
    for path, one in _file_for_each_image(parts, folder, "{split}/Annotations", ".xml"):
        write_file(path, voc.voc_xml(one, one.samples[0].id))


def _imagej(parts: Mapping[str, Boxes], folder: Path, _: bool) -> None:
    for path, one in _file_for_each_image(parts, folder, "{split}/rois", ".zip"):
        write_file(path, imagej.roi_zip(one))


def _yolo(parts: Mapping[str, Boxes], folder: Path, _: bool) -> None:
    for path, one in _file_for_each_image(parts, folder, "labels/{split}", ".txt"):
        write_file(path, yolo.label_text(one))
    folders = {each or "train": f"images/{each}".rstrip("/") for each in parts}
    for boxes in parts.values():
        write_file(folder / "data.yaml", yolo.data_yaml(boxes.classes, folders))


def _file_for_each_image(
    parts: Mapping[str, Boxes], folder: Path, pattern: str, suffix: str
) -> Iterator[tuple[Path, Boxes]]:
    for split, boxes in parts.items():
        for one in boxes.each_sample():
            name = Path(one.samples[0].id).with_suffix(suffix)
            yield folder / pattern.format(split=split or ".") / name, one


def _masks(pattern: str, parts: Mapping[str, Masks], folder: Path, _: bool) -> None:
    for split, masks in parts.items():
        for sample, mask in zip(masks.samples, masks.arrays, strict=True):
            if mask is not None:
                suffix, content = _mask_file(mask)
                name = Path(sample.id).with_suffix(suffix)
                write_file(folder / pattern.format(split=split or ".") / name, content)


def _mask_file(mask: Array) -> tuple[str, bytes]:
    if mask.min() >= 0 and mask.max() < 2**16:
        return ".png", png_bytes(mask.astype(np.uint8 if mask.max() < 2**8 else np.uint16))
    import tifffile

    tifffile.imwrite(stream := io.BytesIO(), mask.astype(np.int32), compression="zlib")
    return ".tif", stream.getvalue()


def _table(parts: Mapping[str, Annotations], folder: Path, _: bool) -> None:
    """One row for each image, with all that is known about it."""
    rows: list[dict[str, object]] = []
    for marks in parts.values():
        for sample, own in zip(marks.samples, marks.table_cells(), strict=True):
            known = {"image": sample.id, **own, "split": sample.split, "specimen": sample.specimen}
            taken = {*map(column_key, known)}
            rows.append(
                known | {k: v for k, v in sample.strata.items() if column_key(k) not in taken}
            )
    header = [
        *dict.fromkeys(name for row in rows for name, value in row.items() if value is not None)
    ]
    write_table(folder / "labels.csv", header, ([row.get(name) for name in header] for row in rows))


_LAYOUTS = {
    "coco": _Layout("{split}/images", _coco),
    "voc": _Layout("{split}/JPEGImages", _voc),
    "yolo": _Layout("images/{split}", _yolo),
    "imagej": _Layout("{split}/images", _imagej),
    "mmseg": _Layout("img_dir/{split}", partial(_masks, "ann_dir/{split}")),
    "table": _Layout("images/{split}", _table),
    "masks": _Layout("{split}/images", partial(_masks, "{split}/masks")),
}


def _fitted(marks: Annotations, to: str, origin: Path) -> tuple[Annotations, list[str]]:
    """The marks as the kind that the format holds, and notices of what that changes or loses."""
    marks = replace(marks, notices=())
    if (to == "table") != bool(marks.TABLE_FORMAT):
        raise InputError(
            f"{origin} cannot be written as {to}. Boxes, outlines and masks need a format such as "
            "coco. Other labels need --to table."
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
    losses = (
        (as_bounds.get(to, 0), "outline", "became the bounding box"),
        (unflagged, "difficult or crowd object", "will count like any other, so scores change"),
        (crowds, "crowd", "became a single difficult object"),
        (unscored, "object", "lost the score"),
    )
    return [f"In {to}, {counted(int(n), noun)} {what}." for n, noun, what in losses if n]
