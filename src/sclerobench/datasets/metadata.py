"""What the user knows about each image: their own columns, and which specimen it shows."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.join import no_image_named, rows_of
from sclerobench.core.names import fold, stem_key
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


def with_specimens(
    samples: Sequence[Sample], specimen: str | None, id_pattern: str | None
) -> tuple[tuple[Sample, ...], list[str]]:
    """Apply `--specimen`; else keep what the files said; else use `id_pattern` if every id fits.

    The pattern's other named groups become strata. Specimens stay None where nothing says.
    """
    samples, by_pattern, misfits = _by_id_pattern(samples, id_pattern)
    if specimen is not None:
        names = _by_rule(samples, specimen)
    elif all(sample.specimen is not None for sample in samples):
        names = [str(sample.specimen) for sample in samples]
    elif by_pattern is not None:
        names = by_pattern
    else:
        why = f"{counted(len(misfits), 'id')} not in the benchmark's pattern: {some_of(misfits, 3)}"
        because = f" ({why})" if misfits else ""
        return tuple(samples), [
            f"No intervals, because it is not known which images share a specimen{because}. "
            "Pass --specimen with a --metadata column, a regular expression, or 'image'."
        ]
    # 'Fish 7' and 'fish 7' counted apart would narrow every interval, and could cross a split.
    spellings: dict[str, str] = {}
    if specimen != "image":
        names = [spellings.setdefault(fold(name), name) for name in names]
    pairs = zip(samples, names, strict=True)
    return tuple(msgspec.structs.replace(each, specimen=name) for each, name in pairs), []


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


def _by_id_pattern(
    samples: Sequence[Sample], id_pattern: str | None
) -> tuple[Sequence[Sample], list[str] | None, list[str]]:
    """The samples with the pattern's strata, its specimens, and the ids that do not fit it."""
    if id_pattern is None:
        return samples, None, []
    pattern = _compiled(id_pattern, "The card's id_pattern")
    # A folder joins an id only to tell namesakes apart: train/a_0 and val/a_0 are one specimen.
    matches = [pattern.fullmatch(sample.id.rpartition("/")[2]) for sample in samples]
    groups = [match.groupdict() for match in matches if match]
    if len(groups) < len(samples):
        return samples, None, [s.id for s, m in zip(samples, matches, strict=True) if not m]
    names = [each.pop("specimen", None) for each in groups]
    with_strata = [
        msgspec.structs.replace(
            sample, strata={k: v for k, v in found.items() if v} | sample.strata
        )
        for sample, found in zip(samples, groups, strict=True)
    ]
    return with_strata, [str(name) for name in names] if all(names) else None, []


def _photograph(sample: Sample) -> str:
    """A crop is named `<photograph>_<number>`. Any other column `photograph` is the user's own."""
    source, _, number = sample.id.rpartition("_")
    is_crop = number.isdecimal() and sample.strata.get("photograph") == source
    return source if is_crop else sample.id


def _by_rule(samples: Sequence[Sample], rule: str) -> list[str]:
    if rule == "image":
        # The crops of one photograph share its light and its batch, so they stay together.
        return list(map(_photograph, samples))
    columns = list(dict.fromkeys(name for sample in samples for name in sample.strata))
    alike = [name for name in columns if column_key(name) == column_key(rule)]
    if rule in columns or (alike and "(" not in rule):
        column = rule if rule in columns else alike[0]
        names = [sample.strata.get(column) for sample in samples]
        fault = f"have no '{column}' in the metadata"
    elif (pattern := _compiled(rule, "--specimen")).groups:
        group = pattern.groupindex.get("specimen", 1)
        matches = [_search(pattern, sample) for sample in samples]
        names = [match[group] if match else None for match in matches]
        fault = "do not fit that expression"
    else:
        raise InputError(
            f"--specimen '{rule}' is not a --metadata column ({some_of(columns, 12)}), 'image', "
            "or a regular expression with a group, such as '(.+)_'."
        )
    if absent := [sample.id for sample, name in zip(samples, names, strict=True) if not name]:
        raise InputError(
            f"--specimen '{rule}': {len(absent):,} of {counted(len(samples), 'image')} {fault}: "
            f"{some_of(absent)}. Every image needs a specimen."
        )
    return [str(name) for name in names]


def _search(pattern: re.Pattern[str], sample: Sample) -> re.Match[str] | None:
    """Try the bare name first, so that a folder joins the specimen only where it is asked for."""
    file = (sample.file or sample.id).replace("\\", "/")
    names = (sample.id.rpartition("/")[2], sample.id, file)
    return next(filter(None, (pattern.search(name) for name in names)), None)


def _compiled(expression: str, what: str) -> re.Pattern[str]:
    try:
        return re.compile(expression)
    except re.error as error:
        raise InputError(f"{what} '{expression}' is not a regular expression: {error}.") from error
