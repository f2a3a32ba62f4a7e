"""The cells of an Excel workbook, as the text that a CSV export would hold."""

import datetime
import io
import re
import warnings
from pathlib import Path

from openpyxl import load_workbook

from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import read_bytes
from sclerobench.core.names import fold
from sclerobench.core.progress import notify
from sclerobench.datasets.parsers import read_archive

MAX_CELLS = 10_000_000
_CELLS_A_ROW = 8  # What an empty row costs to skip.

Rows = list[tuple[int, list[str]]]


def workbook_rows(path: Path) -> Rows:
    """The numbered rows of the fullest visible sheet, so that covers and notes are skipped."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        raise InputError(f"{path}: this kind of workbook is not read. Save it as .xlsx or CSV.")
    parts = read_archive(path)  # Refuses a workbook that unpacks to more than the limit.
    # Programs that write formulas leave them for Excel to calculate, and store 0 or nothing.
    is_calculated = b'fullCalcOnLoad="1"' not in parts.get("xl/workbook.xml", b"")
    if not is_calculated and any(b"</f>" in each for each in parts.values()):
        notify(f"{path.name}: its formulas have no values yet. To use them, save it from Excel.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            sheets = _sheets(path, is_calculated)
    except (KeyError, ValueError, TypeError, SyntaxError, OSError) as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it as CSV.") from error
    if not sheets:
        return []
    title = max(sheets, key=lambda each: sum(c != "" for _, row in sheets[each] for c in row))
    rows = sheets.pop(title)
    if alike := [other for other in sheets if _have_same_columns(sheets[other], rows)]:
        raise InputError(
            f"{path}: the sheets {some_of([title, *alike])} have the same columns. Put the rows "
            "that you want on one sheet, or save it as CSV."
        )
    if sheets:
        notify(f"{path.name}: only the sheet '{title}' is read, and not {some_of(sheets)}.")
    return rows


def _have_same_columns(one: Rows, other: Rows) -> bool:
    """Give or take a few, as when a later year's sheet gains a column of notes."""
    ours, theirs = _headings(one), _headings(other)
    return len(ours & theirs) > 0.6 * max(len(ours), len(theirs))


def _headings(rows: Rows) -> set[str]:
    """The first row of several cells, if there is one."""
    filled = ({fold(cell) for cell in row if cell} for _, row in rows)
    return next((cells for cells in filled if len(cells) > 1), set())


def _sheets(path: Path, is_calculated: bool) -> dict[str, Rows]:
    book = load_workbook(io.BytesIO(read_bytes(path)), read_only=True, data_only=is_calculated)
    sheets: dict[str, Rows] = {}
    cells = 0
    for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
        # The stated extent is often wrong, and would pad every row to it.
        sheet.reset_dimensions()
        for line, row in enumerate(sheet.iter_rows(), 1):
            if (cells := cells + max(len(row), _CELLS_A_ROW)) > MAX_CELLS:
                raise InputError(f"{path} has more than {MAX_CELLS:,} cells. Save it as CSV.")
            texts = ["" if c.value is None else _text(c.value, c.number_format) for c in row]
            if any(texts):
                sheets.setdefault(sheet.title, []).append((line, texts))
    return sheets


def _text(value: object, number_format: str) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    # The format 000 is how a sheet shows the id 007.
    padded = isinstance(value, int) and re.fullmatch("0+", number_format or "")
    return str(value).zfill(len(number_format)) if padded else str(value)
