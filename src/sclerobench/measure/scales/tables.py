"""The growth tables, written one scale at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.images import Calibration
from sclerobench.datasets.adapters import sscd
from sclerobench.datasets.table_writing import write_table
from sclerobench.measure.batch import Batch
from sclerobench.measure.scales.marks import strip_boxes
from sclerobench.measure.scales.reading import Flag, Reading, Transect, transect_id
from sclerobench.measure.user_tables import user_columns

Row = Sequence[object]

_UNITS = ("um_per_pixel", "calibration")
SUMMARY = (
    *("scale_id", "file", "status", "flags", "message", "focus_x", "focus_y", "focus_source"),
    *("focus_clarity", "main_transect", "angle", "circuli", "radius_px", "radius_mm"),
    *("river_zone_px", "annuli", "annuli_status", *_UNITS),
)
_TRANSECTS = (
    *("img_id", "scale_id", "transect", "angle", "status", "flags", "width_px", "circuli"),
    *("annuli", "radius_px", "radius_mm", *_UNITS),
)
_SPACINGS = (
    *(*sscd.HEADER, "circulus_nr", "x_center", "y_center", "spacing_px", "distance_px"),
    *("spacing_mm", "distance_mm", "image_x", "image_y", "scale_id", "transect", "status"),
    *("flags", *_UNITS),
)
_ANNULI = (
    *("img_id", "scale_id", "transect", "annulus_nr", "status", "distance_px", "distance_mm"),
    *("circuli_within", "flags", *_UNITS),
)
_SMOOTH = ("scale_id", "position", "normalised_spacing", "low", "high")


@dataclass(frozen=True)
class Entry:
    """One image's reading, with what the user said about it."""

    sample: Sample
    reading: Reading
    calibration: Calibration | None

    @property
    def status(self) -> str:
        return "failed" if self.reading.failure else "check" if self.reading.all_flags else "ok"

    def mm(self, pixels: float | None) -> float | None:
        if pixels is None or self.calibration is None:
            return None
        return round(pixels * self.calibration.mm_per_pixel, 5)

    @cached_property
    def units(self) -> Row:
        if self.calibration is None:
            return [None, "none"]
        return [float(f"{self.calibration.mm_per_pixel * 1000:.7g}"), self.calibration.source]

    def flags(self, transect: Transect) -> str:
        return " ".join(dict.fromkeys([*self.reading.flags, *transect.flags]))


@dataclass(frozen=True)
class Entries:
    """A batch as entries. A calibration that the user gave outranks the image's own."""

    batch: Batch[Reading]
    calibrations: Mapping[str, Calibration]

    def __iter__(self) -> Iterator[Entry]:
        for outcome in self.batch:
            failed = Reading(size=(0, 0), flags=[Flag.ERROR], failure=outcome.error)
            reading = outcome.result or failed
            calibration = self.calibrations.get(outcome.sample.id, reading.calibration)
            yield Entry(outcome.sample, reading, calibration)

    def write(self, name: str, header: Sequence[str], rows: Iterable[Row]) -> None:
        with self.batch.folder.writing(name) as temporary:
            write_table(temporary, header, rows)


def write_tables(entries: Entries, *, separate_files: bool) -> None:
    tables: list[tuple[str, Sequence[str], Callable[[Entry], Iterable[Row]]]] = [
        ("summary.csv", SUMMARY, lambda entry: [summary_row(entry)]),
        ("transects.csv", _TRANSECTS, _transect_rows),
        ("circuli_spacings.csv", _SPACINGS, _spacing_rows),
        ("annuli.csv", _ANNULI, _annulus_rows),
        ("smooth.csv", _SMOOTH, _smooth_rows),
    ]
    extra = user_columns(entries.batch.samples, [name for _, names, _ in tables for name in names])
    for name, header, rows_of in tables:
        rows = (
            [*row, *map(entry.sample.strata.get, extra)]
            for entry in entries
            for row in rows_of(entry)
        )
        entries.write(name, [*header, *extra.values()], rows)
    found = (row for e in entries for each in e.reading.transects for row in _detections(e, each))
    entries.write("detections.csv", sscd.HEADER, found)
    for entry in entries if separate_files else ():
        for each in entry.reading.transects:
            name = f"detections/{transect_id(entry.sample.id, each.line)}.csv"
            entries.write(name, sscd.HEADER, _detections(entry, each))


def summary_row(entry: Entry) -> Row:
    reading = entry.reading
    flags = " ".join(reading.all_flags)
    start = [entry.sample.id, entry.sample.file, entry.status, flags, reading.failure]
    if (main := reading.main_transect) is None:
        return start + [None] * (len(SUMMARY) - len(start))
    river = reading.smooth.river_zone if reading.smooth else None
    return [
        *start,
        *(round(each, 1) for each in main.line.focus),
        reading.focus_source,
        round(reading.focus_clarity or 0, 2),
        *(main.line.name, main.line.angle, len(main.boxes), main.edge, entry.mm(main.edge)),
        round(river * main.edge, 1) if river and main.edge else None,
        *(reading.annulus_count() or (None, None)),
        *entry.units,
    ]


def _names(entry: Entry, transect: Transect) -> Row:
    return [transect_id(entry.sample.id, transect.line), entry.sample.id, transect.line.name]


def _transect_rows(entry: Entry) -> Iterator[Row]:
    for each in entry.reading.transects:
        is_read = each.edge is not None and (each.reviewed or entry.reading.smooth)
        yield [
            *_names(entry, each),
            *(each.line.angle, each.status, entry.flags(each), each.line.width, len(each.boxes)),
            *(len(each.annuli) if is_read else None, each.edge, entry.mm(each.edge)),
            *entry.units,
        ]


def _detections(entry: Entry, transect: Transect) -> Iterator[list[object]]:
    return sscd.detection_rows(strip_boxes(transect_id(entry.sample.id, transect.line), transect))


def _spacing_rows(entry: Entry) -> Iterator[Row]:
    for each in entry.reading.transects:
        end = [entry.sample.id, each.line.name, each.status, entry.flags(each), *entry.units]
        distances = each.distances.round(2).tolist()
        spacings = [None, *np.diff(distances).round(2).tolist()]
        points = each.line.points(distances).round(1).tolist()
        for index, row in enumerate(_detections(entry, each)):
            if not each.boxes:
                yield [*row, *[None] * (len(_SPACINGS) - len(row) - len(end)), *end]
                continue
            _, top, _, bottom = each.boxes[index]
            distance, spacing = distances[index], spacings[index]
            yield [
                *(*row, index + 1, distance, round((top + bottom) / 2, 2), spacing, distance),
                *(entry.mm(spacing), entry.mm(distance), *points[index], *end),
            ]


def _annulus_rows(entry: Entry) -> Iterator[Row]:
    for each in entry.reading.transects:
        for number, distance in enumerate(each.annuli, 1):
            yield [
                *(*_names(entry, each), number, each.status, distance, entry.mm(distance)),
                *(int(np.sum(each.distances <= distance)), entry.flags(each), *entry.units),
            ]


def _smooth_rows(entry: Entry) -> Iterator[Row]:
    if smooth := entry.reading.smooth:
        for values in zip(smooth.position, smooth.fit, smooth.low, smooth.high, strict=True):
            yield [entry.sample.id, *values]
