"""Reading one table with a column a reader, or a table from each reader."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sclerobench.benchmarks.agreement import cells
from sclerobench.benchmarks.agreement.columns import (
    is_id,
    names_a_place,
    names_an_animal,
    reader_columns,
)
from sclerobench.benchmarks.agreement.study import Kind, Readings
from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import existing
from sclerobench.core.naming import fold, sample_ids, without_image_suffix
from sclerobench.datasets.metadata import with_metadata
from sclerobench.datasets.numerals import shortest
from sclerobench.datasets.specimens import with_specimens
from sclerobench.datasets.tables import Table, column_key, read_table


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    columns: Sequence[str] = ()
    key: Sequence[str] = ()
    kind: Kind | None = None
    missing: Sequence[str] = ()
    specimen: str | None = None
    metadata: Path | None = None


def read_readings(paths: Sequence[Path], options: TableOptions) -> Readings:
    tables = [read_table(path) for path in paths]
    if empty := [each.path for each in tables if not len(each)]:
        raise InputError(f"{empty[0]} has headings but no readings.")
    if len(tables) == 1:
        written, notices = tables[0], list[str]()
        columns = _named_columns(written, options.columns)
    else:
        written, notices = _side_by_side(tables, options)
        columns = list(range(len(written.header)))[-len(tables) :]
    table = cells.without_gaps(written, options.missing)
    if not columns:
        columns = reader_columns(table)
        notices.append(_choice_notice(table, columns))
    if len(set(columns)) < max(2, len(columns)):
        raise InputError("--columns needs two or more different readers, as in: --columns A,B")
    cells.refuse_na_as_a_class(written, columns, options.missing)
    table, dropped = cells.without_summaries(table, columns)
    notices += dropped

    kind = options.kind
    if kind is None:
        kind, because = cells.kind_of(table, columns)
        notices.append(f"The readings are taken as {kind}, since {because} (see --kind).")
    classes: tuple[str, ...] = ()
    if kind == "classes":
        values, classes = cells.as_classes(table, columns)
    else:
        values = cells.as_numbers(table, columns, kind)
    specimens, more = _specimens(table, columns, options)
    return Readings(
        name=" and ".join(path.name for path in paths),
        kind=kind,
        readers=tuple(table.header[column] for column in columns),
        values=values,
        classes=classes,
        specimens=specimens,
        notices=(*notices, *more),
    )


def _named_columns(table: Table, names: Sequence[str]) -> list[int]:
    return [table.column(name) for name in _split(names, table)]


def _split(names: Sequence[str], *tables: Table) -> list[str]:
    """'a,b' is two names, unless a column is called that."""
    headings = {heading for table in tables for heading in table.header}
    return [x.strip() for name in names for x in ([name] if name in headings else name.split(","))]


def _choice_notice(table: Table, columns: Sequence[int]) -> str:
    readers = [table.header[column] for column in columns]
    others = [heading or "(unnamed)" for heading in table.header if heading not in readers]
    left_out = f" Not readers: {some_of(others, 20)}." if others else ""
    return f"Readers (see --columns): {some_of(readers, 20)}.{left_out}"


def _specimens(
    table: Table, readers: Sequence[int], options: TableOptions
) -> tuple[list[str] | None, list[str]]:
    """By --specimen, or else by an id that repeats. None where each row is its own."""
    others = [column for column in range(len(table.header)) if column not in readers]
    ids = [column for column in others if is_id(table, column) and any(table.texts(column))]
    ids.sort(key=lambda column: len(set(table.texts(column))))
    if options.specimen in ("row", "image"):
        return None, []
    if options.specimen is None:
        return _by_repeated_ids(table, ids)
    names = table.texts(ids[-1]) if ids else [f"line {line}" for line in table.lines]
    samples: Sequence[Sample] = [
        Sample(each, name, strata={table.header[x]: row[x] for x in others if row[x]})
        for each, name, row in zip(sample_ids(names), names, table.rows, strict=True)
    ]
    notices: list[str] = []
    if options.metadata:
        samples, notices = with_metadata(samples, existing(options.metadata))
    samples, _ = with_specimens(samples, options.specimen, None)
    return [str(sample.specimen) for sample in samples], notices


def _by_repeated_ids(table: Table, ids: Sequence[int]) -> tuple[list[str] | None, list[str]]:
    """Rows are one specimen's if they name the same animal, or repeat every id."""
    key = [column for column in ids if names_an_animal(table.header[column])][:1]
    shared = [column for column in ids if len(set(table.texts(column))) < len(table)]
    key = key or list(ids)
    headings = some_of(table.header[column] for column in key)
    names = [
        "\n".join(fold(row[column]) for column in key).strip() or f"\n{line}"
        for row, line in zip(table.rows, table.lines, strict=True)
    ]
    if len(set(names)) < len(names) and not all(names_a_place(table.header[x]) for x in key):
        return names, [
            f"Rows with the same {headings} count as one specimen in the intervals and tests "
            "(--specimen row makes each row its own)."
        ]
    if not shared:
        return None, []
    return None, [
        f"Each row counts as its own specimen, though {table.header[shared[0]]} repeats. "
        "If rows share one, name its column with --specimen."
    ]


