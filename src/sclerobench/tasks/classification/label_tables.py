"""Tables with a row for each image, which gives its true class."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.names import one_spelling, sample_ids, split_named
from sclerobench.datasets.image_finder import ImageFinder
from sclerobench.datasets.numerals import MISSING, is_number
from sclerobench.datasets.table_columns import CLASS, PREDICTION, SCORE, Columns, Roles, headings_of
from sclerobench.datasets.tables import Table, column_key, read_table
from sclerobench.tasks.classification.annotations import NO_LABEL, Labels, class_name

TRUTH = ("truth", "ytrue", "true", "truelabel", "trueclass", "actual", "groundtruth")
LABEL = (*CLASS, "classification", "target")
"""Headings that programs use for the truth and for predictions alike."""
_LABELLER = re.compile(r"(labell?er|reader|expert|observer|annotator)(\d+|[a-z])")
_IDS = ("picname", "picture", "id", "name")
_BLANK = (MISSING - {"none"}) | {"?", "nan"}


class LabelledTable(NamedTuple):
    """The labels in one table, with a sample for each of its rows."""

    table: Table
    labels: Labels


def holds_labels(table: Table, columns: Columns | None) -> bool:
    """Whether a table in a folder is plainly its labels, and not just facts about the images."""
    named = {
        role for role, each in (columns or {}).items() if table.find(*headings_of(each)) is not None
    }
    roles = Roles(table, None, (), truth=True)
    has_labels = named - {"image"} or roles.headed((*TRUTH, "y", *LABEL, *PREDICTION))
    return bool(has_labels) and ("image" in named or roles.image(*_IDS) is not None)


def read_label_tables(
    paths: Sequence[Path], images: Path | None = None, columns: Columns | None = None
) -> Dataset:
    """One table, or one for each split. Columns such as `reader2` are further labellers."""
    own = ("image", "label", "specimen", "split")
    tables = [Roles(read_table(path), columns, own, truth=True) for path in paths]
    truth, labellers = [], defaultdict(list)
    for roles, samples in zip(tables, samples_of(tables), strict=True):
        table, others = roles.table, {*roles.unused(), *roles.named.values()}
        label = _label_column(roles)
        others -= {label, roles.named.get("image")}
        facts = {heading: i for i, heading in enumerate(table.header) if heading and i in others}
        split = split_named(table.path.stem) if len(tables) > 1 else None
        described = _described(roles, samples, facts, ImageFinder(table.path, images), split)
        truth.append(LabelledTable(table, labels_in(table, label, described)))
        for heading, column in facts.items():
            if _LABELLER.fullmatch(column_key(heading)):
                labellers[heading].append(LabelledTable(table, labels_in(table, column, described)))
    return Dataset(
        name=paths[0].stem,
        truth=_as_truth(joined(truth), paths[0]),
        labellers={name: labelled(joined(parts)) for name, parts in labellers.items()},
    )


def samples_of(tables: Sequence[Roles]) -> list[list[Sample]]:
    """A sample for each row of each table, with ids that tell all their images apart."""
    files = []
    for roles in tables:
        column = roles.required_image(*_IDS)
        if not len(roles.table):
            raise InputError(f"{roles.table.path} has a header and no rows.")
        files.append(one_spelling(roles.table.texts(column)))
    ids = iter(sample_ids([file for each in files for file in each]))
    return [[Sample(next(ids), file) for file in each] for each in files]


def labels_in(table: Table, column: int, samples: Sequence[Sample]) -> Labels:
    """Numbers are spelled one way, so that 2, 2.0 and 2,0 are one class."""
    cells = table.texts(column)
    blank = _BLANK - {"-"} if "+" in cells else _BLANK
    names = [None if text.lower() in blank else text for text in cells]
    if all(map(is_number, filter(None, names))):
        values = table.numbers(column).tolist()
        names = [name and class_name(repr(x)) for name, x in zip(names, values, strict=True)]
    return Labels.from_names(samples, names)


def joined(parts: Sequence[LabelledTable]) -> Labels:
    """A row that repeats another is dropped. One that contradicts it is an error."""
    labels = Labels.concatenate([part.labels for part in parts])
    rows = [(table, row) for table, _ in parts for row in range(len(table))]

    def values(index: int) -> tuple[object, ...]:
        scores = () if labels.probability is None else labels.probability[index]
        return labels.label[index], labels.samples[index].split, *scores

    first: dict[str, int] = {}
    for index, sample in enumerate(labels.samples):
        earlier = first.setdefault(sample.id, index)
        if earlier != index and values(index) != values(earlier):
            (table, row), (other, other_row) = rows[index], rows[earlier]
            where = "" if other is table else f" of {other.path.name}"
            raise InputError(
                f"{table.place(row)}: '{sample.id}' is also on line {other.lines[other_row]}"
                f"{where}, with other values. Keep one row for each image, and give further "
                "readers the columns reader1, reader2 and so on."
            )
    if not (repeats := len(labels.samples) - len(first)):
        return labels
    notice = f"Skipped {counted(repeats, 'repeated row')}."
    return labels.select(list(first.values())).with_notices(notice)


def labelled(labels: Labels) -> Labels:
    """Without the images whose cell is empty."""
    return labels.select(np.flatnonzero(labels.label != NO_LABEL).tolist())


def _label_column(roles: Roles) -> int:
    if (column := roles.find("label", TRUTH, ("y", *LABEL))) is not None:
        return column
    others = roles.unused()
    if len(others) != 1 or "label" in roles.named or roles.headed(("specimen", "split")):
        raise roles.ask("label", "no column is headed 'label' or 'truth'")
    if roles.headed((*PREDICTION, *SCORE)) or roles.table.header[others[0]].startswith("p_"):
        problem = f"{roles.listed(others)} holds predictions, so the two files may be swapped"
        raise roles.ask("label", problem)
    return others[0]


def _described(
    roles: Roles,
    samples: list[Sample],
    facts: dict[str, int],
    finder: ImageFinder,
    split: str | None,
) -> list[Sample]:
    """Add each image's path, specimen and split, and the columns of `facts` as its strata."""
    table = roles.table
    if any(splits := roles.splits()):
        table.refuse([each is None for each in splits], "it has no split, though other rows do")
    rows = zip(samples, table.rows, roles.texts("specimen"), splits, strict=True)
    return [
        msgspec.structs.replace(
            sample,
            path=finder.find(sample.file or "", table.path),
            specimen=specimen or None,
            split=own_split or split,
            strata={name: row[i] for name, i in facts.items() if row[i].lower() not in _BLANK},
        )
        for sample, row, specimen, own_split in rows
    ]


def _as_truth(labels: Labels, path: Path) -> Labels:
    truth = labelled(labels)
    if not truth.samples:
        raise InputError(
            f"{path}: its column of labels is empty. Fill it, or name another with "
            "--column label=HEADING."
        )
    if blank := [labels.samples[row].id for row in np.flatnonzero(labels.label == NO_LABEL)]:
        notice = f"{path.name}: left out {counted(len(blank), 'image')} with no label"
        truth = truth.with_notices(f"{notice}: {some_of(blank)}.")
    return truth.with_notices(*not_found(truth.samples))


def not_found(samples: Sequence[Sample]) -> list[str]:
    """A notice if only some images are missing. With none at all, the labels are only scored."""
    lost = [sample.file or sample.id for sample in samples if sample.path is None]
    if not 0 < len(lost) < len(samples):
        return []
    return [f"Could not find {counted(len(lost), 'labelled image')}: {some_of(lost)}."]
