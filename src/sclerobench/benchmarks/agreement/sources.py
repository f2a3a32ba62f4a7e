"""Telling tables of readings from annotation files, and studying either."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sclerobench.benchmarks.agreement.exports import is_from_measure, is_smartdots_marks
from sclerobench.benchmarks.agreement.marks import study_marks
from sclerobench.benchmarks.agreement.study import Study, TableOptions, study_readings
from sclerobench.benchmarks.agreement.tables import read_readings
from sclerobench.benchmarks.options import Options
from sclerobench.core.errors import InputError
from sclerobench.core.files import list_files
from sclerobench.datasets import table_columns
from sclerobench.datasets.tables import TABLE_SUFFIXES, Table, column_key, read_table


def study_sources(sources: Sequence[str], for_tables: TableOptions, for_marks: Options) -> Study:
    if not sources:
        raise InputError("Give a table with a column a reader, or each reader's files.")
    told = bool(for_tables.columns or for_tables.kind or for_tables.key or for_tables.reader)
    found = [_tables_of_readings(Path(source).expanduser(), told) for source in sources]
    if all(found):
        return study_readings(read_readings([x for tables in found for x in tables], for_tables))
    if for_tables.kind == "classes" and not any(found):
        return study_marks(sources, replace(for_marks, evaluator="classification"))
    if any(found) or told or for_tables.missing:
        other = sources[found.index([])]
        raise InputError(f"{other} is not a table of readings (CSV, TSV or Excel).")
    return study_marks(sources, for_marks)


def _tables_of_readings(path: Path, told: bool) -> list[Table]:
    """Empty where the source holds marks."""
    if path.is_dir():
        return _tables_in_folder(path, told)
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return []
    table = read_table(path)
    keys = set(map(column_key, table.header))
    holds_marks = table_columns.has_marks(table.header) and keys & set(table_columns.IMAGE)
    return [] if holds_marks and not (told or is_from_measure(table)) else [table]


def _tables_in_folder(folder: Path, told: bool) -> list[Table]:
    """A `measure` folder's summary, a SmartDots exchange, or a lone table among its papers."""
    if (folder / "method.json").is_file() and (folder / "summary.csv").is_file():
        return [read_table(folder / "summary.csv")]
    files = [each for each in list_files(folder) if each.suffix.lower() not in ("", ".md")]
    # A lone .txt in a folder is more likely one image's YOLO labels.
    if len(files) > 2 or any(each.suffix.lower() == ".txt" for each in files):
        return []
    tables = [table for each in files for table in _tables_of_readings(each, told)]
    return tables if len(files) == 1 or any(map(is_smartdots_marks, tables)) else []
