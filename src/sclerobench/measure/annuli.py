"""`measure annuli`: ages and growth from a table of circuli."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.progress import notify
from sclerobench.datasets.table_columns import Columns
from sclerobench.datasets.tables import column_key, read_table
from sclerobench.measure import growth
from sclerobench.measure.growth import Ager, Growth
from sclerobench.measure.runner import Kind, Measured, Row, Run, Table, status_cells
from sclerobench.tasks.series.annotations import Ageing
from sclerobench.tasks.series.circulus_tables import CirculusLine, read_lines
from sclerobench.tasks.series.readers import no_circuli
from sclerobench.zoo.model import ModelSource

_MILLIMETRES = {"mm": 1.0, "um": 1e-3, "cm": 10.0}
_FURTHEST_EDGE = 5
"""Spacings beyond the last circulus."""
_WIDEST_GAP = 100
"""Times a narrow spacing. A wider gap is a typing error, or a code such as 999."""
_NO_MODEL, _FLAGGED, _DOUBTFUL_EDGE = "not_aged", "flagged_circuli", "doubtful_edge"
_SUMMARY = (
    *("scale_id", "status", "flags", "message", "annuli", "annuli_status", *growth.AGES),
    *("main_transect", "circuli", "first_marine_circulus", "radius", "radius_mm", "river_zone"),
    *("river_zone_mm", "plus_growth", "plus_growth_mm", "smolt_length", "unit"),
)
_ANNULI = (
    *("scale_id", "transect", "annulus_nr", "status", "distance", "distance_mm", "circuli_within"),
    *("habitat", "increment", "increment_mm", "back_calculated_length", "flags", "unit"),
)
_SHOWN = {
    "scale_id": "Scale",
    "status": "Status",
    "circuli": "Circuli",
    "annuli": "Annuli",
    **growth.SHOWN_AGES,
    "age_confidence": "Confidence",
}
# What `measure scales` says about a transect or its circuli, which is no column of the user's.
_OF_THE_TRANSECT = ("imgid", "classname", "angle", "status", "flags", "umperpixel", "calibration")


@dataclass(frozen=True)
class ListedScale:
    """The transects of one scale that its age is read from. The first is marked."""

    sample: Sample
    lines: Sequence[CirculusLine]
    flagged: bool
    """The table's own column `flags` has something to say about them."""


def read_scales(
    path: Path, columns: Columns | None, unit: str | None
) -> tuple[list[ListedScale], str]:
    """The table's scales, and the unit of their distances if it is known."""
    table = read_table(path)
    found = read_lines(table, columns, marks=False, truth=True)
    if not found.has_circuli:
        raise no_circuli(table)
    if unit not in (None, "px", *_MILLIMETRES):
        raise UnknownNameError("unit", str(unit), ["px", *_MILLIMETRES])
    if unit and found.unit not in ("", unit):
        raise InputError(f"{path} says that it is in {found.unit}, but --unit is {unit}.")
    for notice in found.notices:
        notify(notice)
    if all(line.radius is None for line in found.lines):
        notify("There is no column 'radius', so each last circulus is taken as the edge.")
    by_scale = defaultdict(list)
    for line in found.lines:
        by_scale[line.scale].append(line)
    of_detector = table.find("x_center") is not None
    return [_scale(*each, of_detector) for each in by_scale.items()], unit or found.unit


def _without_wide_gap(line: CirculusLine) -> CirculusLine:
    gaps = np.diff(line.circuli.positions)
    if line.fault or not (wide := gaps > _WIDEST_GAP * np.quantile(gaps, 0.25)).any():
        return line
    return replace(line, fault=f"circulus {wide.argmax() + 2} is far beyond the one before.")


def _scale(name: str, lines: Sequence[CirculusLine], of_detector: bool) -> ListedScale:
    lines = list(map(_without_wide_gap, lines))
    sound = [line for line in lines if not line.fault]
    clean = [line for line in sound if not (of_detector and line.sample.strata.get("flags"))]
    usable = clean or sound
    chosen = growth.fullest([line.circuli.positions for line in usable]) if usable else []
    lines = [usable[index] for index in chosen] or lines[:1]
    strata = {
        heading: text
        for heading, text in lines[0].sample.strata.items()
        if not (of_detector and column_key(heading) in _OF_THE_TRANSECT)
    }
    return ListedScale(Sample(name, name, strata=strata), lines, flagged=not clean)


