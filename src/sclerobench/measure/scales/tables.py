"""The growth tables of scales."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.datasets.adapters import sscd
from sclerobench.measure.growth import AGES, SHOWN_AGES, Ager
from sclerobench.measure.runner import Row, Table, status_cells
from sclerobench.measure.scales.marks import strip_boxes
from sclerobench.measure.scales.reading import Reading, Transect, transect_id

_UNITS = ("um_per_pixel", "calibration")
_SUMMARY = (
    *("scale_id", "file", "status", "flags", "message", "focus_x", "focus_y", "focus_source"),
    *("focus_clarity", "main_transect", "angle", "circuli", "radius_px", "radius_mm"),
    *("river_zone_px", "annuli", "annuli_status", *_UNITS, *AGES, "river_zone_mm"),
    *("plus_growth_px", "plus_growth_mm", "smolt_length", "read_by", "readability", "reader_note"),
)
_SHOWN = {
    "scale_id": "Scale",
    "status": "Status",
    "circuli": "Circuli",
    "radius_px": "Radius, px",
    "radius_mm": "Radius, mm",
    "annuli": "Annuli",
    **SHOWN_AGES,
    "annuli_status": "Annuli are",
}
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
    *("circuli_within", "flags", *_UNITS, "habitat", "increment_px", "increment_mm"),
    "back_calculated_length",
)
_SMOOTH = ("scale_id", "position", "normalised_spacing", "low", "high")


def detection_rows(scale_id: str, transect: Transect) -> Iterator[dict[str, Any]]:
    """SSCD's columns. A transect with no circuli has one empty row."""
    for row in sscd.detection_rows(strip_boxes(transect_id(scale_id, transect.line), transect)):
        yield dict(zip(sscd.HEADER, row, strict=True))


def _summary_rows(ager: Ager, sample: Sample, reading: Reading) -> Iterator[Row]:
    row = {"scale_id": sample.id, "file": sample.file}
    row |= status_cells(reading.all_flags, reading.failure)
    if person := reading.person:
        row |= {
            "read_by": person.reader,
            "readability": person.readability,
            "reader_note": person.note,
        }
    if (main := reading.main_transect) is None:
        # An age may be typed for an image that has no line.
        ages = ager.growth(sample, reading.ageing, None).summary(partial(_in_units, reading))
        yield ages | row | {"annuli_status": reading.annuli_status}
        return
    growth = ager.growth(sample, reading.ageing_on(main), main.edge)
    yield (
        _transect_cells(sample, reading, main)
        | growth.summary(partial(_in_units, reading))
        | row
        | {
            "focus_x": round(main.line.focus[0], 1),
            "focus_y": round(main.line.focus[1], 1),
            "focus_source": reading.focus_source,
            "focus_clarity": reading.focus_clarity and round(reading.focus_clarity, 2),
            "main_transect": main.line.name,
            "annuli": reading.annulus_count,
            "annuli_status": reading.annuli_status,
        }
    )


def _in_units(reading: Reading, name: str, pixels: float | None) -> Row:
    return {f"{name}_px": pixels and round(pixels, 2), f"{name}_mm": reading.mm(pixels)}


def _transect_cells(sample: Sample, reading: Reading, transect: Transect) -> dict[str, Any]:
    """What every table may say of a transect."""
    calibration = reading.calibration
    is_read = transect.edge is not None and transect.annuli_status is not None
    return {
        "img_id": transect_id(sample.id, transect.line),
        "scale_id": sample.id,
        "transect": transect.line.name,
        "angle": transect.line.angle,
        "status": transect.status,
        "flags": reading.flags_on(transect),
        "width_px": transect.line.width,
        "circuli": len(transect.boxes) if transect.boxes or not transect.line.path else None,
        "annuli": len(transect.annuli) if is_read else None,
        "radius_px": transect.edge,
        "radius_mm": reading.mm(transect.edge),
        "um_per_pixel": float(f"{calibration.mm_per_pixel * 1000:.7g}") if calibration else None,
        "calibration": calibration.source if calibration else "none",
    }


def _transect_rows(sample: Sample, reading: Reading) -> Iterator[Row]:
    return (_transect_cells(sample, reading, each) for each in reading.transects)


def _spacing_rows(sample: Sample, reading: Reading) -> Iterator[Row]:
    for each in reading.transects:
        cells, distances = _transect_cells(sample, reading, each), each.distances.round(2).tolist()
        spacings = [None, *np.diff(distances).round(2).tolist()]
        points = each.line.points(distances).round(1).tolist()
        for index, row in enumerate(detection_rows(sample.id, each)):
            if each.boxes:
                _, top, _, bottom = each.boxes[index]
                row |= {
                    "circulus_nr": index + 1,
                    "x_center": distances[index],
                    "y_center": round((top + bottom) / 2, 2),
                    "spacing_px": spacings[index],
                    "distance_px": distances[index],
                    "spacing_mm": reading.mm(spacings[index]),
                    "distance_mm": reading.mm(distances[index]),
                    "image_x": points[index][0],
                    "image_y": points[index][1],
                }
            yield cells | row


def _annulus_rows(ager: Ager, sample: Sample, reading: Reading) -> Iterator[Row]:
    for each in reading.transects:
        growth = ager.growth(sample, reading.ageing_on(each), each.edge)
        for cells in growth.annuli(each.distances.round(2), partial(_in_units, reading)):
            cells |= {} if each.boxes else {"circuli_within": None}
            yield _transect_cells(sample, reading, each) | cells | {"status": each.annuli_status}


def _smooth_rows(sample: Sample, reading: Reading) -> Iterator[Row]:
    if smooth := reading.smooth:
        for values in zip(smooth.position, smooth.fit, smooth.low, smooth.high, strict=True):
            yield dict(zip(_SMOOTH, (sample.id, *values), strict=True))


def growth_tables(ager: Ager) -> tuple[Table[Reading], ...]:
    return (
        Table("summary", _SUMMARY, partial(_summary_rows, ager), _SHOWN),
        Table("transects", _TRANSECTS, _transect_rows),
        Table("circuli_spacings", _SPACINGS, _spacing_rows),
        Table("annuli", _ANNULI, partial(_annulus_rows, ager)),
        Table("smooth", _SMOOTH, _smooth_rows),
    )


FILES = tuple(f"{table.name}.csv" for table in growth_tables(Ager()))
