"""What is known about one scale. Lengths are in the photograph's pixels."""

from enum import StrEnum
from typing import Literal

import msgspec
import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.images import Calibration
from sclerobench.datasets.transects import Point, along_line, strip_to_image
from sclerobench.measure import growth
from sclerobench.tasks.series.annotations import Ageing
from sclerobench.zoo.annuli.model import Doubt

LONGEST = "longest"
Box = tuple[float, float, float, float]
FocusSource = Literal["model", "manual", "review"]
"""'review': kept from an earlier run, because marks were corrected about it."""


class Flag(StrEnum):
    """Why a person should look."""

    NO_SCALE = "no_scale"
    SEVERAL_SCALES = "several_scales"
    DOUBTFUL_FOCUS = "doubtful_focus"
    LOW_RESOLUTION = "low_resolution"
    RINGLESS_FIELD = "ringless_field"
    CUT_BY_FRAME = "cut_by_frame"
    DOUBTFUL_EDGE = "doubtful_edge"
    MISSING_CIRCULI = "missing_circuli"
    TOO_MANY_CIRCULI = "too_many_circuli"
    NOT_AGED = "not_aged"
    DOUBTFUL_ANNULI = Doubt.DOUBTFUL
    UNTESTED_AGE = Doubt.UNTESTED
    UNFAMILIAR_FISH = Doubt.UNFAMILIAR
    UNUSUAL_LENGTH = Doubt.UNUSUAL_LENGTH
    ANNULI_DIFFER = "annuli_differ"
    DOUBTFUL_CALIBRATION = "doubtful_calibration"
    UNREADABLE = "unreadable"
    READERS_DIFFER = "readers_differ"


ADVICE: dict[str, str] = {
    Flag.NO_SCALE: "No rings around a focus were found. If this is a scale, give --foci.",
    Flag.SEVERAL_SCALES: "The image shows more than one scale. Choose one with --foci.",
    Flag.DOUBTFUL_FOCUS: "No clear rings surround the focus. Give --foci, or use another scale.",
    Flag.LOW_RESOLUTION: "The rings are too close to tell apart. Photograph the scale larger.",
    Flag.RINGLESS_FIELD: "A transect enters a part with no rings. Choose another angle.",
    Flag.CUT_BY_FRAME: "The rings run out of the image. Photograph the whole scale.",
    Flag.DOUBTFUL_EDGE: "The edge is not clear, so there is no radius. Mark the edge.",
    Flag.MISSING_CIRCULI: "A long stretch of a transect has no circuli. Correct its marks.",
    Flag.TOO_MANY_CIRCULI: "--max-circuli dropped marks, so some spacings are too wide.",
    Flag.NOT_AGED: "No transect was read to the edge, so there is no age. Mark the edge.",
    **growth.ADVICE,
    Flag.ANNULI_DIFFER: "The reviewed transects have different numbers of annuli. Choose one.",
    Flag.UNREADABLE: "The reader gave the grade AQ3, so there is no age. Use another scale.",
    Flag.READERS_DIFFER: "The readers gave different ages, and this is the first reader's. Settle "
    "it with `bench review --consensus`.",
    Flag.DOUBTFUL_CALIBRATION: "No scale has rings of this size, so the millimetres are left "
    "empty. Check the calibration and its unit.",
}


class Line(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where a transect's strip lies."""

    name: str
    """Its angle in whole degrees, or 'longest'."""
    focus: Point
    angle: int
    width: int
    length: int
    path: tuple[Point, ...] = ()
    """The points of a line that a reader drew. Its angle is then only the nearest whole degree."""

    def points(self, distances: Floats | list[float] | float) -> Floats:
        """Image points at these distances from the focus."""
        if self.path:
            return along_line(self.path, distances)
        return strip_to_image(self.focus, self.angle, distances)


class Transect(msgspec.Struct, frozen=True):
    line: Line
    boxes: list[Box]
    """Circuli on the strip, from the focus outwards."""
    scores: list[float] | None
    """None once a person has reviewed the marks."""
    edge: float | None
    """The distance to the scale's edge. None where the rings end before it, or out of sight."""
    flags: list[Flag] = []
    annuli: list[float] = []
    annuli_status: Literal["suggested", "reviewed"] | None = None
    """None where nobody has read the annuli, which is not the same as there being none."""
    first_marine: float | None = None

    @property
    def reviewed(self) -> bool:
        return self.scores is None

    @property
    def status(self) -> str:
        return "reviewed" if self.reviewed else "suggested"

    @property
    def distances(self) -> Floats:
        return np.array([(left + right) / 2 for left, _, right, _ in self.boxes])


class Smooth(msgspec.Struct, frozen=True):
    """Normalised spacing, with a 95% band, against the share of the way from focus to edge."""

    position: list[float]
    fit: list[float]
    low: list[float]
    high: list[float]


class Person(msgspec.Struct, frozen=True):
    """Who accepted the scale in `bench review`, and what they said of it."""

    reader: str
    readability: str
    note: str
    gave_age: bool


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    size: tuple[int, int]
    flags: list[Flag] = []
    """Those of the scale as a whole."""
    failure: str | None = None
    """Why nothing was measured."""
    foci: list[Point] = []
    """The one that was used, if any, and then those of other scales."""
    focus_source: FocusSource = "model"
    focus_radius: float | None = None
    focus_clarity: float | None = None
    bounds: Box | None = None
    """Of the ringed part of the scale."""
    main: str = LONGEST
    """The name of the transect that the summary and the exports describe."""
    transects: list[Transect] = []
    smooth: Smooth | None = None
    ageing: Ageing | None = None
    """The scale's age. Each transect has its own marks: see `ageing_on`."""
    calibration: Calibration | None = None
    """None where there is none, or where it cannot be right."""
    person: Person | None = None

    def mm(self, pixels: float | None) -> float | None:
        if pixels is None or self.calibration is None:
            return None
        return round(pixels * self.calibration.mm_per_pixel, 5)

    @property
    def all_flags(self) -> list[str]:
        """The scale's, then its transects' as 'flag:angle'."""
        # Once a person has accepted the main transect, the model's others raise no doubt about it.
        counted = [x for x in self.transects if not self.person or x.line.name == self.main]
        named = (f"{flag}:{each.line.name}" for each in counted for flag in each.flags)
        return [*map(str, self.flags), *named]

    @property
    def main_transect(self) -> Transect | None:
        return next((each for each in self.transects if each.line.name == self.main), None)

    def flags_on(self, transect: Transect) -> str:
        return " ".join(dict.fromkeys([*self.flags, *transect.flags]))

    def aged_by_person(self) -> list[Transect]:
        """The transects on which a person has read the whole scale, the main one first."""
        whole = [x for x in self.transects if x.annuli_status == "reviewed" and x.edge is not None]
        return sorted(whole, key=lambda each: each.line.name != self.main)

    @property
    def annuli_status(self) -> str | None:
        if self.ageing is None:
            return None
        by_person = self.aged_by_person() or (self.person and self.person.gave_age)
        return "reviewed" if by_person else "suggested"

    @property
    def annulus_count(self) -> int | None:
        annuli = self.ageing.annuli if self.ageing else None
        return None if annuli is None else len(annuli)

    def ageing_on(self, transect: Transect) -> Ageing:
        """The scale's age, with this transect's marks."""
        annuli = tuple(transect.annuli) if transect.annuli_status else None
        ageing = self.ageing or Ageing()
        return msgspec.structs.replace(ageing, annuli=annuli, first_marine=transect.first_marine)


def transect_id(scale_id: str, line: Line) -> str:
    return f"{scale_id}_{line.name}"
