"""Tables whose headings say what they hold: SmartDots' exports, and those of `bench measure`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sclerobench.benchmarks.agreement.cells import kept_rows, without_summaries
from sclerobench.benchmarks.agreement.study import TableOptions
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.names import fold
from sclerobench.datasets.tables import Table, column_key

_APPROVED = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}
_AGES_OF_A_SUMMARY = ("annuli", "age", "seaage", "riverage")

Prepared = tuple[list[Table], TableOptions, list[str]]


def has(table: Table, *headings: str) -> bool:
    return all(table.find(heading) is not None for heading in headings)


def is_smartdots_marks(table: Table) -> bool:
    return has(table, "AnnotationID", "reader", "mark", "distance")


def is_from_measure(table: Table) -> bool:
    return (
        has(table, "scale_id", "annuli_status")
        or has(table, "image", "age_status")
        or (
            has(table, "scale_id", "status")
            and any(has(table, each) for each in ("transect", "annulus_nr"))
        )
    )


def prepared(tables: Sequence[Table], options: TableOptions) -> Prepared:
    """The rows that count, the options that the headings settle, and what was left out."""
    steps = (_approved, _with_one_line) if is_smartdots_marks(tables[0]) else (_approved,)
    if len(tables) == 1 and has(tables[0], "AnnotationID", "reader"):
        options = _smartdots_options(tables[0], options)
    elif len(tables) > 1 and all(map(is_from_measure, tables)):
        options = _measure_options(tables, options)
    kept, notices = [], list[str]()
    for index, table in enumerate(tables):
        for step in steps:
            table = step(table, notices)
        if is_from_measure(table) and not options.suggestions:
            own = options.columns[index : index + 1] if len(tables) > 1 else ()
            table = _reviewed(table, own or options.columns, notices)
        kept.append(table)
    return kept, options, notices


def _smartdots_options(table: Table, options: TableOptions) -> TableOptions:
    marks = is_smartdots_marks(table)
    sample = table.header[table.column("sampleID", "sample")]
    # Where a fish has several images, SmartDots gives them one FishID.
    fish = table.find("FishID")
    named = fish is not None and not any(fold(x) in ("", "na", "null") for x in table.texts(fish))
    return replace(
        options,
        key=options.key or ([sample, "mark"] if marks else [sample]),
        reader=options.reader or "reader",
        columns=options.columns or ["distance" if marks else "age"],
        kind=options.kind or (None if options.columns else "measurements" if marks else "ages"),
        specimen=options.specimen or ("FishID" if named else sample),
    )


def _approved(table: Table, notices: list[str]) -> Table:
    if (column := table.find("IsApproved")) is None:
        return table
    table = without_summaries(table, [], notices)
    flags = [_APPROVED.get(fold(text)) for text in table.texts(column)]
    if None in flags:
        raise InputError(f"{table.place(flags.index(None))}: IsApproved must be 1 or 0.")
    if count := flags.count(False):
        notices.append(f"{table.path.name}: left out {counted(count, 'row')} not approved.")
    return kept_rows(table, flags)


def _with_one_line(table: Table, notices: list[str]) -> Table:
    """Marks along a second line repeat the numbers, and nothing says which line was meant."""
    readings = table.texts("AnnotationID")
    marks = Counter(zip(readings, table.texts("mark"), strict=True))
    doubled = {reading for (reading, _), count in marks.items() if count > 1}
    if doubled:
        notices.append(
            f"{table.path.name}: left out the marks of {counted(len(doubled), 'reading')} that "
            "give two marks the same number."
        )
    return kept_rows(table, [reading not in doubled for reading in readings])


def _measure_options(tables: Sequence[Table], options: TableOptions) -> TableOptions:
    if all(has(table, "age_status") for table in tables):
        return replace(options, columns=options.columns or ["age"], key=options.key or ["image"])
    parts = ("scale_id", "transect", "annulus_nr", "circulus_nr")
    keys = {tuple(each for each in parts if has(table, each)) for table in tables}
    if len(keys) > 1:
        names = some_of(table.path for table in tables)
        raise InputError(f"{names} are different tables. Give the same one from each folder.")
    if not options.columns and has(tables[0], "distance_px", "distance_mm"):
        calibrated = all(all(table.texts("distance_mm")) for table in tables)
        column = "distance_mm" if calibrated else "distance_px"
        options = replace(options, columns=[column])
    if all(column_key(each).startswith(("distance", "radius")) for each in options.columns or [""]):
        options = replace(options, kind=options.kind or "measurements")
    if not options.columns:
        options = replace(options, columns=["annuli"], kind=options.kind or "ages")
    return replace(options, key=options.key or keys.pop(), specimen=options.specimen or "scale_id")


def _reviewed(table: Table, columns: Sequence[str], notices: list[str]) -> Table:
    """Two folders share the model's suggestions, which would agree perfectly."""
    status = table.find("annuli_status", "age_status")
    others = [each for each in columns if column_key(each) not in _AGES_OF_A_SUMMARY]
    if status is not None and others:
        raise InputError(
            f"{table.path} does not say whether a person checked '{others[0]}'. Give "
            "transects.csv, or pass --suggestions to count the model's values as readings."
        )
    flags = [fold(x) == "reviewed" for x in table.texts("status" if status is None else status)]
    if not any(flags):
        raise InputError(
            f"{table.path} holds nothing that a person reviewed. Review the marks and run "
            "`bench measure` again, or pass --suggestions to compare with the model."
        )
    if count := flags.count(False):
        notices.append(
            f"{table.path}: left out {counted(count, 'row')} that no person reviewed "
            "(see --suggestions)."
        )
    return kept_rows(table, flags)
