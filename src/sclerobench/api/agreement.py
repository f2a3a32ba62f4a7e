"""Agreement among readers, from tables of readings or from annotation files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from sclerobench.benchmarks.agreement.folders import study_folder
from sclerobench.benchmarks.agreement.marks import study_marks
from sclerobench.benchmarks.agreement.study import Kind, Study, TableOptions, study_readings
from sclerobench.benchmarks.agreement.tables import read_readings, tables_of_readings
from sclerobench.benchmarks.options import Options
from sclerobench.core.errors import InputError, UnknownNameError
from sclerobench.core.in_memory import DataFrame, Images, PathLike, accepts_frames
from sclerobench.datasets.readings import ReadingStore
from sclerobench.reports.agreement import Agreements


@accepts_frames
def agree(
    *sources: PathLike | DataFrame,
    columns: Sequence[str] = (),
    kind: Kind | None = None,
    missing: Sequence[str] = (),
    key: Sequence[str] = (),
    reader: str | None = None,
    suggestions: bool = False,
    specimen: str | None = None,
    metadata: PathLike | DataFrame | None = None,
    evaluator: str | None = None,
    iou: float | None = None,
    tolerance: float | None = None,
    threshold: float | None = None,
    first_class_id: int | None = None,
    images: Images | None = None,
    format: str | None = None,
) -> Agreements:
    """Measure agreement, from one table of readings or from each reader's table or files."""
    options = Options.among(locals() | {"columns": None})
    if not sources:
        raise InputError("Give a table of readings, or each reader's files.")
    if kind not in (None, *get_args(Kind)):
        raise UnknownNameError("kind of reading", str(kind), get_args(Kind))
    for_tables = TableOptions(
        columns=_listed(columns),
        key=_listed(key),
        reader=reader,
        suggestions=suggestions,
        kind=kind,
        missing=_listed(missing),
        specimen=specimen,
        metadata=options.metadata,
    )
    paths = [os.fspath(each) for each in sources]
    return Agreements(_study(paths, for_tables, options), inputs=[*paths, *options.inputs])


def _study(sources: Sequence[str], for_tables: TableOptions, for_marks: Options) -> Study:
    told = bool(for_tables.columns or for_tables.kind or for_tables.key or for_tables.reader)
    store = ReadingStore(Path(sources[0]).expanduser())
    if len(sources) == 1 and not told and store.exists():
        return study_folder(store, for_marks)
    if for_marks.evaluator and not told:
        return study_marks(sources, for_marks)
    found = [tables_of_readings(Path(source).expanduser(), told) for source in sources]
    if all(found):
        return study_readings(read_readings([x for tables in found for x in tables], for_tables))
    if for_tables.kind == "classes" and not any(found):
        return study_marks(sources, replace(for_marks, evaluator="classification"))
    if any(found) or told or for_tables.missing:
        other = sources[found.index([])]
        raise InputError(f"{other} is not a table of readings (CSV, TSV or Excel).")
    return study_marks(sources, for_marks)


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
