"""Average precision under many weightings of the specimens at once."""

import numpy as np

from sclerobench.core.arrays import Bools, Floats, Ints, ratio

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
