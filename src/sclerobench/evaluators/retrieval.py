"""How high a query's own individual comes among those of its gallery."""

import numpy as np

from sclerobench.core.arrays import Floats, Ints
from sclerobench.core.pairs import Pairs


def search_outcomes(searches: Pairs, individual: Ints) -> tuple[Floats, Floats, Floats]:
    """For each sample: the rank of its individual, its average precision, and the gallery's size.

    Individuals are ranked by their best image. A tie counts against the model, so that one which
    gives every pair the same score earns nothing. NaN where a sample has no match to find.
    """
    rank, average_precision, candidates = np.full((3, len(individual)), np.nan)
    for query, rows in searches.by_first():
        score, whose = searches.score[rows], individual[searches.second[rows]]
        own = score[whose == individual[query]]
        if len(own):
            rank[query] = len(np.unique(whose[score >= own.max()]))
            found, returned = ((each >= own[:, None]).sum(axis=1) for each in (own, score))
            average_precision[query] = np.mean(found / returned)
            candidates[query] = len(np.unique(whose))
    return rank, average_precision, candidates
