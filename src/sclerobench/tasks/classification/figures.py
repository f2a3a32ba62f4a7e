"""The figures of classification: curves of the positive class, and captions with both classes."""

import numpy as np

from sclerobench.core.arrays import Bools, Floats, Ints
from sclerobench.tasks.classification.annotations import NO_LABEL, Labels
from sclerobench.tasks.classification.classification import ClassificationEvidence
from sclerobench.tasks.classification.metrics import roc_curve
from sclerobench.tasks.figures import Figures, Overlay, Shown, curve_by_score


class ClassFigures(Figures[Labels, Labels]):
    def precision_recall(self, run: Shown[Labels, Labels]) -> Floats | None:
        if (ranked := _positive_scores(run)) is None:
            return None
        scores, positive, fold = ranked
        # Different folds' scores cannot be ranked together.
        return curve_by_score(scores, positive, int(positive.sum())) if fold is None else None

    def roc(self, run: Shown[Labels, Labels]) -> Floats | None:
        if (ranked := _positive_scores(run)) is None:
            return None
        curve = np.array(roc_curve(*ranked))
        return curve if curve.size else None

    def overlay(self, run: Shown[Labels, Labels], index: int) -> Overlay:
        marks, evidence = run.marks, run.evidence
        # A threshold can make the answer differ from the likeliest class.
        calls = evidence.predicted if isinstance(evidence, ClassificationEvidence) else marks.label
        call = calls[index]
        answer = "no answer" if call == NO_LABEL else f"called {marks.classes[call]}"
        if marks.probability is not None and call != NO_LABEL:
            answer += f" ({marks.probability[index, call]:.2f})"
        return Overlay(facts=[f"Truth {run.truth.classes[run.truth.label[index]]}", answer])


FIGURES = ClassFigures()


def _positive_scores(run: Shown[Labels, Labels]) -> tuple[Floats, Bools, Ints | None] | None:
    """Each image's probability of the positive class, whether it has that class, and its fold."""
    evidence = run.evidence
    if not isinstance(evidence, ClassificationEvidence):
        return None
    if evidence.probability is None or (positive := evidence.positive) is None:
        return None
    return evidence.probability[:, positive], evidence.truth == positive, evidence.fold
