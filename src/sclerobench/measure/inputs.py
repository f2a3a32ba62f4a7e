"""The images that a user names, each with a unique id, and what their tables say about each."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import existing, list_files
from sclerobench.core.join import no_image_named, rows_of
from sclerobench.core.names import IMAGE_SUFFIXES, fold, sample_ids
from sclerobench.core.progress import notify
from sclerobench.datasets import table_columns
from sclerobench.datasets.metadata import with_metadata
from sclerobench.datasets.tables import column_key, read_table
from sclerobench.measure.output import is_generated

_UNSAFE_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^\.')
# Each heading, and the factor and power that turn its values into millimetres a pixel.
_PIXEL_SIZES = {
    "um_per_pixel": (1e-3, 1),
    "mm_per_pixel": (1.0, 1),
    "pixels_per_mm": (1.0, -1),
}


def find_images(
    paths: Iterable[str | os.PathLike[str]], also: Callable[[Path], bool] | None = None
) -> list[Sample]:
    """Each image once, with an id that can name its output files on any file system.

    Folders are searched at any depth, except for the pictures that an earlier run drew. `also`
    tells images of other types than the usual ones.
    """
    given = [existing(path) for path in paths]
    found: dict[Path, Path] = {}
    others: list[str] = []
    for path in given:
        for file in _files_in(path) if path.is_dir() else [path]:
            if file == path or file.suffix.lower() in IMAGE_SUFFIXES or (also and also(file)):
                found.setdefault(file.parent.resolve() / file.name, file)
            else:
                others.append(file.name)
    if not found:
        raise InputError(
            f"No images in {some_of(given)}. These are read: {some_of(sorted(IMAGE_SUFFIXES), 9)}."
        )
    if others:
        notify(f"Skipped {counted(len(others), 'file')} of other types: {some_of(others)}.")
    ids = _distinct(sample_ids([path.as_posix() for path in found]))
    return [
        Sample(id=name, file=given_as.as_posix().encode(errors="replace").decode(), path=path)
        for name, (path, given_as) in zip(ids, found.items(), strict=True)
    ]


def _files_in(folder: Path) -> list[Path]:
    @cache
    def is_ours(parent: Path) -> bool:
        return parent != folder and (is_generated(parent) or is_ours(parent.parent))

    files = list_files(folder)
    if drawn := {file.parent for file in files if is_ours(file.parent)}:
        tops = sorted(filter(is_generated, {up for each in drawn for up in (each, *each.parents)}))
        notify(f"Skipped the results of an earlier run: {some_of(tops, 3)}.")
    return [file for file in files if file.parent not in drawn]


def _distinct(names: list[str]) -> Iterator[str]:
    """Windows and macOS take 'A1' and 'a1' for one file, so such names are numbered."""
    safe = [_UNSAFE_IN_FILE_NAMES.sub("_", name) for name in names]
    reserved = {fold(name) for name in safe}
    taken: set[str] = set()
    for name in safe:
        unique, number = name, 1
        while fold(unique) in taken or (number > 1 and fold(unique) in reserved):
            number += 1
            unique = f"{name}~{number}"
        taken.add(fold(unique))
        yield unique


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
