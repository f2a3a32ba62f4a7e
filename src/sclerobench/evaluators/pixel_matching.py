"""Pairing the pixels of two sets of lines."""

import numpy as np

from sclerobench.core.arrays import Array, Ints


def matched_pixels(truth: Ints, predicted: Ints, tolerance: float) -> int:
    """The most pairs within `tolerance` that can be formed with no pixel used twice.

    Each argument has one (row, column) a pixel. Distance is Euclidean, and the limit counts.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow
    from scipy.spatial import KDTree

    if not len(truth) or not len(predicted):
        return 0
    near = KDTree(truth).sparse_distance_matrix(KDTree(predicted), tolerance, output_type="ndarray")
    # A unit flow from a source through truth and prediction to a sink is a matching. SciPy's
    # Dinic solver stays fast on the long chains that lines make.
    source = len(truth) + len(predicted)
    left, right = np.arange(len(truth)), np.arange(len(truth), source)
    tails = np.concatenate([np.full_like(left, source), near["i"], right])
    heads = np.concatenate([left, near["j"] + len(truth), np.full_like(right, source + 1)])
    graph = csr_array(
        (np.ones(len(tails), np.int32), (tails.astype(np.int32), heads.astype(np.int32))),
        shape=(source + 2, source + 2),
    )
    return int(maximum_flow(graph, source, source + 1).flow_value)


def nearest_distances(points: Ints, others: Ints) -> Array:
    """From each of `points` to the nearest of `others`, which must not be empty."""
    from scipy.spatial import KDTree

    distances: Array = KDTree(others).query(points)[0]
    return distances
