"""Scoring boundary lines: Otsu's threshold, Zhang's thinning, then pixels paired one to one."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats, Ints, ratio
from sclerobench.core.errors import InputError
from sclerobench.core.evidence import Evidence, Metric
from sclerobench.tasks.segmentation.annotations import Masks, binarised, thinned

NEAR_PX, FAR_PX = 2, 4
_COLUMNS = ("truth", "predicted", "near", "far", "distance", "overlap", "areas")


@dataclass(frozen=True, eq=False)
class BoundaryEvidence(Evidence):
    """Sums of pixels for each image. A metric pools the pixels of the images that it covers."""

    METRICS: ClassVar[dict[str, Metric]] = {
        "boundary_f": Metric("F at 2 px", "higher"),
        "precision": Metric("Precision", "higher"),
        "recall": Metric("Recall", "higher"),
        "boundary_f_4px": Metric("F at 4 px", "higher"),
        "precision_4px": Metric("Precision at 4 px", "higher"),
        "recall_4px": Metric("Recall at 4 px", "higher"),
        "mean_distance": Metric("Distance, px", "lower", high=math.inf, decimals=2),
        "dice": Metric("Dice", "higher"),
        "iou": Metric("IoU", "higher"),
        "tp": Metric.count("TP", "higher"),
        "fp": Metric.count("FP", "lower"),
        "fn": Metric.count("FN", "lower"),
    }

    sums: Floats
    """One row an image: thinned pixels of truth and of prediction, pairs within 2 and 4 px,
    summed distances both ways, and before thinning, pixels in common and both areas together."""

    def __len__(self) -> int:
        return len(self.sums)

    def reduce(self, groups: Ints, weights: Floats) -> dict[str, Floats]:
        by_group = np.zeros((weights.shape[1], len(_COLUMNS)))
        np.add.at(by_group, groups, self.sums)
        return _metrics(weights @ by_group)

    def totals(self) -> dict[str, float]:
        truth, predicted, near = (int(total) for total in self.sums[:, :3].sum(axis=0))
        return {"tp": near, "fp": predicted - near, "fn": truth - near}

    def per_sample(self) -> dict[str, Floats]:
        return _metrics(self.sums)

    def select(self, samples: Ints) -> Self:
        return type(self)(self.sums[samples])


EVIDENCE = BoundaryEvidence


def evaluate(truth: Masks, predicted: Masks, *, threshold: float | None) -> BoundaryEvidence:
    """A threshold, from 0 to 1, takes the place of Otsu's. A missing prediction is an empty one."""
    rows = []
    for index, sample in enumerate(truth.samples):
        label, output = truth.arrays[index], predicted.arrays[index]
        if label is None:
            raise InputError(f"{sample.id}: the truth has no mask for this image.")
        if output is not None and output.shape != label.shape:
            raise InputError(
                f"{sample.id}: the prediction is {_size(output)} px, but the truth is "
                f"{_size(label)}. Both must be the size of the image."
            )
        drawn, counted = truth.boundaries(index)
        found = np.zeros_like(drawn)
        if output is not None:
            found = binarised(predicted.labelled(index)[0], threshold, counted)
        rows.append(_image_sums(drawn, found))
    return BoundaryEvidence(np.array(rows, dtype=np.float64).reshape(-1, len(_COLUMNS)))


def _size(mask: Array) -> str:
    return "x".join(map(str, reversed(mask.shape)))


def _image_sums(drawn: Bools, found: Bools) -> list[float]:
    truth, predicted = np.argwhere(thinned(drawn)), np.argwhere(thinned(found))
    if len(truth) and len(predicted):
        distance = nearest_distances(truth, predicted).sum()
        distance += nearest_distances(predicted, truth).sum()
    else:
        # Leaving such an image out would reward a model for drawing nothing on the hard ones.
        distance = (len(truth) + len(predicted)) * math.hypot(*drawn.shape)
    return [
        len(truth),
        len(predicted),
        matched_pixels(truth, predicted, NEAR_PX),
        matched_pixels(truth, predicted, FAR_PX),
        distance,
        int((drawn & found).sum()),
        int(drawn.sum() + found.sum()),
    ]


def _metrics(sums: Floats) -> dict[str, Floats]:
    truth, predicted, near, far, distance, overlap, areas = sums.T
    return {
        "boundary_f": ratio(2 * near, truth + predicted),
        "precision": ratio(near, predicted),
        "recall": ratio(near, truth),
        "boundary_f_4px": ratio(2 * far, truth + predicted),
        "precision_4px": ratio(far, predicted),
        "recall_4px": ratio(far, truth),
        "mean_distance": ratio(distance, truth + predicted),
        "dice": ratio(2 * overlap, areas),
        "iou": ratio(overlap, areas - overlap),
    }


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
