"""The figures of classification: its curves, and captions with the true and the given class."""

from sclerobench.core.arrays import Floats
from sclerobench.tasks.classification.annotations import NO_LABEL, Labels
from sclerobench.tasks.classification.classification import ClassificationEvidence
from sclerobench.tasks.classification.metrics import mean_curve, roc_curve
from sclerobench.tasks.figures import Figures, Overlay, Shown, curve_by_score


class ClassFigures(Figures[Labels, Labels]):
    def precision_recall(self, run: Shown[Labels, Labels]) -> Floats | None:
        evidence = run.evidence
        if not isinstance(evidence, ClassificationEvidence) or evidence.probability is None:
            return None
        # Different folds' scores cannot be ranked together.
        if evidence.positive is None or evidence.fold is not None:
            return None
        hit = evidence.truth == evidence.positive
        return curve_by_score(evidence.probability[:, evidence.positive], hit, int(hit.sum()))

    def roc(self, run: Shown[Labels, Labels]) -> Floats | None:
        evidence = run.evidence
        if not isinstance(evidence, ClassificationEvidence) or evidence.probability is None:
            return None
        curves = [
            roc_curve(evidence.probability[:, each], evidence.truth == each, evidence.fold)
            for each in evidence.ranked_classes
        ]
        return mean_curve([curve for curve in curves if curve is not None])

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
