"""Running a detector on a photograph of any size, whose objects may be of any one size.

The detector sees objects of about `BEST_SIZE` pixels best. The photograph is zoomed until its
objects are that large, and is then cut into tiles.
"""

import math
from collections.abc import Callable, Mapping, Sequence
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
_NEAR_ENOUGH, _NEAREST_ZOOM = 1.15, 4
_ALIKE = 0.4
"""In octaves: the spread of sizes that count as one."""
_SURE = 6
"""The power of a score in its vote, so that one clear egg outvotes the many blobs of a texture."""
_CUT_VOTE = 0.3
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

    Zooms are tried by halves, from one that shows objects of `smallest` pixels. Their clear boxes
    vote for the objects' size.
    """
    most = math.sqrt(_MOST_PIXELS / shape[0] / shape[1])
    usual = min(most, BEST_SIZE / smallest / 1.4)
    tried = {zoom: detect(zoom) for zoom in _zooms(usual, shape)}
    if not all(np.isfinite(each.scores).all() for each in tried.values()):
        return Detections.broken()
    if (size := _commonest_size(tried, shape)) is None:
        return tried[usual]
    best = min(most, BEST_SIZE / size)
    nearest = min(tried, key=lambda zoom: abs(math.log(zoom / best)))
    return tried[nearest] if 1 / _NEAR_ENOUGH < best / nearest < _NEAR_ENOUGH else detect(best)


def _zooms(usual: float, shape: Sequence[int]) -> list[float]:
    """All that are further than the usual one, and the nearer ones that cost little."""
    side = usual * max(shape[:2])
    furthest = min(0, math.ceil(math.log2(_SMALLEST_SIDE / side)))
    nearest = max(0, math.floor(math.log2(min(_CHEAP_SIDE / side, _NEAREST_ZOOM / usual))))
    return [usual * 2**n for n in range(furthest, nearest + 1)]


def _commonest_size(tried: Mapping[float, Detections], shape: Sequence[int]) -> float | None:
    """None if no box is clear."""
    octaves, votes = [], []
    for zoom, found in tried.items():
        sizes = box_sizes(found.xyxy).clip(1)
        # At the edge, the longer side says most about the whole object.
        cut = is_cut(found.xyxy, shape[1::-1])
        sizes[cut] = (found.xyxy[cut, 2:] - found.xyxy[cut, :2]).max(axis=1, initial=1)
        # An object shows at several zooms. Its one vote is shared between the two that suit it.
        off = np.log2(np.clip(BEST_SIZE / sizes, min(tried), max(tried)) / zoom)
        say = (
            (found.scores - _CLEAR).clip(0) ** _SURE
            * (1 - np.abs(off)).clip(0)
            * np.where(cut, _CUT_VOTE, 1)
        )
        # One egg may hold several droplets, so a large object has more say than a small one.
        votes.append((say * sizes)[say > 0])
        octaves.append(np.log2(sizes[say > 0]))
    octave, vote = np.concatenate(octaves), np.concatenate(votes)
    if not len(vote):
        return None
    places = np.arange(octave.min(), octave.max() + 0.1, 0.1)
    shares = vote * np.exp(-0.5 * ((places[:, None] - octave) / _ALIKE) ** 2)
    return float(2 ** np.average(octave, weights=shares[shares.sum(axis=1).argmax()]))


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
