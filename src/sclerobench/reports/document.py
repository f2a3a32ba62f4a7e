"""Headings, paragraphs and tables, and their forms for a terminal, Markdown, HTML, LaTeX or CSV.

Text is escaped here and nowhere else, so a user's names always stay text.
"""

import html
import math
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

from tabulate import tabulate

from sclerobench.core.errors import InputError, printable
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.core.files import write_file
from sclerobench.datasets.table_writer import write_table

UNDEFINED = "n/a"
WIDTH = 100
_MOST_DECIMALS = 8
_WRAPPED_WIDTHS = (WIDTH, 60, 45, 30)
# Underscores within a word are not markup. A mention or a link would come alive on GitHub.
_MARKUP = re.compile(r"[\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?!\d)|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    # After the end of a row, LaTeX would read [ and * as options. It also joins -- and ''.
    | {each: f"{{{each}}}" for each in "[]*'`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\u00b5": r"\textmu{}"}
)


class Code(str):
    """A cell or a paragraph to be shown as typed, such as a command."""


class Number(str):
    """A cell that keeps the figures behind its text, so that CSV gets them unrounded and apart."""

    figures: dict[str, float | None]
    """By what each adds to the column's heading."""

    @classmethod
    def of(cls, text: str, figures: dict[str, float | None]) -> Self:
        cell = cls(text)
        cell.figures = figures
        return cell


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    name: str = ""
    """What `--table` calls it."""
    keys: int = 1
    """How many columns name a row. They are repeated where a wide table is cut in parts."""

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write CSV, Markdown or LaTeX, by the file's ending."""
        file = Path(path)
        match file.suffix.lower():
            case ".csv":
                header, *rows = zip(*_columns_of_figures(self), strict=True)
                write_table(file, list(map(str, header)), rows, overwrite=overwrite)
            case ".md":
                write_file(file, to_markdown([self]), overwrite=overwrite)
            case ".tex":
                write_file(file, self.to_latex(), overwrite=overwrite)
            case _:
                raise InputError(f"{file}: a table's name must end in .csv, .md or .tex.")
        return file

    def to_latex(self) -> str:
        """A tabular with the rules of the booktabs package."""
        sides = "".join("r" if any(map(_is_number, column)) else "l" for column in self.columns)
        header, *rows = (" & ".join(map(_latex, x)) + r" \\" for x in (self.header, *self.rows))
        lines = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
        return "\n".join([*lines, header, r"\midrule", *rows, r"\bottomrule", "\\end{tabular}\n"])

    @property
    def columns(self) -> list[tuple[str, ...]]:
        """Each with its heading first."""
        return list(zip(self.header, *self.rows, strict=True))

    def __repr__(self) -> str:
        return to_text([self])

    def _repr_html_(self) -> str:
        return to_html([self])


Block = Heading | Table | str


def formatted(value: float | None, style: str = ",") -> Number:
    """By a format specification. The default suits a count."""
    if value is None or math.isnan(value):
        return Number.of(UNDEFINED, {"": None})
    return Number.of(format(value, style), {"": value})


def number(value: float | None, metric: Metric, *, signed: bool = False) -> Number:
    sign = "+" if signed or metric.better == "zero" else ""
    return formatted(value, f"{sign}z,.{metric.decimals}f")


def with_enough_decimals(metric: Metric, is_enough: Callable[[int], bool]) -> Metric:
    enough = filter(is_enough, range(metric.decimals, _MOST_DECIMALS))
    return replace(metric, decimals=next(enough, metric.decimals))


def interval(estimate: Estimate, metric: Metric, *, signed: bool = False) -> Number:
    if signed and estimate.low and estimate.high and estimate.low * estimate.high > 0:
        # An interval that excludes zero must not seem to reach it.
        nearest = min(abs(estimate.low), abs(estimate.high))
        metric = with_enough_decimals(metric, lambda decimals: round(nearest, decimals) > 0)
    low, high = (number(end, metric, signed=signed) for end in (estimate.low, estimate.high))
    text = "" if estimate.low is None else f"{low} to {high}"
    return Number.of(text, {" low": estimate.low, " high": estimate.high})


def with_interval(estimate: Estimate | None, metric: Metric, *, signed: bool = False) -> Number:
    value = number(estimate.value if estimate else None, metric, signed=signed)
    if estimate is None or estimate.low is None:
        return value
    bounds = interval(estimate, metric, signed=signed)
    return Number.of(f"{value} ({bounds})", value.figures | bounds.figures)


