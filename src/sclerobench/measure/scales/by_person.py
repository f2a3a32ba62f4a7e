"""Between a measured scale and the reading page: its marks go there, and a person's come back."""

import math
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from sclerobench.core.arrays import Array
from sclerobench.datasets.readings import ImageReadings, Marking
from sclerobench.measure import growth
from sclerobench.measure.growth import Ager
from sclerobench.measure.scales.annuli import smooth_spacings, with_annuli
from sclerobench.measure.scales.reading import Flag, Line, Person, Reading, Transect
from sclerobench.tasks.detection.centres import boxes_around
from sclerobench.tasks.series.annotations import Ageing
from sclerobench.zoo.model import Model

if TYPE_CHECKING:
    from sclerobench.zoo.backends.orientation import Orientation

BY_HAND = "read"
"""The name of a transect that a reader drew or moved."""
_ABOUT_THE_AGE = {Flag.NOT_AGED, *growth.ADVICE}
_ABOUT_THE_CIRCULI = {Flag.MISSING_CIRCULI, Flag.TOO_MANY_CIRCULI}
_WHOLE_SCALE = {Flag.CUT_BY_FRAME, Flag.LOW_RESOLUTION}


def line_of(marking: Marking) -> Line:
    (x, y), (end_x, end_y) = marking.line[0], marking.line[-1]
    angle = round(math.degrees(math.atan2(y - end_y, end_x - x))) % 360
    return Line(BY_HAND, (x, y), angle, marking.width, round(marking.length), marking.line)


def as_marking(transect: Transect, ageing: Ageing) -> Marking:
    """A transect as the page shows it, with nothing checked yet."""
    line, annuli = transect.line, sorted({round(at, 2) for at in transect.annuli})
    ends = line.points([0.0, max(line.length, transect.edge or 0)]).round(2).tolist()
    scores = transect.scores or [1.0] * len(transect.boxes)
    circuli = dict(sorted(zip(transect.distances.round(2).tolist(), scores, strict=True)))
    at_edge = (ageing.winters or 0) - len(ageing.later_annuli or ())
    return Marking(
        line=line.path or tuple(map(tuple, ends)),
        width=line.width,
        circuli=tuple(circuli),
        scores=tuple(circuli.values()),
        annuli=tuple(annuli),
        first_marine=transect.first_marine,
        edge=transect.edge,
        age=len(annuli) + max(at_edge, 0) if annuli or transect.annuli_status else None,
    )


def with_reading(measured: Reading, readings: ImageReadings) -> Reading:
    """The reader's line becomes the main transect. What they did not check stays suggested."""
    if (final := readings.final) is None:
        return measured
    reading = _on_their_line(measured, final) if final.line else measured
    flags = reading.flags
    if final.settles_age:
        reading = _with_their_age(reading, final)
        flags = [each for each in reading.flags if each not in _ABOUT_THE_AGE]
    raised = {
        Flag.UNREADABLE: final.readability == "AQ3",
        Flag.READERS_DIFFER: readings.ages_differ and not readings.consensus,
    }
    if final.mm_per_pixel:
        # The reader's scale bar takes the place of the run's calibration.
        reading = replace(reading, calibration=None)
        flags = [each for each in flags if each != Flag.DOUBTFUL_CALIBRATION]
    return replace(
        reading,
        flags=[*flags, *(flag for flag, is_raised in raised.items() if is_raised)],
        failure=None,
        person=Person(final.reader, final.readability, final.note, final.checked_age is not None),
    )


def _on_their_line(measured: Reading, marking: Marking) -> Reading:
    main = measured.main_transect
    if main and as_marking(main, Ageing()).line_key == marking.line_key:
        own = _checked(main, marking)
        transects = [own if each is main else each for each in measured.transects]
        return _smoothed(replace(measured, transects=transects, flags=_left(measured)))
    line = line_of(marking)
    boxes = boxes_around(marking.circuli, marking.width).round(2).tolist()
    suggested = Transect(line, list(map(tuple, boxes)), list(marking.scores), marking.edge)
    own = _checked(suggested, marking)
    if main is None or math.dist(main.line.focus, line.focus) > 0.5:
        # The model's transects start from a wrong focus. A person's earlier corrections stay.
        kept = [each for each in measured.transects if each.reviewed]
        measured = Reading(
            size=measured.size,
            flags=[each for each in measured.flags if each in _WHOLE_SCALE],
            foci=[line.focus],
            focus_source="manual",
            transects=kept,
            calibration=measured.calibration,
        )
    # The model's age stands for the whole scale, but its annuli lie on its own transects.
    transects = [own, *measured.transects]
    return _smoothed(replace(measured, main=BY_HAND, transects=transects, flags=_left(measured)))


