"""Whether a trained model beats the trivial answer.

A back end that cross-validates inside its training puts one of these in its checkpoint. The engine
checks the others, on their validation data.
"""

from collections import Counter
from collections.abc import Sequence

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
    """The mean AUC of the classes, beside the AUCs that shuffled labels give."""
    from scipy.stats import rankdata

    _, first, unit = np.unique(specimen, return_index=True, return_inverse=True)
    if (truth[first][unit] == truth).all():
        # The images of one fish are not separate evidence.
        sums = np.array([np.bincount(unit, weights=column) for column in probabilities.T])
        probabilities, truth = (sums / np.bincount(unit)).T, truth[first]
    counts = np.bincount(truth, minlength=probabilities.shape[1])
    if len(own := counts[counts > 0]) < 2:
        return None
    ranks, rows = rankdata(probabilities, axis=0), np.arange(len(truth))

    def mean_auc(labels: Ints) -> float:
        sums = np.bincount(labels, weights=ranks[rows, labels], minlength=len(counts))[counts > 0]
        return float(np.mean((sums - own * (own + 1) / 2) / (own * (len(truth) - own))))

    value, generator = mean_auc(truth), np.random.default_rng(0)
    shuffled = np.array([mean_auc(generator.permutation(truth)) for _ in range(_SHUFFLES)])
    better = value > 0.5 + shuffled.std() * (
        _SPREADS_IN_FOLDS if in_folds else _SPREADS_ON_ONE_SPLIT
    )
    outcome: Outcome = "passed" if better else "unproven" if value >= _GOOD else "failed"
    return TrainingCheck(outcome, "AUC", round(value, 4), 0.5, "always giving the commonest class")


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
