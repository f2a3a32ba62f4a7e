"""Joins the user's own columns (fish, river, length) to images by file name."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.naming import fold
from sclerobench.datasets import table_columns
from sclerobench.datasets.locating import name_parts, stem_key
from sclerobench.datasets.numerals import MISSING
from sclerobench.datasets.tables import Table, column_key, read_table

_NO_VALUE = MISSING - {"none"}


def with_metadata(
    samples: Sequence[Sample], table_path: Path
) -> tuple[tuple[Sample, ...], list[str]]:
    """Add the table's columns to each sample's strata. The column of names is found by content.

    A row may also name the start of an id, so that the row 'scale7' serves 'scale7_90'.
    """
    table = read_table(table_path)
    key, matches = _best_column(table, samples)
    joined, spellings = [], dict[tuple[str, str], str]()
    for sample, rows in zip(samples, matches, strict=True):
        values = [_values(table, row, key) for row in rows]
        if clash := next((r for r, v in zip(rows, values, strict=True) if v != values[0]), None):
            raise InputError(
                f"{table.place(clash)}: '{sample.id}' is also on line {table.lines[rows[0]]}, "
                "with other values. Keep one row for each image."
            )
        # 'Esk' and 'esk' are one river, under the spelling met first.
        own = values[0].items() if values else ()
        strata = sample.strata | {k: spellings.setdefault((k, fold(v)), v) for k, v in own}
        joined.append(msgspec.structs.replace(sample, strata=strata))
    notices = []
    if absent := [sample.id for sample, rows in zip(samples, matches, strict=True) if not rows]:
        notices.append(
            f"{table_path.name} has no row for {counted(len(absent), 'image')}: {some_of(absent)}."
        )
    used = {row for rows in matches for row in rows}
    if spare := [cells[key] for row, cells in enumerate(table.rows) if row not in used]:
        notices.append(
            f"{table_path.name}: no image for {counted(len(spare), 'row')}: {some_of(spare)}."
        )
    return tuple(joined), notices


def _values(table: Table, row: int, key: int) -> dict[str, str]:
    cells = zip(table.header, table.rows[row], strict=True)
    return {
        heading: text
        for column, (heading, text) in enumerate(cells)
        if heading and text.lower() not in _NO_VALUE and not (column == key and _is_image(heading))
    }


def _is_image(heading: str) -> bool:
    return column_key(heading) in table_columns.IMAGE


def _best_column(table: Table, samples: Sequence[Sample]) -> tuple[int, list[list[int]]]:
    """The column that names the most images, and each sample's rows in it."""
    every = range(len(table.header))
    candidates = [column for column in every if _is_image(table.header[column])]
    for columns, by_start in ((candidates, True), (every, False), (every, True)):
        found = [(column, _rows(table.texts(column), samples, by_start)) for column in columns]
        best = max(found, key=lambda each: sum(map(bool, each[1])), default=None)
        if best and any(best[1]):
            return best
    example = some_of(table.texts((candidates or [0])[0]), 3)
    raise InputError(
        f"{table.path}: no column names the images. The table has {example}; "
        f"the images are {some_of((sample.id for sample in samples), 3)}."
    )


def _rows(names: Sequence[str], samples: Sequence[Sample], by_start: bool) -> list[list[int]]:
    by_stem = defaultdict(list)
    for row, name in enumerate(names):
        by_stem[stem_key(name)].append(row)
    by_stem.pop("", None)
    matches = []
    for sample in samples:
        stem = stem_key(sample.file or sample.id)
        rows = by_stem.get(stem, [])
        while by_start and not rows and "_" in stem:
            stem = stem.rpartition("_")[0]
            rows = by_stem.get(stem, [])
        matches.append([row for row in rows if _same_folder(names[row], sample)])
    return matches


def _same_folder(name: str, sample: Sample) -> bool:
    """Where an id needs its folder to be unique, a row that gives a folder must agree."""
    pairs = zip(name_parts(name)[-2::-1], name_parts(sample.id)[-2::-1], strict=False)
    return all(fold(ours) == fold(theirs) for ours, theirs in pairs)
