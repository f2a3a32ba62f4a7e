"""Settling which prediction takes which truth, for all images at once."""

import numpy as np

from sclerobench.core.arrays import Bools, Ints
from sclerobench.core.boxes import Boxes, Shape
from sclerobench.core.errors import InputError

UNMATCHED = -1


def ranking(predicted: Boxes) -> Ints:
    """Rows from the highest score down. Ties, and marks with no score, stay in row order."""
    if predicted.score is None:
        return np.arange(len(predicted))
    return np.argsort(-predicted.score, kind="stable")


def match_in_rank_order(claimant: Ints, wanted: Ints, count: int, unlimited: Bools) -> Ints:
    """For each of `count` ranks, the truth that it takes, or UNMATCHED.

    The pairs (claimant, wanted) come sorted by rank, and within a rank by preference. The
    result is that of letting each rank in turn take its best free truth; `unlimited` truths
    never fill. All ranks claim at once and those outranked move on, which ends in that result.
    """
    taken = np.full(count, UNMATCHED)
    holder = np.full(len(unlimited), count)
    held_pair = np.zeros(len(unlimited), dtype=np.int64)
    has_next = np.append(claimant[1:] == claimant[:-1], False)
    claims = np.flatnonzero(np.diff(claimant, prepend=-1))
    while len(claims):
        rank, truth = claimant[claims], wanted[claims]
        before = holder[truth]
        np.minimum.at(holder, truth, rank)
        won = holder[truth] == rank
        ousted = held_pair[truth[won & (before < count) & ~unlimited[truth]]]
        held_pair[truth[won]] = claims[won]
        won |= unlimited[truth]
        taken[rank[won]] = truth[won]
        taken[claimant[ousted]] = UNMATCHED
        lost = np.concatenate([claims[~won], ousted])
        claims = lost[has_next[lost]] + 1
    return taken


def require_areas(truth: Boxes, predicted: Boxes) -> None:
    """Refuse points and lines, which overlap nothing and so would all count as misses."""
    for side, boxes in (("truth", truth), ("predictions", predicted)):
        if boxes.shape is not None and np.isin(boxes.shape, (Shape.POINT, Shape.LINE)).any():
            raise InputError(
                f"Points or lines in the {side} cannot be scored by overlap. "
                "Score them by distance, with --evaluator points."
            )
