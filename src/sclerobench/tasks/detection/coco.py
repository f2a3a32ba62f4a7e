"""The COCO protocol as pycocotools has it, without its cap on the detections in an image."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sclerobench.core.arrays import Bools, Floats, Ints
from sclerobench.core.evidence import Metric
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.evidence import (
    HIT,
    IGNORED,
    DetectionEvidence,
    Outcomes,
    outcomes_of,
)
from sclerobench.tasks.detection.matching import (
    UNMATCHED,
    Pairs,
    box_areas,
    flags,
    match_in_rank_order,
    overlapping_pairs,
    ranking,
    require_areas,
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
        stricter = [
            self.mean_ap(outcome, self.truth_counted, groups, weights)
            for outcome in self.outcome_grid[0, 1:]
        ]
        by_iou = np.array([values["ap50"], *stricter])
        return values | {"ap": by_iou.mean(axis=0), "ap75": by_iou[_AT_75]}

    def totals(self) -> dict[str, float]:
        whole = np.zeros(self.samples, dtype=np.int64), np.ones((1, 1))
        values = super().totals()
        for name, most in (("ar1", 1), ("ar10", 10), ("ar", math.inf)):
            values[name] = self._mean_recall(0, most)
        for size, name in list(enumerate(_SIZES))[1:]:
            counted, grid = self.truth_by_size[size], self.outcome_grid[size]
            by_iou = [self.mean_ap(each, counted, *whole) for each in grid if counted.any()]
            values[f"ap_{name}"] = float(np.mean(by_iou or math.nan))
            values[f"ar_{name}"] = self._mean_recall(size, math.inf)
        return values

    def _mean_recall(self, size: int, most: float) -> float:
        hits = (self.outcome_grid[size] == HIT).sum(axis=0, dtype=np.int8) * (self.place < most)
        recalls = [
            hits[rows].sum() / (truths * len(_IOUS))
            for rows, truth_rows in self.rows_by_class
            if (truths := self.truth_by_size[size, truth_rows].sum())
        ]
        return float(np.mean(recalls or math.nan))


EVIDENCE = CocoEvidence


def evaluate(truth: Boxes, predicted: Boxes, *, threshold: float | None) -> CocoEvidence:
    """Each detection takes the free truth that it overlaps most, preferring those that count."""
    require_areas(truth, predicted)
    by_image = np.argsort(_image_order(truth)[predicted.sample], kind="stable")
    order = by_image[ranking(predicted.rows(by_image))]
    ranked = predicted.rows(order)
    rank = np.argsort(order)
    pairs = overlapping_pairs(truth, predicted, _IOUS[0], inclusive=False)
    pairs = pairs._replace(predicted=rank[pairs.predicted])

    crowd = flags(truth.crowd, len(truth))
    truth_areas, areas = box_areas(truth), box_areas(ranked)
    if truth.area is not None:
        truth_areas = np.where(np.isnan(truth.area), truth_areas, truth.area)
    by_size = np.array(
        [(low <= truth_areas) & (truth_areas <= high) for low, high in _SIZES.values()]
    )
    by_size &= ~(flags(truth.ignore, len(truth)) | crowd)

    grid = np.full((len(_SIZES), len(_IOUS), len(order)), IGNORED, dtype=np.int8)
    matcher = _Matcher(pairs, len(order), crowd)
    for size, (low, high) in enumerate(_SIZES.values()):
        if size == 0 or by_size[size].any():
            matches = matcher.at_each_iou(by_size[size])
            grid[size] = outcomes_of(matches, by_size[size])
            grid[size][(matches == UNMATCHED) & ((areas < low) | (areas > high))] = IGNORED
        if size == 0:
            match = matches[0].copy()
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
        place=_places(ranked),
    )


class _Matcher:
    """Matches at every IoU. Which truths count matters only where a detection has a choice."""

    def __init__(self, pairs: Pairs, count: int, crowd: Bools) -> None:
        has_choice = np.bincount(pairs.predicted, minlength=count)[pairs.predicted] > 1
        contested = np.zeros(len(crowd), dtype=bool)
        contested[pairs.truth[has_choice]] = True
        self._crowd, self._contested = crowd, pairs.take(contested[pairs.truth])
        self._matches = np.full((len(_IOUS), count), UNMATCHED)
        plain = pairs.take(~contested[pairs.truth])
        self._settle(plain.take(np.argsort(plain.predicted)))

    def at_each_iou(self, counted: Bools) -> Ints:
        pairs = self._contested
        # Of two equal overlaps, pycocotools takes the later truth.
        keys = (-pairs.truth, -pairs.fit, ~counted[pairs.truth], pairs.predicted)
        self._settle(pairs.take(np.lexsort(keys)))
        return self._matches

    def _settle(self, pairs: Pairs) -> None:
        involved = pairs.predicted
        for matches, iou in zip(self._matches, _IOUS, strict=True):
            pairs = pairs.take(np.flatnonzero(pairs.fit >= iou))
            taken = match_in_rank_order(pairs.predicted, pairs.truth, len(matches), self._crowd)
            matches[involved] = taken[involved]


def _image_order(truth: Boxes) -> Ints:
    """Each image's place among tied scores: by numeric id as in pycocotools, else by name."""
    keys = [sample.key or sample.id for sample in truth.samples]
    numbered = all(sample.key and sample.key.isdecimal() for sample in truth.samples)
    width = max(map(len, keys), default=0) if numbered else 0
    return np.argsort(np.argsort([key.zfill(width) for key in keys], kind="stable"))


def _places(ranked: Boxes) -> Ints:
    group = ranked.sample * len(ranked.classes) + ranked.label
    order = np.argsort(group * len(group) + np.arange(len(group)))
    position = np.arange(len(group))
    starts = np.maximum.accumulate(position * (np.diff(group[order], prepend=-1) != 0))
    place = np.empty_like(order)
    place[order] = position - starts
    return place
