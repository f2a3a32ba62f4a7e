"""What people read in `bench review`, as tables in the folder `readings`."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.datasets.readings import FOLDER, ImageReadings, ReadingStore, SavedReading
from sclerobench.datasets.table_writer import write_table
from sclerobench.datasets.transects import along_line
from sclerobench.measure.inputs import user_columns
from sclerobench.measure.output import OutputFolder

AGES = f"{FOLDER}/ages.csv"
READERS_ADVICE = {
    "unreadable": "The reader gave the grade AQ3, so there is no age. Use another image.",
    "readers_differ": "The readers gave different ages, and this is the first reader's. Settle it "
    "with `bench review --consensus`.",
}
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

_COARSE_CLOCK_NS = 20_000_000
"""A file's time may lag this far behind the clock."""

Row = dict[str, Any]


def moment() -> int:
    """To be taken before the readings are, and given to `write_reading_tables`."""
    return time.time_ns() - _COARSE_CLOCK_NS


def are_behind(store: ReadingStore) -> bool:
    """Whether the readings changed after the tables were begun."""
    table = store.root / AGES
    written = table.stat().st_mtime_ns if table.exists() else 0
    # A folder's time changes whenever a file in it is saved, copied in or deleted.
    return any(folder.stat().st_mtime_ns >= written for folder in store.folders())


def write_reading_tables(
    folder: OutputFolder, samples: Sequence[Sample], sizes: Mapping[str, float | None], begun: int
) -> list[str]:
    """`sizes` are millimetres a pixel, as the run now has them. Returns notices."""
    found, notices = ReadingStore(folder.root).all_finished()
    strata = {each.id: each.strata for each in samples}
    theirs = user_columns(samples, [name for each in _COLUMNS.values() for name in each])

    def cells(image: str, row: Row, columns: Sequence[str]) -> list[object]:
        final = found[image].final
        if size := sizes.get(image, final and final.calibration):
            pixels = {
                name.removesuffix("_px"): x for name, x in row.items() if name.endswith("_px")
            }
            row |= {f"{name}_mm": round(x * size, 5) for name, x in pixels.items() if x is not None}
        return [*map(row.get, columns), *map(strata.get(image, {}).get, theirs)]

    for name, rows in (("marks", _marks), ("readings", _readings), ("ages", _ages)):
        body = (cells(k, row, _COLUMNS[name]) for k, each in found.items() for row in rows(each))
        with folder.writing(f"{FOLDER}/{name}.csv") as path:
            write_table(path, [*_COLUMNS[name], *theirs.values()], body)
    os.utime(folder.root / AGES, ns=(begun, begun))
    return notices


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
        "radius_px": reading.checked_edge,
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
                    "distance_px": at,
                    "increment_px": round(step, 2) if is_step else None,
                    **{"image_x": x, "image_y": y},
                }
