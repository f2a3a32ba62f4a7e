"""The places on a leaderboard that the paired intervals leave open."""

import math
from collections.abc import Sequence
from itertools import combinations

from sclerobench.core.evidence import Evidence
from sclerobench.stats.estimates import TAIL, Resampled
from sclerobench.stats.losses import paired_loss
from sclerobench.stats.verdicts import ROUNDING


def rank_ranges(
    evidences: Sequence[Evidence], specimens: Sequence[str] | None, metric: str
) -> list[tuple[int, int] | None]:
    """Each contender's best and worst place, from 1, on the same samples.

    One is placed above another only where their paired 95% interval excludes zero.
    None for an undefined value, and for all under five specimens.
    """
    resampled = [Resampled.of(evidence, specimens) for evidence in evidences]
    ranked = [
        index
        for index, each in enumerate(resampled)
        if each.grouping.gives_intervals
        and metric in each.rows
        and math.isfinite(each.value(metric))
    ]
    best, worst = dict.fromkeys(ranked, 1), dict.fromkeys(ranked, len(ranked))
    for first, second in combinations(ranked, 2):
        least, most = paired_loss(resampled[first], resampled[second], metric).bounds(TAIL)
        if least > ROUNDING or most < -ROUNDING:
            winner, loser = (first, second) if least > ROUNDING else (second, first)
            best[loser] += 1
            worst[winner] -= 1
    return [(best[each], worst[each]) if each in best else None for each in range(len(evidences))]
