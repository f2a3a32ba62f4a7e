"""Joins the user's own columns (fish, river, length) to images by file name."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.joining import no_image_named, rows_of
from sclerobench.core.naming import fold, stem_key
from sclerobench.datasets import table_columns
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
    key = _names_column(table, samples)
    matches = rows_of(samples, table.texts(key), by_start=True, shared=True)
    if not any(matches):
        raise no_image_named(table.path, table.texts(key), samples)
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


def _names_column(table: Table, samples: Sequence[Sample]) -> int:
    """The column that names the most images. One headed 'image' or the like goes first."""
    every = range(len(table.header))
    headed = [column for column in every if _is_image(table.header[column])]
    stems = [Sample(stem) for stem in {stem_key(each.file or each.id) for each in samples}]
    for columns, by_start in ((headed, True), (every, False), (every, True)):
        found = {
            column: rows_of(stems, list(map(stem_key, table.texts(column))), by_start=by_start)
            for column in columns
        }
        counts = {column: sum(map(bool, rows)) for column, rows in found.items()}
        if not any(counts.values()):
            continue
        best = max(counts, key=counts.__getitem__)
        for column, rows in found.items():
            pairs = zip(rows, found[best], strict=True)
            if 2 * sum(bool(a and b and {*a}.isdisjoint(b)) for a, b in pairs) > counts[best]:
                raise InputError(
                    f"{table.path}: both '{table.header[best]}' and '{table.header[column]}' "
                    "could name the images. Give the heading 'image' to the right one only."
                )
        return best
    raise InputError(
        f"{table.path}: no column names the images. The table has "
        f"{some_of(table.texts((headed or [0])[0]), 3)}, and the images are "
        f"{some_of((sample.id for sample in samples), 3)}."
    )
