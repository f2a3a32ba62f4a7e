"""The classification and ages evaluators against scikit-learn and published counts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.calibration import calibration_curve

from sclerobench import api
from sclerobench.core.annotations import Sample
from sclerobench.core.codec import decode, encode
from sclerobench.core.errors import InputError
from sclerobench.stats.deferral import deferral
from sclerobench.tasks.classification import classification
from sclerobench.tasks.classification.annotations import Labels

SEEDS = st.integers(0, 10_000)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def random_case(seed, classes, positive=None):
    """Coarse probabilities, so that many are tied."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(4 * classes, 60))
    truth = np.append(np.tile(np.arange(classes), 2), rng.integers(0, classes, size - 2 * classes))
    table = (
        rng.integers(1, 5, (size, classes))
        + 2 * np.eye(classes)[truth] * rng.random((size, 1)).round()
    )
    table /= table.sum(axis=1, keepdims=True)
    samples, names = [Sample(str(row)) for row in range(size)], "abcde"[:classes]
    labels = Labels.from_names(samples, [names[each] for each in truth]).with_positive(positive)
    predicted = Labels.from_probabilities(samples, dict(zip(names, table.T, strict=True)))
    return classification.evaluate(labels, predicted, threshold=None), truth, table


def weighted(evidence, seed):
    """Some specimens twice and some not at all, as a resampling would have them."""
    rng = np.random.default_rng(seed)
    groups = np.append(np.zeros(2 * len(evidence.classes)), np.arange(60) % 6)[: len(evidence)]
    weights = np.append(1.0, rng.integers(0, 3, 5))
    found = evidence.reduce(groups.astype(int), weights[None])
    return {name: each[0] for name, each in found.items()}, weights[groups.astype(int)]


@given(SEEDS, st.integers(2, 5), st.sampled_from("ab"))
def test_metrics_of_a_positive_class_equal_scikit_learns(seed, classes, positive):
    evidence, truth, table = random_case(seed, classes, positive)
    ours, weights = weighted(evidence, seed)
    index, called, by = "ab".index(positive), table.argmax(axis=1), {"sample_weight": weights}
    pair = (truth == index, called == index)
    expected = {
        "accuracy": metrics.accuracy_score(truth, called, **by),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, called, **by),
        "precision": metrics.precision_score(*pair, zero_division=np.nan, **by),
        "recall": metrics.recall_score(*pair, **by),
        "f1": metrics.f1_score(*pair, **by),
        "specificity": metrics.recall_score(*pair, pos_label=False, **by),
        "lr_plus": metrics.class_likelihood_ratios(*pair, **by)[0],
        "auc": metrics.roc_auc_score(pair[0], table[:, index], **by),
        "brier": metrics.brier_score_loss(truth, table[:, 1] if classes == 2 else table, **by),
    }
    assert ours == pytest.approx(expected, nan_ok=True)
    counts = evidence.totals()
    in_order = [counts[name] for name in ("tn", "fp", "fn", "tp")]
    assert in_order == metrics.confusion_matrix(*pair).ravel().tolist()


@given(SEEDS, st.integers(3, 5))
def test_means_over_classes_equal_scikit_learns(seed, classes):
    evidence, truth, table = random_case(seed, classes)
    ours, weights = weighted(evidence, seed)
    called, by = table.argmax(axis=1), {"sample_weight": weights}
    rates = metrics.precision_recall_fscore_support(truth, called, average="macro", **by)
    assert [ours[name] for name in ("precision", "recall", "f1")] == pytest.approx(rates[:3])
    assert ours["auc"] == pytest.approx(
        metrics.roc_auc_score(truth, table, multi_class="ovr", **by)
    )
    negatives = metrics.multilabel_confusion_matrix(truth, called, **by)[:, 0]
    assert ours["specificity"] == pytest.approx((negatives[:, 0] / negatives.sum(axis=1)).mean())
    matrix = next(each for each in evidence.details() if each.name == "confusion")
    assert [list(row[1:]) for row in matrix.rows] == metrics.confusion_matrix(
        truth, called
    ).tolist()


@given(SEEDS, st.integers(2, 4))
def test_calibration_equals_scikit_learns_curve(seed, classes):
    evidence, truth, table = random_case(seed, classes)
    right, confidence = calibration_curve(
        table.argmax(axis=1) == truth, table.max(axis=1), n_bins=10
    )
    rows = next(each for each in evidence.details() if each.name == "calibration").rows
    _, counts, ours_confidence, ours_right = zip(*rows, strict=True)
    assert (*ours_confidence, *ours_right) == pytest.approx((*confidence, *right))
    gap = np.average(abs(right - confidence), weights=counts)
    assert evidence.totals()["ece"] == pytest.approx(gap)


@given(SEEDS)
def test_the_best_threshold_has_the_highest_f1(seed):
    evidence, truth, table = random_case(seed, 2, "a")
    scores = [metrics.f1_score(truth == 0, table[:, 0] >= cut) for cut in np.unique(table[:, 0])]
    ours = metrics.f1_score(truth == 0, table[:, 0] >= evidence.best_threshold())
    assert ours == pytest.approx(max(scores))


def test_evidence_survives_a_record():
    evidence, _, _ = random_case(0, 3)
    assert decode(encode(evidence), type(evidence)).details() == evidence.details()


