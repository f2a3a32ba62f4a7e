"""The metrics of classification from weighted counts. Each has a row for each weighting."""

import math
from collections.abc import Sequence

import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats, Ints, ratio
from sclerobench.core.evidence import Metric

_STEP = 1e-12

METRICS = {
    "accuracy": Metric("Accuracy", "higher"),
    "balanced_accuracy": Metric("Balanced accuracy", "higher"),
    "f1": Metric("F1", "higher"),
    "precision": Metric("Precision", "higher"),
    "recall": Metric("Recall", "higher"),
    "specificity": Metric("Specificity", "higher"),
    "lr_plus": Metric("LR+", "higher", high=math.inf, decimals=2, log=True),
    "auc": Metric("AUC", "higher", log_odds=True),
    "brier": Metric("Brier score", "lower", high=2),
    "ece": Metric("Calibration error", "lower"),
    "tp": Metric.count("TP", "higher"),
    "fp": Metric.count("FP", "lower"),
    "fn": Metric.count("FN", "lower"),
    "tn": Metric.count("TN", "higher"),
}


def binary_rates(tp: Array, fp: Array, fn: Array, tn: Array, negatives: Array) -> dict[str, Floats]:
    """`negatives` exceeds tn + fp by the negatives that got no answer."""
    recall, specificity = ratio(tp, tp + fn), ratio(tn, negatives)
    return {
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "precision": ratio(tp, tp + fp),
        "recall": recall,
        "specificity": specificity,
        "lr_plus": ratio(recall, 1 - specificity),
    }


def weighted_auc(
    scores: Floats, positive: Bools, groups: Ints, weights: Floats, fold: Ints | None = None
) -> Floats:
    """The chance that a positive outscores a negative of its own fold, with ties as halves.

    Scores of different folds come from different models. A fold that is rich in positives leaves
    its model poor in them, so pooling gives a model that knows nothing far less than 0.5.
    """
    wins, pairs = np.zeros((2, len(weights)))
    for rows in folds_with_both(positive, fold):
        levels, level = np.unique(scores[rows], return_inverse=True)
        group, sides = groups[rows], (positive[rows], ~positive[rows])
        for row, weight in enumerate(weights):
            positives, negatives = (
                np.bincount(level, weight[group] * x, len(levels)) for x in sides
            )
            wins[row] += positives @ (np.cumsum(negatives) - negatives / 2)
            pairs[row] += positives.sum() * negatives.sum()
    return ratio(wins, pairs)


def roc_curve(scores: Floats, positive: Bools, fold: Ints | None = None) -> Floats | None:
    """False and true positive rates. Folds' curves are averaged so that the area is the AUC."""
    curves, pairs = [], []
    for rows in folds_with_both(positive, fold):
        level = np.unique(-scores[rows], return_inverse=True)[1]
        sides = (~positive[rows], positive[rows])
        counts = np.array([np.append(0, np.bincount(level, side).cumsum()) for side in sides])
        curves.append(counts / counts[:, -1:])
        pairs.append(counts[:, -1].prod())
    return mean_curve(curves, pairs)


def mean_curve(curves: Sequence[Floats], weights: Sequence[float] | None = None) -> Floats | None:
    """The mean height of ROC curves at each false positive rate."""
    if not curves:
        return None
    # A curve rises straight up at some rates, so each rate is visited from both sides.
    rates = np.unique(np.concatenate([false for false, _ in curves]))
    sides = np.column_stack([rates - _STEP, rates + _STEP]).ravel()
    heights = [np.interp(sides, false, true) for false, true in curves]
    return np.array([rates.repeat(2), np.average(heights, axis=0, weights=weights)])


def folds_with_both(positive: Bools, fold: Ints | None) -> list[Ints]:
    """The samples of each fold that has positives and negatives. With no folds, all are one."""
    numbers = np.zeros(len(positive)) if fold is None else fold
    folds = (np.flatnonzero(numbers == each) for each in np.unique(numbers))
    return [rows for rows in folds if 0 < positive[rows].sum() < len(rows)]


def macro(by_class: Floats, counts: Bools) -> Floats:
    """The mean over the classes that count. Within it an undefined rate is 0, as is usual."""
    return ratio((np.nan_to_num(by_class) * counts).sum(axis=1), counts.sum(axis=1))


def best_f1_threshold(scores: Array, positive: Bools) -> float | None:
    """The threshold with the highest F1, midway between two scores."""
    if not positive.any():
        return None
    levels, level = np.unique(-scores.astype(np.float64), return_inverse=True)
    f1 = np.cumsum(np.bincount(level, positive)) / (np.cumsum(np.bincount(level)) + positive.sum())
    best = int(f1.argmax())
    return float(-levels[best : best + 2].mean())
