"""The main transect of each scale, for RFishBC and for dendrochronology's programs."""

import re
from collections.abc import Callable, Collection, Iterator

import numpy as np

from sclerobench.core.errors import counted, some_of
from sclerobench.core.progress import notify
from sclerobench.measure.scales.reading import Transect
from sclerobench.measure.scales.tables import Entries, Entry, Row
from sclerobench.measure.tucson import tucson_lines

_FILES = {"rfishbc": ["rfishbc.csv"], "rwl": ["circuli.rwl", "annuli.rwl", "rwl_series.csv"]}


def write_exports(entries: Entries, wanted: Collection[str]) -> None:
    """Call after the tables are written: an earlier export goes with the tables that it matched."""
    folder = entries.batch.folder
    if (folder.previous / "summary.csv").exists() or (folder.previous / "annuli.csv").exists():
        for name in (name for kind in _FILES if kind not in wanted for name in _FILES[kind]):
            folder.set_aside(name)
    if "rfishbc" in wanted:
        _write_rfishbc(entries)
    if "rwl" in wanted:
        _write_tucson(entries)


def _write_rfishbc(entries: Entries) -> None:
    # Back-calculation fits one line through all the radii, so they must share a unit.
    in_mm = any(entry.calibration for entry, _ in _usable(entries, in_mm=False))
    if not in_mm:
        notify("rfishbc.csv is in pixels, since no image has a calibration.")

    def rows() -> Iterator[Row]:
        for entry, main in _usable(entries, in_mm=in_mm, tell="rfishbc.csv"):
            edge, *radii = (entry.mm(at) if in_mm else at for at in (main.edge, *main.annuli))
            if not radii:
                yield [entry.sample.id, main.status, 0, None, None, edge]
            for number, radius in enumerate(radii, 1):
                yield [entry.sample.id, main.status, len(radii), number, radius, edge]

    entries.write("rfishbc.csv", ("id", "reading", "agecap", "ann", "rad", "radcap"), rows())


def _write_tucson(entries: Entries) -> None:
    def series(tell: str | None = None) -> Iterator[tuple[str, Entry, Transect]]:
        for number, (entry, main) in enumerate(_usable(entries, in_mm=True, tell=tell), 1):
            fits = re.fullmatch(r"(?![Ss]\d{7})[A-Za-z0-9_]{1,8}", entry.sample.id)
            yield entry.sample.id if fits else f"S{number:07d}", entry, main

    rows = (
        [name, e.sample.id, main.line.name, main.status] for name, e, main in series(".rwl files")
    )
    entries.write("rwl_series.csv", ("series", "scale_id", "transect", "status"), rows)
    marks: dict[str, Callable[[Transect], list[float]]] = {
        "circuli.rwl": lambda main: main.distances.tolist(),
        "annuli.rwl": lambda main: [0, *main.annuli],
    }
    for file_name, distances in marks.items():
        with (
            entries.batch.folder.writing(file_name) as temporary,
            temporary.open("w", encoding="ascii", newline="\r\n") as file,
        ):
            for name, entry, main in series():
                if widths := [entry.mm(each) or 0 for each in np.diff(distances(main))]:
                    file.writelines(f"{line}\n" for line in tucson_lines(name, 1, widths))


def _usable(
    entries: Entries, *, in_mm: bool, tell: str | None = None
) -> Iterator[tuple[Entry, Transect]]:
    """The main transects that were read to the edge. With `tell`, the rest are named."""
    no_edge, no_calibration = [], []
    for entry in entries:
        main = entry.reading.main_transect
        if main is None or main.edge is None or not (main.reviewed or entry.reading.smooth):
            no_edge.append(entry.sample.id)
        elif in_mm and entry.calibration is None:
            no_calibration.append(entry.sample.id)
        else:
            yield entry, main
    reasons = {
        "the main transect was not read to the edge": no_edge,
        "there is no calibration (see --um-per-pixel)": no_calibration,
    }
    for reason, names in reasons.items():
        if tell and names:
            scales = counted(len(names), "scale")
            notify(f"Left out of {tell}, as {reason}: {scales}, {some_of(names)}.")
