"""From a table's cells to readings: what is missing, what kind they are, and their values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sclerobench.benchmarks.agreement.study import Kind
from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.naming import fold
from sclerobench.datasets.numerals import MISSING, is_number, shortest
from sclerobench.datasets.tables import Table, is_summary

# 'None' is a class as often as a gap. Among numbers it is read as a gap anyway.
_NO_READING = (MISSING - {"none"}) | {"nan", "?", "."}
_STAND_INS = (99, 999, 9999)
_OLDEST_BY_DEFAULT = 50


def without_gaps(table: Table, missing: Sequence[str]) -> Table:
    """The table with every spelling of a missing reading made an empty cell."""
    gaps = _NO_READING | set(map(fold, missing))
    empty = {cell for cell in set().union(*table.rows) if fold(cell) in gaps}
    return replace(table, rows=[["" if x in empty else x for x in row] for row in table.rows])


def without_summaries(table: Table, readers: Sequence[int]) -> tuple[Table, list[str]]:
    """Drop the rows, such as 'Mean', that a spreadsheet adds to the readings."""
    others = [column for column in range(len(table.header)) if column not in readers][:1]
    summary = [any(is_summary(row[each]) for each in others) for row in table.rows]
    kept = [index for index, dropped in enumerate(summary) if not dropped]
    lines = [line for line, dropped in zip(table.lines, summary, strict=True) if dropped]
    notices = [f"{table.path.name}: left out the totals or means on line {some_of(lines)}."]
    rows, kept_lines = [table.rows[i] for i in kept], [table.lines[i] for i in kept]
    return replace(table, rows=rows, lines=kept_lines), notices if lines else []


def refuse_na_as_a_class(table: Table, columns: Sequence[int], missing: Sequence[str]) -> None:
    """Beside EU and AS, NA may well be North America."""
    texts = {text for column in columns for text in table.texts(column)} - {""}
    codes = all(re.fullmatch("[A-Z]{2}", text) for text in texts)
    if "NA" in texts and len(texts) > 1 and codes and "na" not in map(fold, missing):
        raise InputError(
            f"{table.path}: among {some_of(sorted(texts))}, NA may be a class or a missing "
            "reading. Rename the class, or pass --missing NA."
        )


def holds_numbers(table: Table, columns: Sequence[int], *, mostly: bool = False) -> bool:
    texts = Counter(text for column in columns for text in table.texts(column))
    words = sum(count for text, count in texts.items() if not _fits_numbers(text))
    numbers = sum(count for text, count in texts.items() if is_number(text))
    return numbers > 0 and words <= (numbers if mostly else 0)


def kind_of(table: Table, columns: Sequence[int]) -> tuple[Kind, str]:
    """The kind that the values show, and how they show it."""
    if not holds_numbers(table, columns):
        if any(is_number(text) for _, _, text in _cells(table, columns)):
            row, column, text = next(x for x in _cells(table, columns) if not _fits_numbers(x[2]))
            raise InputError(
                f"{table.place(row)}, '{table.header[column]}': '{text}' stands among numbers. "
                "Mend it, name it with --missing, or pass --kind classes."
            )
        return "classes", "they are text"
    values = np.concatenate([table.numbers(column) for column in columns])
    values = values[np.isfinite(values)]
    if (values % 1).any():
        return "measurements", "they have decimals"
    if values.min() < 0:
        raise InputError(
            f"{table.path}: {shortest(values.min())} is no age or count. If it stands for no "
            "reading, name it with --missing. Otherwise pass --kind measurements or classes."
        )
    if values.max() <= 1:
        return "classes", "they are all 0 or 1"
    if values.max() in _STAND_INS and values.max() > 3 * values[values < values.max()].max(
        initial=0
    ):
        raise InputError(
            f"{table.path}: {shortest(values.max())} is far above every other reading. If it "
            "stands for no reading, name it with --missing. Otherwise pass --kind."
        )
    if values.max() > _OLDEST_BY_DEFAULT:
        return "counts", f"they are whole numbers, some above {_OLDEST_BY_DEFAULT}"
    return "ages", "they are whole numbers"


def as_numbers(table: Table, columns: Sequence[int], kind: Kind) -> Floats:
    values = np.column_stack([table.numbers(column) for column in columns])
    if kind != "measurements" and (values < 0).any():
        row, column = np.argwhere(values < 0)[0]
        raise InputError(
            f"{table.place(row)}, '{table.header[columns[column]]}': {kind} cannot be negative. "
            f"If {shortest(values[row, column])} stands for no reading, name it with --missing."
        )
    return values


def as_classes(table: Table, columns: Sequence[int]) -> tuple[Floats, tuple[str, ...]]:
    """Each reading's index among the classes. Letter case does not part them, nor 1 and 1.0."""
    if holds_numbers(table, columns):
        values = as_numbers(table, columns, "measurements")
        codes = np.unique(values[np.isfinite(values)])
        indices = np.where(np.isfinite(values), np.searchsorted(codes, values), np.nan)
        return indices, tuple(map(shortest, codes))
    texts = Counter(text for _, _, text in _cells(table, columns))
    commonest = {_class_key(text): text for text, _ in reversed(texts.most_common())}
    order = {name: index for index, name in enumerate(sorted(commonest))}
    code = {text: order[_class_key(text)] for text in texts} | {"": np.nan}
    rows = [[code[row[column]] for column in columns] for row in table.rows]
    return np.array(rows, dtype=float).reshape(-1, len(columns)), tuple(
        map(commonest.__getitem__, order)
    )


def numbers_alone(table: Table, columns: Sequence[int]) -> Floats:
    """With any stray text as NaN, to judge the columns before that text is reported."""
    rows = [[cell if _fits_numbers(cell) else "" for cell in row] for row in table.rows]
    return as_numbers(replace(table, rows=rows), columns, "measurements")


def _class_key(text: str) -> str:
    return fold(unicodedata.normalize("NFKC", text)).rstrip(".")


def _cells(table: Table, columns: Sequence[int]) -> Iterator[tuple[int, int, str]]:
    for row, cells in enumerate(table.rows):
        yield from ((row, column, cells[column]) for column in columns if cells[column])


def _fits_numbers(text: str) -> bool:
    return is_number(text) or text.lower() in MISSING