def _checked(suggested: Transect, marking: Marking) -> Transect:
    transect, flags = suggested, set(suggested.flags)
    if (circuli := marking.checked_circuli) is not None:
        boxes = boxes_around(circuli, marking.width).round(2).tolist()
        transect = replace(transect, boxes=list(map(tuple, boxes)), scores=None)
        flags -= _ABOUT_THE_CIRCULI
    if "edge" in marking.checked:
        # The model's marks beyond the reader's edge are not on the scale.
        within = np.flatnonzero(transect.distances <= (marking.edge or math.inf) + 0.01).tolist()
        transect = replace(
            transect,
            edge=marking.edge,
            boxes=[transect.boxes[index] for index in within],
            scores=transect.scores and [transect.scores[index] for index in within],
        )
        flags &= _ABOUT_THE_CIRCULI
    if transect.edge is None and not flags - _ABOUT_THE_CIRCULI:
        flags.add(Flag.DOUBTFUL_EDGE)
    return replace(transect, flags=sorted(flags))


def _left(measured: Reading) -> list[Flag]:
    """A reader who accepts a line has settled where its focus is."""
    settled = {Flag.NO_SCALE, Flag.SEVERAL_SCALES, Flag.DOUBTFUL_FOCUS}
    return [each for each in measured.flags if each not in settled]


def _smoothed(reading: Reading) -> Reading:
    return replace(reading, smooth=smooth_spacings(reading.transects))


def _with_their_age(reading: Reading, marking: Marking) -> Reading:
    """The model's annuli leave every transect, since they may contradict the person's."""
    annuli, age = marking.checked_annuli, marking.checked_age
    transects = []
    for each in reading.transects:
        if each.line.name == reading.main and annuli is not None:
            each = replace(each, annuli=list(annuli), annuli_status="reviewed")
        elif each.line.name == reading.main or each.annuli_status != "reviewed":
            each = replace(each, annuli=[], annuli_status=None)
        is_read = each.line.name == reading.main and age is not None
        transects.append(replace(each, first_marine=marking.first_marine if is_read else None))
    reading = replace(reading, transects=transects, ageing=None)
    if age is None:
        return reading
    if annuli is not None and reading.aged_by_person():
        reading = with_annuli(reading, [], Ager(), "")
    return replace(reading, ageing=Ageing.by_person(annuli, marking.first_marine, age))


def marked_along(
    grey: Array,
    drawn: Marking,
    finder: "Orientation",
    model: Model,
    threshold: float,
    ager: Ager,
    scale_id: str,
) -> tuple[Transect, Ageing]:
    """A model's marks on a reader's line. They are kept to its end unless the edge is sure."""
    from sclerobench.measure.scales import transects

    line, size = line_of(drawn), (grey.shape[1], grey.shape[0])
    scales = finder.scales(grey, line.focus)
    if not (scales and scales[0].ridges.rings):
        return Transect(line, [], [], None), Ageing()
    scale = scales[0]
    line = replace(line, width=transects.lay_lines(scale, size, [str(line.angle)])[0].width)
    strip = transects.strip_of(grey, line)
    (found,) = transects.detect(model, [255 - strip if scale.ridges.bright else strip])
    transect = transects.read_transect(grey, scale, line, found, threshold, None)
    # The outline is known along straight rays only.
    is_straight = drawn.length < 1.02 * math.dist(drawn.line[0], drawn.line[-1])
    if not (is_straight and transect.edge and transect.edge <= drawn.length):
        centres = found.xyxy[:, ::2].mean(axis=1)
        kept = (found.scores >= threshold) & (centres > 0) & (centres < drawn.length)
        boxes = list(map(tuple, found.xyxy[kept].astype(float).tolist()))
        return Transect(
            line, boxes, found.scores[kept].astype(float).round(4).tolist(), None
        ), Ageing()
    reading = with_annuli(Reading(size=size, transects=[transect]), [transect], ager, scale_id)
    return reading.transects[0], reading.ageing_on(reading.transects[0])
