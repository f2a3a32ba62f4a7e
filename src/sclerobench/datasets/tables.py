"""CSV, TSV and Excel tables, read as people save them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import existing
from sclerobench.core.names import fold
from sclerobench.datasets.numerals import MISSING, decimal_marks, is_number, parse_number
from sclerobench.datasets.parsers import read_text
from sclerobench.datasets.table_writer import unguarded

_ROWS_TO_JUDGE = 60

NumberedRow = tuple[int, tuple[str, ...]]

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt"}) | WORKBOOK_SUFFIXES
_SUMMARY = re.compile(
    r"((grand|sub) ?)?(total[st]?|sum|mean|average|median|count|std? ?dev"
    r"|standard (deviation|error)|summe|mittelwert|moyenne|promedio|gjennomsnitt)\W*"
)
# These may also be a reader's name or a sea area.
_SHORT_SUMMARY = re.compile(r"(n|sd|std|sem?|cv|avg|var|min(imum)?|max(imum)?)\W*")

# A line of one cell that is no data: a comment, a footnote, or the fence of a Markdown block.
_NOTE = re.compile(r"```|# |\*+ ?\w|(notes?|source|comments?) ?:", re.IGNORECASE)
_SPELLINGS = {
    "px": ("pixel", "pixels"),
    "um": ("\u03bcm", "micron", "microns"),
    "mm": ("millimetres", "millimeters"),
    "in": ("inch", "inches"),
    "%": ("percent",),
    "years": ("year", "yr", "yrs"),
    "degrees": ("deg", "\u00b0"),
    **dict.fromkeys(("nm", "cm", "m", "g", "kg"), ()),
}
_UNITS = {spelling: unit for unit, others in _SPELLINGS.items() for spelling in (unit, *others)}
_NO_UNIT = frozenset({"", "-", "\u2013", "unit", "units"})
_LENGTHS = ("um", "mm", "cm", "nm")
# Not 'm' or 'g', which may be a reader's initial.
_ENDS_IN_UNIT = re.compile(r"(.+?)[\W_]+(px|pixels?|[mcnu\u03bc]m|microns?|inch(?:es)?|percent)\W*")


def column_key(name: str) -> str:
    """What is left of a heading without case, spaces and punctuation: 'X min' is 'xmin'."""
    return re.sub(r"[\W_]", "", fold(name))


def without_unit(heading: str) -> str:
    """The `column_key` of a heading such as 'X (mm)' or 'x_px', without its unit."""
    return column_key(found[1] if (found := _ENDS_IN_UNIT.fullmatch(fold(heading))) else heading)


def _units_in(text: str) -> list[str]:
    return [_UNITS[word] for word in re.findall(r"%|\u00b0|[^\W_]+", fold(text)) if word in _UNITS]


def are_summaries(names: Sequence[str]) -> list[bool]:
    """Which of the rows that start so are those that a spreadsheet's user adds, such as 'Total'."""
    uses = Counter(names)
    plain = {name for name in uses if _SUMMARY.fullmatch(fold(name))}
    found = [name in plain for name in names]
    for row, name in reversed(list(enumerate(names))):
        if not (found[row] or (uses[name] == 1 and _SHORT_SUMMARY.fullmatch(fold(name)))):
            break
        found[row] = True
    return found


@dataclass(frozen=True, eq=False)
class Table:
    """Trimmed text, so that an id such as 007 survives. Every row is as long as the header."""

    path: Path
    header: tuple[str, ...]
    rows: Sequence[Sequence[str]]
    lines: list[int]
    """Each row's line in the file, from 1."""
    separator: str = ","
    units: tuple[str, ...] = ()
    """The row of units below the header, if there is one. It is not among `rows`."""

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
                f"{self.path}: there is no column '{names[0]}'. Its columns are "
                f"{some_of(self.header, 12)}."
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

    def holds_numbers(self, column: int) -> bool:
        """Whether a column has numbers, and nothing else but gaps."""
        cells = {cell.lower().removesuffix("%").strip() for cell in self.texts(column)} - MISSING
        return bool(cells) and all(map(is_number, cells))

    def unit(self, column: int) -> str:
        """Such as 'px', 'um', 'mm' or '%', from the row of units or the heading. Else empty."""
        heading = self.header[column]
        if self.units and (stated := _units_in(self.units[column])):
            return "/".join(stated)
        if found := _ENDS_IN_UNIT.fullmatch(fold(heading)):
            return _UNITS[found[2]]
        return "%" if "%" in heading else ""

    def scores(self, column: int) -> Floats:
        """As `numbers`, but from 0 to 1 where the table says that they are percentages."""
        texts = self.texts(column)
        signed = [text.endswith("%") for text in texts]
        if not any(signed):
            return self.numbers(column) / (100 if self.unit(column) == "%" else 1)
        bare = [(text.removesuffix("%"),) for text in texts]
        values = replace(self, header=(self.header[column],), rows=bare).numbers(0)
        self.refuse(~np.isnan(values) & ~np.array(signed), "it has no % sign, but other rows do")
        return values / 100

    def select(self, rows: Iterable[int]) -> Self:
        kept = list(rows)
        return replace(self, rows=[self.rows[i] for i in kept], lines=[self.lines[i] for i in kept])

    def refuse(self, faulty: ArrayLike, fault: str, remedy: str = "Fix or remove the row.") -> None:
        """Stop at the first row for which `faulty` is true."""
        if len(rows := np.flatnonzero(faulty)):
            raise InputError(f"{self.place(int(rows[0]))}: {fault}. {remedy}")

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

        return _table(path, list(_filled_rows(workbook_rows(path))), ",")
    text = read_text(path)
    # R's write.table starts each row with its number, and gives that column no heading.
    if start := re.match(r'"[^\n]*"\r?\n"\d+"([ \t])', text):
        header, first = islice(_split_rows(text, start[1]), 2)
        text = f'""{start[1]}' * (len(first[1]) == len(header[1]) + 1) + text
    try:
        separator = _separator_of(text[: 2**16])
        rows = list(_split_rows(text, separator))
        if text.count('"') % 2 and any("\n" in cell for _, cells in rows for cell in cells):
            raise csv.Error("a value runs on over several lines")
        return _table(path, rows, separator)
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Look for an unclosed quote.") from error


