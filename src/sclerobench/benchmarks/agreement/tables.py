"""Readings from a table with a column a reader, a row a reading, or a table from each reader."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from sclerobench.benchmarks.agreement import cells, exports
from sclerobench.benchmarks.agreement.study import Readings, TableOptions
from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import existing, list_files
from sclerobench.core.names import fold, sample_ids, without_image_suffix
from sclerobench.datasets import table_columns
from sclerobench.datasets.metadata import with_metadata, with_specimens
from sclerobench.datasets.numerals import shortest
from sclerobench.datasets.tables import TABLE_SUFFIXES, Table, column_key, read_table, without_unit

# The headings that docs/agreement.md lists, as `column_key` spells them.
_READER = re.compile(r"(?:reader|expert)(\d+|[a-z])")
_ID = re.compile(
    "(fish|specimen|individual|sample|image|file)(id|no|nr|number|name)?|id|scaleid|imgid"
)
_REGION = re.compile("colony|slice|roi|region")


def tables_of_readings(path: Path, told: bool) -> list[Table]:
    """Empty where the source holds marks."""
    if path.is_dir():
        return _tables_in_folder(path, told)
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return []
    table = read_table(path)
    keys = set(map(column_key, table.header))
    holds_marks = table_columns.has_marks(table.header) and keys & set(table_columns.IMAGE)
    return [] if holds_marks and not (told or exports.is_from_measure(table)) else [table]


def _tables_in_folder(folder: Path, told: bool) -> list[Table]:
    """A `measure` folder's summary, a SmartDots exchange, or a lone table among its papers."""
    if (folder / "method.json").is_file() and (folder / "summary.csv").is_file():
        return [read_table(folder / "summary.csv")]
    files = [each for each in list_files(folder) if each.suffix.lower() not in ("", ".md")]
    # A lone .txt in a folder is more likely one image's YOLO labels.
    if len(files) > 2 or any(each.suffix.lower() == ".txt" for each in files):
        return []
    tables = [table for each in files for table in tables_of_readings(each, told)]
    return tables if len(files) == 1 or any(map(exports.is_smartdots_marks, tables)) else []


def read_readings(tables: Sequence[Table], options: TableOptions) -> Readings:
    if empty := [each.path for each in tables if not len(each)]:
        raise InputError(f"{empty[0]} has headings but no readings.")
    options = replace(
        options, columns=_split(options.columns, tables), key=_split(options.key, tables)
    )
    if len(tables) == 2 and not options.columns:
        ages, marks = sorted(tables, key=exports.is_smartdots_marks)
        if exports.is_smartdots_marks(marks) and exports.has(ages, "AnnotationID", "age"):
            return _with_marks(ages, marks, options)
    name = " and ".join(sample_ids([table.path.as_posix() for table in tables]))
    tables, options, notices = exports.prepared(tables, options)
    written, columns = _column_a_reader(tables, options, notices)
    cells.refuse_na_as_a_class(written, columns, options.missing)
    table = cells.without_summaries(cells.without_gaps(written, options.missing), columns, notices)
    kind = options.kind
    if kind is None:
        kind, because = cells.kind_of(table, columns)
        notices.append(f"The readings are taken as {kind}, since {because} (see --kind).")
    specimens = _specimens(table, columns, options, notices)
    readers = tuple(table.header[column] for column in columns)
    unit = cells.common_unit(tables, options.columns or readers)
    found = Readings(
        name=name, readers=readers, unit=unit, specimens=specimens, notices=tuple(notices)
    )
    return cells.with_values(found, table, columns, kind)


def _with_marks(ages: Table, marks: Table, options: TableOptions) -> Readings:
    """SmartDots exports the ages and the marks of one exchange as two tables."""
    readings = read_readings([ages], options)
    # The marks' table lacks the columns that --specimen may name.
    positions = read_readings([marks], TableOptions())
    return replace(
        readings, parts={"distances of marks from the centre, mm": replace(positions, unit="mm")}
    )


def _split(names: Sequence[str], tables: Sequence[Table]) -> list[str]:
    """'a,b' is two names, unless a column is called that."""
    headings = {heading for table in tables for heading in table.header}
    return [x.strip() for name in names for x in ([name] if name in headings else name.split(","))]


