"""CSV, TSV and Excel tables, read as people save them."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import existing
from sclerobench.core.naming import fold
from sclerobench.datasets.numerals import MISSING, decimal_marks, parse_number
from sclerobench.datasets.parsing import read_text
from sclerobench.datasets.table_layout import (
    NumberedRow,
    filled_rows,
    header_row,
    separator_of,
    split_rows,
)
from sclerobench.datasets.table_writing import unguarded

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt"}) | WORKBOOK_SUFFIXES
_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|mean|average|median|count|sd|std ?dev)\W*")


def column_key(name: str) -> str:
    """What is left of a heading without case, spaces and punctuation: 'X min' is 'xmin'."""
    return re.sub(r"[\W_]", "", fold(name))


def is_summary(cell: str) -> bool:
    """Whether a row that starts so is one that a spreadsheet's user adds, such as 'Total'."""
    return bool(_SUMMARY.fullmatch(fold(cell)))


@dataclass(frozen=True, eq=False)
class Table:
    """Trimmed text, so that an id such as 007 survives. Every row is as long as the header."""

    path: Path
    header: tuple[str, ...]
    rows: Sequence[Sequence[str]]
    lines: list[int]
    """Each row's line in the file, from 1."""
    separator: str = ","

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, *names: str) -> int | None:
        """The column with the first of these headings that is present, in any spelling."""
        keys = [column_key(heading) for heading in self.header]
        for name in names:
            alike = [index for index, key in enumerate(keys) if key and key == column_key(name)]
            found = [index for index in alike if self.header[index] == name] or alike
            if len(found) > 1:
                raise InputError(f"{self.path}: two columns are called '{name}'. Rename one.")
            if found:
                return found[0]
        return None

    def column(self, *names: str) -> int:
        """As `find`, but an absent column is an error."""
        if (index := self.find(*names)) is None:
            raise InputError(
                f"{self.path}: no column '{names[0]}'. Its columns are {some_of(self.header, 12)}."
            )
        return index

    def texts(self, column: int | str) -> list[str]:
        index = self.column(column) if isinstance(column, str) else column
        return [row[index] for row in self.rows]

    def numbers(self, column: int | str) -> Floats:
        """NaN for an empty or NA cell. Any other text that is not a finite number is an error."""
        index = self.column(column) if isinstance(column, str) else column
        texts = self.texts(index)
        plain = not re.search(r"[^-+.\deE]", "".join(texts))
        if plain and (self.separator == "," or "," not in self._decimal_marks):
            try:
                values = np.array([float(text or "nan") for text in texts])
                if not np.isinf(values).any():
                    return values
            except ValueError:
                pass  # The slower reading below names the cell.
        return np.array([self._number(row, index) for row in range(len(texts))], dtype=np.float64)

    def place(self, row: int) -> str:
        """Where a row is, to begin a message with."""
        return f"{self.path}, line {self.lines[row]}"

    def _number(self, row: int, column: int) -> float:
        text = self.rows[row][column]
        try:
            return math.nan if text.lower() in MISSING else parse_number(text, self._decimal_marks)
        except ValueError as error:
            raise InputError(f"{self.place(row)}, '{self.header[column]}': {error}.") from error

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks({cell for row in self.rows for cell in row})


def read_table(path: Path) -> Table:
    """Read the fullest sheet, or a text table with any usual separator, below any title."""
    if existing(path).is_dir():
        raise InputError(f"{path} is a folder. Name a CSV, TSV or Excel file.")
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from sclerobench.datasets.workbooks import workbook_rows

        return _table(path, list(filled_rows(workbook_rows(path))), ",")
    text = read_text(path)
    try:
        separator = separator_of(text[: 2**16])
        rows = list(split_rows(text, separator))
        if text.count('"') % 2 and any("\n" in cell for _, cells in rows for cell in cells):
            raise csv.Error("a value runs on over several lines")
        return _table(path, rows, separator)
    except csv.Error as error:
        raise InputError(f"{path}: not a table ({error}). Look for an unclosed quote.") from error


def _table(path: Path, rows: list[NumberedRow], separator: str) -> Table:
    if not rows:
        raise InputError(f"{path} is empty. A table needs a header row.")
    start = header_row(rows)
    header = rows[start][1]
    lines, body = [], []
    for line, cells in islice(rows, start + 1, None):
        if len(cells) > len(header):
            raise InputError(
                f"{path}, line {line}: {len(cells)} values under {len(header)} headings. Name "
                f"every column, and put quotes round values that hold '{separator}'."
            )
        # Files that were joined end to end repeat their header.
        if cells != header:
            cells += ("",) * (len(header) - len(cells))
            lines.append(line)
            body.append(tuple(map(unguarded, cells)) if "'" in "".join(cells) else cells)
    return Table(path, tuple(map(unguarded, header)), body, lines, separator)
