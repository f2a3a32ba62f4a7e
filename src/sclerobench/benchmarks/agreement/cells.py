"""From a table's cells to readings: what is missing, what kind they are, and their values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from sclerobench.benchmarks.agreement.study import Kind, Readings
from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.names import fold
from sclerobench.datasets.numerals import MISSING, are_codes, is_number, shortest
from sclerobench.datasets.tables import Table, are_summaries

# 'None' is a class as often as a gap. Among numbers it is read as a gap anyway.
_NO_READING = (MISSING - {"none"}) | {"nan", "?", "."}
_OLDEST_BY_DEFAULT = 50
# A spreadsheet shows 2.0 as 2. A plus is growth since the last winter, and changes neither age.
_RIVER_SEA = re.compile(r"(1?\d)\+?(?:[.,](\d)0*\+?)?")


def without_gaps(table: Table, missing: Sequence[str]) -> Table:
    """The table with every spelling of a missing reading made an empty cell."""
    gaps = _NO_READING | set(map(fold, missing))
    empty = {cell for cell in set().union(*table.rows) if fold(cell) in gaps}
    return replace(table, rows=[["" if x in empty else x for x in row] for row in table.rows])


def without_summaries(table: Table, readers: Sequence[int], notices: list[str]) -> Table:
    """Drop the rows, such as 'Mean', that a spreadsheet adds to the readings."""
    others = [column for column in range(len(table.header)) if column not in readers]
    names = [next(filter(None, (row[each] for each in others)), "") for row in table.rows]
    summary = are_summaries(names)
    if "" in names[1:] and not any(names[(first := names.index("")) :]) and first > len(names) / 2:
        raise InputError(
            f"{table.place(first)}: this row has no '{table.header[others[0]]}', though all above "
            "it do. Remove it if it is a total or a mean, or else fill that in."
        )
    if lines := list(compress(table.lines, summary)):
        notices.append(f"{table.path.name}: left out the totals or means on line {some_of(lines)}.")
    return kept_rows(table, [not each for each in summary])


def kept_rows(table: Table, keep: Sequence[object]) -> Table:
    return table.select(compress(range(len(table)), keep))


def common_unit(tables: Sequence[Table], headings: Sequence[str]) -> str:
    """The unit that these columns state, or '' where none does."""
    found = [(table, table.find(name)) for table in tables for name in headings]
    units = {table.unit(x): table.header[x] for table, x in found if x is not None}
    units.pop("", None)
    if len(units) > 1:
        stated = " and ".join(f"'{name}' is in {unit}" for unit, name in units.items())
        raise InputError(f"{stated}. Convert the readings to one unit.")
    return next(iter(units), "")


def refuse_na_as_a_class(table: Table, columns: Sequence[int], missing: Sequence[str]) -> None:
    """Beside EU and AS, NA may well be North America."""
    texts = {text for column in columns for text in table.texts(column)} - {""}
    codes = all(re.fullmatch("[A-Z]{2}", text) for text in texts)
    if "NA" in texts and len(texts) > 1 and codes and "na" not in map(fold, missing):
        raise InputError(
            f"{table.path}: among {some_of(sorted(texts))}, NA may be a class or a missing "
            "reading. Rename the class, or pass --missing NA."
        )


def holds_numbers(table: Table, columns: Sequence[int]) -> bool:
    texts = {text for column in columns for text in table.texts(column)}
    return any(map(is_number, texts)) and all(map(_fits_numbers, texts))


def refuse_stray_text(table: Table, columns: Sequence[int], kind: Kind | None) -> None:
    if kind in ("classes", "river-sea") or holds_numbers(table, columns):
        return
    if any(is_number(text) for _, _, text in _cells(table, columns)):
        row, column, text = next(x for x in _cells(table, columns) if not _fits_numbers(x[2]))
        raise InputError(
            f"{table.place(row)}, '{table.header[column]}': '{text}' stands among numbers. "
            "Correct it, name it with --missing, or pass --kind classes or river-sea."
        )


def kind_of(table: Table, columns: Sequence[int]) -> tuple[Kind, str]:
    """The kind that the values show, and how they show it."""
    refuse_stray_text(table, columns, None)
    if not holds_numbers(table, columns):
        return "classes", "they are text"
    values = np.concatenate([table.numbers(column) for column in columns])
    values = values[np.isfinite(values)]
    if (values % 1).any():
        _refuse_river_sea(table, columns)
        return "measurements", "they have decimals"
    if values.min() < 0:
        raise InputError(
            f"{table.path}: {shortest(values.min())} is no age or count. If it stands for no "
            "reading, name it with --missing. Otherwise pass --kind measurements or classes."
        )
    if values.max() <= 1:
        return "classes", "they are all 0 or 1"
    if are_codes(values).any():
        raise InputError(
            f"{table.path}: {shortest(values.max())} is far above every other reading. If it "
            "stands for no reading, name it with --missing. Otherwise pass --kind."
        )
    if values.max() > _OLDEST_BY_DEFAULT:
        return "counts", f"they are whole numbers, some above {_OLDEST_BY_DEFAULT}"
    return "ages", "they are whole numbers"


def with_values(readings: Readings, table: Table, columns: Sequence[int], kind: Kind) -> Readings:
    if kind == "classes":
        values, classes = _as_classes(table, columns)
        return replace(readings, kind=kind, values=values, classes=classes)
    if kind == "river-sea":
        return _as_river_and_sea(readings, table, columns)
    values = _as_numbers(table, columns, kind)
    # Some laboratories count half years, but nobody counts tenths.
    if kind != "measurements" and np.nan_to_num(values % 0.5).any():
        _refuse_river_sea(table, columns)
    return replace(readings, kind=kind, values=values)


def _refuse_river_sea(table: Table, columns: Sequence[int]) -> None:
    texts = {text for _, _, text in _cells(table, columns) if is_number(text)}
    if all(map(_RIVER_SEA.fullmatch, texts)):
        raise InputError(
            f"{table.path}: a reading such as {max(sorted(texts), key=len)} may be a river age and "
            "a sea age, or one number. Pass --kind river-sea or --kind measurements."
        )


def _as_river_and_sea(readings: Readings, table: Table, columns: Sequence[int]) -> Readings:
    """Two readings agree if both ages do. Each age is also studied alone."""
    ages = np.full((len(table), len(table.header), 2), np.nan)
    for row, column, text in _cells(table, columns):
        if not (match := _RIVER_SEA.fullmatch(text)):
            raise InputError(
                f"{table.place(row)}, '{table.header[column]}': '{text}' is not a river age and a "
                "sea age, such as 2.1. Correct it, or name it with --missing."
            )
        ages[row, column] = int(match[1]), int(match[2] or 0)
    river, sea = np.moveaxis(ages[:, list(columns)], 2, 0)
    values, codes = _numbered(river + sea / 10)
    parts = {
        name: replace(readings, kind="ages", values=each, notices=())
        for name, each in (("river ages", river), ("sea ages", sea))
    }
    classes = tuple(f"{code:.1f}" for code in codes)
    return replace(readings, kind="river-sea", values=values, classes=classes, parts=parts)


def _numbered(values: Floats) -> tuple[Floats, Floats]:
    """Each value's place among the distinct ones, and those."""
    codes = np.unique(values[np.isfinite(values)])
    return np.where(np.isfinite(values), np.searchsorted(codes, values), np.nan), codes