def _column_a_reader(
    tables: Sequence[Table], options: TableOptions, notices: list[str]
) -> tuple[Table, list[int]]:
    """Any of the three layouts as a table with a row an item, and its readers' columns."""
    first = tables[0]
    if len(tables) > 1:
        if options.reader:
            raise InputError("--reader names a column of one table. Give only that table.")
        names = sample_ids([table.path.with_suffix("").as_posix() for table in tables])
        if len(set(names)) < len(names):
            raise InputError("One table was given twice. Give a different one for each reader.")
        if not options.columns and all(exports.has(table, "age") for table in tables):
            notices.append("The readings are those in the column 'age' (see --columns).")
            options = replace(options, columns=["age"])
        if len(options.columns) not in (1, len(tables)):
            raise InputError(
                "With a table from each reader, name the column of readings with --columns: one "
                "name if all use it, or else one for each table."
            )
        return _joined(dict(zip(names, tables, strict=True)), options, notices)
    if options.reader or (exports.has(first, "reader") and len(options.columns) < 2):
        if len(options.columns) > 1 or not (options.columns or exports.has(first, "age")):
            raise InputError(
                f"{first.path} has a row for each reading. Name the one column of readings with "
                f"--columns. The columns are {some_of(first.header, 20)}."
            )
        options = replace(options, columns=options.columns or ["age"])
        return _joined(_by_reader(first, options, notices), options, notices)
    if options.key:
        raise InputError(
            "--key says which rows to join, so it needs --reader or a table from each reader. "
            "If several rows are from one fish, use --specimen."
        )
    columns = [first.column(name) for name in options.columns] or _headed_as_readers(first, notices)
    if len(set(columns)) < max(2, len(columns)):
        raise InputError(
            "--columns needs two or more different readers, as in --columns A,B. If the table "
            "has a row for each reading, name the column of readers with --reader."
        )
    return first, columns


def _headed_as_readers(table: Table, notices: list[str]) -> list[int]:
    keys = [without_unit(heading) for heading in table.header]
    endings = {i: match[1] for i, key in enumerate(keys) if (match := _READER.fullmatch(key))}
    others = [heading for i, heading in enumerate(table.header) if i not in endings and heading]
    # Beside age_1 and age_2, the columns reader_1 and reader_2 hold people's names.
    stems = [
        {key.removesuffix(end) for key in map(column_key, others) if key.endswith(end)}
        for end in endings.values()
    ]
    if len(set(endings.values())) < max(2, len(endings)) or set.intersection(*stems):
        raise InputError(
            f"{table.path}: the headings do not say which columns hold the readings. Name them "
            f"with --columns A,B. The columns are {some_of(table.header, 20)}."
        )
    left_out = f" Not readers: {some_of(others, 20)}." if others else ""
    readers = some_of((table.header[column] for column in endings), 20)
    notices.append(f"Readers (see --columns): {readers}.{left_out}")
    return list(endings)


def _by_reader(table: Table, options: TableOptions, notices: list[str]) -> dict[str, Table]:
    column = table.column(options.reader or "reader")
    table = cells.without_summaries(table, [table.column(options.columns[0])], notices)
    rows = defaultdict(list)
    for row, name in enumerate(table.texts(column)):
        if not name:
            raise InputError(f"{table.place(row)}: '{table.header[column]}' is empty. Fill it in.")
        rows[_spelling(name)].append(row)
    if len(rows) < 2:
        raise InputError(f"{table.path}: '{table.header[column]}' names fewer than two readers.")
    return {table.rows[own[0]][column]: table.select(own) for _, own in sorted(rows.items())}


def _joined(
    by_reader: Mapping[str, Table], options: TableOptions, notices: list[str]
) -> tuple[Table, list[int]]:
    """One table of the key's columns, then a column for each reader, with a row for each key."""
    tables = list(by_reader.values())
    keys = list(options.key) or _shared_ids(tables)
    # A repeated fish number may be another fish, so only a stated key or a region is averaged.
    may_average = bool(options.key) or all(_REGION.fullmatch(column_key(x)) for x in keys)
    keys += [
        name
        for name in _split([options.specimen or ""], tables)
        if all(exports.has(table, name) for table in tables)
        and column_key(name) not in map(column_key, keys)
    ]
    notices.append(f"Readings are joined on {some_of(keys)} (see --key).")
    rows: dict[tuple[str, ...], list[str]] = {}
    for reader, (table, name) in enumerate(zip(tables, cycle(options.columns))):
        table = cells.without_summaries(table, [table.column(name)], notices)
        for key, text in _by_key(table, keys, name, options, may_average, notices).items():
            rows.setdefault(key, [*key, *[""] * len(tables)])[len(keys) + reader] = text
    place = Path(" and ".join(dict.fromkeys(table.path.name for table in tables)) + ", joined")
    joined = Table(place, (*keys, *by_reader), list(rows.values()), list(range(2, len(rows) + 2)))
    return joined, list(range(len(keys), len(joined.header)))


