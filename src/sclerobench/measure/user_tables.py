"""Joining what a user knows about each image: their own columns, and the size of a pixel."""

import math
from collections.abc import Sequence
from pathlib import Path

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.join import no_image_named, rows_of
from sclerobench.core.progress import notify
from sclerobench.datasets import table_columns
from sclerobench.datasets.metadata import with_metadata
from sclerobench.datasets.tables import column_key, read_table

# Each heading, and the factor and power that turn its values into millimetres a pixel.
_PIXEL_SIZES = {
    "um_per_pixel": (1e-3, 1),
    "mm_per_pixel": (1.0, 1),
    "pixels_per_mm": (1.0, -1),
}


def with_user_columns(samples: Sequence[Sample], metadata: Path | None) -> list[Sample]:
    """Fill each sample's strata from the --metadata table."""
    if metadata is None:
        return list(samples)
    joined, notices = with_metadata(samples, metadata)
    for notice in notices:
        notify(notice)
    return list(joined)


def user_columns(samples: Sequence[Sample], ours: Sequence[str]) -> dict[str, str]:
    """Each of the user's headings, and what it is called beside ours so that none is repeated."""
    taken = set(map(column_key, ours))
    headings = dict.fromkeys(heading for sample in samples for heading in sample.strata)
    return {each: f"metadata_{each}" if column_key(each) in taken else each for each in headings}


def rows_for(samples: Sequence[Sample], names: Sequence[str], source: Path) -> dict[str, list[int]]:
    """By sample id, the rows of a user's file that name the image. Spare rows get a notice."""
    found = rows_of(samples, names)
    used = {row for rows in found for row in rows}
    spare = dict.fromkeys(name for row, name in enumerate(names) if row not in used)
    if not used:
        raise no_image_named(source, names, samples)
    if spare:
        notify(f"{source.name}: no image for {counted(len(spare), 'name')}: {some_of(spare)}.")
    return {sample.id: rows for sample, rows in zip(samples, found, strict=True) if rows}


def read_pixel_sizes(path: Path, samples: Sequence[Sample]) -> dict[str, float]:
    """Millimetres a pixel by sample id, from a table with a row an image."""
    table = read_table(path)
    names = table.texts(table.column("image", "scale_id", *table_columns.IMAGE, "id"))
    headings = [heading for heading in _PIXEL_SIZES if table.find(heading) is not None]
    if len(headings) != 1:
        raise InputError(
            f"{path}: needs exactly one of the columns {some_of(_PIXEL_SIZES)}. "
            f"Its columns are {some_of(table.header, 12)}."
        )
    factor, power = _PIXEL_SIZES[headings[0]]
    values = table.numbers(headings[0]).tolist()
    filled = [row for row, value in enumerate(values) if not math.isnan(value)]
    if not filled:
        raise InputError(f"{path}: the column {headings[0]} has no values. Fill it in.")
    for row in filled:
        if not names[row]:
            raise InputError(f"{table.place(row)}: it names no image. Fix or remove the row.")
        if values[row] <= 0:
            raise InputError(
                f"{table.place(row)}: {headings[0]} must be above 0, not {values[row]:g}."
            )
    sizes = {}
    for image, found in rows_for(samples, [names[row] for row in filled], path).items():
        first, *others = (filled[each] for each in found)
        if clash := [row for row in others if values[row] != values[first]]:
            raise InputError(
                f"{table.place(clash[0])}: '{image}' has another value above. Keep one."
            )
        sizes[image] = factor * values[first] ** power
    return sizes
