"""CSV, TSV and Excel tables: read as people save them, and written so that text stays text."""

import codecs
import csv
import io
import math
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import already_there, existing, hash_file, replacing
from sclerobench.core.naming import fold
from sclerobench.datasets.numerals import MISSING, decimal_marks, is_number, parse_number
from sclerobench.datasets.parsing import read_text

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt"}) | WORKBOOK_SUFFIXES
_ROWS_TO_JUDGE = 60
_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|mean|average|median|count|sd|std ?dev)\W*")
_FORMULA = ("=", "+", "-", "@", "\t", "\r")

NumberedRow = tuple[int, tuple[str, ...]]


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

        return _table(path, list(_filled(workbook_rows(path))), ",")
    text = read_text(path)
    try:
        separator = _separator(text[: 2**16])
        rows = list(_split(text, separator))
        if text.count('"') % 2 and any("\n" in cell for _, cells in rows for cell in cells):
            raise csv.Error("a value runs on over several lines")
        return _table(path, rows, separator)
    except csv.Error as error:
        raise InputError(f"{path}: not a table ({error}). Look for an unclosed quote.") from error


def header_of(opening: str) -> tuple[str, ...]:
    """The headings of a text table, from its first few lines."""
    try:
        rows = list(islice(_split(opening, _separator(opening)), _ROWS_TO_JUDGE))
    except csv.Error:
        return ()
    return rows[_header_row(rows)][1] if rows else ()


def _split(text: str, separator: str) -> Iterator[NumberedRow]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    return _filled((reader.line_num, row) for row in reader)


def _filled(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[NumberedRow]:
    """Rows trimmed of spaces and of empty last cells, without the empty ones."""
    for line, row in rows:
        # Tuples, because the garbage collector would visit a million lists again and again.
        cells = tuple(map(str.strip, row))
        end = len(cells)
        while end and not cells[end - 1]:
            end -= 1
        if end:
            yield line, cells[:end]


def _separator(opening: str) -> str:
    """The separator that splits the header and every row below it.

    A decimal comma splits the rows but not the header, and a title's comma only the title.
    """
    lines = [line for line in opening.splitlines()[:_ROWS_TO_JUDGE] if line.strip()]

    def merit(separator: str) -> int:
        widths = [len(next(csv.reader([line], delimiter=separator))) for line in lines]
        if (usual := _usual_width(widths)) == 1:
            return -len(lines) * 3
        return sum(1 if width > 1 else -2 for width in widths[widths.index(usual) :])

    # Ties go to the separators that data seldom holds.
    best = max("\t;,|", key=merit)
    if lines and merit(best) > -len(lines) * 3:
        return best
    # Spaces are also part of names, so they separate only where every row agrees.
    widths = {len(row) for _, row in islice(_split(opening, " "), _ROWS_TO_JUDGE)}
    return " " if len(widths) == 1 else ","


def _usual_width(widths: Iterable[int]) -> int:
    uses = Counter(widths)
    return max(uses, key=lambda width: (width > 1, uses[width], width), default=1)


def _header_row(rows: Sequence[NumberedRow]) -> int:
    """The first row that is as wide as the data: titles and notes above it are narrower."""
    judged = [cells for _, cells in rows[:_ROWS_TO_JUDGE]]
    width = _usual_width(map(len, judged))
    first = next(
        (
            index
            for index, cells in enumerate(judged)
            if len(cells) >= width and (width == 1 or not _is_remark(cells))
        ),
        0,
    )
    above = judged[first - 1] if first else ()
    # Data that is wider than its header is a fault to report, not a title to skip.
    overflows = len(above) * 2 > width and not _is_remark(above) and not any(map(is_number, above))
    return first - 1 if overflows and any(map(is_number, judged[first])) else first


def _is_remark(cells: Sequence[str]) -> bool:
    return len(cells) == 1 or cells[0].startswith("# ")


def _table(path: Path, rows: list[NumberedRow], separator: str) -> Table:
    if not rows:
        raise InputError(f"{path} is empty. A table needs a header row.")
    start = _header_row(rows)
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
            body.append(tuple(map(_unguarded, cells)) if "'" in "".join(cells) else cells)
    return Table(path, tuple(map(_unguarded, header)), body, lines, separator)


def write_table(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], *, overwrite: bool = False
) -> None:
    """Write CSV, or TSV by the suffix, a row at a time. None and NaN are empty cells."""
    with replacing(path) as temporary:
        plain = True
        with temporary.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
            for row in chain([header], rows):
                writer.writerow(cells := list(map(_cell, row)))
                plain = plain and "".join(cells).isascii()
        if not plain:
            # Excel needs the byte-order mark to show accents; other programs are happier without.
            with (
                replacing(temporary) as marked,
                marked.open("wb") as copy,
                temporary.open("rb") as text,
            ):
                copy.write(codecs.BOM_UTF8)
                shutil.copyfileobj(text, copy)
        if not overwrite and path.exists() and hash_file(path) != hash_file(temporary):
            raise already_there(path)


def _cell(value: object) -> str:
    if value is None or value != value:
        return ""
    text = str(value)
    # The apostrophe stops a spreadsheet from running a name such as '=A1' as a formula.
    risky = isinstance(value, str) and text.lstrip("' ").startswith(_FORMULA)
    return "'" + text if risky and not is_number(text) else text


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.lstrip("' ").startswith(_FORMULA) else cell
