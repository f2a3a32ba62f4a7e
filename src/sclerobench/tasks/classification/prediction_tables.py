"""Tables of a model's classes and probabilities. A column whose meaning is in doubt is refused."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.join import find_samples
from sclerobench.datasets.numerals import is_number
from sclerobench.datasets.table_columns import PREDICTION, SCORE, Columns, Roles
from sclerobench.datasets.tables import column_key, read_table
from sclerobench.tasks.classification.annotations import (
    NO_LABEL,
    Labels,
    are_probabilities,
    class_key,
)
from sclerobench.tasks.classification.label_tables import (
    LABEL,
    TRUTH,
    LabelledTable,
    joined,
    labelled,
    labels_in,
    samples_of,
)

_OF_CLASS = re.compile(r"(?:p|prob|proba|probability|score|\.pred)[ _:.(-]+(.+?)\)?", re.IGNORECASE)
# What `bench measure` writes beside its predictions.
_MEASURED = (
    "egg",
    "status",
    "why",
    "flags",
    "message",
    "strangeness",
    "heatmap",
    *("boxleft", "boxtop", "boxright", "boxbottom"),
)
_PERCENT = re.compile(r"\s*[(\[]?%[)\]]?$")


def read_prediction_tables(
    paths: Sequence[Path], like: Labels, columns: Columns | None, *, by_person: bool
) -> Labels:
    """`like` is the truth. It may be in the same table, as with the columns `y` and `y_hat`."""
    own = ("image", "prediction", "score", *(f"p_{name}" for name in like.classes))
    tables = [Roles(read_table(path), columns, own, truth=False, shared=True) for path in paths]
    parts = [
        LabelledTable(roles.table, _predictions(roles, samples, like, by_person))
        for roles, samples in zip(tables, samples_of(tables), strict=True)
    ]
    return labelled(joined(parts))


def _predictions(roles: Roles, samples: list[Sample], like: Labels, by_person: bool) -> Labels:
    table = roles.table
    column = roles.find("prediction", PREDICTION, LABEL if by_person else ())
    if column is not None and not any(table.texts(column)):
        raise roles.ask("prediction", f"the column {roles.listed([column])} is empty")
    unstated = Labels.from_names(samples, [None] * len(table))
    stated = unstated if column is None else labels_in(table, column, samples)
    labels = _with_probabilities(roles, stated, like, column)
    facts = {column_key(name) for sample in like.samples for name in sample.strata}
    facts = {*facts.difference(LABEL), "specimen", "split"}
    if column is None and not labels.has_scores:
        roles.check_absent()
        return _only_column(roles, samples, like, facts, by_person)
    roles.check_absent({*TRUTH, "y", *LABEL, *_MEASURED})
    if unused := roles.unused({*TRUTH, "y", *_MEASURED, *facts}):
        return labels.with_notices(
            f"{table.path.name}: these columns are not used: {roles.listed(unused)}. If one is a "
            f"class's probability, pass {roles.flag} p_CLASS=HEADING."
        )
    return labels


def _only_column(
    roles: Roles, samples: list[Sample], like: Labels, facts: set[str], by_person: bool
) -> Labels:
    """A table such as `image, label` is read only where it cannot be a copy of the truth."""
    others = roles.unused(facts)
    if len(others) != 1 or roles.headed((*TRUTH, "y", *SCORE)) or "prediction" in roles.named:
        problem = "no column is headed 'prediction', or has a class's probability as 'p_CLASS'"
        raise roles.ask("prediction", problem)
    labels, heading = labels_in(roles.table, others[0], samples), roles.listed(others)
    if not by_person and _agree_everywhere(labelled(labels), like):
        raise roles.ask(
            "prediction", f"{heading} is the same as the truth, and may be a copy of it"
        )
    scores = {column_key(f"p_{name}") for name in like.classes} | set(SCORE)
    if not by_person and scores & {column_key(x) for each in like.samples[:1] for x in each.strata}:
        problem = "the truth has scores and this table has none, so the two files may be swapped"
        raise roles.ask("prediction", problem)
    if all(map(is_number, labels.classes)) and not any(map(is_number, like.classes)):
        problem = f"{heading} holds numbers, but the classes are {some_of(like.classes)}"
        raise roles.ask("p_CLASS", problem)
    return labels


def _agree_everywhere(labels: Labels, truth: Labels) -> bool:
    given, true = ([class_key(name or "") for name in side.names] for side in (labels, truth))
    rows = find_samples(labels.samples, truth.samples)
    same = [name == true[row] for name, row in zip(given, rows, strict=True) if row >= 0]
    return bool(same) and all(same)


def _class_probabilities(roles: Roles, like: Labels, *, needed: bool) -> dict[str, Floats]:
    """The columns such as `p_wild`, by class. They are `needed` where no prediction is given."""
    table, known = roles.table, set(map(class_key, like.classes))
    if named := {
        name: column
        for name in like.classes
        if (column := roles.named.get(f"p_{name}")) is not None
    }:
        return {name: table.scores(column) for name, column in named.items()}
    headings = {column: _PERCENT.sub("", table.header[column]) for column in roles.unused()}
    found = {i: match[1] for i, text in headings.items() if (match := _OF_CLASS.fullmatch(text))}
    if not found and known <= set(map(class_key, headings.values())):
        found = {i: text for i, text in headings.items() if class_key(text) in known}
    keys = [class_key(name) for name in found.values()]
    if known.isdisjoint(keys):
        if found and needed:
            raise InputError(
                f"{table.path}: {roles.listed(found)} is for the class "
                f"{some_of(map(repr, found.values()))}, but the true classes are "
                f"{some_of(like.classes)}. Use the same names on both sides, or name the column "
                f"with {roles.flag} p_CLASS=HEADING."
            )
        return {}
    if len(set(keys)) < len(keys):
        raise roles.ask("p_CLASS", f"two of {roles.listed(found)} are for one class")
    roles.take(found)
    return {name: table.scores(column) for column, name in found.items()}


def _with_probabilities(roles: Roles, stated: Labels, like: Labels, column: int | None) -> Labels:
    """Add the table's probabilities. With no `column` of predictions, they decide the class."""
    table, decide = roles.table, column is None
    by_class = _class_probabilities(roles, like, needed=decide)
    if by_class:
        roles.take(roles.headed(SCORE))
    elif column is not None and _are_chances_of_one(stated, like):
        by_class, decide = {"1": table.numbers(column)}, True
    elif column is not None and len(like.classes) == 2:
        by_class = _lone_score(roles, stated, like)
    if not by_class:
        return stated
    if len(by_class) == 1 and len(like.classes) == 2:
        ((name, values),) = by_class.items()
        by_class[next(x for x in like.classes if class_key(x) != class_key(name))] = 1 - values
    scored = Labels.from_probabilities(stated.samples, by_class)
    scores = np.column_stack(list(by_class.values()))
    answered = ~np.isnan(scores).all(axis=1) if decide else stated.label != NO_LABEL
    remedy = "Fix or remove the row."
    if ((scores < 0) | (scores > 1)).any():
        remedy = "Add (%) to the heading of percentages, or apply a softmax to raw outputs."
    elif lacking := [name for name in like.classes if scored.find(name) is None]:
        remedy = f"The truth also has {some_of(lacking)}. Add that column, or correct the labels."
    table.refuse(
        answered & ~are_probabilities(scores),
        f"the probabilities of {some_of(by_class)} must each lie from 0 to 1, and add up to 1",
        remedy,
    )
    scored = replace(scored, probability=np.nan_to_num(scores))
    if decide:
        return replace(scored, label=np.where(answered, scored.label, NO_LABEL))
    if strays := [name for name in stated.classes if scored.find(name) is None]:
        row = np.flatnonzero(stated.label == stated.find(strays[0]))[0]
        raise InputError(
            f"{table.place(row)}: the prediction '{strays[0]}' is none of the classes with a "
            f"probability ({some_of(by_class)})."
        )
    label = stated.on_classes(scored.classes).label
    for index, name in enumerate(scored.classes):
        own, others = (scores[answered & ((label == index) == x), index] for x in (True, False))
        if len(own) > 1 and len(others) > 1 and own.max() < others.min():
            raise InputError(
                f"{table.path}: the images that are called '{name}' have the lowest probability of "
                "being so. Check that each column of probabilities has the right class's name."
            )
    return replace(scored, label=label)


