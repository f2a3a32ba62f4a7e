"""The evidence that every detection protocol leaves, and the metrics that follow from it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sclerobench.core.arrays import Array, Bools, Floats, Ints, ratio
from sclerobench.core.evidence import Evidence, Metric
from sclerobench.core.workers import on_threads
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.matching import UNMATCHED

HIT, FALSE, IGNORED = 1, 0, -1
Outcomes = NDArray[np.int8]
_CELLS_AT_ONCE = 2**16
_DETECTIONS_AT_ONCE = 2**18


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
        hit = np.flatnonzero(outcome == HIT)
        ours, theirs = predicted.xyxy.take(order[hit], axis=0), truth.xyxy.take(match[hit], axis=0)
        x, y = (
            (ours[:, axis] + ours[:, axis + 2]) / 2 - (theirs[:, axis] + theirs[:, axis + 2]) / 2
            for axis in (0, 1)
        )
        error = np.zeros(len(order))
        error[hit] = np.sqrt(x * x + y * y)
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
        (ap,) = self.mean_ap(self.outcome[np.newaxis], self.truth_counted, groups, weights)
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

    def mean_ap(self, outcomes: Outcomes, counted: Bools, groups: Ints, weights: Floats) -> Floats:
        """AP averaged over the classes that have truth. Marks with no scores get none.

        `outcomes` has a row for each way of matching. The result has the same rows, and a column
        for each row of `weights`.
        """
        if self.score is None or not counted.any():
            return np.full((len(outcomes), len(weights)), np.nan)
        classes, count = self.class_count, weights.shape[1]
        cell = groups[self.truth_sample] * classes + self.truth_label
        truths = weights @ np.bincount(cell, counted, count * classes).reshape(count, classes)
        order = self._by_class
        order = order.take(np.flatnonzero((outcomes != IGNORED).any(axis=0).take(order)))
        starts = np.searchsorted(self.label.take(order), np.arange(classes))
        group = groups.astype(np.min_scalar_type(count)).take(self.sample.take(order))

        def summed(rows: Outcomes) -> Floats:
            """Several rows go through together, as if they were further classes."""
            ranked = _Ranked.of(rows.take(order, axis=1), starts, group)
            tiled = np.tile(truths, len(rows))
            each = _average_precision(ranked, weights, tiled, self.recall_levels)
            sums: Floats = each.reshape(len(weights), len(rows), classes).sum(axis=2).T
            return sums

        step = max(_DETECTIONS_AT_ONCE // (len(order) * len(weights) + truths.size), 1)
        parts = np.split(outcomes, range(step, len(outcomes), step))
        resampled = len(weights) > 1 and len(parts) > 1
        sums = on_threads(summed, parts) if resampled else list(map(summed, parts))
        return np.minimum(ratio(np.vstack(sums), np.count_nonzero(truths, axis=1)), 1.0)

    @cached_property
    def class_count(self) -> int:
        return int(max(self.label.max(initial=0), self.truth_label.max(initial=0))) + 1

    @cached_property
    def _by_class(self) -> Ints:
        """The detections class by class, each from the highest score down."""
        # numpy sorts small integers in linear time.
        return np.argsort(self.label.astype(np.min_scalar_type(self.class_count)), kind="stable")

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
            for name in (field.name for field in fields(self))
            if isinstance(value := getattr(self, name), np.ndarray)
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


class _Ranked(NamedTuple):
    """The detections that count: class by class, each from the highest score down."""

    hits: Ints
    """Where the hits are."""
    bounds: Ints
    """Where each class starts, and then where the last one ends."""
    group: Array

    @classmethod
    def of(cls, outcomes: Outcomes, starts: Ints, group: Array) -> "_Ranked":
        """The rows one after another. Each has its classes at `starts`."""
        bounds = np.arange(len(outcomes))[:, np.newaxis] * outcomes.shape[1] + starts
        bounds, kept = np.append(bounds, outcomes.size), (outcomes != IGNORED).ravel()
        # Few are ignored, and a mask that is true in long runs is quick to apply.
        return cls(
            np.flatnonzero(outcomes.ravel()[kept] == HIT),
            bounds - np.searchsorted(np.flatnonzero(~kept), bounds),
            np.tile(group, len(outcomes))[kept],
        )


def _average_precision(
    ranked: _Ranked, weights: Floats, truths: Floats, levels: int | None
) -> Floats:
    """For each row of `weights`, every class's AP.

    `truths` has each row's weighted count of the objects of each class. With no `levels` of
    recall, every point of a curve counts.
    """
    hits = ranked.hits
    hit_bounds = np.searchsorted(hits, ranked.bounds)
    # Precision peaks only where a run of hits ends, so the curves are reduced to those points.
    # They are listed from the last class and the lowest score upwards, and end with a zero.
    ends_run = np.append(np.diff(hits, prepend=-1) > 1, True)
    ends_run[hit_bounds] = True
    stops = np.flatnonzero(ends_run)
    runs = np.diff(np.searchsorted(stops, hit_bounds))
    stops, label = stops[:0:-1], np.append(np.repeat(np.arange(len(runs)), runs)[::-1], -1)
    step = max(_CELLS_AT_ONCE // max(weights.shape), 1)

    def counts_in_class(stops: Ints, bounds: Ints, group: Array) -> Iterator[Floats]:
        (earlier,) = _counts_before(bounds[::-1], group, weights, len(bounds))
        earlier = np.ascontiguousarray(earlier[:, ::-1])
        for index, counts in enumerate(_counts_before(np.append(stops, 0), group, weights, step)):
            counts -= _columns(earlier, label[index * step :][: step + 1])
            yield counts

    area, best, truths = np.zeros(truths.shape), np.zeros(len(weights)), np.maximum(truths, 1e-12)
    found = counts_in_class(stops, hit_bounds, ranked.group.take(hits))
    seen = counts_in_class(hits.take(stops - 1) + 1, ranked.bounds, ranked.group)
    for start, true, every in zip(range(0, len(stops), step), found, seen, strict=True):
        block = label[start : start + step + 1]
        # Lifting each class above the one before keeps their best precisions apart.
        lift = (block[0] - block[:-1]).astype(np.float64)
        precision = true[:, :-1] / np.maximum(every[:, :-1], 1e-12) + lift
        precision[:, 0] = np.maximum(precision[:, 0], best)
        envelope = np.maximum.accumulate(precision, axis=1, out=precision)
        envelope -= lift
        covered = _share_covered(true / _columns(truths, block), levels)
        same_class = block[:-1] == block[1:]
        best = envelope[:, -1] * same_class[-1]
        envelope *= covered[:, :-1] - covered[:, 1:] * same_class
        firsts = np.flatnonzero(np.append(True, ~same_class[:-1]))
        area[:, block[firsts]] += np.add.reduceat(envelope, firsts, axis=1)
    return area


def _columns(values: Floats, labels: Ints) -> Floats:
    """The column for each of these sorted labels; just one, to broadcast, where they are alike."""
    return values.take(labels[:1] if labels[0] == labels[-1] else labels, axis=1)


def _counts_before(stops: Ints, group: Array, weights: Floats, step: int) -> Iterator[Floats]:
    """For each row of `weights`, the weighted count of the items before each of `stops`.

    The stops fall. To bound memory, the counts come in blocks of `step` columns, each with the
    first column of the next block at its end.
    """
    count = weights.shape[1]
    blocks = (stops[start : start + step + 1] for start in range(0, len(stops) - 1, step))
    if count == 1:
        yield from (weights * block for block in blocks)
        return
    leaves_one_out = np.array_equal(weights, 1 - np.eye(count + 1, count, k=-1))
    total = np.bincount(group[: stops[0]], minlength=count)
    for block in blocks:
        size = len(block)
        column = np.repeat(np.arange(size - 1, 0, -1), np.diff(block[::-1]))
        cells = np.zeros((count + 1, size), np.int64)
        row = group[block[-1] : block[0]].astype(np.int64)
        np.subtract.at(cells[1:].reshape(-1), row * size + column, 1)
        cells[1:, 0] = total
        total = np.cumsum(cells, axis=1, out=cells)[1:, -1]
        # The jackknife's rows are the whole less one group, which is far quicker than a product.
        yield np.subtract(block, cells, dtype=np.float64) if leaves_one_out else weights @ cells[1:]


def _share_covered(recall: Floats, levels: int | None) -> Floats:
    """The share of the recall axis, or of its evenly spaced levels, at or below each recall."""
    if levels is None:
        return recall
    nearest = np.rint(recall * (levels - 1))
    # The level is computed as numpy's linspace does, so that exact ties fall as in pycocotools.
    covered: Floats = (nearest + (nearest * (1 / (levels - 1)) <= recall)) / levels
    return covered
