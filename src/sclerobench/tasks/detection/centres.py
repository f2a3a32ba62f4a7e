"""Circuli that a reader marked with one click each, so that they have a place but no box."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.tasks.detection.annotations import Boxes, Shape

_USUAL_BOX = 0.62
"""The width of a detector's usual box, as a share of the strip's."""


def boxes_around(distances: Sequence[float], strip_width: int) -> Floats:
    """Shape (n, 4). They are narrower where the circuli lie close, as a labeller's are."""
    usual = _USUAL_BOX * strip_width
    gaps = np.diff(distances, prepend=-np.inf, append=np.inf)
    nearest = np.clip(np.minimum(gaps[:-1], gaps[1:]), usual / 4, 2 * usual)
    half, rows = np.sqrt(usual * nearest).round(1) / 2, np.ones(len(distances))
    return np.column_stack([distances - half, 0 * rows, distances + half, strip_width * rows])


def sized_like(truth: Boxes, marks: Boxes) -> Boxes:
    """Where the truth has only centres, each mark takes the size of the nearest true box.

    Otherwise a model would lose for its own widths, while two readers share ours.
    """
    if truth.shape is None or not (truth.shape == Shape.CENTRE).all():
        return marks
    xyxy, ours, theirs = marks.xyxy.copy(), truth.centres[:, 0], marks.centres[:, 0]
    for true, rows in zip(truth.rows_by_sample(), marks.rows_by_sample(), strict=True):
        if len(true):
            nearest = true[np.abs(theirs[rows, None] - ours[true]).argmin(axis=1)]
            xyxy[rows] = truth.xyxy[nearest] + np.outer(theirs[rows] - ours[nearest], [1, 0, 1, 0])
    return replace(marks, xyxy=xyxy, box_area=None)
