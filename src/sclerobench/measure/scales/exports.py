"""Files for other programs: SSCD's detections, RFishBC's radii, and Tucson ring widths."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.progress import notify
from sclerobench.datasets.adapters import sscd
from sclerobench.measure.runner import Row, Run
from sclerobench.measure.scales.reading import Reading, Transect, transect_id
from sclerobench.measure.scales.tables import detection_rows

FILES = (
    *("detections.csv", "detections", "rfishbc.csv"),
    *("circuli.rwl", "annuli.rwl", "rwl_series.csv"),
)
_END_OF_THOUSANDTHS = -9999
_WIDEST = 99_999


def write_exports(run: Run[Reading], wanted: Collection[str], *, separate_files: bool) -> None:
    def transects() -> Iterator[tuple[str, Transect]]:
        return ((sample.id, each) for sample, reading in run for each in reading.transects)

    rows = (row for each in transects() for row in detection_rows(*each))
    run.write_table("detections", sscd.HEADER, rows)
    for scale_id, each in transects() if separate_files else ():
        name = f"detections/{transect_id(scale_id, each.line)}"
        run.write_table(name, sscd.HEADER, detection_rows(scale_id, each))
    if "rfishbc" in wanted:
        _write_rfishbc(run)
    if "rwl" in wanted:
        _write_tucson(run)


def _write_rfishbc(run: Run[Reading]) -> None:
    # Back-calculation fits one line through all the radii, so they must share a unit.
    in_mm = any(reading.calibration for _, reading, _ in _usable(run, in_mm=False))
    if not in_mm:
        notify("rfishbc.csv is in pixels, since no image has a calibration.")

    def rows() -> Iterator[Row]:
        for scale_id, reading, main in _usable(run, in_mm=in_mm, tell="rfishbc.csv"):
            edge, *radii = (reading.mm(at) if in_mm else at for at in (main.edge, *main.annuli))
            fish = {"id": scale_id, "reading": main.status, "agecap": len(radii), "radcap": edge}
            yield from [fish | {"ann": n, "rad": at} for n, at in enumerate(radii, 1)] or [fish]

    run.write_table("rfishbc", ("id", "reading", "agecap", "ann", "rad", "radcap"), rows())


def _write_tucson(run: Run[Reading]) -> None:
    def series(tell: str | None = None) -> Iterator[tuple[str, str, Reading, Transect]]:
        for number, (scale_id, reading, main) in enumerate(_usable(run, in_mm=True, tell=tell), 1):
            fits = re.fullmatch(r"(?![Ss]\d{7})[A-Za-z0-9_]{1,8}", scale_id)
            yield scale_id if fits else f"S{number:07d}", scale_id, reading, main

    rows = (
        {"series": name, "scale_id": scale_id, "transect": main.line.name, "status": main.status}
        for name, scale_id, _, main in series(".rwl files")
    )
    run.write_table("rwl_series", ("series", "scale_id", "transect", "status"), rows)
    marks: dict[str, Callable[[Transect], list[float]]] = {
        "circuli.rwl": lambda main: main.distances.tolist(),
        "annuli.rwl": lambda main: [0, *main.annuli],
    }
    for file_name, distances in marks.items():
        with (
            run.folder.writing(file_name) as temporary,
            temporary.open("w", encoding="ascii", newline="\r\n") as file,
        ):
            for name, _, reading, main in series():
                if widths := [reading.mm(each) or 0 for each in np.diff(distances(main))]:
                    file.writelines(f"{line}\n" for line in tucson_lines(name, 1, widths))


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
    run: Run[Reading], *, in_mm: bool, tell: str | None = None
) -> Iterator[tuple[str, Reading, Transect]]:
    """The main transects that were read to the edge. With `tell`, the rest are named."""
    no_edge, no_calibration = [], []
    for sample, reading in run:
        main = reading.main_transect
        if main is None or main.edge is None or not (main.reviewed or reading.smooth):
            no_edge.append(sample.id)
        elif in_mm and reading.calibration is None:
            no_calibration.append(sample.id)
        else:
            yield sample.id, reading, main
    reasons = {
        "the main transect was not read to the edge": no_edge,
        "there is no calibration (see --um-per-pixel)": no_calibration,
    }
    for reason, names in reasons.items():
        if tell and names:
            scales = counted(len(names), "scale")
            notify(f"Left out of {tell}, as {reason}: {scales}, {some_of(names)}.")
