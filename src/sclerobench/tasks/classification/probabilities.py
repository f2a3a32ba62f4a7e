"""The probabilities in a table of predictions. A column whose class is in doubt is refused."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, some_of
from sclerobench.datasets.numerals import is_number
from sclerobench.datasets.table_columns import SCORE, Roles
from sclerobench.tasks.classification.annotations import (
    NO_LABEL,
    Labels,
    are_probabilities,
    class_key,
)

_OF_CLASS = re.compile(r"(?:p|prob|proba|probability|score)[ _:.(-]+(.+?)\)?", re.IGNORECASE)
_PERCENT = re.compile(r"\s*[(\[]?%[)\]]?$")


def probability_roles(classes: Iterable[str]) -> dict[str, str]:
    """The class of each role `p_CLASS`."""
    return {f"p_{name}": name for name in classes}


def class_probabilities(roles: Roles, like: Labels, *, needed: bool) -> dict[str, Floats]:
    """The columns such as `p_wild`, by class. They are `needed` where no prediction is given."""
    table, known = roles.table, set(map(class_key, like.classes))
    if named := {
        name: column
        for role, name in probability_roles(like.classes).items()
        if (column := roles.named.get(role)) is not None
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


def with_probabilities(roles: Roles, stated: Labels, like: Labels, column: int | None) -> Labels:
    """Add the table's probabilities. With no `column` of predictions, they decide the class."""
    table, decide = roles.table, column is None
    by_class = class_probabilities(roles, like, needed=decide)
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
    table.refuse(
        answered & ~are_probabilities(scores),
        f"the probabilities of {some_of(by_class)} must each lie from 0 to 1, and add up to 1",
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
    return replace(scored, label=stated.on_classes(scored.classes).label)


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
