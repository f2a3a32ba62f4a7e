"""Laying transects on a scale, and finding the circuli along them up to its edge."""

from collections.abc import Sequence

import msgspec
import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.errors import InputError
from sclerobench.core.opencv import cv2
from sclerobench.datasets.transects import cut_along, cut_transect, length_to_border
from sclerobench.measure.scales.reading import LONGEST, Flag, Line, Transect
from sclerobench.zoo.model import Detections, Model
from sclerobench.zoo.rings.margin import last_ring
from sclerobench.zoo.rings.outline import Outline
from sclerobench.zoo.rings.scales import Scale

# Lengths are in ring spacings, so that the detector sees the same picture at any magnification.
_STRIP_WIDTH = 1.4
_STRIP_OVERRUN = 5
_EDGE_TOLERANCE = 2
_DETECTOR_ROWS = 32
_BARE_FOCUS = 0.4
"""The share of the focus's radius within which a mark is pitting or dirt."""
_TURNS = (2, -2, 4, -4)
_FAN_STEP = 18
_FAN_TRANSECTS = 5


def longest_angle(outline: Outline) -> int:
    # If the longest radius runs out of the frame, a shorter one must not pass for it.
    radii = outline.reach + outline.hidden
    ringed = ~outline.ringless if outline.is_grooved else outline.ringed
    usable = np.minimum(radii, radii[ringed].max())
    smoothed = ndimage.gaussian_filter1d(usable, 3, mode="wrap")
    return int(np.argmax(np.where(ringed, smoothed, 0)))


def lay_lines(scale: Scale, size: tuple[int, int], names: Sequence[str] | None) -> list[Line]:
    """The named transects; by default the longest, and the nearest four that reach the edge."""
    outline = scale.outline
    longest = longest_angle(outline)
    if names is None:
        turns = (side * _FAN_STEP * step for step in range(1, 10) for side in (1, -1))
        others = [(longest + turn) % 360 for turn in turns]
        unsure = outline.cut | outline.unfinished
        others.sort(key=lambda angle: (not outline.ringed[angle], unsure[angle]))
        names = [LONGEST, *map(str, sorted(others[: _FAN_TRANSECTS - 1]))]
    return [_line(scale, size, name, longest if name == LONGEST else int(name)) for name in names]


def _line(scale: Scale, size: tuple[int, int], name: str, angle: int) -> Line:
    spacing = scale.ridges.spacing
    length = round(scale.outline.reach[angle % 360] + _STRIP_OVERRUN * spacing)
    border = length_to_border(size, scale.focus.centre, angle)
    width = max(4, round(_STRIP_WIDTH * spacing))
    return Line(name, scale.focus.centre, angle, width, min(length, border))


def read_lines(
    grey: Array,
    scale: Scale,
    lines: Sequence[Line],
    model: Model,
    threshold: float,
    most: int | None,
) -> list[Transect]:
    """The circuli and the edge on each line. `longest` may turn a little to find its edge."""

    def read(lines: Sequence[Line]) -> list[Transect]:
        strips = [strip_of(grey, line) for line in lines]
        detected = detect(model, [255 - x for x in strips] if scale.ridges.bright else strips)
        return [
            read_transect(grey, scale, line, found, threshold, most)
            for line, found in zip(lines, detected, strict=True)
        ]

    def with_edge(longest: Transect) -> Transect:
        # It often runs into a corner of the rings, where the last circuli are hard to see.
        reach, size = scale.outline.reach, (grey.shape[1], grey.shape[0])
        angles = [(longest.line.angle + turn) % 360 for turn in _TURNS]
        as_long = [angle for angle in angles if reach[angle] > 0.96 * reach[longest.line.angle]]
        turned = read([_line(scale, size, LONGEST, angle) for angle in as_long]) if as_long else []
        return next((each for each in turned if each.edge is not None), longest)

    return [
        with_edge(each) if each.line.name == LONGEST and Flag.DOUBTFUL_EDGE in each.flags else each
        for each in read(lines)
    ]


def strip_of(grey: Array, line: Line) -> Array:
    if line.path:
        return cut_along(grey, line.path, line.width)
    return cut_transect(grey, line.focus, line.angle, line.width, line.length)