def _as_numbers(table: Table, columns: Sequence[int], kind: Kind) -> Floats:
    values = np.column_stack([table.numbers(column) for column in columns])
    if kind != "measurements" and (values < 0).any():
        row, column = np.argwhere(values < 0)[0]
        raise InputError(
            f"{table.place(row)}, '{table.header[columns[column]]}': {kind} cannot be negative. "
            f"If {shortest(values[row, column])} stands for no reading, name it with --missing."
        )
    return values


def _as_classes(table: Table, columns: Sequence[int]) -> tuple[Floats, tuple[str, ...]]:
    """Each reading's index among the classes. Letter case does not part them, nor 1 and 1.0."""
    if holds_numbers(table, columns):
        indices, codes = _numbered(_as_numbers(table, columns, "measurements"))
        return indices, tuple(map(shortest, codes))
    texts = Counter(text for _, _, text in _cells(table, columns))
    commonest = {_class_key(text): text for text, _ in reversed(texts.most_common())}
    order = {name: index for index, name in enumerate(sorted(commonest))}
    code = {text: order[_class_key(text)] for text in texts} | {"": np.nan}
    rows = [[code[row[column]] for column in columns] for row in table.rows]
    return np.array(rows, dtype=float).reshape(-1, len(columns)), tuple(
        map(commonest.__getitem__, order)
    )


def _class_key(text: str) -> str:
    return fold(unicodedata.normalize("NFKC", text)).rstrip(".")


def _cells(table: Table, columns: Sequence[int]) -> Iterator[tuple[int, int, str]]:
    for row, cells in enumerate(table.rows):
        yield from ((row, column, cells[column]) for column in columns if cells[column])


def _fits_numbers(text: str) -> bool:
    return is_number(text) or text.lower() in MISSING
