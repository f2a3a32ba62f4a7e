"""The one way out: a data set to a file or folder that other tools, and we, can read."""

import shutil
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from sclerobench.core.annotations import Annotations
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.files import list_files, write_file
from sclerobench.core.names import fold, stem_key
from sclerobench.core.progress import track
from sclerobench.datasets.adapters.coco_writer import coco_json
from sclerobench.datasets.exporters import LAYOUTS, Layout, fitted, image_names, safe_stem
from sclerobench.datasets.formats import MANIFEST
from sclerobench.datasets.image_finder import full_path
from sclerobench.datasets.manifest import LABELLERS, Entry, Manifest, read_manifest
from sclerobench.datasets.outlines import size_of
from sclerobench.datasets.table_writer import write_table
from sclerobench.tasks.detection.annotations import Boxes


def write_dataset(
    dataset: Dataset, out: Path, to: str = "coco", *, images: bool = True, overwrite: bool = False
) -> list[str]:
    """Write all or nothing, and return notices of whatever the format cannot hold.

    An `out` that ends in .json is one COCO file. Any other is a folder, which also gets copies
    of the images, the further labellers, and a manifest of specimens and strata.
    """
    if to not in LAYOUTS:
        raise UnknownNameError("format to write", to, LAYOUTS)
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
    present = [each for each in out.rglob("*") if not each.is_dir()] if out.is_dir() else []
    if not out.is_dir() or not any(out.iterdir()):
        return
    if not overwrite:
        raise InputError(f"{out} is not empty. Choose another folder, or pass --overwrite.")
    ours = {*read_manifest(out).files, MANIFEST} if (out / MANIFEST).is_file() else set()
    names = (each.relative_to(out).as_posix() for each in present if each.name != ".DS_Store")
    if strangers := sorted(set(names) - ours):
        raise InputError(
            f"{out} holds files that sclerobench did not write: {some_of(strangers, 3)}. "
            "Move them, or choose another folder."
        )


def _write_one_file(dataset: Dataset, out: Path, to: str, overwrite: bool) -> list[str]:
    if to != "coco":
        raise InputError(f"{out}: only COCO is one JSON file. For {to}, name a folder.")
    boxes, notices = fitted(dataset.truth, to, out)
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
    layout, names = LAYOUTS[to], image_names(dataset.samples)
    renamed = {
        sample.id: msgspec.structs.replace(sample, id=name, file=name)
        for sample, name in zip(dataset.samples, names, strict=True)
    }
    named = dataset.with_samples(list(renamed.values()))
    notices = _write_marks(named, named.truth, folder, to)
    subfolders = {name: f"{n}-{safe_stem(name)}" for n, name in enumerate(dataset.labellers, 1)}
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
        return "labels" if marks.TASK == "classification" else "identity-table"
    return "yolo-score-last" if to == "yolo" and marks.has_scores else None


def _write_marks(dataset: Dataset, marks: Annotations, folder: Path, to: str) -> list[str]:
    marks, notices = fitted(replace(marks, notices=()), to, Path(dataset.name))
    parts = {}
    for split in dict.fromkeys(sample.split for sample in marks.samples):
        rows = [index for index, sample in enumerate(marks.samples) if sample.split == split]
        parts[split or ""] = marks.select(rows)
    LAYOUTS[to].write(parts, folder, dataset.simulated)
    return notices


def _copy_images(dataset: Dataset, folder: Path, layout: Layout) -> Sequence[str]:
    for sample in track(dataset.samples, "Copying images"):
        if sample.path:
            target = folder / layout.images.format(split=sample.split or ".") / sample.id
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(sample.path, target)
    missing = [sample.id for sample in dataset.samples if not sample.path]
    notice = f"{counted(len(missing), 'image')} not found, so not copied: {some_of(missing, 3)}."
    return [notice] if missing else []