def wrapped(text: str) -> str:
    """Lines break between sentences where they can. Paths and flags are never cut."""
    lines: list[str] = []
    for sentence in re.split(r"(?<=[.?]) ", printable(text)):
        if lines and len(lines[-1]) + len(sentence) < WIDTH:
            lines[-1] += f" {sentence}"
        else:
            lines += textwrap.wrap(sentence, WIDTH, break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines)


def to_text(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts += [f"\n{part}\n" for part in _text_parts(block)]
        elif isinstance(block, Heading):
            parts.append(f"\n{wrapped(block.text)}")
        else:
            parts.append(printable(block) if isinstance(block, Code) else wrapped(block))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).strip()


def _text_parts(table: Table) -> Iterator[str]:
    """Long text is wrapped. If that is not enough, the last columns go in a table below."""
    keys, rest = table.columns[: table.keys], table.columns[table.keys :]
    while True:
        for count in range(min(len(rest), WIDTH // 4), 0, -1) or [0]:
            if columns := _fitted(keys + rest[:count]):
                break
        header, *rows = zip(*(columns or _narrowed(keys + rest[:count], WIDTH)), strict=True)
        yield tabulate(rows, header, disable_numparse=True)
        if not (rest := rest[count:]):
            return


def _fitted(columns: Sequence[Sequence[str]]) -> list[list[str]] | None:
    """With the least wrapping that makes them fit. Tabulate leaves two spaces after a heading."""
    whole = [[printable(cell) for cell in column] for column in columns]
    for tried in chain([whole], (_narrowed(columns, width) for width in _WRAPPED_WIDTHS)):
        widths = (max(_width(heading) + 2, *map(_width, cells), 0) for heading, *cells in tried)
        if sum(widths) + 2 * (len(columns) - 1) <= WIDTH:
            return tried
    return None


def _narrowed(columns: Sequence[Sequence[str]], width: int) -> list[list[str]]:
    """Cells are wrapped to this width, and headings to the width of their cells."""
    narrowed = []
    for heading, *cells in columns:
        cells = [
            x if _is_number(x) else textwrap.fill(printable(x), width, break_on_hyphens=False)
            for x in cells
        ]
        room = max(10, *map(_width, cells), 0)
        narrowed.append([textwrap.fill(printable(heading), room, break_long_words=False), *cells])
    return narrowed


def _width(text: str) -> int:
    return max(map(len, text.split("\n")))


def _is_number(cell: str) -> bool:
    return isinstance(cell, Number)


def _columns_of_figures(table: Table) -> Iterator[Sequence[object]]:
    for heading, *cells in table.columns:
        figures = [x.figures if isinstance(x, Number) else {"": x} for x in cells]
        for ending in dict.fromkeys(ending for each in figures for ending in each) or [""]:
            yield [heading + ending, *(each.get(ending) for each in figures)]


def to_markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            rows = [list(map(_markdown, row)) for row in (block.header, *block.rows)]
            rows.insert(1, ["---"] * len(block.header))
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
        elif isinstance(block, Heading):
            parts.append(f"{'#' * block.level} {_markdown(block.text)}")
        else:
            parts.append(_markdown(block))
    return "\n\n".join(parts) + "\n"


def to_html(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            head = "".join(_element("th", cell) for cell in block.header)
            rows = ("".join(_element("td", cell) for cell in row) for row in block.rows)
            body = "".join(f"<tr>{row}</tr>" for row in rows)
            parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
        elif isinstance(block, Heading):
            parts.append(_element(f"h{block.level}", block.text))
        else:
            parts.append(_element("p", block))
    return "\n".join(parts)


def _markdown(text: str) -> str:
    if isinstance(text, Code) and text and not re.search("[`|]", text):
        return f"`{printable(text)}`"
    escaped = _MARKUP.sub(lambda found: "\\" + found[0], printable(text))
    return html.escape(escaped, quote=False).replace("@", "@&#8203;")


def _element(tag: str, text: str) -> str:
    content = html.escape(printable(text))
    return f"<{tag}>{f'<code>{content}</code>' if isinstance(text, Code) else content}</{tag}>"


def _latex(text: str) -> str:
    if isinstance(text, Number):
        return text.replace("%", r"\%").replace("-", "$-$")
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))
