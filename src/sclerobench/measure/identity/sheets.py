"""Contact sheets, to check candidates and repeats by eye."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from sclerobench.core.files import list_files
from sclerobench.core.images import png_bytes, read_image
from sclerobench.core.progress import track
from sclerobench.measure.output import OutputFolder
from sclerobench.zoo.identity.descriptors import as_bytes

SHEETS = "contact-sheets"
_ROWS, _COLUMNS = 8, 6
_WIDTH, _HEIGHT, _CAPTION, _MARGIN = 320, 260, 40, 8
_FITS, _PLAIN = "#00704a", "#444444"


class Tile(NamedTuple):
    path: Path | None
    title: str
    note: str
    framed: bool


def write_sheets(
    folder: OutputFolder, lookups: Sequence[Sequence[Tile]], repeats: Sequence[Sequence[Tile]]
) -> None:
    """A row for each photograph with its candidates, and a row for each group of repeats."""
    groups = [x[start : start + _COLUMNS] for x in repeats for start in range(0, len(x), _COLUMNS)]
    sheets = {
        f"{prefix}{start // _ROWS + 1:03}.png": rows[start : start + _ROWS]
        for prefix, rows in (("", lookups), ("repeats-", groups))
        for start in range(0, len(rows), _ROWS)
    }
    for name, rows in track(sheets.items(), "Drawing"):
        folder.write(f"{SHEETS}/{name}", _sheet([row[:_COLUMNS] for row in rows]))
    # An earlier run's further sheets show other answers.
    for file in list_files(folder.root / SHEETS):
        if file.stem.removeprefix("repeats-").isdecimal() and file.name not in sheets:
            folder.set_aside(f"{SHEETS}/{file.name}")


def _sheet(rows: Sequence[Sequence[Tile]]) -> bytes:
    step = (_WIDTH + 2 * _MARGIN, _HEIGHT + _CAPTION + 2 * _MARGIN)
    sheet = Image.new("RGB", (max(map(len, rows)) * step[0], len(rows) * step[1]), "white")
    for row, tiles in enumerate(rows):
        for column, tile in enumerate(tiles):
            sheet.paste(_drawn(tile), (column * step[0] + _MARGIN, row * step[1] + _MARGIN))
    ImageDraw.Draw(sheet).line([(step[0], 0), (step[0], sheet.height)], _PLAIN, 2)
    return png_bytes(np.asarray(sheet))


def _drawn(tile: Tile) -> Image.Image:
    assert tile.path is not None
    photograph = Image.fromarray(as_bytes(read_image(tile.path)))
    drawn = Image.new("RGB", (_WIDTH, _HEIGHT + _CAPTION), "white")
    drawn.paste(ImageOps.pad(photograph, (_WIDTH, _HEIGHT), color="#eeeeee"))
    draw, colour = ImageDraw.Draw(drawn), _FITS if tile.framed else _PLAIN
    if tile.framed:
        draw.rectangle((0, 0, _WIDTH - 1, _HEIGHT - 1), outline=colour, width=5)
    for line, text in enumerate((tile.title, tile.note)):
        draw.text((0, _HEIGHT + 2 + 18 * line), _shortened(text), colour, _font())
    return drawn


def _shortened(text: str) -> str:
    """From the middle, since names in a series differ at their ends."""
    text = " ".join(text.split())
    return text if len(text) <= 38 else f"{text[:19]}…{text[-18:]}"


@cache
def _font() -> ImageFont.FreeTypeFont:
    """Pillow's own has no accented letters."""
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 14)
