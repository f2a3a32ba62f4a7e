"""Which kind of class labels a path holds."""

from dataclasses import replace
from pathlib import Path

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import list_files
from sclerobench.core.names import IMAGE_SUFFIXES, sample_ids, split_named
from sclerobench.datasets.formats import recognise
from sclerobench.datasets.image_finder import split_among
from sclerobench.datasets.table_columns import Columns, has_marks
from sclerobench.datasets.tables import TABLE_SUFFIXES, read_table
from sclerobench.tasks.classification.annotations import Labels, class_name
from sclerobench.tasks.classification.label_tables import holds_labels, read_label_tables

FORMATS = _TABLE, _FOLDERS = "labels", "class-folders"


def read_labels(
    path: Path,
    format: str | None,
    images: Path | None,
    like: Labels | None,
    columns: Columns | None = None,
    *,
    by_person: bool = False,
) -> Dataset | None:
    """The truth, or predictions if `like` is the truth. None where the path holds boxes."""
    kind, _, column = (format or "").partition(":")
    if kind and kind.lower() not in FORMATS:
        return None
    role = "label" if like is None else "prediction"
    if column:
        columns = {role: column, **(columns or {})}
    if kind.lower() == _FOLDERS:
        return read_class_folders(path)
    if path.is_file():
        if not (kind or role in (columns or {}) or _is_table_without_boxes(path)):
            return None
        return read_label_tables([path], images, like, columns, by_person=by_person)
    if tables := _label_tables(path, columns):
        dataset = read_label_tables(tables, images or path, like, columns, by_person=by_person)
        notice = f"The labels are those in {some_of(each.name for each in tables)}."
        return replace(dataset, name=path.absolute().name).with_notices(notice)
    if kind:
        raise InputError(f"{path}: no table of labels in this folder. Name the file.")
    found = recognise(path, list_files(path), None, as_truth=like is None)
    # Images with no file of boxes among them are what the other tasks take for masks.
    return read_class_folders(path) if found.adapter == "masks" else None


def _is_table_without_boxes(file: Path) -> bool:
    if file.suffix.lower() not in TABLE_SUFFIXES:
        return False
    return not has_marks(read_table(file).header)


def _label_tables(folder: Path, columns: Columns | None) -> list[Path]:
    """One table at the top of the folder, or one for each split."""
    files = [
        file
        for file in sorted(folder.iterdir())
        if file.suffix.lower() in TABLE_SUFFIXES - {".txt"} and not file.name.startswith((".", "~"))
    ]
    tables = [
        f for f in files if _is_table_without_boxes(f) and holds_labels(read_table(f), columns)
    ]
    if len(tables) > 1 and not all(split_named(file.stem) for file in tables):
        raise InputError(
            f"{folder} holds several tables of labels: {some_of(each.name for each in tables)}. "
            "Name one."
        )
    return tables


def read_class_folders(root: Path) -> Dataset:
    """An image's class is its first folder that names no split. A folder below it is `folder`."""
    root = root.absolute()
    placed, loose = {}, []
    for file in list_files(root, IMAGE_SUFFIXES):
        parts = file.relative_to(root).parts[:-1]
        if folders := [part for part in parts if not split_named(part)]:
            placed[file] = (folders, split_among(parts))
        else:
            loose.append(file.name)
    if not placed:
        raise InputError(
            f"{root}: no class labels here. Put the images in a folder for each class, or give a "
            "table with the columns image and label."
        )
    files = [file.relative_to(root).as_posix() for file in placed]
    samples = [
        Sample(name, file, path=path, split=split, strata=_strata(folders))
        for name, file, (path, (folders, split)) in zip(
            sample_ids(files), files, placed.items(), strict=True
        )
    ]
    labels = Labels.from_names(samples, [class_name(each[0]) for each, _ in placed.values()])
    if loose:
        labels = labels.with_notices(
            f"{root.name}: {counted(len(loose), 'image')} in no class's folder left out: "
            f"{some_of(loose)}."
        )
    return Dataset(name=root.name, truth=labels)


def _strata(folders: list[str]) -> dict[str, str]:
    return {"folder": folders[1]} if len(folders) > 1 else {}
