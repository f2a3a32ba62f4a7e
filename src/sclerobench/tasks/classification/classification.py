"""One class an image, against the truth. An image with no prediction counts as wrong."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from sclerobench.core.arrays import Bools, Floats, Ints, ratio
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.evidence import Detail, Evidence, Metric, weighted_sum
from sclerobench.stats.deferral import USUAL_ERROR_RATES, deferral
from sclerobench.tasks.classification.annotations import NO_LABEL, Labels
from sclerobench.tasks.classification.metrics import (
    METRICS,
    best_f1_threshold,
    binary_rates,
    folds_with_both,
    macro,
    weighted_auc,
)

MAX_CLASSES = 200
_BINS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassificationEvidence(Evidence):
    METRICS: ClassVar[dict[str, Metric]] = METRICS

    classes: tuple[str, ...]
    positive: int | None
    """Without one, rates are means over the classes, each against the rest."""
    truth: Ints
    predicted: Ints
    probability: Floats | None
    specimen: Ints
    fold: Ints | None = None
    """Under cross-validation, which fold's model scored each sample."""

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def positive_class(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def correct(self) -> Bools:
        correct: Bools = self.truth == self.predicted
        return correct

    @property
    def ranked_classes(self) -> list[int]:
        """The classes that AUC sets against the rest."""
        return list(range(len(self.classes))) if self.positive is None else [self.positive]

    def reduce(self, groups: Ints, weights: Floats) -> dict[str, Floats]:
        counts = self._counts(groups, weights)
        tp, fp, fn, _, _ = counts
        rates, total = binary_rates(*counts), weighted_sum(np.ones(len(self)), groups, weights)
        found = {
            "accuracy": ratio(tp.sum(axis=1), total),
            "balanced_accuracy": macro(rates["recall"], tp + fn > 0),
        }
        if self.positive is None:
            found |= {name: macro(each, tp + fp + fn > 0) for name, each in rates.items()}
            found["lr_plus"] = ratio(found["recall"], 1 - found["specificity"])
        else:
            found |= {name: each[:, self.positive] for name, each in rates.items()}
        if self.probability is None:
            return found | dict.fromkeys(("auc", "brier"), np.full(len(weights), np.nan))
        areas = np.column_stack(
            [
                weighted_auc(
                    self.probability[:, each], self.truth == each, groups, weights, self.fold
                )
                for each in self.ranked_classes
            ]
        )
        brier = weighted_sum(self.per_sample()["brier"], groups, weights)
        return found | {"auc": macro(areas, ~np.isnan(areas)), "brier": ratio(brier, total)}

    def totals(self) -> dict[str, float]:
        found = {"ece": math.nan}
        if self.probability is not None:
            found["ece"] = _calibration_error(*self._likeliest(self.probability))
        if self.positive is None:
            return found
        counts = self._counts(np.zeros_like(self.truth), np.ones((1, 1)))
        named = zip(("tp", "fp", "fn", "tn"), counts, strict=False)
        return found | {name: int(each[0, self.positive]) for name, each in named}

    def per_sample(self) -> dict[str, Floats]:
        found = {"accuracy": self.correct.astype(np.float64)}
        if self.probability is None:
            return found | {"brier": np.full(len(self), np.nan)}
        errors = (self.probability - np.eye(len(self.classes))[self.truth]) ** 2
        # With two classes both errors are the same, and by custom only one is counted.
        return found | {"brier": errors.sum(axis=1) / (2 if len(self.classes) == 2 else 1)}

    def bearing(self) -> dict[str, Bools]:
        sizes = np.bincount(self.truth)
        rarest = self.truth == np.where(sizes, sizes, len(self) + 1).argmin()
        found = dict.fromkeys(
            ("auc", "balanced_accuracy", "f1", "precision", "recall", "specificity"), rarest
        )
        found["auc"] = rarest & self._ranked
        if self.positive is None:
            return found
        actual, called = self.truth == self.positive, self.predicted == self.positive
        own = {"f1": actual | called, "precision": called, "recall": actual, "specificity": ~actual}
        return found | own

    def outcomes(self) -> dict[str, Bools]:
        return {"accuracy": self.correct}

    def select(self, samples: Ints) -> Self:
        return replace(
            self,
            truth=self.truth[samples],
            predicted=self.predicted[samples],
            probability=None if self.probability is None else self.probability[samples],
            specimen=self.specimen[samples],
            fold=None if self.fold is None else self.fold[samples],
        )

    def best_threshold(self) -> float | None:
        """The probability of the positive class with the highest F1, midway between two."""
        if self.probability is None or self.positive is None:
            return None
        return best_f1_threshold(self.probability[:, self.positive], self.truth == self.positive)

    def details(self) -> list[Detail]:
        found = [
            _positive_class(self.classes, self.positive),
            _confusion(self.classes, self.truth, self.predicted),
            _majority(self.classes, self.truth),
        ]
        if self.probability is None:
            return found
        if self.fold is not None:
            found.append(_auc_by_fold(self._ranked))
        # A missing answer takes the last class's column, and is wrong whatever that holds.
        confidence = self.probability[np.arange(len(self)), self.predicted]
        return [
            *found,
            _calibration(*self._likeliest(self.probability)),
            _screening(confidence, self.correct, self.specimen),
        ]

    @property
    def _ranked(self) -> Bools:
        """The samples that AUC can compare with one of another class."""
        ranked = np.zeros(len(self), dtype=bool)
        for each in self.ranked_classes:
            for rows in folds_with_both(self.truth == each, self.fold):
                ranked[rows] = True
        return ranked

    def _likeliest(self, probability: Floats) -> tuple[Floats, Bools]:
        """The probability of each sample's likeliest class, and whether that class is right."""
        return probability.max(axis=1), probability.argmax(axis=1) == self.truth

    def _counts(self, groups: Ints, weights: Floats) -> list[Floats]:
        """TP, FP, FN, TN and the negatives, each of shape (weightings, classes)."""
        size = len(self.classes)

        def tally(label: Ints, which: Bools) -> Floats:
            cells = np.bincount((groups * size + label)[which], minlength=weights.shape[1] * size)
            return weights @ cells.reshape(-1, size)

        answered = self.predicted != NO_LABEL
        tp, called = tally(self.truth, self.correct), tally(self.predicted, answered)
        heard = tally(self.truth, answered)
        actual = heard + tally(self.truth, ~answered)
        others, others_heard = (each.sum(axis=1, keepdims=True) - each for each in (actual, heard))
        return [tp, called - tp, actual - tp, others_heard - (called - tp), others]


EVIDENCE = ClassificationEvidence


def evaluate(
    truth: Labels, predicted: Labels, *, threshold: float | None
) -> ClassificationEvidence:
    """With a threshold, the positive class is called from that probability up."""
    _require_classes(truth, predicted)
    positive = None if truth.positive is None else truth.find(truth.positive)
    label, probability = predicted.label, predicted.probability
    missing = label == NO_LABEL
    if probability is not None:
        if threshold is not None:
            label = np.where(missing, NO_LABEL, _cut(probability, positive, threshold))
        # No answer ranks as the worst one, so leaving out hard images cannot raise a score.
        wrong = (1 - np.eye(len(truth.classes))[truth.label]) / max(len(truth.classes) - 1, 1)
        probability = np.where(missing[:, None], wrong, probability)
    return ClassificationEvidence(
        classes=truth.classes,
        positive=positive,
        truth=truth.label,
        predicted=label,
        probability=probability,
        specimen=specimen_numbers(truth),
        fold=predicted.fold,
    )


def specimen_numbers(labels: Labels) -> Ints:
    """Each sample's specimen, counted from 0. A sample with none is its own."""
    names = [sample.specimen or sample.id for sample in labels.samples]
    return np.unique(names, return_inverse=True)[1]


def require_truth(truth: Labels) -> None:
    if blank := [truth.samples[row].id for row in np.flatnonzero(truth.label == NO_LABEL)]:
        raise InputError(
            f"The truth has no label for {counted(len(blank), 'image')}: {some_of(blank)}."
        )


def _require_classes(truth: Labels, predicted: Labels) -> None:
    require_truth(truth)
    ours, offered = (np.array(truth.classes)[each.counts > 0] for each in (truth, predicted))
    if len(truth.classes) > MAX_CLASSES:
        raise InputError(
            f"There are {len(truth.classes):,} classes ({some_of(truth.classes, 3)}), and the "
            f"limit is {MAX_CLASSES}. For ages, use --evaluator ages."
        )
    if predicted.probability is not None:
        offered = np.array(truth.classes)[predicted.probability.any(axis=0)]
    # A few images may have just one class and be called another, which is merely wrong.
    if len(ours) > 1 and len(offered) and not set(ours) & set(offered):
        raise InputError(
            f"No class in common: the truth has {some_of(ours)}, but the predictions have "
            f"{some_of(offered)}. Name the classes alike, or train on yours with --cross-validate."
        )
    if set(offered) - set(ours) and all(each.isdecimal() for each in truth.classes):
        numbers, given = np.array(truth.classes, dtype=float), predicted.label != NO_LABEL
        gaps = numbers[predicted.label[given]] - numbers[truth.label[given]]
        shifted = max((gaps == 1).sum(), (gaps == -1).sum())
        if len(ours) > 1 and shifted > max(len(gaps) / 2, 4):
            raise InputError(
                f"The truth has the classes {some_of(ours)}, and the predictions "
                f"{some_of(offered)}. Most answers are one off, so one side seems to count from 0. "
                "Number them alike."
            )


def _cut(probability: Floats, positive: int | None, threshold: float) -> Ints:
    if positive is None:
        raise InputError("A threshold needs a positive class. Name one with --positive.")
    if not 0 <= threshold <= 1:
        raise InputError(f"A threshold on a probability lies from 0 to 1, not at {threshold:g}.")
    others = np.where(np.arange(probability.shape[1]) == positive, -1, probability)
    return np.where(probability[:, positive] >= threshold, positive, others.argmax(axis=1))


def _positive_class(classes: Sequence[str], positive: int | None) -> Detail:
    if positive is None:
        text = "No class is positive: rates and AUC are means over the classes (see --positive)."
    else:
        text = f"The positive class is '{classes[positive]}' (see --positive)."
    return Detail("positive", text)


def _confusion(classes: Sequence[str], truth: Ints, predicted: Ints) -> Detail:
    counts = np.zeros((len(classes), len(classes) + 1), dtype=np.int64)
    np.add.at(counts, (truth, predicted), 1)
    columns = (*classes, "no prediction") if counts[:, NO_LABEL].any() else tuple(classes)
    rows = zip(classes, counts[:, : len(columns)].tolist(), strict=True)
    text = "Confusion matrix, with a row for each true class:"
    if strays := np.setdiff1d(predicted, [*np.unique(truth), NO_LABEL]).tolist():
        text = f"Predicted, but not in the truth: {some_of(classes[x] for x in strays)}. {text}"
    return Detail(
        "confusion",
        text,
        ("Truth", *columns),
        tuple((name, *row) for name, row in rows if any(row)),
    )


def _majority(classes: Sequence[str], truth: Ints) -> Detail:
    counts = np.bincount(truth)
    answer, accuracy = classes[int(counts.argmax())], counts.max() / len(truth)
    return Detail("majority", f"Always answering '{answer}' has an accuracy of {accuracy:.3f}.")


def _auc_by_fold(ranked: Bools) -> Detail:
    text = "AUC compares only images that the same fold's model scored."
    if alone := int((~ranked).sum()):
        text += f" It leaves out {counted(alone, 'image')} in folds that have only one class."
    return Detail("auc", text)


def _calibration_error(confidence: Floats, right: Bools) -> float:
    """The gap between confidence and accuracy in ten equal bins, weighted by their counts."""
    return float(np.abs(np.bincount(_bin(confidence), confidence - right)).sum() / len(right))


def _calibration(confidence: Floats, right: Bools) -> Detail:
    bins = _bin(confidence)
    rows = [
        (
            f"{each / _BINS:.1f} to {(each + 1) / _BINS:.1f}",
            int((bins == each).sum()),
            float(confidence[bins == each].mean()),
            float(right[bins == each].mean()),
        )
        for each in np.unique(bins)
    ]
    header = ("Confidence", "Images", "Mean confidence", "Accuracy")
    return Detail("calibration", "Calibration of the likeliest class:", header, tuple(rows))


def _screening(confidence: Floats, right: Bools, specimen: Ints) -> Detail:
    return Detail(
        "screening",
        "The images that can be left to the model, at each error rate (95% bound):",
        ("Error rate", "From confidence", "Share of images", "Errors seen"),
        tuple(deferral(confidence, right, specimen, rate)[:] for rate in USUAL_ERROR_RATES),
    )


def _bin(confidence: Floats) -> Ints:
    return np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], confidence)
