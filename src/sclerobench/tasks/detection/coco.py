"""The COCO protocol as pycocotools has it, without its cap on the detections in an image."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats, Ints
from sclerobench.core.evidence import Metric
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.evidence import (
    FALSE,
    HIT,
    IGNORED,
    DetectionEvidence,
    Outcomes,
    outcomes_of,
)
from sclerobench.tasks.detection.matching import (
    UNMATCHED,
    Candidates,
    box_areas,
    flags,
    match_in_rank_order,
    overlapping_pairs,
    ranking,
    require_areas,
    stable_order,
)

_IOUS = np.linspace(0.5, 0.95, 10)
_AT_75 = 5
_SIZES = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}


@dataclass(frozen=True, eq=False, kw_only=True)
class CocoEvidence(DetectionEvidence):
    """Adds the outcomes at each size and IoU. Counts and centre errors are those at IoU 0.5."""

    METRICS: ClassVar[dict[str, Metric]] = {
        "ap": Metric("AP", "higher"),
        "ap50": Metric("AP50", "higher"),
        "ap75": Metric("AP75", "higher"),
        **DetectionEvidence.METRICS,
        **{f"ap_{size}": Metric(f"AP, {size}", "higher") for size in list(_SIZES)[1:]},
        "ar1": Metric("AR, best 1", "higher"),
        "ar10": Metric("AR, best 10", "higher"),
        "ar": Metric("AR", "higher"),
        **{f"ar_{size}": Metric(f"AR, {size}", "higher") for size in list(_SIZES)[1:]},
    }

    outcome_grid: Outcomes
    """Shape (sizes, IoUs, detections)."""
    truth_by_size: Bools
    place: Ints
    """Each detection's rank within its image and class."""

    def reduce(self, groups: Ints, weights: Floats) -> dict[str, Floats]:
        values = super().reduce(groups, weights)
        stricter = self.mean_ap(self.outcome_grid[0, 1:], self.truth_counted, groups, weights)
        by_iou = np.vstack([values["ap50"], stricter])
        return values | {"ap": by_iou.mean(axis=0), "ap75": by_iou[_AT_75]}

    def totals(self) -> dict[str, float]:
        whole = np.zeros(self.samples, dtype=np.int64), np.ones((1, 1))
        values = super().totals()
        hits = (self.outcome_grid == HIT).sum(axis=1, dtype=np.int8)
        for name, most in (("ar1", 1), ("ar10", 10), ("ar", math.inf)):
            values[name] = self._mean_recall(hits[0] * (self.place < most), self.truth_by_size[0])
        for size, name in list(enumerate(_SIZES))[1:]:
            counted, grid = self.truth_by_size[size], self.outcome_grid[size]
            values[f"ap_{name}"] = float(self.mean_ap(grid, counted, *whole).mean())
            values[f"ar_{name}"] = self._mean_recall(hits[size], counted)
        return values

    def _mean_recall(self, hits: Array, counted: Bools) -> float:
        """`hits` is the number of IoUs at which each detection is a hit."""
        truths = np.bincount(self.truth_label, counted, self.class_count)
        found = np.bincount(self.label, hits, self.class_count)
        recalls = found[truths > 0] / (truths[truths > 0] * len(_IOUS))
        return float(recalls.mean()) if len(recalls) else math.nan


EVIDENCE = CocoEvidence


