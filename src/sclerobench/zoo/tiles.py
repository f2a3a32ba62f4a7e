"""Running a detector on a photograph of any size, whose objects may be of any one size.

The detector sees objects of about `BEST_SIZE` pixels best. The photograph is zoomed until its
objects are that large, and is then cut into tiles.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.zoo.model import Detections

BEST_SIZE = 32
_CHEAP_SIDE, _SMALLEST_SIDE = 320, 48
_MOST_PIXELS = 2**27
_CLEAR = 0.4
"""The score from which a box has a say in the zoom."""
_NEAR_ENOUGH, _MOST_NEARER = 1.2, 1.8
_EDGE = 0.05
"""How near to the frame a box that it cuts may end, as a share of the box's size."""


def box_sizes(xyxy: Floats) -> Floats:
    """The side of a square of each box's area."""
    sizes: Floats = np.sqrt((xyxy[:, 2:] - xyxy[:, :2]).clip(0).prod(axis=1))
    return sizes


def is_cut(xyxy: Floats, size: Sequence[int]) -> Bools:
    """Whether each box reaches the edge of an image of this width and height."""
    gaps = np.hstack([xyxy[:, :2], np.subtract(size, xyxy[:, 2:])])
    cut: Bools = gaps.min(axis=1, initial=np.inf) <= _EDGE * box_sizes(xyxy)
    return cut


def usual_sizes(boxes: Boxes) -> Floats:
    """Each image's median size of whole object. One that has none gets the median of the others."""
    sizes, found = box_sizes(boxes.xyxy), np.full(len(boxes.samples), np.nan)
    for index, rows in enumerate(boxes.rows_by_sample()):
        frame = boxes.samples[index].size or (2**31, 2**31)
        if len(whole := rows[~is_cut(boxes.xyxy[rows], frame)]):
            found[index] = np.median(sizes[whole])
    known = next((each for each in (found[~np.isnan(found)], sizes) if len(each)), [BEST_SIZE])
    return np.where(np.isnan(found), np.median(known), found)


def at_best_zoom(
    detect: Callable[[float], Detections], shape: Sequence[int], smallest: float
) -> Detections:
    """What `detect` finds at the zoom that suits the objects in an image of this shape.

    Zooms are tried by halves, from one that shows objects of `smallest` pixels. The one with the
    most clear boxes gives the objects' size.
    """
    most = math.sqrt(_MOST_PIXELS / shape[0] / shape[1])
    tried = {zoom: detect(zoom) for zoom in _zooms(min(most, BEST_SIZE / smallest / 1.4), shape)}
    if not all(np.isfinite(each.scores).all() for each in tried.values()):
        return Detections.broken()
    # One egg may hold several droplets, so a large object has more say than a small one.
    zoom = max(tried, key=lambda zoom: _support(tried[zoom]) / zoom)
    found = tried[zoom]
    whole = found.xyxy[(found.scores >= _CLEAR) & ~is_cut(found.xyxy, shape[1::-1])]
    best = BEST_SIZE / float(np.median(box_sizes(whole))) if len(whole) else zoom
    # Far nearer than any zoom that was tried, the holes of a mesh begin to look like eggs.
    if 1 / _NEAR_ENOUGH < best / zoom < _NEAR_ENOUGH or best > min(most, _MOST_NEARER * zoom):
        return found
    return detect(best)


def _zooms(usual: float, shape: Sequence[int]) -> Iterator[float]:
    """The usual one comes first, so it wins where nothing is clear. Cheap nearer ones come last."""
    side = usual * max(shape[:2])
    yield usual
    yield from (usual / 2**n for n in range(1, 1 + math.floor(math.log2(side / _SMALLEST_SIDE))))
    yield from (usual * 2**n for n in range(1, 1 + math.floor(math.log2(_CHEAP_SIDE / side))))


def _support(found: Detections) -> float:
    return float(((found.scores - _CLEAR).clip(0) ** 4).sum())


def in_tiles(
    detect: Callable[[Array], Detections], image: Array, side: int, margin: int
) -> Detections:
    """Each tile is seen with a margin about it, and keeps the objects whose centres lie in it."""
    parts = []
    for top, left in product(*(range(0, length, side) for length in image.shape[:2])):
        x, y = max(0, left - margin), max(0, top - margin)
        found = detect(image[y : top + side + margin, x : left + side + margin])
        xyxy = found.xyxy + np.array([x, y, x, y])
        centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2 - (left, top)
        # So written that the NaN of damaged weights stays.
        kept = ~((centres < 0) | (centres >= side)).any(axis=1)
        parts.append((xyxy[kept], found.scores[kept]))
    xyxy, scores = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-scores, kind="stable")
    return Detections(xyxy[order], scores[order])