def _side_by_side(tables: Sequence[Table], options: TableOptions) -> tuple[Table, list[str]]:
    """One table of the key's columns, then a column from each table, with a row for each key."""
    keys = _split(options.key, *tables) or _shared_ids(tables)
    names = _split(options.columns, *tables)
    if len(names) not in (1, len(tables)):
        raise InputError(
            "With a table from each reader, name the column of readings with --columns: one "
            "name if all use it, else one for each table."
        )
    readers = sample_ids([table.path.with_suffix("").as_posix() for table in tables])
    if len(set(readers)) < len(readers):
        raise InputError("One table was given twice. Give a different one for each reader.")
    rows: dict[tuple[str, ...], list[str]] = {}
    notices = []
    for reader, (table, name) in enumerate(zip(tables, names * len(tables), strict=False)):
        readings, averaged = _by_key(table, keys, table.column(name), options)
        notices += averaged
        for key, text in readings.items():
            rows.setdefault(key, [*key, *[""] * len(tables)])[len(keys) + reader] = text
    place = Path(" and ".join(table.path.name for table in tables) + ", joined")
    joined = Table(place, (*keys, *readers), list(rows.values()), list(range(2, len(rows) + 2)))
    return joined, [f"The tables are joined on {some_of(keys)} (see --key).", *notices]


def _shared_ids(tables: Sequence[Table]) -> list[str]:
    first = tables[0]
    shared = [
        heading
        for column, heading in enumerate(first.header)
        if column_key(heading)
        and is_id(first, column)
        and all(table.find(heading) is not None for table in tables)
    ]
    if not shared:
        raise InputError(
            "The tables share no id column. Name the one that says which rows belong together "
            "with --key; it needs the same heading in each."
        )
    return shared


def _by_key(
    table: Table, keys: Sequence[str], column: int, options: TableOptions
) -> tuple[dict[tuple[str, ...], str], list[str]]:
    """Each key's reading. Repeated measurements are averaged; other repeats are refused."""
    table, notices = cells.without_summaries(table, [column])
    rows = defaultdict(list)
    for row, key in enumerate(zip(*map(table.texts, keys), strict=True)):
        if not any(key):
            raise InputError(f"{table.place(row)}: no {some_of(keys)}. Fill it in.")
        rows[tuple(fold(without_image_suffix(part)) for part in key)].append(row)
    texts, plain = table.texts(column), cells.without_gaps(table, options.missing)
    repeated = next((each for each in rows.values() if len(each) > 1), None)
    if repeated and (options.kind or cells.kind_of(plain, [column])[0]) != "measurements":
        raise InputError(
            f"{table.place(repeated[1])}: the same {some_of(keys)} as on line "
            f"{table.lines[repeated[0]]}. Add a column to --key, or pass --kind measurements "
            "to average them."
        )
    if not repeated and not cells.holds_numbers(plain, [column]):
        return {key: texts[row] for key, (row,) in rows.items()}, notices
    # Parsed here, since each table has its own decimal mark.
    values = plain.numbers(column)
    known = {key: values[each][np.isfinite(values[each])] for key, each in rows.items()}
    if repeated:
        means = counted(len(rows), "mean")
        notices.append(f"{table.path.name}: {len(table):,} rows are averaged into {means}.")
    return {key: shortest(x.mean()) if len(x) else "" for key, x in known.items()}, notices
