"""Tables with a row an image: its label, or a model's prediction and probabilities."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.labels import NO_LABEL, Labels, class_name
from sclerobench.core.naming import sample_ids
from sclerobench.datasets.labels import columns
from sclerobench.datasets.labels.probabilities import has_probabilities, with_probabilities
from sclerobench.datasets.locating import ImageFinder, split_named
from sclerobench.datasets.numerals import MISSING, is_number
from sclerobench.datasets.tables import Table, column_key, read_table

_BLANK = MISSING - {"none"}


def read_label_tables(
    paths: Sequence[Path], images: Path | None, like: Labels | None, column: str | None
) -> Dataset:
    """Predictions if `like` is given, else truth. So one table with y and y_hat serves as both."""
    tables = [read_table(path) for path in paths]
    keys = [_image_column(table) for table in tables]
    files = [table.texts(key) for table, key in zip(tables, keys, strict=True)]
    ids = iter(sample_ids([file for each in files for file in each]))
    parts: list[Labels] = []
    labellers: dict[str, list[Labels]] = {}
    for table, key, names in zip(tables, keys, files, strict=True):
        samples = [Sample(next(ids), name) for name in names]
        if like is not None:
            parts.append(_predictions(table, key, samples, like, column))
            continue
        headings = (*columns.TRUTH, *columns.EITHER)
        chosen = table.column(column) if column else columns.label_column(table, key, headings)
        split = split_named(table.path.stem) if len(tables) > 1 else None
        samples = _described(table, samples, {key, chosen}, ImageFinder(table.path, images), split)
        parts.append(Labels.from_names(samples, _names(table, chosen)))
        for index, heading in enumerate(table.header):
            if index != chosen and columns.LABELLER.fullmatch(column_key(heading)):
                labellers.setdefault(heading, []).append(
                    Labels.from_names(samples, _names(table, index))
                )
    places = [table.place(row) for table in tables for row in range(len(table))]
    labels = _once_each(Labels.concatenate(parts), places)
    return Dataset(
        name=paths[0].stem,
        truth=_labelled(labels) if like is not None else _as_truth(labels, paths[0]),
        labellers={
            name: _labelled(_once_each(Labels.concatenate(each), places))
            for name, each in labellers.items()
        },
    )


def _image_column(table: Table) -> int:
    if (key := columns.image_column(table)) is None:
        raise InputError(
            f"{table.path}: no column names the images. It has {some_of(table.header, 12)}. "
            "Call that one 'image'."
        )
    if not len(table):
        raise InputError(f"{table.path} has a header and no rows.")
    if "" in (names := table.texts(key)):
        raise InputError(f"{table.place(names.index(''))}: this row names no image.")
    return key


def _names(table: Table, column: int) -> list[str | None]:
    """Numbers are spelled one way, so that 2, 2.0 and 2,0 are one class."""
    cells = table.texts(column)
    blank = _BLANK - {"-"} if "+" in cells else _BLANK
    texts = [None if text.lower() in blank else text for text in cells]
    if not all(map(is_number, filter(None, texts))):
        return texts
    values = table.numbers(column).tolist()
    return [text and class_name(repr(value)) for text, value in zip(texts, values, strict=True)]


def _predictions(
    table: Table, key: int, samples: list[Sample], like: Labels, column: str | None
) -> Labels:
    chosen = table.column(column) if column else table.find(*columns.PREDICTION)
    if chosen is None and not has_probabilities(table, like):
        chosen = columns.label_column(table, key, (*columns.EITHER, *columns.TRUTH))
    # Beside probabilities, a column called 'label' may well be a copy of the truth.
    doubtful = table.find(*columns.EITHER) if chosen is None else None
    stated = doubtful if chosen is None else chosen
    names = [None] * len(table) if stated is None else _names(table, stated)
    labels = Labels.from_names(samples, names)
    return with_probabilities(table, labels, like, predicted_column=chosen)


def _described(
    table: Table, samples: list[Sample], used: set[int], finder: ImageFinder, split: str | None
) -> list[Sample]:
    """Add each image's path, and the other columns as its specimen, split and strata."""
    specimen, splits = table.find("specimen"), table.find("split")
    others = [(i, name) for i, name in enumerate(table.header) if name and i not in used]
    described = []
    for number, (sample, row) in enumerate(zip(samples, table.rows, strict=True)):
        if splits is not None and not (split := split_named(row[splits])):
            raise InputError(
                f"{table.place(number)}: the split '{row[splits]}' is not train, val or test."
            )
        described.append(
            msgspec.structs.replace(
                sample,
                path=finder.find(sample.file or "", table.path),
                specimen=None if specimen is None else row[specimen] or None,
                split=split,
                strata={name: row[i] for i, name in others if row[i].lower() not in _BLANK},
            )
        )
    return described


def _once_each(labels: Labels, places: list[str]) -> Labels:
    """A row that repeats another is dropped. One that contradicts it is an error."""
    first: dict[str, int] = {}
    table = labels.label[:, None] if labels.probability is None else labels.probability
    for row, sample in enumerate(labels.samples):
        earlier = first.setdefault(sample.id, row)
        if earlier != row and not (
            np.array_equal(table[row], table[earlier])
            and labels.label[row] == labels.label[earlier]
            and sample.split == labels.samples[earlier].split
        ):
            line = re.sub(".*, ", "", places[earlier])
            raise InputError(
                f"{places[row]}: '{sample.id}' is also on {line}, with other values. Keep one row "
                "an image, and give further readers the columns reader1, reader2 and so on."
            )
    if not (repeats := len(labels.samples) - len(first)):
        return labels
    notice = f"{counted(repeats, 'repeated row')} counted once."
    return labels.select(list(first.values())).with_notices(notice)


def _labelled(labels: Labels) -> Labels:
    return labels.select(np.flatnonzero(labels.label != NO_LABEL).tolist())


def _as_truth(labels: Labels, path: Path) -> Labels:
    truth = _labelled(labels)
    if not truth.samples:
        raise InputError(
            f"{path}: its column of labels is empty. Fill it, or name another"
            " with --format labels:COLUMN."
        )
    if blank := [labels.samples[row].id for row in np.flatnonzero(labels.label == NO_LABEL)]:
        notice = f"{path.name}: {counted(len(blank), 'image')} with no label left out"
        truth = truth.with_notices(f"{notice}: {some_of(blank)}.")
    lost = [sample.file for sample in truth.samples if sample.path is None]
    if 0 < len(lost) < len(truth.samples):
        notice = f"{path.name}: {counted(len(lost), 'labelled image')} not found"
        truth = truth.with_notices(f"{notice}: {some_of(lost)}.")
    return truth
