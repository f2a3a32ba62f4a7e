"""Settling which prediction takes which truth, for all images at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Bools, Floats, Ints, ratio
from sclerobench.core.errors import InputError
from sclerobench.tasks.detection.annotations import Boxes, Shape

UNMATCHED = -1
_PAIRS_AT_ONCE = 2**14
_POSITIONS = 2**24


def ranking(predicted: Boxes, tie_breaker: Ints | None = None) -> Ints:
    """Rows from the highest score down. Ties go by `tie_breaker`, and then stay in row order."""
    rows = np.arange(len(predicted)) if tie_breaker is None else stable_order(tie_breaker)
    if predicted.score is None:
        return rows
    scores = -predicted.score.take(rows)
    order = np.argsort(scores)
    level = np.cumsum(np.diff(scores.take(order), prepend=scores[order[:1]]) > 0, dtype=np.int64)
    ranked: Ints = rows.take(stable_order(level, order))
    return ranked


def stable_order(keys: Ints, rows: Ints | None = None) -> Ints:
    """The rows (by default 0, 1, 2...) by their keys, and in rising order where those are tied."""
    # numpy sorts plain numbers several times as fast as it finds their stable order.
    bits = len(keys).bit_length()
    both = keys << bits | (np.arange(len(keys)) if rows is None else rows)
    both.sort()
    order: Ints = both & (1 << bits) - 1
    return order


def match_in_rank_order(claimant: Ints, wanted: Ints, count: int, unlimited: Bools) -> Ints:
    """For each of `count` ranks, the truth that it takes, or UNMATCHED.

    The pairs (claimant, wanted) come sorted by rank, and within a rank by preference. The
    result is that of letting each rank in turn take its best free truth; `unlimited` truths
    never fill. All ranks claim at once and those outranked move on, which ends in that result.
    """
    taken = np.full(count, UNMATCHED)
    holder = np.full(len(unlimited), count)
    held_pair = np.zeros(len(unlimited), dtype=np.int64)
    has_next = np.append(claimant[1:] == claimant[:-1], False)
    claims = np.flatnonzero(np.diff(claimant, prepend=-1))
    while len(claims):
        rank, truth = claimant[claims], wanted[claims]
        before = holder[truth]
        np.minimum.at(holder, truth, rank)
        won = holder[truth] == rank
        ousted = held_pair[truth[won & (before < count) & ~unlimited[truth]]]
        held_pair[truth[won]] = claims[won]
        won |= unlimited[truth]
        taken[rank[won]] = truth[won]
        taken[claimant[ousted]] = UNMATCHED
        lost = np.concatenate([claims[~won], ousted])
        claims = lost[has_next[lost]] + 1
    return taken


def require_areas(truth: Boxes, predicted: Boxes) -> None:
    """Refuse points and lines, which overlap nothing and so would all count as misses."""
    for side, boxes in (("truth", truth), ("predictions", predicted)):
        if boxes.shape is not None and np.isin(boxes.shape, (Shape.POINT, Shape.LINE)).any():
            raise InputError(
                f"Points or lines in the {side} cannot be scored by overlap. "
                "Score them by distance, with --evaluator points."
            )


class Candidates(NamedTuple):
    """Rows of the predictions and of the truth, and how well they fit (higher is better)."""

    predicted: Ints
    truth: Ints
    fit: Floats

    def take(self, which: Bools | Ints) -> "Candidates":
        # Indices are several times as fast as a mask that is true at random.
        rows = np.flatnonzero(which) if which.dtype == np.bool_ else which
        return Candidates(self.predicted.take(rows), self.truth.take(rows), self.fit.take(rows))

    @classmethod
    def joined(cls, parts: "list[Candidates]") -> "Candidates":
        none = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))


def nearby_pairs(
    truth: Boxes, position: Floats, predicted: Boxes, low: Floats, high: Floats
) -> Iterator[tuple[Ints, Ints]]:
    """Yield (predicted rows, truth rows) of one image and class, a bounded number at a time.

    Includes every pair whose truth `position` lies from the prediction's `low` to its `high`.
    """
    if not len(truth) or not len(predicted):
        return
    origin, span = position.min(), np.ptp(position) or 1.0

    def keys(groups: Ints, values: Floats, slack: int) -> Ints:
        step = np.clip((values - origin) / span * (_POSITIONS - 1) + slack, 0, _POSITIONS - 1)
        key: Ints = groups * _POSITIONS + step.astype(np.int64)
        return key

    truth_group, group = (x.sample * len(truth.classes) + x.label for x in (truth, predicted))
    truth_keys = keys(truth_group, position, 0)
    order = np.argsort(truth_keys, kind="stable")
    truth_keys = truth_keys[order]
    first = np.searchsorted(truth_keys, keys(group, low, -1), side="left")
    counts = np.searchsorted(truth_keys, keys(group, high, 1), side="right") - first
    ends = np.cumsum(counts)
    cuts = np.searchsorted(ends, np.arange(_PAIRS_AT_ONCE, ends[-1], _PAIRS_AT_ONCE))
    for rows in np.split(np.arange(len(predicted)), np.unique(cuts)):
        count = counts[rows]
        shift = np.repeat(first[rows] - (np.cumsum(count) - count), count)
        yield np.repeat(rows, count), order[np.arange(len(shift)) + shift]


def overlapping_pairs(
    truth: Boxes, predicted: Boxes, least: float, *, inclusive: bool
) -> Candidates:
    """The pairs with an IoU of `least` or more. Against a crowd, it is the share of the prediction.

    `inclusive` counts both edge pixels, as VOC does: a box from 2 to 4 is 3 wide.
    """
    edge = float(inclusive)
    left = predicted.xyxy[:, 0]
    width = predicted.xyxy[:, 2] - left + edge
    # A left edge further off than this leaves too little overlap, whatever the truth's size.
    low, high = left - width * (1 - least) / least, left + width * (1 - least)
    crowd = flags(truth.crowd, len(truth))
    predicted_areas, truth_areas = box_areas(predicted, edge), box_areas(truth, edge)

    def shared_area(rows: Ints, truth_rows: Ints) -> Floats:
        ours, theirs = predicted.xyxy.take(rows, axis=0), truth.xyxy.take(truth_rows, axis=0)
        return _shared_length(ours, theirs, 0, edge) * _shared_length(ours, theirs, 1, edge)

    found = []
    for rows, truth_rows in nearby_pairs(truth, truth.xyxy[:, 0], predicted, low, high):
        shared = shared_area(rows, truth_rows)
        iou = ratio(shared, predicted_areas.take(rows) + truth_areas.take(truth_rows) - shared)
        wanted = (iou >= least) & ~crowd.take(truth_rows)
        found.append(Candidates(rows, truth_rows, iou).take(wanted))
    # A crowd may be of any size, so every prediction on its image is a candidate.
    crowds = np.flatnonzero(crowd)
    near = np.flatnonzero(np.isin(predicted.sample, truth.sample[crowds]))
    anywhere = np.full(len(near), np.inf)
    for rows, truth_rows in nearby_pairs(
        truth.rows(crowds), truth.xyxy[crowds, 0], predicted.rows(near), -anywhere, anywhere
    ):
        share = ratio(shared_area(near[rows], crowds[truth_rows]), predicted_areas[near[rows]])
        found.append(Candidates(near[rows], crowds[truth_rows], share).take(share >= least))
    return Candidates.joined(found)


def box_areas(boxes: Boxes, edge: float = 0.0) -> Floats:
    left, top, right, bottom = boxes.xyxy.T
    areas: Floats = (right - left + edge) * (bottom - top + edge)
    if edge or boxes.box_area is None:
        return areas
    return np.where(np.isnan(boxes.box_area), areas, boxes.box_area)


def flags(column: Bools | None, length: int) -> Bools:
    """An optional column of `Boxes`, all false where it is absent."""
    return np.zeros(length, dtype=bool) if column is None else column


def _shared_length(ours: Floats, theirs: Floats, axis: int, edge: float) -> Floats:
    length = np.minimum(ours[:, axis + 2], theirs[:, axis + 2]) - np.maximum(
        ours[:, axis], theirs[:, axis]
    )
    shared: Floats = (length + edge) * (length >= 0)
    return shared