def _shared_ids(tables: Sequence[Table]) -> list[str]:
    shared = [
        heading
        for heading in tables[0].header
        if any(each.fullmatch(column_key(heading)) for each in (_ID, _REGION))
        and all(exports.has(table, heading) for table in tables)
    ]
    if not shared:
        raise InputError(
            f"{tables[0].path}: name the column that says which fish or image a row is about, with "
            f"--key. Each table needs it. The columns are {some_of(tables[0].header, 20)}."
        )
    return shared


def _by_key(
    table: Table,
    keys: Sequence[str],
    name: str,
    options: TableOptions,
    may_average: bool,
    notices: list[str],
) -> dict[tuple[str, ...], str]:
    """Each key's reading. Repeated measurements may be averaged; other repeats are refused."""
    column, rows = table.column(name), defaultdict(list)
    for row, key in enumerate(zip(*map(table.texts, keys), strict=True)):
        if not any(key):
            raise InputError(f"{table.place(row)}: no {some_of(keys)}. Fill it in.")
        rows[tuple(map(_spelling, key))].append(row)
    texts, plain = table.texts(column), cells.without_gaps(table, options.missing)
    repeated = next((each for each in rows.values() if len(each) > 1), None)
    if repeated and not (
        may_average and (options.kind or cells.kind_of(plain, [column])[0]) == "measurements"
    ):
        raise InputError(
            f"{table.place(repeated[1])}: the same {some_of(keys)} as on line "
            f"{table.lines[repeated[0]]}. Name all the columns that tell the rows apart, as in "
            "--key year,fish. To average repeats, pass --key and --kind measurements."
        )
    # Text among numbers is reported here, where its file and line are still known.
    cells.refuse_stray_text(plain, [column], options.kind)
    if not repeated and not cells.holds_numbers(plain, [column]):
        return {key: texts[row] for key, (row,) in rows.items()}
    # Parsed here, since each table has its own decimal mark.
    values = plain.numbers(column)
    known = {key: values[each][np.isfinite(values[each])] for key, each in rows.items()}
    if repeated:
        means = counted(len(rows), "mean")
        notices.append(f"{table.path.name}: {len(table):,} rows are averaged into {means}.")
    return {key: shortest(x.mean()) if len(x) else "" for key, x in known.items()}


def _spelling(name: str) -> str:
    """A spreadsheet or pandas may write fish 007 as 7, or as 7.0."""
    return re.sub(r"^0*(\d+)$", r"\1", fold(without_image_suffix(name)).removesuffix(".0"))


def _specimens(
    table: Table, readers: Sequence[int], options: TableOptions, notices: list[str]
) -> list[str] | None:
    """Each row's specimen, or None where each row is its own."""
    others = [column for column in range(len(table.header)) if column not in readers]
    ids = [column for column in others if _ID.fullmatch(column_key(table.header[column]))]
    if options.specimen in ("row", "image"):
        return None
    if options.specimen is None:
        _refuse_repeated_ids(table, ids)
        if others:
            notices.append("Each row counts as one specimen (see --specimen).")
        return None
    named = _split([options.specimen], [table])
    if len(named) > 1 and exports.has(table, *named):
        return [fold("\n".join(row)) for row in zip(*map(table.texts, named), strict=True)]
    # An expression or --metadata applies to the id that tells the most rows apart.
    column = max(ids or others[:1], key=lambda x: len(set(table.texts(x))), default=None)
    names = [f"line {x}" for x in table.lines] if column is None else table.texts(column)
    samples: Sequence[Sample] = [
        Sample(each, name, strata={table.header[x]: row[x] for x in others if row[x]})
        for each, name, row in zip(sample_ids(names), names, table.rows, strict=True)
    ]
    if options.metadata:
        samples, more = with_metadata(samples, existing(options.metadata))
        notices += more
    return [str(each.specimen) for each in with_specimens(samples, options.specimen, None)[0]]


def _refuse_repeated_ids(table: Table, ids: Sequence[int]) -> None:
    """A repeat may be a second scale of one fish, or a number used again in another year."""
    for column in ids:
        seen: set[str] = set()
        for name in filter(None, map(fold, table.texts(column))):
            if name in seen:
                heading = table.header[column]
                raise InputError(
                    f"{table.path}: {heading} '{name}' is on more than one row. If those rows are "
                    f"one fish, pass --specimen {heading}. If each row is a different fish, pass "
                    f"--specimen row. You can also name two columns, as in year,{heading}."
                )
            seen.add(name)
