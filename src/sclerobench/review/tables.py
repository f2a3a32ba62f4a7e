"""The readings as tables, and the tables of the run brought into line with them."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import counted
from sclerobench.datasets.readings import FOLDER, ImageReadings, ReadingStore, SavedReading
from sclerobench.datasets.table_writer import write_table
from sclerobench.datasets.transects import along_line
from sclerobench.measure.inputs import user_columns
from sclerobench.measure.output import output_folder
from sclerobench.measure.runner import Kind, follow_readings
from sclerobench.review.archive import Archive

_READING = (
    *("image", "reader", "age", "readability", "annuli", "circuli", "radius_px", "radius_mm"),
    *("checked", "blind", "began_with_model", "saved", "note"),
)
_COLUMNS = {
    "ages": (*_READING, "readers", "status"),
    "readings": _READING,
    "marks": (
        *("image", "reader", "mark", "number", "distance_px", "distance_mm", "increment_px"),
        *("increment_mm", "image_x", "image_y"),
    ),
}

_ONE_AT_A_TIME = threading.Lock()
_COARSE_CLOCK_NS = 20_000_000
"""A file's time may lag this far behind the clock."""

Row = dict[str, Any]


def _are_behind(archive: Archive) -> bool:
    """Whether the readings changed after the tables were written."""
    store = ReadingStore(archive.root)
    table = store.folder / "ages.csv"
    written = table.stat().st_mtime_ns if table.exists() else 0
    # A folder's time changes whenever a file in it is saved, copied in or deleted.
    return any(folder.stat().st_mtime_ns >= written for folder in store.folders())


def write_tables(archive: Archive, *, only_if_behind: bool = False) -> str | None:
    """Returns what to tell the reader."""
    with _ONE_AT_A_TIME:
        if only_if_behind and not _are_behind(archive):
            return None
        started = time.time_ns() - _COARSE_CLOCK_NS
        said = _write(archive)
        # A reading that was saved meanwhile may not be in them.
        os.utime(ReadingStore(archive.root).folder / "ages.csv", ns=(started, started))
        return said


def _write(archive: Archive) -> str:
    store = ReadingStore(archive.root)
    samples = {each.id: each.sample(archive.root) for each in archive.images}
    theirs = user_columns([*samples.values()], [x for each in _COLUMNS.values() for x in each])
    with output_folder(archive.root) as folder:
        if kind := _restored(archive):
            follow_readings(kind, [*samples.values()], folder)
        found, notices = store.all_finished()
        for name, rows in (("marks", _marks), ("readings", _readings), ("ages", _ages)):
            cells = (
                [
                    *map(row.get, _COLUMNS[name]),
                    *map(samples.get(image, Sample(image)).strata.get, theirs),
                ]
                for image, readings in found.items()
                for row in rows(readings)
            )
            with folder.writing(f"{FOLDER}/{name}.csv") as path:
                write_table(path, [*_COLUMNS[name], *theirs.values()], cells)
    count = counted(len(found), "image")
    said = f"The readings of {count} are in {store.folder / 'ages.csv'}"
    if kind:
        said += f", and in the tables of {archive.root}"
    elif archive.kind in ("scales", "coral"):
        notices.append(f"To put them into the tables of {archive.root}, run `bench measure` again.")
    return " ".join([f"{said}.", *notices])


def _restored(archive: Archive) -> Kind[Any] | None:
    if archive.for_tables is None:
        return None
    if archive.kind == "coral":
        from sclerobench.measure.coral.kind import Coral

        return Coral.restored(archive.root, archive.for_tables)
    from sclerobench.measure.scales.kind import Scales

    return Scales.restored(archive.root, archive.for_tables)


def _ages(readings: ImageReadings) -> Iterator[Row]:
    assert readings.final is not None
    status = "agreed" if sum(x.settles_age for x in readings.by_reader) > 1 else "read_once"
    status = "consensus" if readings.consensus else "differ" if readings.ages_differ else status
    yield _cells(readings.final) | {"readers": len(readings.by_reader), "status": status}


def _readings(readings: ImageReadings) -> Iterator[Row]:
    return map(_cells, readings.by_reader)


def _cells(reading: SavedReading) -> Row:
    """Only what the reader checked."""
    counted = {"annuli": reading.checked_annuli, "circuli": reading.checked_circuli}
    return {
        "image": reading.image.id,
        "reader": reading.reader,
        "age": reading.checked_age,
        "readability": reading.readability,
        **{name: len(marks) for name, marks in counted.items() if marks is not None},
        **_in_units(reading, "radius", reading.checked_edge),
        "checked": " ".join(sorted(reading.checked)),
        "blind": int(reading.blind),
        "began_with_model": reading.model,
        "saved": reading.saved.isoformat(timespec="seconds"),
        "note": reading.note,
    }


def _marks(readings: ImageReadings) -> Iterator[Row]:
    named = [(each.reader, each) for each in readings.by_reader]
    for reader, reading in [*named, *(("consensus", x) for x in [readings.consensus] if x)]:
        marine = reading.first_marine if reading.checked_age is not None else None
        for mark, distances in {
            "annulus": reading.checked_annuli,
            "first_marine": marine and [marine],
            "edge": reading.checked_edge and [reading.checked_edge],
            "circulus": reading.checked_circuli,
        }.items():
            places = distances or ()
            steps = np.diff(places, prepend=0).tolist()
            for number, (at, step) in enumerate(zip(places, steps, strict=True), 1):
                x, y = along_line(reading.line, at).round(1).tolist()
                # The line of a coral starts anywhere, so nothing grew between there and a mark.
                is_step = number > 1 and mark in ("annulus", "circulus")
                yield {
                    **{"image": reading.image.id, "reader": reader, "mark": mark, "number": number},
                    **_in_units(reading, "distance", at),
                    **_in_units(reading, "increment", step if is_step else None),
                    **{"image_x": x, "image_y": y},
                }


def _in_units(reading: SavedReading, name: str, pixels: float | None) -> Mapping[str, Any]:
    if pixels is None:
        return {}
    size = reading.calibration
    return {f"{name}_px": round(pixels, 2), f"{name}_mm": size and round(pixels * size, 5)}
