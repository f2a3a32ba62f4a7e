"""Writing CSV and TSV so that text stays text in a spreadsheet."""

import codecs
import csv
import shutil
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from sclerobench.core.files import already_there, hash_file, replacing
from sclerobench.datasets.numerals import is_number

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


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


def unguarded(cell: str) -> str:
    """A cell as it was before `write_table` put an apostrophe in front of it."""
    return cell[1:] if cell.startswith("'") and cell.lstrip("' ").startswith(_FORMULA) else cell
