"""Whether per-image values differ between strata."""

from collections.abc import Sequence

import numpy as np
import scipy

from sclerobench.core.arrays import Floats


def kruskal_wallis(values: Floats, strata: Sequence[str]) -> tuple[float, float] | None:
    """H, corrected for ties, and its p-value. Undefined values are left out.

    None unless there are two strata, one with two values, and the values are not all equal.
    Written out because importing scipy.stats takes longer than all of `bench score`.
    """
    known = np.isfinite(values)
    _, stratum, sizes = np.unique(
        np.asarray(strata, dtype=str)[known], return_inverse=True, return_counts=True
    )
    _, level, ties = np.unique(values[known], return_inverse=True, return_counts=True)
    if len(sizes) < 2 or sizes.max() < 2 or len(ties) < 2:
        return None
    ranks = (ties.cumsum() - (ties - 1) / 2)[level]
    centred = ranks - ranks.mean()
    between = (np.bincount(stratum, centred) ** 2 / sizes).sum()
    h = float(between / centred.var(ddof=1))
    return h, float(scipy.special.chdtrc(len(sizes) - 1, h))
