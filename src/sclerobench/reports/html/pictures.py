"""The worst images, and what to draw on them. The page draws it, so that it stays sharp."""

import base64
import io
import json
import math
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageColor

from sclerobench.benchmarks.results import Scored
from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.errors import InputError
from sclerobench.core.images import read_image
from sclerobench.reports.curves import is_strip
from sclerobench.reports.document import number
from sclerobench.tasks.classification.annotations import NO_LABEL, Labels
from sclerobench.tasks.classification.classification import ClassificationEvidence
from sclerobench.tasks.detection.annotations import Boxes, Shape
from sclerobench.tasks.detection.evidence import FALSE, HIT, DetectionEvidence
from sclerobench.tasks.segmentation.annotations import Masks, binarised

MASK_COLOURS = {"truth": "#ffe600", "prediction": "#00b3ff"}
_MOST_PIXELS = 1_500_000
_LONGEST_JPEG = 16_000
_ROW_SHAPE = 18
"""A strip is cut into rows this many times wider than high, as text is into lines."""


@dataclass(frozen=True)
class Mark:
    role: str
    """found, missed or ignored for truth; hit, false or absorbed for a prediction."""
    box: tuple[float, ...]
    is_point: bool
    line: tuple[float, ...] | None
    note: str


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    width: float
    height: float
    image: str | None
    marks: list[Mark] = field(default_factory=list)
    layers: dict[str, str] = field(default_factory=dict)
    """'truth' or 'prediction' to a transparent image."""

    @property
    def is_strip(self) -> bool:
        return is_strip(self.width, self.height)

    @property
    def row_width(self) -> float:
        return _ROW_SHAPE * self.height if self.is_strip else self.width

    @property
    def row_starts(self) -> list[float]:
        """Up to the last mark, since most of a transect may lie beyond the scale's edge."""
        end = min(self.width, max((each.box[2] for each in self.marks), default=self.width))
        return [row * self.row_width for row in range(max(1, math.ceil(end / self.row_width)))]

    @property
    def is_cut_short(self) -> bool:
        return self.row_starts[-1] + self.row_width < self.width


def by_rank(scored: Scored) -> list[int]:
    """The images from the worst up. Of equals, the one with more or surer errors is worse."""
    values, shortfall = scored.evidence.per_sample(), _shortfall(scored)
    errors = np.sum(
        [values.get(x, np.zeros(len(shortfall))) for x in ("fp", "fn", "brier")], axis=0
    )
    order: list[int] = np.lexsort((-errors, -shortfall)).tolist()
    return order


def worst_samples(scored: Scored, count: int) -> list[int]:
    """Of the images that are not perfect."""
    shortfall = _shortfall(scored)
    return [row for row in by_rank(scored)[:count] if shortfall[row] > 0]


def _shortfall(scored: Scored) -> Floats:
    name = ranking_metric(scored)
    metric, values = scored.evidence.METRICS[name], scored.evidence.per_sample()[name]
    return metric.high - values if metric.better == "higher" else np.abs(values)


def ranking_metric(scored: Scored) -> str:
    values = scored.evidence.per_sample()
    return next(name for name in (*scored.evaluation.margins, "f1", *values) if name in values)


def picture(scored: Scored, index: int) -> Picture:
    sample, truth, marks = scored.truth.samples[index], scored.truth, scored.marks
    values = scored.evidence.per_sample()
    shown = dict.fromkeys((ranking_metric(scored), "tp", "fp", "fn", "precision", "recall"))
    metrics = {name: scored.evidence.METRICS[name] for name in shown if name in values}
    facts = [f"{x.title} {number(float(values[name][index]), x)}" for name, x in metrics.items()]
    pixels, size = _pixels(sample), sample.size
    drawn, layers = [], {}
    if isinstance(truth, Masks) and isinstance(marks, Masks):
        label, output = truth.arrays[index], marks.arrays[index]
        if output is not None:
            layers["prediction"] = _layer(binarised(output, scored.result.threshold), "prediction")
        if label is not None:
            layers["truth"] = _layer(truth.boundaries(index)[0], "truth")
            size = label.shape[1], label.shape[0]
    elif isinstance(truth, Boxes) and isinstance(marks, Boxes):
        drawn = _marks(scored, truth, marks, index)
    elif isinstance(truth, Labels) and isinstance(marks, Labels):
        facts = _class_facts(scored, truth, marks, index)
    if pixels is None:
        facts.append("the image could not be read" if sample.path else "no image (see --images)")
    elif size is None or not layers:
        size = pixels.shape[1], pixels.shape[0]
    reach = np.array([each.box[2:] for each in drawn]).reshape(-1, 2).max(axis=0, initial=0) + 4
    width, height = size if size and min(size) > 0 else reach
    image = None if pixels is None else _photograph(pixels)
    return Picture(sample.id, " \u00b7 ".join(facts), width, height, image, drawn, layers)


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _class_facts(scored: Scored, truth: Labels, marks: Labels, index: int) -> list[str]:
    evidence = scored.evidence
    # A threshold can make the call differ from the likeliest class.
    calls = evidence.predicted if isinstance(evidence, ClassificationEvidence) else marks.label
    call = "no answer" if calls[index] == NO_LABEL else f"called {marks.classes[calls[index]]}"
    if marks.probability is not None and calls[index] != NO_LABEL:
        call += f" ({marks.probability[index, calls[index]]:.2f})"
    return [f"Truth {truth.classes[truth.label[index]]}", call]


