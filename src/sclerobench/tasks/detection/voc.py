"""The PASCAL VOC protocol, as in the toolkit of Padilla et al. that the circuli paper used."""

import numpy as np

from sclerobench.core.errors import InputError
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.evidence import DetectionEvidence
from sclerobench.tasks.detection.matching import (
    UNMATCHED,
    flags,
    match_in_rank_order,
    overlapping_pairs,
    ranking,
    require_areas,
)

EVIDENCE = DetectionEvidence


def evaluate(
    truth: Boxes,
    predicted: Boxes,
    *,
    threshold: float | None,
    iou: float = 0.5,
    inclusive_pixels: bool = True,
    recall_levels: int | None = None,
) -> DetectionEvidence:
    """Each detection claims the truth that it overlaps most, and has no second choice."""
    if not 0 < iou <= 1:
        raise InputError(f"An IoU threshold must be above 0 and at most 1, not {iou}.")
    require_areas(truth, predicted)
    crowd = flags(truth.crowd, len(truth))
    counted = ~truth.uncounted
    order = ranking(predicted)
    pairs = overlapping_pairs(truth, predicted, iou, inclusive=inclusive_pixels)
    in_crowd, pairs = pairs.take(crowd[pairs.truth]), pairs.take(~crowd[pairs.truth])

    best_fit = np.zeros(len(predicted))
    np.maximum.at(best_fit, pairs.predicted, pairs.fit)
    pairs = pairs.take(pairs.fit == best_fit[pairs.predicted])
    choice = np.full(len(predicted), len(truth))
    np.minimum.at(choice, pairs.predicted, pairs.truth)
    claimant = np.flatnonzero(choice[order] < len(truth))
    match = match_in_rank_order(claimant, choice[order[claimant]], len(order), ~counted)

    absorbed_by = np.full(len(predicted), UNMATCHED)
    absorbed_by[in_crowd.predicted] = in_crowd.truth
    return DetectionEvidence.from_matches(
        truth,
        predicted,
        order,
        np.where(match == UNMATCHED, absorbed_by[order], match),
        counted,
        threshold=threshold,
        ap_name="ap50" if iou == 0.5 else "ap",
        recall_levels=recall_levels,
    )