@dataclass(kw_only=True)
class TableAges(Kind[Ageing]):
    name = "annuli"
    result_type = Ageing
    outputs = ("summary.csv", "annuli.csv", "rfishbc.csv")
    noun = "scale"
    resumable = False
    advice = growth.ADVICE | {
        _FLAGGED: "The table flags these circuli. Look at the scale before you use its age.",
        _DOUBTFUL_EDGE: "The radius is far from the last circulus, so the growth to the edge is "
        "left empty. Check the radius and its unit.",
    }

    scales: Mapping[str, ListedScale]
    unit: str
    ager: Ager
    rfishbc: bool

    def models(self) -> dict[str, ModelSource]:
        return self.ager.models()

    def prepare(self) -> None:
        _ = self._ageings

    def measure(self, sample: Sample) -> Measured[Ageing]:
        scale = self.scales[sample.id]
        if fault := scale.lines[0].fault:
            raise InputError(fault)
        ageing = self._ageings.get(sample.id, Ageing(flags=(_NO_MODEL,)))
        raised = {_FLAGGED: scale.flagged, _DOUBTFUL_EDGE: _radius(scale.lines[0]) is None}
        flags = (*ageing.flags, *(flag for flag, is_raised in raised.items() if is_raised))
        return Measured(msgspec.structs.replace(ageing, flags=flags))

    def tables(self, run: Run[Ageing]) -> Sequence[Table[Ageing]]:
        return (
            Table("summary", _SUMMARY, self._summary_rows, _SHOWN),
            Table("annuli", _ANNULI, self._annulus_rows),
        )

    def finish(self, run: Run[Ageing]) -> dict[str, object]:
        if self.rfishbc:
            growth.write_rfishbc(run, self._radii(run))
        return {"unit": self.unit or None, **self.ager.method()}

    def remarks(self, run: Run[Ageing]) -> Iterator[str]:
        return self.ager.remarks()

    @cached_property
    def _ageings(self) -> dict[str, Ageing]:
        """All at once, which is many times faster than one scale at a time."""
        sound = {
            name: [line.circuli.positions for line in scale.lines]
            for name, scale in self.scales.items()
            if not scale.lines[0].fault
        }
        return self.ager.ageings(sound) if self.ager.source else {}

    def _growth(self, sample: Sample, ageing: Ageing) -> Growth:
        return self.ager.growth(sample, ageing, _radius(self.scales[sample.id].lines[0]))

    def _in_units(self, name: str, value: float | None) -> Row:
        if value is None:
            return {}
        factor = _MILLIMETRES.get(self.unit)
        return {name: float(f"{value:.8g}"), f"{name}_mm": factor and round(value * factor, 5)}

    def _summary_rows(self, sample: Sample, ageing: Ageing) -> Iterator[Row]:
        line, grown = self.scales[sample.id].lines[0], self._growth(sample, ageing)
        positions, marine = line.circuli.positions, ageing.first_marine
        yield {
            "scale_id": sample.id,
            **status_cells(ageing.flags),
            **grown.summary(self._in_units),
            "annuli_status": None if ageing.winters is None else "suggested",
            "main_transect": line.transect or None,
            "circuli": len(positions),
            "first_marine_circulus": marine and int(np.sum(positions <= marine)),
            **self._in_units("radius", grown.radius),
            "unit": self.unit or None,
        }

    def _annulus_rows(self, sample: Sample, ageing: Ageing) -> Iterator[Row]:
        line = self.scales[sample.id].lines[0]
        for cells in self._growth(sample, ageing).annuli(line.circuli.positions, self._in_units):
            yield cells | {
                "scale_id": sample.id,
                "transect": line.transect or None,
                "status": "suggested",
                "flags": " ".join(ageing.flags),
                "unit": self.unit or None,
            }

    def _radii(self, run: Run[Ageing]) -> Iterator[tuple[Sample, str, str, list[float]]]:
        left_out = dict.fromkeys(sample.id for sample in run.samples)
        for sample, ageing in run:
            grown = self._growth(sample, ageing)
            if grown.radius and ageing.annuli is not None:
                del left_out[sample.id]
                yield sample, "suggested", " ".join(ageing.flags), [*grown.radii, grown.radius]
        if left_out:
            scales = counted(len(left_out), "scale")
            notify(
                f"rfishbc.csv leaves out {scales} with no annuli or radius: {some_of(left_out)}."
            )


def _radius(line: CirculusLine) -> float | None:
    """The table's radius if it fits the circuli. Without one, the last circulus is the edge."""
    positions = line.circuli.positions
    last, spacing = float(positions[-1]), float(np.median(np.diff(positions[-10:])))
    if line.radius is None:
        return last
    fits = -spacing <= line.radius - last <= _FURTHEST_EDGE * spacing
    return max(line.radius, last) if fits else None
