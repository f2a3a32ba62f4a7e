"""The cells of an Excel workbook, as the text that a CSV export would hold."""

import datetime
import io
import re
import warnings
from pathlib import Path

from openpyxl import load_workbook

from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import read_bytes
from sclerobench.core.progress import notify
from sclerobench.datasets.parsing import read_archive, refuse_entities

MAX_CELLS = 20_000_000


def workbook_rows(path: Path) -> list[tuple[int, list[str]]]:
    """The numbered rows of the first visible sheet that holds anything."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        raise InputError(f"{path}: this kind of workbook is not read. Save it as .xlsx or CSV.")
    for member in read_archive(path).values():
        refuse_entities(member, path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _first_sheet(path)
    except (KeyError, ValueError, TypeError, SyntaxError, OSError) as error:
        raise InputError(f"{path}: not a readable workbook ({error}). Save it as CSV.") from error


def _first_sheet(path: Path) -> list[tuple[int, list[str]]]:
    book = load_workbook(io.BytesIO(read_bytes(path)), read_only=True, data_only=True)
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for position, sheet in enumerate(sheets):
        # The stated extent is often wrong, and would pad every row to it.
        sheet.reset_dimensions()
        rows, cells = [], 0
        for line, row in enumerate(sheet.iter_rows(), 1):
            if (cells := cells + max(len(row), 1)) > MAX_CELLS:
                raise InputError(f"{path}: more than {MAX_CELLS:,} cells. Save it as CSV.")
            texts = ["" if c.value is None else _text(c.value, c.number_format) for c in row]
            if any(texts):
                rows.append((line, texts))
        if rows:
            if others := [each.title for each in sheets[position + 1 :]]:
                notify(f"{path}: read the sheet '{sheet.title}', and not {some_of(others)}.")
            return rows
    return []


def _text(value: object, number_format: str) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    # The format 000 is how a sheet shows the id 007.
    padded = isinstance(value, int) and re.fullmatch("0+", number_format or "")
    return str(value).zfill(len(number_format)) if padded else str(value)