def evaluate(truth: Boxes, predicted: Boxes, *, threshold: float | None) -> CocoEvidence:
    """Each detection takes the free truth that it overlaps most, preferring those that count."""
    require_areas(truth, predicted)
    order = ranking(predicted, _image_order(truth)[predicted.sample])
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    pairs = overlapping_pairs(truth, predicted, _IOUS[0], inclusive=False)
    pairs = pairs._replace(predicted=rank[pairs.predicted])

    crowd = flags(truth.crowd, len(truth))
    truth_areas, areas = box_areas(truth), box_areas(predicted)[order]
    if truth.area is not None:
        truth_areas = np.where(np.isnan(truth.area), truth_areas, truth.area)
    by_size = np.array(
        [(low <= truth_areas) & (truth_areas <= high) for low, high in _SIZES.values()]
    )
    by_size &= ~truth.uncounted

    # Which truths count matters only near a detection that has a choice, and few have.
    has_choice = np.bincount(pairs.predicted)[pairs.predicted] > 1
    is_contested = np.isin(pairs.truth, pairs.truth[has_choice])
    only_truth, wins = _match_without_choice(pairs.take(~is_contested), len(order), crowd)
    contested = pairs.take(is_contested)
    involved, claimant = np.unique(contested.predicted, return_inverse=True)
    contested = contested._replace(predicted=claimant)

    grid = np.full((len(_SIZES), len(_IOUS), len(order)), IGNORED, dtype=np.int8)
    match = np.where(wins[0], only_truth, UNMATCHED)
    for size, (low, high) in enumerate(_SIZES.values()):
        if size == 0 or by_size[size].any():
            unmatched = np.where((areas < low) | (areas > high), IGNORED, FALSE).astype(np.int8)
            grid[size] = unmatched + wins * (outcomes_of(only_truth, by_size[size]) - unmatched)
            matches = _match_with_choice(contested, len(involved), by_size[size], crowd)
            grid[size][:, involved] = np.where(
                matches == UNMATCHED, unmatched[involved], outcomes_of(matches, by_size[size])
            )
        if size == 0:
            match[involved] = matches[0]
    return CocoEvidence.from_matches(
        truth,
        predicted,
        order,
        match,
        by_size[0],
        threshold=threshold,
        ap_name="ap50",
        recall_levels=101,
        outcome_grid=grid,
        truth_by_size=by_size,
        place=_places((predicted.sample * len(predicted.classes) + predicted.label)[order]),
    )


def _match_without_choice(pairs: Candidates, count: int, crowd: Bools) -> tuple[Ints, Bools]:
    """Each rank's only truth, and whether it takes that truth at each IoU.

    It does so at the IoUs that it reaches, and that no higher rank on the same truth reaches.
    """
    pairs = pairs.take(np.argsort(pairs.truth * count + pairs.predicted))
    reached = (_IOUS[:, np.newaxis] <= pairs.fit).sum(axis=0, dtype=np.int8)
    lift = pairs.truth * (len(_IOUS) + 1)
    best_before = np.append(0, np.maximum.accumulate(lift + reached))[:-1] - lift
    only_truth, (start, stop) = np.full(count, UNMATCHED), np.zeros((2, count), np.int8)
    only_truth[pairs.predicted], stop[pairs.predicted] = pairs.truth, reached
    start[pairs.predicted] = np.maximum(best_before, 0) * ~crowd[pairs.truth]
    steps = np.arange(len(_IOUS), dtype=np.int8)[:, np.newaxis]
    return only_truth, (start <= steps) & (steps < stop)


def _match_with_choice(pairs: Candidates, count: int, counted: Bools, crowd: Bools) -> Ints:
    """Shape (IoUs, ranks): the truth that each rank takes."""
    # Of two equal overlaps, pycocotools takes the later truth.
    pairs = pairs.take(
        np.lexsort((-pairs.truth, -pairs.fit, ~counted[pairs.truth], pairs.predicted))
    )
    # Each IoU has its own copy of the ranks and the truths, so that one contest settles all.
    step, rows = np.nonzero(_IOUS[:, np.newaxis] <= pairs.fit)
    truths, wanted = np.unique(pairs.truth, return_inverse=True)
    taken = match_in_rank_order(
        pairs.predicted.take(rows) + step * count,
        wanted.take(rows) + step * len(truths),
        count * len(_IOUS),
        np.tile(crowd[truths], len(_IOUS)),
    )
    return np.append(np.tile(truths, len(_IOUS)), UNMATCHED)[taken].reshape(len(_IOUS), count)


def _image_order(truth: Boxes) -> Ints:
    """Each image's place among tied scores: by numeric id as in pycocotools, else by name."""
    keys = [sample.key or sample.id for sample in truth.samples]
    numbered = all(sample.key and sample.key.isdecimal() for sample in truth.samples)
    width = max(map(len, keys), default=0) if numbered else 0
    return np.argsort(np.argsort([key.zfill(width) for key in keys], kind="stable"))


def _places(group: Ints) -> Ints:
    """How many earlier rows are in the same group as each row."""
    order = stable_order(group)
    position = np.arange(len(group))
    starts = np.maximum.accumulate(position * (np.diff(group[order], prepend=-1) != 0))
    place = np.empty_like(order)
    place[order] = position - starts
    return place