def values(truth, predictions, **options):
    (result,) = api.score(data=api.labels(truth), predictions=api.labels(predictions), **options)
    return {name: each.value for name, each in result.metrics.items()}


TRUTH = {"a": "farmed", "b": "farmed", "c": "wild", "d": "wild", "e": "wild"}


def chances(**farmed):
    return {name: {"farmed": p, "wild": 1 - p} for name, p in farmed.items()}


def test_leaving_out_a_hard_image_raises_no_score():
    complete = values(TRUTH, chances(a=0.9, b=0.2, c=0.3, d=0.1, e=0.6))
    for kept in (chances(a=0.9, c=0.3, d=0.1, e=0.6), chances(a=0.9, b=0.2, c=0.3, d=0.1)):
        fewer = values(TRUTH, kept)
        for name in ("accuracy", "balanced_accuracy", "recall", "specificity", "auc"):
            assert fewer[name] <= complete[name]


def test_the_positive_class_and_threshold_can_be_chosen():
    predictions = chances(a=0.9, b=0.2, c=0.3, d=0.1, e=0.6)
    assert values(TRUTH, predictions)["recall"] == 0.5
    assert values(TRUTH, predictions, positive="WILD")["recall"] == pytest.approx(2 / 3)
    assert values(TRUTH, predictions, threshold=0.2)["recall"] == 1
    with pytest.raises(InputError, match="positive class 'tame'"):
        values(TRUTH, predictions, positive="tame")


def test_classes_under_other_names_are_refused():
    with pytest.raises(InputError, match="No class in common"):
        values(TRUTH, {"a": 0, "b": 0, "c": 1, "d": 1, "e": 1})


def test_the_published_salmon_predictions_give_their_counts(bench, shared):
    file = shared / "data/salmon-scale-predictions/y_pred_oppdrett.csv"
    for data, predictions in ((file, file), (file.parent, "published")):
        run = bench("score", "origin", "--data", data, "--predictions", predictions, "--json")
        (result,) = run.json["results"]
        counts = [result["metrics"][name]["value"] for name in ("tp", "fn", "tn", "fp")]
        assert counts == [50, 17, 793, 30]
        assert "positive class is '0'" in result["details"][0]["text"]


def test_the_interval_of_a_likelihood_ratio_is_near_katzs():
    cells = [("farmed", "farmed")] * 50 + [("farmed", "wild")] * 17
    cells += [("wild", "wild")] * 110 + [("wild", "farmed")] * 20
    truth, called = (api.labels({str(n): x[side] for n, x in enumerate(cells)}) for side in (0, 1))
    found = api.score("origin", data=truth, predictions=called, specimen="image").metrics["lr_plus"]
    spread = np.exp(1.96 * np.sqrt(1 / 50 - 1 / 67 + 1 / 20 - 1 / 130))
    expected = (50 / 67) / (20 / 130) * np.array([1 / spread, spread])
    assert [found.low, found.high] == pytest.approx(expected, rel=0.02)


def test_ages_give_the_reference_values_of_the_alewives(bench, shared):
    (file,) = (shared / "data/alewife-ages").glob("*.csv")
    rows = [line.replace('"', "").split(",") for line in file.read_text().splitlines()[1:]]
    first, second = ({str(n): row[column] for n, row in enumerate(rows)} for column in (-2, -1))
    (result,) = api.score(data=api.labels(first), predictions=api.labels(second), evaluator="ages")
    found = [result.metrics[name].value for name in ("agreement", "acv", "ape")]
    assert found == pytest.approx([0.5865, 12.54, 8.8696], rel=3e-4)
    tests = [row[1] for row in result.details[0].rows]
    assert tests == pytest.approx([16.9535, 22.1304, 34.4667], abs=1e-4)
    kappa = metrics.cohen_kappa_score(list(first.values()), list(second.values()))
    assert result.metrics["cohen_kappa"].value == pytest.approx(kappa)


def test_predicted_ages_are_rounded_and_missing_ones_disagree():
    found = values(
        {"a": 0, "b": 3, "c": 2, "d": 4}, {"a": -0.7, "b": 2.5, "c": 3.4}, evaluator="ages"
    )
    assert (found["agreement"], found["within_one"]) == (0.5, 0.75)
    assert found["mean_difference"] == pytest.approx(1 / 3)
    with pytest.raises(InputError, match="'old' is not an age"):
        values({"a": 1}, {"a": "old"}, evaluator="ages")


def test_what_is_left_to_the_model_keeps_to_the_error_rate():
    """With honest confidences, the true rate above a cut is known exactly."""
    rng, exceeded, shares = np.random.default_rng(0), [], []
    for _ in range(150):
        confidence = rng.uniform(0.8, 1, 600)
        found = deferral(confidence, rng.random(600) < confidence, np.arange(600), 0.05)
        exceeded.append(found.confidence is not None and (1 - found.confidence) / 2 > 0.05)
        shares.append(found.share)
    assert np.mean(exceeded) <= 0.08
    assert np.mean(shares) > 0.15


def test_a_few_flawless_answers_vouch_for_nothing():
    assert deferral(np.ones(20), np.ones(20, bool), np.arange(20), 0.05).confidence is None
