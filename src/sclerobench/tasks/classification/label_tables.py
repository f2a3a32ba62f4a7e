"""Tables with a row an image: its label, or a model's prediction and probabilities."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.join import find_samples
from sclerobench.core.names import one_spelling, sample_ids, split_named
from sclerobench.datasets.image_finder import ImageFinder
from sclerobench.datasets.numerals import MISSING, is_number
from sclerobench.datasets.table_columns import CLASS, PREDICTION, SCORE, Columns, Roles, headings_of
from sclerobench.datasets.tables import Table, column_key, read_table
from sclerobench.tasks.classification.annotations import NO_LABEL, Labels, class_key, class_name
from sclerobench.tasks.classification.probabilities import probability_roles, with_probabilities

_BLANK = MISSING - {"none"}
_TRUTH = ("truth", "ytrue", "true", "truelabel", "trueclass", "actual", "groundtruth")
_LABEL = (*CLASS, "classification", "target")
_LABELLER = re.compile(r"(labell?er|reader|expert|observer|annotator)(\d+|[a-z])")
_IDS = ("picname", "picture", "id", "name")
_FACTS = ("specimen", "split")
_MEASURED = ("egg", "status", "why", "strangeness", "heatmap")


def holds_labels(table: Table, columns: Columns | None) -> bool:
    """Whether a table in a folder is plainly its labels, and not just facts about the images."""
    named = {
        role for role, each in (columns or {}).items() if table.find(*headings_of(each)) is not None
    }
    roles = Roles(table, None, (), truth=True)
    return bool(named - {"image"} or roles.headed((*_TRUTH, "y", *PREDICTION, *_LABEL))) and (
        "image" in named or roles.image(*_IDS) is not None
    )


def read_label_tables(
    paths: Sequence[Path],
    images: Path | None,
    like: Labels | None,
    columns: Columns | None,
    *,
    by_person: bool = False,
) -> Dataset:
    """Predictions if `like` is given, else truth. So one table with y and y_hat serves as both."""
    own = (
        ("label", *_FACTS)
        if like is None
        else ("prediction", "score", *probability_roles(like.classes))
    )
    tables = [
        Roles(read_table(path), columns, ("image", *own), truth=like is None) for path in paths
    ]
    files = list(map(_files, tables))
    ids = iter(sample_ids([file for each in files for file in each]))
    parts: list[Labels] = []
    labellers: dict[str, list[Labels]] = {}
    places: dict[str | None, list[str]] = {}
    for roles, names in zip(tables, files, strict=True):
        table, samples = roles.table, [Sample(next(ids), name) for name in names]
        lines = [table.place(row) for row in range(len(table))]
        places.setdefault(None, []).extend(lines)
        if like is not None:
            parts.append(_predictions(roles, samples, like, by_person))
            continue
        facts = roles.unused() + [i for role in _FACTS if (i := roles.named.get(role)) is not None]
        chosen = _label_column(roles)
        facts = [column for column in facts if column != chosen and table.header[column]]
        split = split_named(table.path.stem) if len(tables) > 1 else None
        samples = _described(roles, samples, facts, ImageFinder(table.path, images), split)
        parts.append(Labels.from_names(samples, _names(table, chosen)))
        for column in facts:
            if _LABELLER.fullmatch(column_key(heading := table.header[column])):
                labels = Labels.from_names(samples, _names(table, column))
                labellers.setdefault(heading, []).append(labels)
                places.setdefault(heading, []).extend(lines)
    labels = _once_each(Labels.concatenate(parts), places[None])
    return Dataset(
        name=paths[0].stem,
        truth=_labelled(labels) if like is not None else _as_truth(labels, paths[0]),
        labellers={
            name: _labelled(_once_each(Labels.concatenate(each), places[name]))
            for name, each in labellers.items()
        },
    )


def _files(roles: Roles) -> list[str]:
    column = roles.required_image(*_IDS)
    if not len(roles.table):
        raise InputError(f"{roles.table.path} has a header and no rows.")
    return one_spelling(roles.table.texts(column))


def _label_column(roles: Roles) -> int:
    if (column := roles.find("label", _TRUTH, ("y", *_LABEL))) is not None:
        return column
    others = roles.unused(_FACTS)
    if len(others) != 1 or "label" in roles.named:
        raise roles.ask("label", "no column is headed 'label' or 'truth'")
    if roles.headed((*PREDICTION, *SCORE)) or roles.table.header[others[0]].startswith("p_"):
        problem = (
            f"{roles.listed(others)} is a heading of predictions, and no column holds the truth"
        )
        raise roles.ask("label", f"{problem}. Check that the two files are not swapped")
    return others[0]


def _names(table: Table, column: int) -> list[str | None]:
    """Numbers are spelled one way, so that 2, 2.0 and 2,0 are one class."""
    cells = table.texts(column)
    blank = _BLANK - {"-"} if "+" in cells else _BLANK
    texts = [None if text.lower() in blank else text for text in cells]
    if not all(map(is_number, filter(None, texts))):
        return texts
    values = table.numbers(column).tolist()
    return [text and class_name(repr(value)) for text, value in zip(texts, values, strict=True)]


def _predictions(roles: Roles, samples: list[Sample], like: Labels, by_person: bool) -> Labels:
    table = roles.table
    column = roles.find("prediction", PREDICTION, _LABEL if by_person else ())
    names = [None] * len(table) if column is None else _names(table, column)
    labels = with_probabilities(roles, Labels.from_names(samples, names), like, column)
    facts = {column_key(name) for sample in like.samples for name in sample.strata}
    if column is None and not labels.has_scores:
        return _only_classes(roles, samples, like, facts, by_person)
    if unused := roles.unused({*_TRUTH, "y", *_FACTS, *_MEASURED, *facts}):
        return labels.with_notices(
            f"{table.path.name}: not used: {roles.listed(unused)}. To use a class's probability, "
            f"pass {roles.flag} p_CLASS=HEADING."
        )
    return labels


def _only_classes(
    roles: Roles, samples: list[Sample], like: Labels, facts: set[str], by_person: bool
) -> Labels:
    """A table such as `image, label` is read only where it cannot be a copy of the truth."""
    others = roles.unused({*_FACTS, *facts.difference(_LABEL)})
    if len(others) != 1 or roles.headed((*_TRUTH, "y", *SCORE)) or "prediction" in roles.named:
        problem = "no column is headed 'prediction', or has a class's probability as 'p_CLASS'"
        raise roles.ask("prediction", problem)
    labels = Labels.from_names(samples, names := _names(roles.table, others[0]))
    truth = like.names
    pairs = [
        (class_key(name), class_key(truth[row] or ""))
        for row, at in enumerate(find_samples(like.samples, samples))
        if at >= 0 and (name := names[at])
    ]
    if pairs and not by_person and all(given == true for given, true in pairs):
        problem = f"{roles.listed(others)} is the same as the truth, so it may be a copy of it"
        raise roles.ask("prediction", problem)
    if all(map(is_number, labels.classes)) and not any(map(is_number, like.classes)):
        problem = (
            f"{roles.listed(others)} holds numbers, but the classes are {some_of(like.classes)}"
        )
        raise roles.ask("p_CLASS", problem)
    return labels


def _described(
    roles: Roles, samples: list[Sample], facts: list[int], finder: ImageFinder, split: str | None
) -> list[Sample]:
    """Add each image's path, specimen and split, and the `facts` columns as its strata."""
    table = roles.table
    specimens, splits = roles.texts("specimen"), roles.splits()
    return [
        msgspec.structs.replace(
            sample,
            path=finder.find(sample.file or "", table.path),
            specimen=specimen or None,
            split=own_split or split,
            strata={table.header[i]: row[i] for i in facts if row[i].lower() not in _BLANK},
        )
        for sample, row, specimen, own_split in zip(
            samples, table.rows, specimens, splits, strict=True
        )
    ]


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
            f"{path}: its column of labels is empty. Fill it, or name another with "
            "--column label=HEADING."
        )
    if blank := [labels.samples[row].id for row in np.flatnonzero(labels.label == NO_LABEL)]:
        notice = f"{path.name}: {counted(len(blank), 'image')} with no label left out"
        truth = truth.with_notices(f"{notice}: {some_of(blank)}.")
    lost = [sample.file for sample in truth.samples if sample.path is None]
    if 0 < len(lost) < len(truth.samples):
        notice = f"{path.name}: {counted(len(lost), 'labelled image')} not found"
        truth = truth.with_notices(f"{notice}: {some_of(lost)}.")
    return truth
