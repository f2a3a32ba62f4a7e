"""Files for other programs: SSCD's detections, RFishBC's radii, and Tucson ring widths."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.progress import notify
from sclerobench.datasets.adapters import sscd
from sclerobench.measure.growth import Ager, write_rfishbc, write_with_user_columns
from sclerobench.measure.runner import Row, Run
from sclerobench.measure.scales.reading import Reading, Transect, transect_id
from sclerobench.measure.scales.tables import detection_rows
from sclerobench.tasks.series.annotations import nearest_circuli
from sclerobench.tasks.series.readers import REVIEWED

FILES = (
    *("detections.csv", "detections", "rfishbc.csv"),
    *("circuli.rwl", "annuli.rwl", "rwl_series.csv", REVIEWED),
)
_SERIES = ("series", "scale_id", "transect", "status", "flags")
_END_OF_THOUSANDTHS = -9999
_WIDEST = 99_999


def write_exports(
    run: Run[Reading], ager: Ager, wanted: Collection[str], *, separate_files: bool
) -> None:
    def transects() -> Iterator[tuple[str, Transect]]:
        return ((sample.id, each) for sample, reading in run for each in reading.transects)

    rows = (row for each in transects() for row in detection_rows(*each))
    run.write_table("detections", sscd.HEADER, rows)
    for scale_id, each in transects() if separate_files else ():
        name = f"detections/{transect_id(scale_id, each.line)}"
        run.write_table(name, sscd.HEADER, detection_rows(scale_id, each))
    _write_reviewed(run)
    if "rfishbc" in wanted:
        _write_rfishbc(run, ager)
    if "rwl" in wanted:
        _write_tucson(run)


def _write_reviewed(run: Run[Reading]) -> None:
    """The transects that a person has aged, as a table for `bench train annuli --data`."""

    def rows() -> Iterator[tuple[Sample, Row]]:
        for sample, reading in run:
            for each in reading.aged_by_person():
                circuli, marine = each.distances.round(2), each.first_marine
                annuli = nearest_circuli(circuli, each.annuli) if len(circuli) else []
                fish = {"scale_id": sample.id, "transect": each.line.name}
                for index, distance in enumerate(circuli.tolist()):
                    own = {"distance_px": distance, "annulus": int(index in annuli)}
                    yield sample, {**fish, **own, "first_marine_distance": marine}

    if next(rows(), None):
        columns = ("scale_id", "transect", "distance_px", "annulus", "first_marine_distance")
        write_with_user_columns(run, REVIEWED.removesuffix(".csv"), columns, rows())
    else:
        run.folder.set_aside(REVIEWED)


def _write_rfishbc(run: Run[Reading], ager: Ager) -> None:
    # Back-calculation fits one line through all the radii, so they must share a unit.
    in_mm = any(reading.calibration for _, reading, _ in _usable(run, in_mm=False))
    if not in_mm:
        notify("rfishbc.csv is in pixels, since no image has a calibration.")

    def fish() -> Iterator[tuple[Sample, str, str, list[float | None]]]:
        for sample, reading, main in _usable(run, in_mm=in_mm, aged=True, tell="rfishbc.csv"):
            pixels = [*ager.growth(sample, reading.ageing_on(main), main.edge).radii, main.edge]
            radii = [reading.mm(each) if in_mm else each for each in pixels]
            yield sample, str(main.annuli_status), reading.flags_on(main), radii

    write_rfishbc(run, fish())


def _write_tucson(run: Run[Reading]) -> None:
    names: dict[str, str] = {}

    def rows() -> Iterator[tuple[Sample, Row]]:
        for sample, reading, main in _usable(run, in_mm=True, tell="the .rwl files"):
            fits = re.fullmatch(r"(?![Ss]\d{7})[A-Za-z0-9_]{1,8}", sample.id)
            names[sample.id] = sample.id if fits else f"S{len(names) + 1:07d}"
            cells = (names[sample.id], sample.id, main.line.name, main.status)
            yield sample, dict(zip(_SERIES, (*cells, reading.flags_on(main)), strict=True))

    write_with_user_columns(run, "rwl_series", _SERIES, rows())
    for file_name, aged in (("circuli.rwl", False), ("annuli.rwl", True)):
        with (
            run.folder.writing(file_name) as temporary,
            temporary.open("w", encoding="ascii", newline="\r\n") as file,
        ):
            tell = file_name if aged else None
            for sample, reading, main in _usable(run, in_mm=True, aged=aged, tell=tell):
                marks = [0, *main.annuli] if aged else main.distances.tolist()
                if widths := [reading.mm(each) or 0 for each in np.diff(marks)]:
                    lines = tucson_lines(names[sample.id], 1, widths)
                    file.writelines(f"{line}\n" for line in lines)


def tucson_lines(series: str, first_year: int, widths_mm: Sequence[float]) -> list[str]:
    """In 0.001 mm: 8 characters of name, 4 of year, then 6 for each year of that decade."""
    values = [round(width * 1000) for width in widths_mm]
    if max(values, default=0) > _WIDEST:
        raise InputError(
            f"{series}: a ring wider than 99 mm cannot be right. Check the calibration."
        )
    lines: list[str] = []
    for year, value in enumerate([*values, _END_OF_THOUSANDTHS], first_year):
        if not lines or year % 10 == 0:
            lines.append(f"{series:<8}{year:>4}")
        lines[-1] += f"{value:>6}"
    return lines


def _usable(
    run: Run[Reading], *, in_mm: bool, aged: bool = False, tell: str | None = None
) -> Iterator[tuple[Sample, Reading, Transect]]:
    """The main transects that were read to the edge. With `tell`, the rest are named."""
    left_out = defaultdict(list)
    for sample, reading in run:
        main = reading.main_transect
        if main is None or main.edge is None or not (main.reviewed or reading.smooth):
            left_out["the main transect was not read to the edge"].append(sample.id)
        elif in_mm and reading.calibration is None:
            left_out["there is no calibration (see --um-per-pixel)"].append(sample.id)
        elif aged and main.annuli_status is None:
            left_out["there are no annuli (give --species, or review them)"].append(sample.id)
        else:
            yield sample, reading, main
    for reason, names in left_out.items() if tell else ():
        notify(
            f"Left out of {tell}, as {reason}: {counted(len(names), 'scale')}, {some_of(names)}."
        )
