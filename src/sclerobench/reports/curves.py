"""The numbers behind a report's figures."""

from dataclasses import dataclass

import numpy as np

from sclerobench.benchmarks.rescore import Rescored
from sclerobench.benchmarks.results import Scored
from sclerobench.core.arrays import Bools, Floats, ratio
from sclerobench.stats.estimates import estimate
from sclerobench.tasks.classification.classification import ClassificationEvidence
from sclerobench.tasks.classification.metrics import roc_curve
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.evidence import HIT, IGNORED, DetectionEvidence
from sclerobench.tasks.segmentation.annotations import Masks

_MOST_POINTS = 1500
_MASK_THRESHOLDS = np.linspace(0.9, 0.1, 9)


@dataclass(frozen=True, eq=False)
class Curve:
    """From the highest threshold down. Empty for marks that have no scores."""

    recall: Floats
    precision: Floats
    chosen: tuple[float, float]
    """The recall and precision that the tables give."""


@dataclass(frozen=True, eq=False)
class Confidences:
    score: Floats
    hit: Bools
    distance: Floats | None
    """On transects: from the focus, over that of the outermost hit. NaN with no hit."""
    threshold: float | None


def is_strip(width: float, height: float) -> bool:
    return width > 5 * height


def precision_recall(run: Rescored) -> Curve | None:
    scored, metrics = run.scored, run.scored.result.metrics
    if not {"recall", "precision"} <= metrics.keys():
        return None
    recall, precision = np.array([metrics[x].value for x in ("recall", "precision")], dtype=float)
    points = np.empty((2, 0))
    evidence = scored.evidence
    if isinstance(evidence, DetectionEvidence) and evidence.score is not None:
        counted = evidence.outcome != IGNORED
        hit, truths = evidence.outcome[counted] == HIT, int(evidence.truth_counted.sum())
        points = _by_score(evidence.score[counted], hit, truths)
    elif isinstance(evidence, ClassificationEvidence):
        # Different folds' scores cannot be ranked together.
        if (
            evidence.probability is not None
            and evidence.positive is not None
            and evidence.fold is None
        ):
            hit = evidence.truth == evidence.positive
            points = _by_score(evidence.probability[:, evidence.positive], hit, int(hit.sum()))
    elif run.has_truth and _holds_probabilities(scored):
        points = _by_threshold(scored)
    return Curve(points[0], points[1], (recall, precision))


def roc(scored: Scored) -> tuple[Floats, Floats] | None:
    evidence = scored.evidence
    if not isinstance(evidence, ClassificationEvidence):
        return None
    if evidence.probability is None or evidence.positive is None:
        return None
    scores = evidence.probability[:, evidence.positive]
    false, true = roc_curve(scores, evidence.truth == evidence.positive, evidence.fold)
    return (false, true) if len(false) else None


def confidences(scored: Scored) -> Confidences | None:
    evidence, marks = scored.evidence, scored.marks
    if not isinstance(evidence, DetectionEvidence) or evidence.score is None:
        return None
    counted, hit = evidence.outcome != IGNORED, evidence.outcome == HIT
    if not counted.any():
        return None
    distance = None
    if isinstance(marks, Boxes) and _are_transects(scored):
        along, outermost = marks.centres[evidence.row, 0], np.zeros(len(evidence))
        np.maximum.at(outermost, evidence.sample[hit], along[hit])
        distance = ratio(along, outermost[evidence.sample])[counted]
    return Confidences(evidence.score[counted], hit[counted], distance, evidence.threshold)


def _are_transects(scored: Scored) -> bool:
    """By the benchmark's word for its images. With no benchmark, by their shape."""
    if scored.evaluation.benchmark:
        return scored.evaluation.image_noun == "transect"
    return all(each.size and is_strip(*each.size) for each in scored.truth.samples)


def _by_score(score: Floats, hit: Bools, truths: int) -> Floats:
    order = np.argsort(-score, kind="stable")
    # No threshold can part tied scores.
    cuts = np.flatnonzero(np.diff(score[order], append=-np.inf))
    cuts = cuts[np.linspace(0, len(cuts) - 1, min(len(cuts), _MOST_POINTS)).astype(int)]
    hits = np.cumsum(hit[order])[cuts]
    return np.array([ratio(hits, truths), hits / (cuts + 1)])


def _holds_probabilities(scored: Scored) -> bool:
    if not isinstance(scored.marks, Masks) or scored.submission.kind == "labeller":
        return False
    return any(((x > 0) & (x < x.max())).any() for x in scored.marks.arrays if x is not None)


def _by_threshold(scored: Scored) -> Floats:
    each = [
        estimate(scored.evaluation.evaluate(scored.truth, scored.marks, float(threshold)), None)
        for threshold in _MASK_THRESHOLDS
    ]
    return np.array([[x[name].value for x in each] for name in ("recall", "precision")], float)
