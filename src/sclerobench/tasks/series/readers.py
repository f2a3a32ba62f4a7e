"""A user's table, or one of the two published data sets, as `Series`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.datasets.table_columns import Columns
from sclerobench.datasets.tables import Table, read_table
from sclerobench.tasks.series.annotations import Circuli, Series
from sclerobench.tasks.series.circulus_tables import CirculusLine, lengths_and_sites, read_lines

REVIEWED = "reviewed_annuli.csv"
"""Where `bench measure scales` lists the circuli and annuli that a person has reviewed."""


def read_truth(path: Path, format: str | None, columns: Columns | None) -> Series:
    """The fish that have circuli and an age or annuli. A notice names the others."""
    if format in _PUBLISHED:
        return _PUBLISHED[format](path)
    if format not in (None, "table", Series.TABLE_FORMAT):
        raise UnknownNameError("format of circuli", str(format), FORMATS)
    if path.is_dir():
        # The second is what `bench data split` writes.
        tables = [path / name for name in (REVIEWED, "labels.csv") if (path / name).exists()]
        if not tables:
            raise InputError(
                f"{path} has no {REVIEWED}. Review some annuli and run `bench measure scales` "
                "again, or name a table of circuli."
            )
        path = tables[0]
    return _truth(read_table(path), columns)


def read_marks(path: Path, columns: Columns | None, truth: Series) -> Series:
    """Annuli or ages, with or without circuli. A `measure` folder stands for its annuli.csv."""
    table = read_table(path / "annuli.csv" if path.is_dir() else path)
    found = read_lines(table, columns, marks=True, truth=False)
    if faulty := [line for line in found.lines if line.fault]:
        raise InputError(f"{table.path}, {faulty[0].fault} Fix or remove the row.")
    _require_ages(found.lines, table, "--predictions-column")
    samples = [line.sample for line in found.lines]
    marks = Series.of(samples, [x.ageing for x in found.lines], [x.circuli for x in found.lines])
    # With circuli, one reader can stand as the truth for another.
    known = {x.id: positions for x, positions in zip(truth.samples, truth.positions, strict=True)}
    pairs = zip(samples, marks.positions, strict=True)
    positions = tuple(own or known.get(sample.id, ()) for sample, own in pairs)
    return replace(marks, positions=positions).with_notices(*found.notices)


def no_circuli(table: Table) -> InputError:
    return InputError(
        f"{table.path} lists no circuli. Give a row for each fish with the columns c1, c2 and so "
        "on, or a row for each circulus with the column 'distance'. Name other columns with "
        f"--column position=HEADING or width=HEADING. Its columns are {some_of(table.header, 12)}."
    )


def _truth(table: Table, columns: Columns | None) -> Series:
    found = read_lines(table, columns, marks=True, truth=True)
    if not found.has_circuli:
        raise no_circuli(table)
    sound, notices = [line for line in found.lines if not line.fault], list(found.notices)
    if faulty := [line for line in found.lines if line.fault]:
        if len(faulty) > len(sound):
            raise InputError(f"{table.path}, {faulty[0].fault} Most rows have such a fault.")
        notices.append(
            f"{table.path.name}: left out {counted(len(faulty), 'scale')} with a fault: "
            f"{some_of((line.sample.id for line in faulty), 3)}. The first is on {faulty[0].fault}"
        )
    _require_ages(sound, table, "--column")
    if unread := [line.sample.id for line in sound if line.ageing.winters is None]:
        scales = counted(len(unread), "scale")
        notices.append(f"{table.path.name}: left out {scales} with no age: {some_of(unread, 3)}.")
    lines = [line for line in sound if line.ageing.winters is not None]
    samples = [line.sample for line in lines]
    fish = lengths_and_sites(samples, columns, table.path)
    circuli = [Circuli(line.circuli.positions, *fish[line.sample.id]) for line in lines]
    return Series.of(samples, [line.ageing for line in lines], circuli).with_notices(*notices)


def _require_ages(lines: Sequence[CirculusLine], table: Table, flag: str) -> None:
    if all(line.ageing.winters is None for line in lines):
        raise InputError(
            f"{table.path} gives no ages or annuli. Add the column 'age' or 'sea_age', or the "
            f"columns annulus_1, annulus_2 and so on, or name yours with {flag} age=HEADING."
        )


def _carlin(folder: Path) -> Series:
    """The circuli file's other columns come from the readers' marks, so only two are kept."""
    circuli = read_table(folder / "Carlin_full_circuli_dataset.csv")
    marks = read_table(folder / "Carlin_growth_markers.csv")
    kept = [circuli.column(name) for name in ("JoinID", "SeaAge")]
    kept += range(circuli.column("c1"), circuli.column("Batch_TagID"))
    added = ("year", "FMC_c", "M1_c", "M2_c")
    by_fish = dict(
        zip(marks.texts("JoinID"), zip(*map(marks.texts, added), strict=True), strict=True)
    )
    table = replace(
        circuli,
        header=(*(circuli.header[column] for column in kept), *added),
        rows=[(*(row[column] for column in kept), *by_fish[row[kept[0]]]) for row in circuli.rows],
    )
    columns = {"id": "JoinID", "annulus": "M1_c", "first_marine": "FMC_c"}
    return _split_by_year(_truth(table, columns), "year")


def _coho(folder: Path) -> Series:
    """The authors doubt the ages at Auke Lake (AL)."""
    table = read_table(folder / "AL_BR_HS.csv")
    table = table.select(row for row, site in enumerate(table.texts("Location")) if site != "AL")
    return _split_by_year(_truth(table, {"width": "C1"}), "Year")


def _split_by_year(series: Series, column: str) -> Series:
    """Fish of one year grew in the same water, so whole years are held out."""
    samples = (
        msgspec.structs.replace(each, split="train" if int(each.strata[column]) % 3 else "test")
        for each in series.samples
    )
    return replace(series, samples=tuple(samples))


_PUBLISHED: dict[str, Callable[[Path], Series]] = {"carlin-circuli": _carlin, "coho-widths": _coho}
FORMATS = (str(Series.TABLE_FORMAT), *_PUBLISHED)
