"""The evidence that every detection protocol leaves, and the metrics that follow from it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from sclerobench.core.arrays import Bools, Floats, Ints, ratio
from sclerobench.core.evidence import Evidence, Metric
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.matching import UNMATCHED

HIT, FALSE, IGNORED = 1, 0, -1
Outcomes = NDArray[np.int8]


@dataclass(frozen=True, eq=False, kw_only=True)
class DetectionEvidence(Evidence):
    """Detections from the highest score down, and the truths that there were to find.

    AP uses every detection and is the mean over classes. The other metrics pool the classes,
    and use the detections that score `threshold` or more.
    """

    METRICS: ClassVar[dict[str, Metric]] = {
        "ap50": Metric("AP50", "higher"),
        "ap": Metric("AP", "higher"),
        "f1": Metric("F1", "higher"),
        "precision": Metric("Precision", "higher"),
        "recall": Metric("Recall", "higher"),
        "tp": Metric.count("Hits (TP)", "higher"),
        "fp": Metric.count("False marks (FP)", "lower"),
        "fn": Metric.count("Misses (FN)", "lower"),
        "mce": Metric("Centre error, px", "lower", high=math.inf, decimals=2),
        "mce_median": Metric("Median centre error, px", "lower", high=math.inf, decimals=2),
        "count_diff": Metric("Count difference, %", "zero", -100, math.inf, decimals=1),
    }

    samples: int
    threshold: float | None
    ap_name: str
    recall_levels: int | None
    truth_sample: Ints
    truth_label: Ints
    truth_counted: Bools
    row: Ints
    """Each detection's row in the predictions."""
    sample: Ints
    label: Ints
    score: Floats | None
    match: Ints
    """The row of the truth that each detection took, or UNMATCHED."""
    outcome: Outcomes
    error: Floats
    """The distance between the centres of a hit and its truth, else 0."""

    @classmethod
    def from_matches(
        cls,
        truth: Boxes,
        predicted: Boxes,
        order: Ints,
        match: Ints,
        counted: Bools,
        *,
        threshold: float | None,
        ap_name: str,
        recall_levels: int | None = None,
        **more: object,
    ) -> Self:
        """`match[i]` is the truth taken by prediction `order[i]`; it is a hit if `counted`."""
        outcome = outcomes_of(match, counted)
        hit = outcome == HIT
        offset = predicted.centres.take(order[hit], axis=0) - truth.centres.take(match[hit], axis=0)
        error = np.zeros(len(order))
        error[hit] = np.sqrt(np.einsum("ij,ij->i", offset, offset))
        score = predicted.score if len(predicted) else np.empty(0)
        return cls(
            samples=len(truth.samples),
            threshold=threshold,
            ap_name=ap_name,
            recall_levels=recall_levels,
            truth_sample=truth.sample,
            truth_label=truth.label,
            truth_counted=counted,
            row=order,
            sample=predicted.sample[order],
            label=predicted.label[order],
            score=None if score is None else score[order],
            match=match,
            outcome=outcome,
            error=error,
            **more,
        )

    def __len__(self) -> int:
        return self.samples

    @property
    def accepted(self) -> Bools:
        """Which detections reach the threshold."""
        if self.score is None or self.threshold is None:
            return np.ones(len(self.sample), dtype=bool)
        return self.score >= self.threshold

    def reduce(self, groups: Ints, weights: Floats) -> dict[str, Floats]:
        sums = [weights @ np.bincount(groups, each, weights.shape[1]) for each in self._tallies]
        ap = self.mean_ap(self.outcome, self.truth_counted, groups, weights)
        return {self.ap_name: ap, **_rates(*sums)}

    def totals(self) -> dict[str, float]:
        each = self.per_sample()
        errors = each["mce"][~np.isnan(each["mce"])]
        return {name: int(each[name].sum()) for name in ("tp", "fp", "fn")} | {
            "mce_median": float(np.median(errors)) if len(errors) else math.nan
        }

    def per_sample(self) -> dict[str, Floats]:
        hits, false, misses, _ = self._tallies
        return {"tp": hits, "fp": false, "fn": misses, **_rates(*self._tallies)}

    def bearing(self) -> dict[str, Bools]:
        defined = super().bearing()
        return defined | dict.fromkeys(("ap", "ap50", "ap75"), defined["recall"])

    def select(self, samples: Ints) -> Self:
        place = np.full(self.samples, -1)
        place[samples] = np.arange(len(samples))
        kept, truths = place[self.sample] >= 0, place[self.truth_sample] >= 0
        return replace(
            self._with_rows(kept, truths),
            samples=len(samples),
            truth_sample=place[self.truth_sample[truths]],
            sample=place[self.sample[kept]],
            match=np.append(np.cumsum(truths) - 1, UNMATCHED)[self.match[kept]],
        )

    def cut_at(self, floor: float) -> Self | None:
        if self.score is None or ((self.score < 0) | (self.score > 1)).any():
            return None
        # A floor that takes most of a model's hits is on another scale than its scores.
        hits = self.score[self.outcome == HIT]
        if 2 * (hits >= floor).sum() < len(hits):
            return None
        return self._with_rows(self.score >= floor, np.ones_like(self.truth_counted))

    def best_threshold(self) -> float | None:
        """The threshold with the highest F1, midway between two scores; None with no hits."""
        if self.score is None or not (self.outcome == HIT).any():
            return None
        seen = np.cumsum(self.outcome != IGNORED) + self.truth_counted.sum()
        following = np.append(self.score[1:], self.score[-1])
        # A threshold cannot part tied scores.
        can_cut = np.append(self.score[:-1] > self.score[1:], True)
        best = np.argmax(np.cumsum(self.outcome == HIT) / seen * can_cut)
        return float(self.score[best] + following[best]) / 2

    def mean_ap(self, outcome: Outcomes, counted: Bools, groups: Ints, weights: Floats) -> Floats:
        """AP averaged over the classes that have truth. Marks with no scores get none."""
        if self.score is None:
            return np.full(len(weights), np.nan)
        total, classes = np.zeros((2, len(weights)))
        for rows, truth_rows in self.rows_by_class:
            truth_group = groups[self.truth_sample[truth_rows]]
            truths = weights @ np.bincount(truth_group, counted[truth_rows], weights.shape[1])
            rows = rows[outcome[rows] != IGNORED]
            hit, group = outcome[rows] == HIT, groups[self.sample[rows]]
            total += np.nan_to_num(
                average_precision(hit, group, weights, truths, self.recall_levels)
            )
            classes += truths > 0
        return ratio(total, classes)

    @cached_property
    def rows_by_class(self) -> list[tuple[Ints, Ints]]:
        """The detections and the truths of each class that has truth."""
        return [
            (np.flatnonzero(self.label == label), np.flatnonzero(self.truth_label == label))
            for label in np.flatnonzero(np.bincount(self.truth_label))
        ]

    @cached_property
    def _tallies(self) -> tuple[Floats, Floats, Floats, Floats]:
        """For each sample: hits, false marks, misses, and the sum of the centre errors."""

        def tally(sample: Ints, values: Bools | Floats) -> Floats:
            return np.bincount(sample, values, self.samples).astype(np.float64)

        accepted = self.accepted
        hits = tally(self.sample, accepted & (self.outcome == HIT))
        false = tally(self.sample, accepted & (self.outcome == FALSE))
        misses = tally(self.truth_sample, self.truth_counted) - hits
        return hits, false, misses, tally(self.sample, accepted * self.error)

    def _with_rows(self, detections: Bools, truths: Bools) -> Self:
        """Keep these rows. Every array's last axis is over truths or else over detections."""
        arrays = {
            name: value[..., truths if name.startswith("truth_") else detections]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)  # type: ignore[arg-type]


