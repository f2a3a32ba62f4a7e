"""The metrics of classification from weighted counts. Each has a row for each weighting."""

import math

import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats, Ints, ratio
from sclerobench.core.evidence import Metric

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


def weighted_sum(values: Array, groups: Ints, weights: Floats) -> Floats:
    """One value a sample, added up under each row of the groups' weights."""
    return weights @ np.bincount(groups, values, weights.shape[1])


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


def weighted_auc(scores: Floats, positive: Bools, groups: Ints, weights: Floats) -> Floats:
    """The chance that a positive outscores a negative, with ties as halves."""
    levels, level = np.unique(scores, return_inverse=True)
    areas = np.empty(len(weights))
    for row, weight in enumerate(weights):
        positives, negatives = (
            np.bincount(level, weight[groups] * side, len(levels)) for side in (positive, ~positive)
        )
        wins = positives @ (np.cumsum(negatives) - negatives / 2)
        areas[row] = ratio(wins, positives.sum() * negatives.sum())
    return areas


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
