"""The sentences and small tables that go with a classifier's metrics."""

from collections.abc import Sequence

import numpy as np

from sclerobench.core.arrays import Bools, Floats, Ints
from sclerobench.core.errors import counted, some_of
from sclerobench.core.evidence import Detail
from sclerobench.stats.deferral import USUAL_ERROR_RATES, deferral
from sclerobench.tasks.classification.annotations import NO_LABEL

_BINS = 10


def positive_class(classes: Sequence[str], positive: int | None) -> Detail:
    if positive is None:
        text = "No class is positive: rates and AUC are means over the classes (see --positive)."
    else:
        text = f"The positive class is '{classes[positive]}' (see --positive)."
    return Detail("positive", text)


def confusion(classes: Sequence[str], truth: Ints, predicted: Ints) -> Detail:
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


def majority(classes: Sequence[str], truth: Ints) -> Detail:
    counts = np.bincount(truth)
    answer, accuracy = classes[int(counts.argmax())], counts.max() / len(truth)
    return Detail("majority", f"Always answering '{answer}' has an accuracy of {accuracy:.3f}.")


def auc_by_fold(ranked: Bools) -> Detail:
    text = "AUC compares only images that the same fold's model scored."
    if alone := int((~ranked).sum()):
        text += f" It leaves out {counted(alone, 'image')} in folds that have only one class."
    return Detail("auc", text)


def calibration_error(confidence: Floats, right: Bools) -> float:
    """The gap between confidence and accuracy in ten equal bins, weighted by their counts."""
    return float(np.abs(np.bincount(_bin(confidence), confidence - right)).sum() / len(right))


def calibration(confidence: Floats, right: Bools) -> Detail:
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


def screening(confidence: Floats, right: Bools, specimen: Ints) -> Detail:
    return Detail(
        "screening",
        "What can be left to the model, with a 95% bound on its errors there within the rate:",
        ("Error rate", "From confidence", "Share of images", "Errors seen"),
        tuple(deferral(confidence, right, specimen, rate)[:] for rate in USUAL_ERROR_RATES),
    )


def _bin(confidence: Floats) -> Ints:
    return np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], confidence)