def outcomes_of(match: Ints, counted: Bools) -> Outcomes:
    """A match is a hit if its truth counts and is ignored if not; no match is a false mark."""
    return np.append(np.where(counted, HIT, IGNORED), FALSE).astype(np.int8)[match]


def _rates(hits: Floats, false: Floats, misses: Floats, errors: Floats) -> dict[str, Floats]:
    return {
        "f1": ratio(2 * hits, 2 * hits + false + misses),
        "precision": ratio(hits, hits + false),
        "recall": ratio(hits, hits + misses),
        "mce": ratio(errors, hits),
        "count_diff": 100 * ratio(false - misses, hits + misses),
    }


_CELLS_AT_ONCE = 2**17


def average_precision(
    hit: Bools, group: Ints, weights: Floats, truths: Floats, recall_levels: int | None
) -> Floats:
    """One class's AP for each row of `weights`; NaN where that row has no truth.

    `hit` and `group` describe detections from the highest score down, and `truths` is each
    row's weighted count of objects. With no `recall_levels`, every point of the curve counts.
    """
    end = int(np.flatnonzero(hit).max(initial=-1)) + 1
    hit, group = hit[:end], group[:end]
    # Precision peaks only where a run of hits ends, so the curve is reduced to those runs.
    run = np.cumsum(np.append(False, hit[:-1] & ~hit[1:]))[:end]
    runs, groups = int(run.max(initial=-1)) + 1, weights.shape[1]
    step = max(_CELLS_AT_ONCE // max(weights.shape), 1)

    hits_so_far = weights @ np.bincount(group, hit, groups)
    seen_so_far = weights @ np.bincount(group, minlength=groups)
    best = np.zeros(len(weights))
    area = np.zeros(len(weights))
    # From the low scores up, in blocks, carrying the best precision met so far.
    for stop in range(runs, 0, -step):
        size = min(step, stop)
        rows = slice(*np.searchsorted(run, [stop - size, stop]))
        cell = group[rows] * size + (stop - 1 - run[rows])
        new_hits = weights @ np.bincount(cell, hit[rows], groups * size).reshape(groups, size)
        new_seen = weights @ np.bincount(cell, minlength=groups * size).reshape(groups, size)
        hits, seen = _count_down(hits_so_far, new_hits), _count_down(seen_so_far, new_seen)
        precision = hits[:, :-1] / np.maximum(seen[:, :-1], 1e-12)
        precision[:, 0] = np.maximum(precision[:, 0], best)
        envelope = np.maximum.accumulate(precision, axis=1)
        covered = _share_covered(hits / np.maximum(truths, 1e-12)[:, None], recall_levels)
        if stop == size:
            covered[:, -1] = 0
        area += np.einsum("kr,kr->k", envelope, covered[:, :-1] - covered[:, 1:])
        hits_so_far, seen_so_far, best = hits[:, -1], seen[:, -1], envelope[:, -1]
    return np.minimum(area, 1.0) * ratio(truths, truths)


def _count_down(start: Floats, steps: Floats) -> Floats:
    counts: Floats = np.cumsum(np.column_stack([start, -steps]), axis=1)
    return counts


def _share_covered(recall: Floats, levels: int | None) -> Floats:
    """The share of the recall axis, or of its evenly spaced levels, at or below each recall."""
    if levels is None:
        return recall
    nearest = np.rint(recall * (levels - 1))
    # The level is computed as numpy's linspace does, so that exact ties fall as in pycocotools.
    covered: Floats = (nearest + (nearest * (1 / (levels - 1)) <= recall)) / levels
    return covered
