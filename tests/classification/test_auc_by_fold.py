from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from sclerobench.core.annotations import Sample
from sclerobench.core.codec import decode, encode
from sclerobench.stats.estimates import Resampled, estimate
from sclerobench.tasks.classification.annotations import Labels
from sclerobench.tasks.classification.classification import ClassificationEvidence, evaluate
from sclerobench.tasks.classification.metrics import roc_curve


def scored(positive, scores, fold):
    samples = [Sample(str(index)) for index in range(len(fold))]
    truth = Labels.from_names(samples, np.where(positive, "b", "a").tolist()).with_positive("b")
    guess = Labels.from_probabilities(samples, {"a": 1 - scores, "b": scores})
    return evaluate(truth, replace(guess, fold=fold), threshold=None)


def study(seed):
    random = np.random.default_rng(seed)
    fold = np.arange(60) % 4
    positive = random.random(60) < np.array([0, 0.3, 0.5, 0.7])[fold]
    return positive, (0.5 * random.random(60) + 0.1 * positive + 0.1 * fold).round(1), fold


def by_sklearn(positive, scores, fold):
    folds = [fold == each for each in set(fold) if len(set(positive[fold == each])) == 2]
    areas = [roc_auc_score(positive[rows], scores[rows]) for rows in folds]
    return np.average(areas, weights=[positive[x].sum() * (~positive[x]).sum() for x in folds])


def test_a_model_that_knows_only_its_training_share_gets_one_half():
    positive, _, fold = study(0)
    scores = np.array([positive[fold != each].mean() for each in fold])

    assert roc_auc_score(positive, scores) < 0.3
    assert estimate(scored(positive, scores, fold), None)["auc"].value == 0.5


@pytest.mark.parametrize("seed", range(3))
def test_the_auc_its_jackknife_and_the_curve_keep_within_folds(seed):
    columns = study(seed)
    resampled = Resampled.of(scored(*columns), [str(index // 5) for index in range(60)])
    groups = resampled.grouping.groups

    oracle = [by_sklearn(*(x[groups != left] for x in columns)) for left in range(-1, 12)]

    assert resampled.rows["auc"] == pytest.approx(oracle)
    false, true = roc_curve(columns[1], columns[0], columns[2])
    assert np.trapezoid(true, false) == pytest.approx(oracle[0])


def test_a_stratum_keeps_its_folds():
    columns, rows = study(1), np.arange(10, 50)
    found = estimate(scored(*columns).select(rows), None)["auc"].value
    assert found == pytest.approx(by_sklearn(*(each[rows] for each in columns)))


def test_folds_of_one_class_give_no_auc_and_say_so():
    positive, scores, _ = study(2)
    evidence = scored(positive, scores, positive * 1)

    assert estimate(evidence, None)["auc"].value is None
    assert "60 images in folds" in next(x.text for x in evidence.details() if x.name == "auc")


def test_a_record_keeps_its_folds_and_one_without_them_opens():
    positive, scores, fold = study(3)
    stored = encode(scored(positive, scores, fold))

    def auc():
        return estimate(decode(stored, ClassificationEvidence), None)["auc"].value

    assert auc() == pytest.approx(by_sklearn(positive, scores, fold))
    del stored["fold"]
    assert auc() == pytest.approx(roc_auc_score(positive, scores))
