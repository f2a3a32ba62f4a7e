"""One photograph to one reading: focus, transects, circuli, smooth and annuli."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.bit_depth import eight_bit
from sclerobench.core.errors import InputError
from sclerobench.core.images import Calibration, read_image, stated_calibration
from sclerobench.datasets.readings import ImageReadings
from sclerobench.datasets.transects import Point
from sclerobench.measure.growth import Ager
from sclerobench.measure.runner import Kind, Measured, Run, Table, content_hash
from sclerobench.measure.scales import exports, marks, tables, transects
from sclerobench.measure.scales.annuli import with_annuli
from sclerobench.measure.scales.by_person import with_reading
from sclerobench.measure.scales.figure import draw_figure
from sclerobench.measure.scales.overlay import draw_overlay
from sclerobench.measure.scales.reading import ADVICE, Flag, FocusSource, Reading, Transect
from sclerobench.measure.scales.review import Review
from sclerobench.zoo.backends.orientation import Orientation
from sclerobench.zoo.model import ModelSource
from sclerobench.zoo.rings.scales import CLEAR_FOCUS, Scale
from sclerobench.zoo.sources import trained_source

_FINEST_USABLE_SPACING = 7
_MOST_DEGREES_CUT = 20
_SAME_FOCUS = 0.5
_FOR_TABLES = (
    *("threshold", "angles", "main", "max_circuli"),
    *("exports", "separate_files", "figure_format"),
)
_SPACING_MM = (0.005, 0.25)
"""Circuli lie some tens of micrometres apart, so a calibration ten times off falls outside."""


@dataclass(kw_only=True)
class Scales(Kind[Reading]):
    name = "scales"
    result_type = Reading
    outputs = (*tables.FILES, *exports.FILES, "overlays", "figures", "review", "training")
    advice = ADVICE

    source: ModelSource
    threshold: float
    angles: Sequence[str] | None
    main: str
    max_circuli: int | None
    foci: Mapping[str, Point]
    calibrations: Mapping[str, Calibration]
    """The user's, which outrank an image's own."""
    exports: Sequence[str]
    separate_files: bool
    figure_format: str | None
    """None draws no pictures."""
    out: Path
    ager: Ager = field(default_factory=Ager)

    def models(self) -> dict[str, ModelSource]:
        focus_model = trained_source("focus", "orientation")
        return {"model": self.source, "focus_model": focus_model, **self.ager.models()}

    def settings(self) -> dict[str, object]:
        return {
            "threshold": self.threshold,
            "angles": self.angles,
            "main_transect": self.main,
            "max_circuli": self.max_circuli,
        }

    def key(self, sample: Sample) -> str:
        given = (self.foci.get(sample.id), self.calibrations.get(sample.id), self.ager.key(sample))
        wanted = (self._review_formats, self.figure_format)
        return repr((given, wanted, Review(self.out, sample.id).key()))

    def measure(self, sample: Sample) -> Measured[Reading]:
        assert sample.path is not None
        grey = eight_bit(read_image(sample.path, grey=True))
        review, image_hash = Review(self.out, sample.id), content_hash(sample.path)
        reading = self.read(grey, self.foci.get(sample.id), review.corrected(image_hash), sample.id)
        calibration = self.calibrations.get(sample.id) or stated_calibration(sample.path)
        reading = _calibrated(reading, calibration)
        return Measured(
            reading,
            self._pictures(sample.id, grey, reading) | review.training_files(reading, grey),
            review.drafts(reading, grey, image_hash, self._review_formats),
        )

    def tables(self, run: Run[Reading]) -> Sequence[Table[Reading]]:
        return tables.growth_tables(self.ager)

    def finish(self, run: Run[Reading]) -> dict[str, object]:
        exports.write_exports(run, self.ager, self.exports, separate_files=self.separate_files)
        return self.ager.method()

    def remarks(self, run: Run[Reading]) -> Iterator[str]:
        yield from self.ager.remarks()
        if self.ager.species:
            yield "No real photograph has tested these ages, so read some of the ok scales too."

    def for_tables(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in _FOR_TABLES}
        return own | {"fish": self.ager.fish, "intercept": self.ager.intercept}

    @classmethod
    def restored(cls, out: Path, for_tables: Mapping[str, Any]) -> Self:
        return cls(
            source=trained_source("circuli", None),
            foci={},
            calibrations={},
            out=out,
            ager=Ager(fish=for_tables["fish"], intercept=for_tables["intercept"]),
            **{name: for_tables[name] for name in _FOR_TABLES},
        )

    def mm_per_pixel(self, result: Reading) -> float | None:
        return result.calibration.mm_per_pixel if result.calibration else None

    def revised(
        self, sample: Sample, result: Reading | None, readings: ImageReadings
    ) -> Measured[Reading] | None:
        if final := readings.final:
            result = with_reading(result or Reading(size=final.image.size), readings)
            if final.mm_per_pixel:
                result = _calibrated(result, Calibration(final.mm_per_pixel, "scale bar"))
        if result is None:
            return None
        if not (self.figure_format and sample.path and sample.path.exists()):
            return Measured(result)
        grey = eight_bit(read_image(sample.path, grey=True))
        return Measured(result, self._pictures(sample.id, grey, result))

    def read(
        self,
        grey: Array,
        manual: Point | None = None,
        corrected: Sequence[Transect] = (),
        scale_id: str = "",
    ) -> Reading:
        size = (grey.shape[1], grey.shape[0])
        finder = cast(Orientation, self.loaded["focus_model"])
        scales, focus_source = _survey(finder, grey, manual, corrected)
        foci = [scale.focus.centre for scale in scales]
        if refusal := _refusal(scales, size):
            return Reading(size=size, flags=[refusal[0]], failure=refusal[1], foci=foci)
        scale = scales[0]
        reviewed = {each.line.name: transects.with_edge_flags(scale, each) for each in corrected}
        lines = transects.lay_lines(scale, size, self.angles)
        usual = transects.lay_lines(scale, size, None) if self.ager.source else []
        unread = [line for line in dict.fromkeys([*lines, *usual]) if line.name not in reviewed]
        limits = (self.threshold, self.max_circuli)
        marked = transects.read_lines(grey, scale, unread, self.loaded["model"], *limits)
        read = reviewed | {each.line.name: each for each in marked}
        # A person's work is reported even where its angle is no longer asked for.
        order = dict.fromkeys([*(line.name for line in lines), *reviewed])
        reading = Reading(
            size=size,
            flags=_flags(scales, size, focus_source),
            foci=foci,
            focus_source=focus_source,
            focus_radius=scale.focus.radius,
            focus_clarity=scale.focus.clarity,
            bounds=scale.bounds,
            main=self.main,
            transects=[read[name] for name in order],
        )
        return with_annuli(reading, [read[line.name] for line in usual], self.ager, scale_id)

    def _pictures(self, scale_id: str, grey: Array, reading: Reading) -> dict[str, bytes]:
        if self.figure_format is None:
            return {}
        files = {f"overlays/{scale_id}.jpg": draw_overlay(grey, reading)}
        if reading.transects:
            figure = draw_figure(scale_id, reading, self.figure_format)
            files[f"figures/{scale_id}.{self.figure_format}"] = figure
        return files

    @property
    def _review_formats(self) -> list[str]:
        return [name for name in self.exports if name in marks.SUFFIXES]


def _calibrated(reading: Reading, calibration: Calibration | None) -> Reading:
    gaps = [gap for each in reading.transects for gap in np.diff(each.distances)]
    if calibration and gaps:
        spacing_mm = np.median(gaps) * calibration.mm_per_pixel
        if not _SPACING_MM[0] <= spacing_mm <= _SPACING_MM[1]:
            flags = [*reading.flags, Flag.DOUBTFUL_CALIBRATION]
            return msgspec.structs.replace(reading, flags=flags)
    return msgspec.structs.replace(reading, calibration=calibration)


def _survey(
    finder: Orientation, grey: Array, manual: Point | None, corrected: Sequence[Transect]
) -> tuple[list[Scale], FocusSource]:
    """Corrected marks are distances from the focus at the time, so that focus must stay."""
    if manual and not _is_within((grey.shape[1], grey.shape[0]), manual):
        raise InputError(
            f"the focus ({manual[0]:g}, {manual[1]:g}) lies outside the image, "
            f"which is {grey.shape[1]} by {grey.shape[0]} pixels."
        )
    scales = finder.scales(grey, manual)
    pinned = corrected[0].line.focus if corrected else None
    if pinned is None or (scales and math.dist(scales[0].focus.centre, pinned) < _SAME_FOCUS):
        return scales, "manual" if manual else "model"
    if manual:
        raise InputError(
            f"its marks were corrected about the focus ({pinned[0]:.1f}, {pinned[1]:.1f}). "
            "Keep that focus, or move its saved files out of the review folder."
        )
    return finder.scales(grey, pinned), "review"


def _refusal(scales: Sequence[Scale], size: tuple[int, int]) -> tuple[Flag, str] | None:
    if not scales:
        return Flag.NO_SCALE, "no rings about a focus were found."
    if not _is_within(size, scales[0].focus.centre):
        return Flag.DOUBTFUL_FOCUS, "the focus seems to lie outside the image."
    # Part of a neighbour at the frame's edge leaves no doubt about which scale was meant.
    rivals = [each for each in scales[1:] if not _is_neighbour(each, scales[0], size)]
    if rivals:
        where = " and ".join("({:.0f}, {:.0f})".format(*each.focus.centre) for each in scales)
        return Flag.SEVERAL_SCALES, f"there are foci at {where}. Choose one with --foci."
    return None


def _is_neighbour(other: Scale, main: Scale, size: tuple[int, int]) -> bool:
    if not _is_within(size, other.focus.centre):
        return True
    return int(other.outline.cut.sum()) >= 60 and other.outline.area < 0.6 * main.outline.area


def _flags(scales: Sequence[Scale], size: tuple[int, int], source: FocusSource) -> list[Flag]:
    focus, spacing = scales[0].focus, scales[0].ridges.spacing
    unclear = focus.clarity < CLEAR_FOCUS or not _is_within(size, focus.centre, 3 * spacing)
    raised = {
        Flag.SEVERAL_SCALES: len(scales) > 1,
        Flag.DOUBTFUL_FOCUS: unclear and source != "manual",
        # What lies out of sight may hold the longest radius.
        Flag.CUT_BY_FRAME: int(scales[0].outline.cut.sum()) > _MOST_DEGREES_CUT,
        Flag.LOW_RESOLUTION: spacing < _FINEST_USABLE_SPACING or not scales[0].ridges.rings,
    }
    return [flag for flag, is_raised in raised.items() if is_raised]


def _is_within(size: tuple[int, int], point: Point, margin: float = 0) -> bool:
    return all(margin <= at <= extent - margin for at, extent in zip(point, size, strict=True))
