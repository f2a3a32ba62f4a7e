"""Joining what a user knows about each image: their own columns, and the size of a pixel."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.joining import find_samples
from sclerobench.core.naming import sample_ids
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
    # Equal stems are told apart by their folders, which file-safe ids no longer show.
    with_folders = sample_ids([str(sample.path) for sample in samples])
    named = [
        msgspec.structs.replace(sample, id=name)
        for sample, name in zip(samples, with_folders, strict=True)
    ]
    joined, notices = with_metadata(named, metadata)
    for notice in notices:
        notify(notice)
    return [
        msgspec.structs.replace(sample, strata=each.strata)
        for sample, each in zip(samples, joined, strict=True)
    ]


def user_columns(samples: Sequence[Sample], ours: Sequence[str]) -> dict[str, str]:
    """Each of the user's headings, and what it is called beside ours so that none is repeated."""
    taken = set(map(column_key, ours))
    headings = dict.fromkeys(heading for sample in samples for heading in sample.strata)
    return {each: f"metadata_{each}" if column_key(each) in taken else each for each in headings}


def rows_for(samples: Sequence[Sample], listed: Sequence[Sample], source: Path) -> dict[str, int]:
    """By sample id, where the same image is among those that a user's file lists."""
    found = find_samples(samples, listed)
    used = set(found)
    spare = [each.file or each.id for row, each in enumerate(listed) if row not in used]
    if len(spare) == len(listed):
        raise InputError(
            f"{source} names none of the images. It has {some_of(spare, 3)}; "
            f"the images are {some_of((sample.id for sample in samples), 3)}."
        )
    if spare:
        notify(f"{source.name}: no image for {counted(len(spare), 'name')}: {some_of(spare)}.")
    return {sample.id: row for sample, row in zip(samples, found, strict=True) if row >= 0}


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
    sizes: dict[str, float] = {}
    for row, (name, value) in enumerate(zip(names, table.numbers(headings[0]), strict=True)):
        if math.isnan(value):
            continue
        if not name:
            raise InputError(f"{table.place(row)}: it names no image. Mend or remove the row.")
        if value <= 0:
            raise InputError(f"{table.place(row)}: {headings[0]} must be above 0, not {value:g}.")
        size = factor * float(value) ** power
        if sizes.setdefault(name, size) != size:
            raise InputError(f"{table.place(row)}: '{name}' has another value above. Keep one.")
    listed = [Sample(id=i, file=name) for i, name in zip(sample_ids([*sizes]), sizes, strict=True)]
    values = list(sizes.values())
    return {name: values[row] for name, row in rows_for(samples, listed, path).items()}
