"""Whether a trained model beats the trivial answer.

A back end that cross-validates inside its training puts one of these in its checkpoint. The engine
checks the others, on their validation data.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array, Floats, Ints
from sclerobench.core.provenance import Outcome, TrainingCheck
from sclerobench.stats.estimates import differences
from sclerobench.tasks.classification.ages import AgeEvidence

_LEAST_GAIN = 0.1
_GOOD = 0.8
"""A score that is no failure, even where the trivial answer is as good or the data are few."""
_BY_CHANCE = 0.01
_SPREADS_IN_FOLDS, _SPREADS_ON_ONE_SPLIT = 4, 3
"""How far an AUC must lie above those of shuffled labels, in their standard deviations.

The usual 2.3 is too few, since the same scores chose the best of many settings. Folds need more,
since each one's labels have trained the others' models, which widens what chance can give.
"""
_SHUFFLES = 2000


def check_score(
    metric: str,
    value: float,
    trivial: float,
    answer: str,
    *,
    held_out: bool,
    scores_by_truth: tuple[Array, Array] | None,
) -> TrainingCheck:
    """For a metric from 0 to 1. Failing on the training data counts, but passing proves little."""
    from scipy.stats import mannwhitneyu

    better = value >= min(_GOOD, trivial + _LEAST_GAIN)
    outcome: Outcome = "failed" if not better else "passed" if held_out else "unproven"
    if better and scores_by_truth:
        # On a few pairs, the best threshold gives even random scores a good F1.
        true, false = scores_by_truth
        ranks = mannwhitneyu(true, false, alternative="greater")
        if ranks.pvalue > _BY_CHANCE:
            outcome = "unproven" if ranks.statistic >= _GOOD * len(true) * len(false) else "failed"
    return TrainingCheck(outcome, metric, round(value, 4), round(trivial, 4), answer, held_out)


def check_classes(
    probabilities: Floats, truth: Ints, specimen: Ints, *, in_folds: bool
) -> TrainingCheck | None:
    """The mean AUC of the classes, beside the AUCs that shuffled labels give.

    The images of one specimen share its look and its chances of each class, so they are not
    separate evidence against another's. They are compared within it, or specimens as wholes.
    """
    unit = np.unique(specimen, return_inverse=True)[1]
    sums = np.array([np.bincount(unit, weights=column) for column in probabilities.T])
    commonest = _class_counts(truth, unit, probabilities.shape[1]).argmax(axis=1)
    between = _auc((sums / np.bincount(unit)).T, commonest, np.zeros_like(commonest))
    if not (aucs := [each for each in (between, _auc(probabilities, truth, unit)) if each]):
        return None
    spreads = _SPREADS_IN_FOLDS if in_folds else _SPREADS_ON_ONE_SPLIT
    better = [each for each in aucs if each.value > 0.5 + spreads * each.spread]
    value = min(better or aucs, key=lambda each: each.spread).value
    outcome: Outcome = "passed" if better else "unproven" if value >= _GOOD else "failed"
    return TrainingCheck(outcome, "AUC", round(value, 4), 0.5, "always giving the commonest class")


class _Auc(NamedTuple):
    value: float
    spread: float
    """The standard deviation of the AUCs that shuffled labels give."""


def _auc(probabilities: Floats, truth: Ints, group: Ints) -> _Auc | None:
    """From the pairs of rows that share a group. None if no such pair differs in class."""
    from scipy.stats import rankdata

    counts, sizes = _class_counts(truth, group, probabilities.shape[1]), np.bincount(group)
    pairs = (counts * (sizes[:, None] - counts)).sum(axis=0)
    if not pairs.any():
        return None
    rows = np.argsort(group, kind="stable")
    parts = np.split(probabilities[rows], sizes.cumsum()[:-1])
    ranks = np.concatenate([rankdata(each, axis=0) for each in parts])
    truth, group, least = truth[rows], group[rows], (counts * (counts + 1) / 2).sum(axis=0)

    def mean_auc(labels: Ints) -> float:
        sums = np.bincount(labels, ranks[np.arange(len(labels)), labels], minlength=len(pairs))
        return float(np.mean((sums - least)[pairs > 0] / pairs[pairs > 0]))

    generator = np.random.default_rng(0)
    orders = (np.argsort(group + generator.random(len(group))) for _ in range(_SHUFFLES))
    return _Auc(mean_auc(truth), float(np.std([mean_auc(truth[each]) for each in orders])))


def _class_counts(truth: Ints, group: Ints, classes: int) -> Ints:
    counts = np.zeros((group.max() + 1, classes), np.int64)
    np.add.at(counts, (group, truth), 1)
    return counts


def check_estimated_ages(estimates: Floats, ages: Floats, specimen: Ints) -> TrainingCheck:
    """Held-out estimates must have less error than the median age has, by the paired interval."""
    model, median = (
        AgeEvidence.of(ages, each, specimen)
        for each in (estimates, np.full_like(ages, np.median(ages)))
    )
    value, trivial = (float(each.per_sample()["mae"].mean()) for each in (model, median))
    high = differences(median, model, model.specimens)["mae"].high
    outcome: Outcome = "unproven" if value < (1 - _LEAST_GAIN) * trivial else "failed"
    outcome = "passed" if high is not None and high < 0 else outcome
    metric, answer = "mean error in years", "always giving the median age"
    return TrainingCheck(outcome, metric, round(value, 4), round(trivial, 4), answer)


def check_counted_ages(share_right: float, ages: Sequence[int]) -> TrainingCheck | None:
    """Held-out ages must be wrong a tenth less often than the commonest age is."""
    from scipy.stats import binom

    if len(counts := Counter(ages)) < 2:
        return None
    trivial = max(counts.values()) / len(ages)
    outcome: Outcome = "failed"
    if 1 - share_right <= (1 - _LEAST_GAIN) * (1 - trivial):
        by_chance = binom.sf(round(share_right * len(ages)) - 1, len(ages), trivial)
        outcome = "passed" if by_chance <= _BY_CHANCE else "unproven"
    metric, answer = "share of right ages", "always giving the commonest age"
    return TrainingCheck(outcome, metric, round(share_right, 4), round(trivial, 4), answer)
