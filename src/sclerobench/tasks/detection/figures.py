"""The figures of detection: hits, misses and false marks, and the confidence of each."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sclerobench.core.arrays import Bools, Floats, ratio
from sclerobench.core.figures import COLOURS, FAINT, INK, styled
from sclerobench.tasks.detection.annotations import Boxes, Shape
from sclerobench.tasks.detection.evidence import FALSE, HIT, IGNORED, DetectionEvidence
from sclerobench.tasks.figures import (
    Chart,
    Figures,
    Mark,
    Overlay,
    Role,
    Shown,
    curve_by_score,
    is_strip,
)

_ROLES: dict[int, tuple[Role, str]] = {
    HIT: ("hit", "Hit"),
    FALSE: ("false", "False mark"),
    IGNORED: ("absorbed", "On ignored truth"),
}
_MOST_VECTOR_POINTS = 4000
_FURTHEST = 1.3
_FEWEST_FOR_A_MEDIAN = 5


class BoxFigures(Figures[Boxes, Boxes]):
    def precision_recall(self, run: Shown[Boxes, Boxes]) -> Floats | None:
        evidence = run.evidence
        if not isinstance(evidence, DetectionEvidence) or evidence.score is None:
            return None
        counted = evidence.outcome != IGNORED
        hit, truths = evidence.outcome[counted] == HIT, int(evidence.truth_counted.sum())
        return curve_by_score(evidence.score[counted], hit, truths) if counted.any() else None

    def alone(self, name: str, run: Shown[Boxes, Boxes]) -> Iterator[Chart]:
        evidence = run.evidence
        if not isinstance(evidence, DetectionEvidence) or evidence.score is None:
            return
        if not (counted := evidence.outcome != IGNORED).any():
            return
        title, caption = "Confidence", f"The confidence of each hit and false mark by {name}."
        distance = None
        if len(run.marks) and _are_transects(run):
            distance = distances_from_focus(run.marks, evidence)[counted]
            title += " against distance from the focus"
            caption += " Marks far beyond the outermost hit are drawn at the right edge."
        score, hit = evidence.score[counted], evidence.outcome[counted] == HIT
        draw = partial(_confidence_figure, score, hit, distance, run.threshold)
        yield Chart("confidence", title, caption, draw)

    def overlay(self, run: Shown[Boxes, Boxes], index: int) -> Overlay:
        if not isinstance(evidence := run.evidence, DetectionEvidence):
            return Overlay()
        shown = np.flatnonzero(evidence.accepted & (evidence.sample == index))
        taken = set(evidence.match[shown[evidence.outcome[shown] == HIT]].tolist())
        marks = []
        for row in np.flatnonzero(run.truth.sample == index).tolist():
            not_found: Role = "missed" if evidence.truth_counted[row] else "ignored"
            role: Role = "found" if row in taken else not_found
            marks.append(_mark(run.truth, row, role, f"Truth, {role}"))
        for each in shown:
            role, title = _ROLES[int(evidence.outcome[each])]
            score = "" if evidence.score is None else f", confidence {evidence.score[each]:.2f}"
            marks.append(_mark(run.marks, int(evidence.row[each]), role, title + score))
        # Errors come last, so that nothing is drawn over them.
        return Overlay(sorted(marks, key=lambda mark: mark.role in ("missed", "false")))


FIGURES = BoxFigures()


def distances_from_focus(marks: Boxes, evidence: DetectionEvidence) -> Floats:
    """Each detection's, over that of its transect's outermost hit. NaN where there is no hit."""
    hit, outermost = evidence.outcome == HIT, np.zeros(len(evidence))
    along = marks.centres[evidence.row, 0]
    np.maximum.at(outermost, evidence.sample[hit], along[hit])
    return ratio(along, outermost[evidence.sample])


def _are_transects(run: Shown[Boxes, Boxes]) -> bool:
    """By the benchmark's word for its images. With no benchmark, by their shape."""
    if run.image_noun:
        return run.image_noun == "transect"
    return all(each.size and is_strip(*each.size) for each in run.truth.samples)


def _mark(boxes: Boxes, row: int, role: Role, note: str) -> Mark:
    shape = Shape.BOX if boxes.shape is None else boxes.shape[row]
    outline = boxes.outline[row] if boxes.outline is not None and shape == Shape.LINE else None
    return Mark(
        role,
        box=tuple(boxes.xyxy[row].round(1).tolist()),
        note=f"{note}: {boxes.classes[boxes.label[row]]}",
        is_point=shape == Shape.POINT,
        line=tuple(map(float, json.loads(outline)[0])) if outline else None,
    )


def _confidence_figure(
    score: Floats, hit: Bools, distance: Floats | None, threshold: float | None
) -> Figure:
    """A histogram of the scores. On transects, they are also set against the distance."""
    with styled():
        figure = Figure(figsize=(5.6 if distance is None else 9.2, 3.4), layout="constrained")
        if distance is None:
            figure.add_subplot()
        else:
            along, _ = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
            _by_distance(along, score, hit, np.minimum(distance, _FURTHEST))
        first, counts = figure.axes[0], figure.axes[-1]
        edges = np.histogram_bin_edges(score, 20)
        hits, false = (np.histogram(score[rows], edges)[0] for rows in (hit, ~hit))
        stairs = partial(counts.stairs, edges=edges, orientation="horizontal")
        stairs(hits, color=COLOURS[0], label="Hit", fill=True, alpha=0.5)
        stairs(false, color=COLOURS[1], label="False mark", linewidth=1.5)
        counts.set_xlabel("Detections")
        first.set_ylabel("Confidence")
        if threshold is not None:
            for each in figure.axes:
                each.axhline(threshold, color=FAINT, ls="--", lw=1, label="Threshold")
        key = first.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
        for handle in filter(None, key.legend_handles):
            handle.set_alpha(0.9)
    return figure


def _by_distance(axes: Axes, score: Floats, hit: Bools, distance: Floats) -> None:
    sides = (("Hit", hit, COLOURS[0], "o", 0), ("False mark", ~hit, COLOURS[1], "x", 0.9))
    for name, rows, colour, marker, weight in sides:
        axes.scatter(
            distance[rows],
            score[rows],
            s=13,
            c=colour,
            marker=marker,
            linewidths=weight,
            alpha=float(np.clip(600 / max(rows.sum(), 1), 0.12, 0.7)),
            label=name,
            rasterized=len(rows) > _MOST_VECTOR_POINTS,
        )
    tenth = np.minimum(distance[hit] * 10, 9).astype(int)
    full = np.flatnonzero(np.bincount(tenth) >= _FEWEST_FOR_A_MEDIAN)
    medians = [np.median(score[hit][tenth == each]) for each in full]
    axes.plot((full + 0.5) / 10, medians, color=INK, linewidth=1.8, label="Median of hits")
    axes.set_xlabel("Distance from the focus (1 is the outermost hit)")
