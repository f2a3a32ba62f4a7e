"""Which columns of a table are readers. Where that is in doubt, the user is asked."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from sclerobench.benchmarks.agreement.cells import as_classes, holds_numbers, numbers_alone
from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.naming import fold
from sclerobench.datasets.numerals import is_number
from sclerobench.datasets.tables import Table

_ANIMAL = re.compile("specimen|subject|fish|fishid|individual")
_PLACE = re.compile("colony|slice|roi|region")
_ID = re.compile(
    "id|no|nr|num|number|name|code|key|index|idx|row|file|filename|path|image|img|photo|item|"
    f"sample|case|tag|{_ANIMAL.pattern}|{_PLACE.pattern}"
)
_DERIVED = re.compile(
    "majority|consensus|agreed|agreement|reconciled|resolved|final|mode|modal|mean|average|avg|"
    "median|total|sum|diff|difference|sd|cv|ape"
)
_ABOUT_THE_ITEM = re.compile(
    "river|site|station|location|area|lake|stock|species|sex|maturity|year|month|day|date|time|"
    "season|length|weight|mass|tl|fl|depth|fork|capture|catch|cruise|haul|gear|batch|group|"
    "angle|quality|readability|confidence|notes?|comments?|remarks?|mm|cm|g|kg"
)
_NAMES_A_READER = re.compile("reader|rater|observer|labell?er|annotator|expert")
_LEAST_CONCORDANCE, _LEAST_KAPPA = 0.5, 0.2


def reader_columns(table: Table) -> list[int]:
    """The columns that are left without ids, summaries and metadata, if they look like readers."""
    left = [
        column
        for column, heading in enumerate(table.header)
        if any(table.texts(column)) and not is_id(table, column) and not _is_about_the_item(heading)
    ]
    # Beside length_2, a plain 'length' is the first reading.
    stems = [_words(table.header[x])[:-1] for x in left if table.header[x][-1].isdecimal()]
    firsts = [x for x, heading in enumerate(table.header) if _words(heading) in filter(None, stems)]
    left = sorted({*left, *firsts})
    if doubt := _doubt(table, left):
        raise InputError(
            f"{table.path}: {doubt}. Name the readers with --columns A,B. "
            f"The columns are {some_of(table.header, 20)}."
        )
    return left


def is_id(table: Table, column: int) -> bool:
    """By its heading, or because it is text that no row or other column repeats."""
    words, texts = _words(table.header[column]), set(table.texts(column))
    if not words or _ID.fullmatch(words[-1]) or words[0] == "unnamed":
        return True
    return (
        len(texts) == len(table) > 2
        and not any(map(is_number, texts))
        and texts.isdisjoint(
            cell for row in table.rows for cell in (*row[:column], *row[column + 1 :])
        )
    )


def names_an_animal(heading: str) -> bool:
    return any(map(_ANIMAL.fullmatch, _words(heading)))


def names_a_place(heading: str) -> bool:
    return any(map(_PLACE.fullmatch, _words(heading)))


def _words(heading: str) -> list[str]:
    """'FishID 2' is fish, id and 2."""
    return re.findall(r"[^\W\d_]+|\d+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)))


def _is_about_the_item(heading: str) -> bool:
    words = _words(heading)
    return any(map(_DERIVED.fullmatch, words)) or all(map(_ABOUT_THE_ITEM.fullmatch, words))


def _doubt(table: Table, columns: Sequence[int]) -> str | None:
    names = [table.header[column] for column in columns]
    if len(columns) < 2:
        return "there are not two columns that look like readers"
    if len(set(map(fold, names))) < len(names) or _are_readings(table, columns):
        return "the first row should give each reader a different name, and may be readings"
    if long := next((name for name in names if _NAMES_A_READER.fullmatch(fold(name))), None):
        return f"'{long}' may hold the readers' names, but each reader needs a column"
    if _are_numbered_alike(names):
        return None
    numeric = {holds_numbers(table, [column], mostly=True) for column in columns}
    if len(numeric) > 1:
        return "some columns hold numbers and others text, so not all are readers"
    (in_numbers,) = numeric
    values = numbers_alone(table, columns) if in_numbers else as_classes(table, columns)[0]
    return _doubt_in_values(values, names, in_numbers)


def _are_readings(table: Table, columns: Sequence[int]) -> bool:
    return all(
        is_number(table.header[column]) or table.header[column] in table.texts(column)
        for column in columns
    )


def _are_numbered_alike(names: Sequence[str]) -> bool:
    """As 'Expert_1' and 'Expert_2', or 'reader A' and 'reader B'."""
    stems = {tuple(x for x in _words(name) if len(x) > 1 and not x.isdecimal()) for name in names}
    lettered = {re.sub(r"\d+", "", fold(name)) for name in names}
    return len(lettered) == 1 or (len(stems) == 1 and stems != {()})


def _doubt_in_values(values: Floats, names: Sequence[str], in_numbers: bool) -> str | None:
    for (one, first), (other, second) in combinations(zip(names, values.T, strict=True), 2):
        both = np.isfinite(first + second)
        if not both.any() or not _alike(first[both], second[both], in_numbers, len(names) == 2):
            return f"'{one}' and '{other}' are too unlike to take for readers unasked"
    complete = values[np.isfinite(values).all(axis=1)]
    for column, name in enumerate(names if len(names) > 2 else ()):
        own, others = complete[:, [column]], np.delete(complete, column, axis=1)
        between = (others <= own).any(axis=1) & (others >= own).any(axis=1)
        follows = between if in_numbers else (others == own).any(axis=1)
        if follows.all() and (others != own).any():
            return f"'{name}' never departs from the others, and may be their consensus"
    return None


def _alike(first: Floats, second: Floats, in_numbers: bool, only_pair: bool) -> bool:
    """Two columns with no rivals need only share a range. Among more, they must also agree."""
    if in_numbers:
        apart = first.var() + second.var() + (first.mean() - second.mean()) ** 2
        overlap = all(
            one.min() <= np.median(other) <= one.max()
            for one, other in ((first, second), (second, first))
        )
        concordant = np.mean((first - second) ** 2) <= (1 - _LEAST_CONCORDANCE) * apart
        return bool(concordant or (only_pair and overlap))
    shares = [
        np.bincount(each.astype(int), minlength=int(max(first.max(), second.max())) + 1) / len(each)
        for each in (first, second)
    ]
    by_chance = shares[0] @ shares[1]
    agreeing = np.mean(first != second) <= (1 - _LEAST_KAPPA) * (1 - by_chance)
    return bool(agreeing or (only_pair and by_chance > 0))