def detect(model: Model, strips: Sequence[Array]) -> list[Detections]:
    """Run the detector on strips of one height, and return boxes in each strip's own pixels."""
    resized = [
        cv2.resize(
            strip,
            (max(2, round(strip.shape[1] * _DETECTOR_ROWS / len(strip))), _DETECTOR_ROWS),
            interpolation=cv2.INTER_AREA if len(strip) > _DETECTOR_ROWS else cv2.INTER_CUBIC,
        )
        for strip in strips
    ]
    found = []
    for strip, seen, output in zip(strips, resized, model.predict(resized), strict=True):
        if not isinstance(output, Detections) or not np.isfinite(output.xyxy).all():
            raise InputError("The model's output is not a set of boxes. Check its weights.")
        zoom = np.tile(np.divide(strip.shape, seen.shape)[::-1], 2)
        found.append(Detections(np.reshape(output.xyxy, (-1, 4)) * zoom, np.asarray(output.scores)))
    return found


def read_transect(
    grey: Array,
    scale: Scale,
    line: Line,
    found: Detections,
    threshold: float,
    most: int | None,
) -> Transect:
    """Keep the confident marks that lie on the scale, and find its edge."""
    degree, spacing = line.angle % 360, scale.ridges.spacing
    reach = float(scale.outline.reach[degree])
    flags = _edge_flags(scale, line)
    centres = (found.xyxy[:, 0] + found.xyxy[:, 2]) / 2
    # What follows the last ring in the ringless field is texture, not a ring that was missed.
    limit = reach + (0 if Flag.RINGLESS_FIELD in flags else _EDGE_TOLERANCE * spacing)
    if scale.outline.is_grainy and not flags:
        last = last_ring(grey, line.focus, scale.ridges, scale.outline, line.angle)
        if last is None:
            flags = [Flag.DOUBTFUL_EDGE]
        else:
            reach = limit = min(last, reach + spacing) + spacing / 2
    on_rings = (centres > _BARE_FOCUS * scale.focus.radius) & (centres <= limit)
    # Where no rings can be made out, the detector's marks are cracks and noise.
    kept = np.flatnonzero((found.scores >= threshold) & on_rings & (scale.ridges.rings > 0))
    kept = kept[np.argsort(centres[kept], kind="stable")]
    kept = kept[_before_debris(centres[kept], spacing)]

    edge = None if flags else _edge(centres[kept], reach, spacing)
    if edge is None:
        flags = flags or [Flag.DOUBTFUL_EDGE]
    elif _largest_gap(centres[kept], edge) > 6 * spacing:
        flags.append(Flag.MISSING_CIRCULI)
    if most is not None and len(kept) > most:
        flags.append(Flag.TOO_MANY_CIRCULI)
        kept = kept[np.sort(np.argsort(-found.scores[kept], kind="stable")[:most])]
    boxes = [tuple(box) for box in found.xyxy[kept].astype(float).round(1).tolist()]
    return Transect(line, boxes, found.scores[kept].astype(float).round(4).tolist(), edge, flags)


def with_edge_flags(scale: Scale, reviewed: Transect) -> Transect:
    """A reviewed transect on which nobody marked the edge is still incomplete."""
    if reviewed.edge is not None:
        return reviewed
    flags = _edge_flags(scale, reviewed.line) or [Flag.DOUBTFUL_EDGE]
    return msgspec.structs.replace(reviewed, flags=flags)


def _edge_flags(scale: Scale, line: Line) -> list[Flag]:
    """Why the scale's edge cannot be found along this line, if it cannot."""
    degree = line.angle % 360
    if scale.outline.cut[degree]:
        return [Flag.CUT_BY_FRAME]
    if scale.outline.ringless[degree]:
        return [Flag.RINGLESS_FIELD]
    is_unsure = scale.outline.bulging[degree] or scale.outline.unfinished[degree]
    return [Flag.DOUBTFUL_EDGE] if is_unsure else []


def _before_debris(centres: Floats, spacing: float) -> Bools:
    """Drop up to three last marks that lie beyond a gap wider than any that growth leaves."""
    kept = np.ones(len(centres), dtype=bool)
    gaps = np.diff(centres)
    if len(gaps) >= 8:
        widest = 2.5 * max(spacing, float(np.median(gaps[-8:])))
        for wide in np.flatnonzero(gaps[-3:] > widest):
            kept[len(centres) - 3 + wide :] = False
    return kept


def _edge(centres: Floats, reach: float, spacing: float) -> float | None:
    """Half a spacing beyond the last circulus, if the outline agrees that the scale ends there."""
    if len(centres) < 2:
        return None
    last_spacing = float(np.median(np.diff(centres[-6:])))
    # The outer rings are often wider than most, but a few scattered marks must not set the limit.
    if reach - centres[-1] > 3 * np.clip(last_spacing, spacing, 1.5 * spacing):
        return None
    return round(float(centres[-1] + min(last_spacing / 2, 1.5 * spacing)), 1)


def _largest_gap(centres: Floats, edge: float) -> float:
    return float(np.diff([0, *centres, edge]).max())
