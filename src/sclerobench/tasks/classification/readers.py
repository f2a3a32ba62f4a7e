"""Reads the class labels at a path: a table, or a folder for each class."""

import re
from collections.abc import Callable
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
from sclerobench.datasets.tables import TABLE_SUFFIXES, Table, read_table, tables_in
from sclerobench.tasks.classification.annotations import Labels, class_name
from sclerobench.tasks.classification.cutouts import without_backgrounds
from sclerobench.tasks.classification.label_tables import holds_labels, read_label_tables
from sclerobench.tasks.classification.prediction_tables import read_prediction_tables

_TABLE, _FOLDERS = "labels", "class-folders"
_PUBLISHED: dict[str, Callable[[Path], Dataset]] = {
    "herring-cutouts": lambda folder: without_backgrounds(read_class_folders(folder)),
    "smartdots-names": lambda folder: _read_smartdots_names(folder),
    "salmon-predictions": lambda folder: read_label_tables([folder / "y_pred_oppdrett.csv"]),
}
"""The layouts of public data sets, which their cards name."""
FORMATS = (_TABLE, _FOLDERS, *_PUBLISHED)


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
    if kind.lower() in _PUBLISHED:
        return _PUBLISHED[kind.lower()](path)
    if kind.lower() == _FOLDERS:
        return read_class_folders(path)
    role = "label" if like is None else "prediction"
    columns = {**({role: column} if column else {}), **(columns or {})}

    def read(tables: list[Path], images: Path | None) -> Dataset:
        if like is None:
            return read_label_tables(tables, images, columns)
        predictions = read_prediction_tables(tables, like, columns, by_person=by_person)
        return Dataset(name=path.stem, truth=predictions)

    if path.is_file():
        is_table = path.suffix.lower() in TABLE_SUFFIXES
        if kind or (is_table and (role in columns or not _has_marks(read_table(path), columns))):
            return read([path], images)
        return None
    if tables := _label_tables(path, columns):
        notice = f"The labels are those in {some_of(each.name for each in tables)}."
        return replace(read(tables, images or path), name=path.absolute().name).with_notices(notice)
    if kind:
        raise InputError(f"{path}: there is no table of labels in this folder. Name the file.")
    found = recognise(path, list_files(path), None, as_truth=like is None)
    # Images with no file of boxes among them are what the other tasks take for masks.
    return read_class_folders(path) if found.adapter == "masks" else None


def _has_marks(table: Table, columns: Columns) -> bool:
    return has_marks([*table.header, *columns])


def _label_tables(folder: Path, columns: Columns) -> list[Path]:
    """One table at the top of the folder, or one for each split."""
    paths = [
        table.path
        for table in tables_in(folder)
        if not _has_marks(table, columns) and holds_labels(table, columns)
    ]
    if len(paths) > 1 and not all(split_named(file.stem) for file in paths):
        raise InputError(
            f"{folder} holds several tables of labels: {some_of(each.name for each in paths)}. "
            "Name one."
        )
    return paths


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
            f"{root} holds no class labels. Put the images in a folder for each class, or give "
            "a table with the columns image and label."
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
            f"{root.name}: left out {counted(len(loose), 'image')} outside the class folders: "
            f"{some_of(loose)}."
        )
    return Dataset(name=root.name, truth=labels)


def _read_smartdots_names(root: Path) -> Dataset:
    """Images named `species_age_year_exchange_id`, each of one fish."""
    samples, ages = [], []
    for path in list_files(root, IMAGE_SUFFIXES):
        if not (name := re.fullmatch(r"[^_]+_(\d+)_\d{4}_(\d+)_.+", path.stem)):
            raise InputError(
                f"{path}: the name does not have the form species_age_year_exchange_id."
            )
        strata = {"exchange": name[2]}
        samples.append(Sample(path.stem, path.name, path=path, specimen=path.stem, strata=strata))
        ages.append(name[1])
    return Dataset(name=root.name, truth=Labels.from_names(samples, ages))


def _strata(folders: list[str]) -> dict[str, str]:
    return {"folder": folders[1]} if len(folders) > 1 else {}
