"""Telling tables of readings from annotation files, and studying either."""

from collections.abc import Sequence
from pathlib import Path

from sclerobench.benchmarks.agreement.of_marks import study_marks
from sclerobench.benchmarks.agreement.of_readings import study_readings
from sclerobench.benchmarks.agreement.readings import TableOptions, read_readings
from sclerobench.benchmarks.agreement.study import Study
from sclerobench.benchmarks.exam import Options
from sclerobench.core.errors import InputError
from sclerobench.core.files import list_files
from sclerobench.datasets import table_columns
from sclerobench.datasets.tables import TABLE_SUFFIXES, column_key, read_table


def study_sources(sources: Sequence[str], for_tables: TableOptions, for_marks: Options) -> Study:
    if not sources:
        raise InputError("Give a table with a column a reader, or each reader's files.")
    told = bool(for_tables.columns or for_tables.kind or for_tables.key)
    tables = [_table_of_readings(Path(source).expanduser(), told) for source in sources]
    if all(tables):
        if for_tables.key and len(tables) == 1:
            raise InputError("--key joins several tables. For rows of one specimen: --specimen.")
        return study_readings(read_readings([each for each in tables if each], for_tables))
    if for_tables.kind == "classes" and not any(tables):
        return study_marks(sources, for_marks | Options(evaluator="classification"))
    if any(tables) or told or for_tables.missing:
        other = sources[tables.index(None)]
        raise InputError(f"{other} is not a table of readings (CSV, TSV or Excel).")
    return study_marks(sources, for_marks)


def _table_of_readings(path: Path, told: bool) -> Path | None:
    """The table itself, or the only one in a folder that holds nothing else but its papers."""
    if path.is_dir():
        files = [each for each in list_files(path) if each.suffix.lower() not in ("", ".md")]
        # A lone .txt in a folder is more likely one image's YOLO labels.
        if len(files) != 1 or files[0].suffix.lower() == ".txt":
            return None
        path = files[0]
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return None
    if told:
        return path
    keys = set(map(column_key, read_table(path).header))
    return None if table_columns.has_marks(keys) and keys & set(table_columns.IMAGE) else path
