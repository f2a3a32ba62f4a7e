"""The probabilities in a table of predictions. A column whose class is in doubt is refused."""

import re
from dataclasses import replace

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.labels import NO_LABEL, Labels, are_probabilities, class_key
from sclerobench.datasets.numerals import is_number
from sclerobench.datasets.table_columns import SCORE
from sclerobench.datasets.tables import Table

_OF_CLASS = re.compile(r"(?:p|prob|proba|probability|score)[ _:.(-]+(.+?)\)?", re.IGNORECASE)


def has_probabilities(table: Table, like: Labels) -> bool:
    return bool(_class_columns(table, like)) or table.find(*SCORE) is not None


def with_probabilities(
    table: Table, stated: Labels, like: Labels, *, predicted_column: int | None
) -> Labels:
    """Add the table's probabilities. Without a `predicted_column`, they decide the class."""
    numbers = {name: table.numbers(index) for name, index in _class_columns(table, like).items()}
    decide = predicted_column is None
    if not numbers and predicted_column is not None and _are_chances_of_one(stated, like):
        numbers, decide = {"1": table.numbers(predicted_column)}, True
    elif not numbers and (lone := table.find(*SCORE)) is not None:
        if len(like.classes) != 2 and predicted_column is not None:
            return stated.with_notices(
                f"'{table.header[lone]}' is not used: AUC needs a column p_CLASS for each class."
            )
        numbers, decide = _lone_column(table, lone, stated, like), not stated.counts.any()
    if not numbers:
        return stated
    if len(numbers) == 1 and len(like.classes) == 2:
        ((name, values),) = numbers.items()
        numbers[next(x for x in like.classes if class_key(x) != class_key(name))] = 1 - values
    scored = Labels.from_probabilities(stated.samples, numbers)
    scores = np.column_stack(list(numbers.values()))
    answered = ~np.isnan(scores).all(axis=1) if decide else stated.label != NO_LABEL
    if len(unsound := np.flatnonzero(answered & ~are_probabilities(scores))):
        raise InputError(
            f"{table.place(unsound[0])}: the probabilities of {some_of(numbers)} must each lie "
            "from 0 to 1, and add up to 1."
        )
    scored = replace(scored, probability=np.nan_to_num(scores))
    if decide:
        return replace(scored, label=np.where(answered, scored.label, NO_LABEL))
    if strays := [name for name in stated.classes if scored.find(name) is None]:
        raise InputError(
            f"{table.place(stated.names.index(strays[0]))}: the prediction '{strays[0]}' is none "
            f"of the classes with a probability ({some_of(numbers)})."
        )
    return replace(scored, label=stated.on_classes(scored.classes).label)


def _class_columns(table: Table, like: Labels) -> dict[str, int]:
    """Columns such as p_wild or plain 'wild', if any is of one of the truth's classes."""
    known, found = set(map(class_key, like.classes)), {}
    for index, heading in enumerate(table.header):
        if match := _OF_CLASS.fullmatch(heading):
            found[match[1]] = index
        elif class_key(heading) in known:
            found[heading] = index
    return found if known.intersection(map(class_key, found)) else {}


def _are_chances_of_one(stated: Labels, like: Labels) -> bool:
    """Whether the predictions of 0 or 1 were left unrounded."""
    fractions = set(stated.classes) - {"0", "1"}
    return set(like.classes) == {"0", "1"} and bool(fractions) and all(map(is_number, fractions))


def _lone_column(table: Table, column: int, stated: Labels, like: Labels) -> dict[str, Floats]:
    """A column such as `score` is the confidence in each row's class, or one class's chance."""
    values, given = table.numbers(column), stated.label != NO_LABEL
    if len(like.classes) == 2 and all(like.find(name) is not None for name in stated.classes):
        second = stated.on_classes(like.classes).label == 1
        if given.any() and not (values[given] < 0.5).any():
            return {like.classes[1]: np.where(second, values, 1 - values)}
        low, high = values[given & ~second], values[given & second]
        if len(low) and len(high) and (low.max() <= high.min() or high.max() <= low.min()):
            return {like.classes[int(low.max() <= high.min())]: values}
        if not given.any() and like.find("1") is not None and like.find("0") is not None:
            return {"1": values}
    example = like.positive or like.classes[0]
    raise InputError(
        f"{table.path}: of which class is '{table.header[column]}' the probability? Head each "
        f"such column with its class, as in 'p_{example}'."
    )
