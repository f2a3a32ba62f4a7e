"""Headings, paragraphs and tables of plain text, and their forms for a terminal, Markdown or HTML.

Text is escaped here and nowhere else, so a user's names always stay text.
"""

import html
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tabulate import tabulate

from sclerobench.core.errors import printable
from sclerobench.core.evidence import Estimate, Metric

UNDEFINED = "n/a"


def number(value: float | None, metric: Metric, *, signed: bool = False) -> str:
    if value is None or value != value:
        return UNDEFINED
    sign = "+" if signed or metric.better == "zero" else ""
    return f"{value:{sign}z,.{metric.decimals}f}"


def interval(estimate: Estimate, metric: Metric, *, signed: bool = False) -> str:
    if estimate.low is None:
        return ""
    low, high = (number(end, metric, signed=signed) for end in (estimate.low, estimate.high))
    return f"{low} to {high}"


def with_interval(estimate: Estimate | None, metric: Metric, *, signed: bool = False) -> str:
    if estimate is None:
        return UNDEFINED
    value, bounds = (
        number(estimate.value, metric, signed=signed),
        interval(estimate, metric, signed=signed),
    )
    return f"{value} ({bounds})" if bounds else value


# Underscores within a word are not markup. A mention or a link would come alive on GitHub.
_MARKUP = re.compile(r"[\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?!\d)|:(?=//)|(?<=www)\.")


class Code(str):
    """A cell or a paragraph to be shown as typed, such as a command."""


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = Heading | Table | str


def to_text(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            rows = [[printable(cell) for cell in row] for row in block.rows]
            header = [printable(cell) for cell in block.header]
            parts.append(f"\n{tabulate(rows, header, disable_numparse=True)}\n")
        else:
            parts.append(
                f"\n{printable(block.text)}" if isinstance(block, Heading) else printable(block)
            )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).strip()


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