def _are_chances_of_one(stated: Labels, like: Labels) -> bool:
    """Whether the predictions of 0 or 1 were left unrounded."""
    others = set(stated.classes) - {"0", "1"}
    return (
        set(like.classes) == {"0", "1"}
        and bool(others)
        and all(is_number(name) and 0 < float(name) < 1 for name in others)
    )


def _lone_score(roles: Roles, stated: Labels, like: Labels) -> dict[str, Floats]:
    """A `score` is the confidence in each row's class, or one class's probability."""
    if (column := roles.find("score", SCORE)) is None:
        return {}
    values, given = roles.table.scores(column), stated.label != NO_LABEL
    if np.isnan(values).all():
        return {}
    readings = []
    if given.any() and all(like.find(name) is not None for name in stated.classes):
        second = stated.on_classes(like.classes).label == 1
        if not (values[given] < 0.5).any():
            readings.append({like.classes[1]: np.where(second, values, 1 - values)})
        ofs = values[given & ~second], values[given & second]
        for name, own, other in zip(like.classes, ofs, ofs[::-1], strict=True):
            if len(own) and len(other) and other.max() < own.min():
                readings.append({name: values})
    if len(readings) != 1:
        raise InputError(
            f"{roles.table.path}: of which class is {roles.listed([column])} the probability? "
            f"Say so with {roles.flag} p_{like.positive or like.classes[0]}=HEADING, or leave it "
            f"out with {roles.flag} score=none."
        )
    return readings[0]