def tables_in(folder: Path) -> Iterator[Table]:
    """Those at the top of a folder, without hidden files, Excel's lock files and plain text."""
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() in TABLE_SUFFIXES - {".txt"} and not file.name.startswith(
            (".", "~")
        ):
            yield read_table(file)


def header_of(opening: str) -> tuple[str, ...]:
    """The headings of a text table, from its first few lines."""
    try:
        rows = list(islice(_split_rows(opening, _separator_of(opening)), _ROWS_TO_JUDGE))
    except csv.Error:
        return ()
    return rows[_header_row(rows)][1] if rows else ()


def _table(path: Path, rows: list[NumberedRow], separator: str) -> Table:
    if not rows:
        raise InputError(f"{path} is empty. A table needs a header row.")
    start = _header_row(rows)
    header = rows[start][1]
    lines, body = [], []
    for line, cells in islice(rows, start + 1, None):
        if len(cells) > len(header):
            raise InputError(
                f"{path}, line {line}: there are {len(cells)} values under {len(header)} headings. "
                f"Name every column, and put quotes round values that hold '{separator}'."
            )
        # Files that were joined end to end repeat their header.
        if cells != header and not (len(cells) == 1 < len(header) and _NOTE.match(cells[0])):
            cells += ("",) * (len(header) - len(cells))
            lines.append(line)
            body.append(tuple(map(unguarded, cells)) if "'" in "".join(cells) else cells)
    return _with_units(Table(path, tuple(map(unguarded, header)), body, lines, separator))


def _with_units(table: Table) -> Table:
    """Move a first row such as `, mm, mm` or `, -, -` out of the data."""
    if not len(table):
        return table
    cells = table.rows[0]
    texts = [fold(cell).strip("()[]") for cell in cells]
    filled = {column: text for column, text in enumerate(texts) if text not in _NO_UNIT}
    if not all(_UNITS.keys() >= set(text.split("/")) for text in filled.values()):
        return table
    below = replace(table, rows=table.rows[1:], lines=table.lines[1:], units=tuple(table.rows[0]))
    # The sex 'M' and the reader 'MM' are no units.
    if not all(below.holds_numbers(column) or not any(below.texts(column)) for column in filled):
        return table
    for column, text in filled.items():
        heading = table.header[column]
        if len({*_units_in(heading), *_units_in(text)}.intersection(_LENGTHS)) > 1:
            raise InputError(
                f"{table.place(0)}: the column '{heading}' has the unit '{cells[column]}'. Convert "
                "its values to the unit in the heading."
            )
    return below


def _split_rows(text: str, separator: str) -> Iterator[NumberedRow]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    return _filled_rows((reader.line_num, row) for row in reader)


def _filled_rows(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[NumberedRow]:
    """Rows trimmed of spaces and of empty last cells, without the empty ones."""
    for line, row in rows:
        # Tuples, because the garbage collector would visit a million lists again and again.
        cells = tuple(map(str.strip, row))
        end = len(cells)
        while end and not cells[end - 1]:
            end -= 1
        if end:
            yield line, cells[:end]


def _separator_of(opening: str) -> str:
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
    widths = {len(row) for _, row in islice(_split_rows(opening, " "), _ROWS_TO_JUDGE)}
    return " " if len(widths) == 1 else ","


def _usual_width(widths: Iterable[int]) -> int:
    uses = Counter(widths)
    return max(uses, key=lambda width: (width > 1, uses[width], width), default=1)


def _header_row(rows: Sequence[NumberedRow]) -> int:
    """The first row that is as wide as the data: titles and notes above it are narrower."""
    judged = [cells for _, cells in rows[:_ROWS_TO_JUDGE]]
    width = _usual_width(map(len, judged))
    wide = (
        index
        for index, cells in enumerate(judged)
        if len(cells) >= width and (width == 1 or not _is_remark(cells))
    )
    first = next(wide, 0)
    if _groups_headings(judged[first:]):
        return first + 1
    above = judged[first - 1] if first else ()
    # Data that is wider than its header is a fault to report, not a title to skip.
    overflows = len(above) * 2 > width and not _is_remark(above) and not any(map(is_number, above))
    return first - 1 if overflows and any(map(is_number, judged[first])) else first


def _groups_headings(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row spans merged cells, above a full row of headings and then numbers."""
    if len(rows) < 3:
        return False
    groups, headings, data = rows[:3]
    return (
        "" in groups[1:]
        and len(headings) >= len(groups)
        and not any(is_number(cell) or fold(cell) in MISSING | _UNITS.keys() for cell in headings)
        and any(map(is_number, data))
    )


def _is_remark(cells: Sequence[str]) -> bool:
    return len(cells) == 1 or cells[0].startswith("# ")