def _marks(scored: Scored, truth: Boxes, predicted: Boxes, index: int) -> list[Mark]:
    evidence = scored.evidence
    if not isinstance(evidence, DetectionEvidence):
        return []
    shown = np.flatnonzero(evidence.accepted & (evidence.sample == index))
    taken = set(evidence.match[shown[evidence.outcome[shown] == HIT]].tolist())
    marks = []
    for row in np.flatnonzero(truth.sample == index).tolist():
        role = "found" if row in taken else "missed" if evidence.truth_counted[row] else "ignored"
        marks.append(_mark(truth, row, role, f"Truth, {role}"))
    roles = {HIT: ("hit", "Hit"), FALSE: ("false", "False mark")}
    for each in shown:
        role, title = roles.get(int(evidence.outcome[each]), ("absorbed", "On ignored truth"))
        score = "" if evidence.score is None else f", confidence {evidence.score[each]:.2f}"
        marks.append(_mark(predicted, int(evidence.row[each]), role, title + score))
    # Errors last, so that nothing is drawn over them.
    return sorted(marks, key=lambda mark: mark.role in ("missed", "false"))


def _mark(boxes: Boxes, row: int, role: str, note: str) -> Mark:
    shape = Shape.BOX if boxes.shape is None else boxes.shape[row]
    box = tuple(boxes.xyxy[row].round(1).tolist())
    outline = boxes.outline[row] if boxes.outline is not None and shape == Shape.LINE else None
    line = tuple(map(float, json.loads(outline)[0])) if outline else None
    return Mark(role, box, shape == Shape.POINT, line, f"{note}: {boxes.classes[boxes.label[row]]}")


def _pixels(sample: Sample) -> Array | None:
    try:
        return read_image(sample.path, labelled_as=sample.size) if sample.path else None
    except InputError:
        return None


def _step(shape: tuple[int, ...]) -> int:
    """By how much to shrink an image, to keep the page small."""
    return math.ceil(max(math.sqrt(shape[0] * shape[1] / _MOST_PIXELS), max(shape) / _LONGEST_JPEG))


def _photograph(pixels: Array) -> str:
    if pixels.dtype != np.uint8:
        low, high = np.nanpercentile(pixels[:: _step(pixels.shape)], (0.5, 99.5))
        shares = (pixels.astype(np.float32) - low) / ((high - low) or 1)
        pixels = (np.nan_to_num(shares).clip(0, 1) * 255).astype(np.uint8)
    stream = io.BytesIO()
    Image.fromarray(pixels).reduce(_step(pixels.shape)).save(stream, "JPEG", quality=88)
    return data_url(stream.getvalue(), "jpeg")


def _layer(mask: Bools, whose: str) -> str:
    # Any pixel of a block keeps it, so that shrinking loses no thin line.
    shrunk = Image.fromarray(mask.astype(np.uint8) * 255).reduce(_step(mask.shape))
    layer = shrunk.point(lambda value: int(value > 0))
    layer.putpalette([0, 0, 0, *ImageColor.getrgb(MASK_COLOURS[whose])])
    stream = io.BytesIO()
    layer.save(stream, "PNG", transparency=0)
    return data_url(stream.getvalue(), "png")
