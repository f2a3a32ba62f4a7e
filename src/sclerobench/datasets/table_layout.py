"""Finding the rows of a table as people save it: its separator, and its header below any title."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sclerobench.datasets.numerals import is_number

_ROWS_TO_JUDGE = 60

NumberedRow = tuple[int, tuple[str, ...]]


def header_of(opening: str) -> tuple[str, ...]:
    """The headings of a text table, from its first few lines."""
    try:
        rows = list(islice(split_rows(opening, separator_of(opening)), _ROWS_TO_JUDGE))
    except csv.Error:
        return ()
    return rows[header_row(rows)][1] if rows else ()


def split_rows(text: str, separator: str) -> Iterator[NumberedRow]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    return filled_rows((reader.line_num, row) for row in reader)


def filled_rows(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[NumberedRow]:
    """Rows trimmed of spaces and of empty last cells, without the empty ones."""
    for line, row in rows:
        # Tuples, because the garbage collector would visit a million lists again and again.
        cells = tuple(map(str.strip, row))
        end = len(cells)
        while end and not cells[end - 1]:
            end -= 1
        if end:
            yield line, cells[:end]


def separator_of(opening: str) -> str:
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
    widths = {len(row) for _, row in islice(split_rows(opening, " "), _ROWS_TO_JUDGE)}
    return " " if len(widths) == 1 else ","


def _usual_width(widths: Iterable[int]) -> int:
    uses = Counter(widths)
    return max(uses, key=lambda width: (width > 1, uses[width], width), default=1)


def header_row(rows: Sequence[NumberedRow]) -> int:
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
