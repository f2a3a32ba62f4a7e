"""Matching by distance, for rings that are marked as points or short lines."""

from dataclasses import replace

import msgspec
import numpy as np

from sclerobench.core.arrays import Bools, Floats, Ints, ratio
from sclerobench.core.errors import InputError
from sclerobench.tasks.detection.annotations import Boxes, Shape
from sclerobench.tasks.detection.evidence import HIT, DetectionEvidence
from sclerobench.tasks.detection.matching import (
    UNMATCHED,
    Candidates,
    match_in_rank_order,
    nearby_pairs,
    ranking,
)

EVIDENCE = DetectionEvidence


def evaluate(
    truth: Boxes,
    predicted: Boxes,
    *,
    threshold: float | None,
    tolerance: float = 5.0,
    along_transect: bool = False,
) -> DetectionEvidence:
    """Each detection takes the nearest free truth within `tolerance` pixels, best score first.

    Marks with no scores pair off nearest first, so the order of clicking is immaterial.
    With `along_transect`, only the distance from left to right counts.
    """
    if not 0 < tolerance < np.inf:
        raise InputError(f"A tolerance must be a number of pixels above 0, not {tolerance}.")
    counted = ~truth.uncounted
    theirs, ours = _segments(truth, along_transect), _segments(predicted, along_transect)
    pairs = _within(truth, theirs, predicted, ours, tolerance)
    order = ranking(predicted)
    if predicted.score is None:
        match = _nearest_first(pairs, len(predicted), counted)
    else:
        rank = np.argsort(order)[pairs.predicted]
        preference = np.lexsort((pairs.truth, -pairs.fit, ~counted[pairs.truth], rank))
        match = match_in_rank_order(rank[preference], pairs.truth[preference], len(order), ~counted)
    evidence = DetectionEvidence.from_matches(
        truth, predicted, order, match, counted, threshold=threshold, ap_name="ap"
    )
    hit, error = evidence.outcome == HIT, np.zeros(len(order))
    error[hit] = _distance(ours[order[hit]], theirs[match[hit]])
    return replace(evidence, error=error)


def _segments(marks: Boxes, along_transect: bool) -> Floats:
    """Shape (n, 2, 2): each mark's two ends. A point's, and a region's, are both its centre."""
    ends = np.stack([marks.centres, marks.centres], axis=1)
    shape = np.full(len(marks), Shape.BOX) if marks.shape is None else marks.shape
    # A ring's box spans the transect, and a click anywhere up its middle is on the ring.
    spans = np.isin(shape, (Shape.BOX, Shape.CENTRE))
    ends[spans, :, 1] = marks.xyxy[spans, 1::2]
    for row in np.flatnonzero(shape == Shape.LINE):
        text = None if marks.outline is None else marks.outline[row]
        path = msgspec.json.decode(text)[0] if text else marks.xyxy[row]
        ends[row] = path[:2], path[-2:]
    if along_transect:
        ends[:] = ends.mean(axis=1, keepdims=True) * (1, 0)
    return ends


def _within(
    truth: Boxes, theirs: Floats, predicted: Boxes, ours: Floats, limit: float
) -> Candidates:
    """The pairs no further apart than `limit`. Their fit is the negative of their distance."""
    reach = limit + np.ptp(theirs[..., 0], axis=1).max(initial=0) / 2
    low, high = ours[..., 0].min(axis=1) - reach, ours[..., 0].max(axis=1) + reach
    found = []
    for rows, truth_rows in nearby_pairs(truth, theirs[..., 0].mean(axis=1), predicted, low, high):
        pairs = Candidates(rows, truth_rows, -_distance(ours[rows], theirs[truth_rows]))
        found.append(pairs.take(pairs.fit >= -limit))
    return Candidates.joined(found)


def _distance(first: Floats, second: Floats) -> Floats:
    """From the middle of either mark to the other mark, whichever is less."""
    distance: Floats = np.minimum(_from_middle(first, second), _from_middle(second, first))
    return distance


def _from_middle(marks: Floats, segments: Floats) -> Floats:
    offset, run = marks.mean(axis=1) - segments[:, 0], segments[:, 1] - segments[:, 0]
    share = np.nan_to_num(ratio((offset * run).sum(axis=1), (run * run).sum(axis=1))).clip(0, 1)
    distance: Floats = np.hypot(*(offset - share[:, None] * run).T)
    return distance


def _nearest_first(pairs: Candidates, count: int, counted: Bools) -> Ints:
    match, taken = [UNMATCHED] * count, set()
    pairs = pairs.take(np.lexsort((pairs.predicted, -pairs.fit, ~counted[pairs.truth])))
    for row, truth_row in zip(pairs.predicted.tolist(), pairs.truth.tolist(), strict=True):
        if match[row] == UNMATCHED and truth_row not in taken:
            match[row] = truth_row
            if counted[truth_row]:
                taken.add(truth_row)
    return np.array(match, dtype=np.int64)
