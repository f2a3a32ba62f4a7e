"""The answers of a search: a summary, and contact sheets to check them by eye."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import counted
from sclerobench.core.images import png_bytes, read_image
from sclerobench.measure.identity.run import Answer, Identified
from sclerobench.reports.document import Block, Table
from sclerobench.zoo.identity.descriptors import as_bytes

_WIDTH, _HEIGHT, _CAPTION, _MARGIN = 320, 150, 40, 8
_MOST_CANDIDATES, _MOST_ROWS = 5, 30
_FITS, _PLAIN, _NEW = "#00704a", "#444444", "#b34700"


def summary_blocks(found: Identified) -> list[Block]:
    catalogue, decisions = found.catalogue, Counter(each.decision for each in found.answers)
    rows = [
        [
            each.query.id,
            each.decision,
            *(f"{x.individual} ({x.score:.2f})" for x in each.candidates[:2]),
            *[""] * (2 - len(each.candidates)),
        ]
        for each in found.answers[:_MOST_ROWS]
    ]
    return [
        f"{counted(len(found.answers), 'query')} against {counted(len(catalogue.images), 'image')} "
        f"of {counted(len(catalogue.individuals), 'individual')}, by "
        f"{catalogue.encoder.source.info.name}.",
        f"Threshold {found.threshold.value:.3g}, from {found.threshold.source}.",
        Table(["Query", "Decision", "Most alike (score)", "Next"], rows),
        ", ".join(f"{name}: {count:,}" for name, count in decisions.items()).capitalize()
        + f". All the answers are in {found.out}.",
    ]


def draw_sheet(answers: Sequence[Answer]) -> bytes:
    """A row for each query, then its best candidates. Those that reach the threshold are framed."""
    columns = 1 + min(_MOST_CANDIDATES, max(len(each.candidates) for each in answers))
    step = (_WIDTH + 2 * _MARGIN, _HEIGHT + _CAPTION + 2 * _MARGIN)
    sheet = Image.new("RGB", (columns * step[0], len(answers) * step[1]), "white")
    for row, answer in enumerate(answers):
        colour = _FITS if answer.fitting else _NEW
        tiles = [_tile(answer.query, f"Query {answer.query.id}", answer.decision, colour, False)]
        for rank, (name, score, image) in enumerate(answer.candidates[:_MOST_CANDIDATES], 1):
            fits = rank <= answer.fitting
            below = f"score {score:.2f}, {Path(image.file or image.id).name}"
            tiles.append(_tile(image, f"{rank}. {name}", below, _FITS if fits else _PLAIN, fits))
        for column, tile in enumerate(tiles):
            sheet.paste(tile, (column * step[0] + _MARGIN, row * step[1] + _MARGIN))
    ImageDraw.Draw(sheet).line([(step[0], 0), (step[0], sheet.height)], _PLAIN, 2)
    return png_bytes(np.asarray(sheet))


def _tile(sample: Sample, title: str, below: str, colour: str, framed: bool) -> Image.Image:
    assert sample.path is not None
    pixels = as_bytes(read_image(sample.path))
    tile = Image.new("RGB", (_WIDTH, _HEIGHT + _CAPTION), "white")
    picture = ImageOps.pad(Image.fromarray(pixels), (_WIDTH, _HEIGHT), color="#eeeeee")
    tile.paste(picture)
    draw = ImageDraw.Draw(tile)
    if framed:
        draw.rectangle((0, 0, _WIDTH - 1, _HEIGHT - 1), outline=colour, width=5)
    for line, text in enumerate((title, below)):
        draw.text((0, _HEIGHT + 2 + 18 * line), _shortened(text), colour, _font())
    return tile


def _shortened(text: str) -> str:
    """From the middle, since names in a series differ at their ends."""
    text = " ".join(text.split())
    return text if len(text) <= 38 else f"{text[:19]}…{text[-18:]}"


@cache
def _font() -> ImageFont.FreeTypeFont:
    """Pillow's own has no accented letters."""
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 14)
