"""Linear extension: the distance from a boundary to the next but one, as in Rutterford et al.

A boundary is an (n, 2) array of its pixels' places in a region: along it, and across it.
"""

import numpy as np

from sclerobench.core.arrays import Bools, Floats
from sclerobench.core.filters import blurred, steepest_direction
from sclerobench.core.opencv import cv2
from sclerobench.measure.coral.regions import Region

FEWEST_BOUNDARIES = 3
_FEWEST_PIXELS = 10
_MOST_TILT = np.radians(60)
_MARGIN_PX = 8
_FORK_PX = 6
_MOST_POINTS = 2000


def boundaries_in(lines: Bools, region: Region) -> list[Floats]:
    """The lines that cross a region, youngest first, with broken ones joined."""
    (rows, columns), places = region.pixels(lines.shape)
    on_line = lines[rows, columns]
    if not on_line.any():
        return []
    places, rows, columns = places[on_line], rows[on_line], columns[on_line]
    top, left = max(rows.min() - _MARGIN_PX, 0), max(columns.min() - _MARGIN_PX, 0)
    window = lines[top : rows.max() + _MARGIN_PX, left : columns.max() + _MARGIN_PX]
    rows, columns = rows - top, columns - left
    # What runs along the region is a corallite wall or a bridge between two boundaries.
    normal = steepest_direction(blurred(window, 1), 2)[rows, columns]
    crosses = np.abs(region.axes[0] @ [np.cos(normal), np.sin(normal)]) > np.cos(_MOST_TILT)
    clipped = np.zeros(window.shape, np.uint8)
    clipped[rows, columns] = crosses
    labels = cv2.connectedComponents(clipped)[1][rows, columns]
    sizes = np.bincount(labels, weights=crosses)
    joined = _joined([_side_to_side(places[labels == each]) for each in np.flatnonzero(sizes >= 3)])
    long = [each for each in joined if len(each) >= min(_FEWEST_PIXELS, 0.6 * region.width)]
    return sorted(long, key=lambda each: -float(each[:, 0].mean()))


def _side_to_side(places: Floats) -> Floats:
    return places[np.argsort(places[:, 1], kind="stable")]


def span(boundary: Floats) -> float:
    """How much of the region's width a boundary covers."""
    return float(np.ptp(boundary[:, 1]))


def _joined(pieces: list[Floats]) -> list[Floats]:
    """Counting both halves of a broken line would turn every later year into a half."""
    whole: list[Floats] = []
    for piece in sorted(pieces, key=lambda each: float(each[0, 1])):
        jumps = [_jump(each, piece) for each in whole]
        if min(jumps, default=np.inf) < np.inf:
            nearest = int(np.argmin(jumps))
            whole[nearest] = _side_to_side(np.concatenate([whole[nearest], piece]))
        else:
            whole.append(piece)
    return whole


def _jump(line: Floats, piece: Floats) -> float:
    """How far a piece starts from the line that it carries on; infinite if it is another line."""
    gap = piece[0, 1] - line[-1, 1]
    jump = abs(piece[0, 0] - np.interp(piece[0, 1], line[:, 1], line[:, 0]))
    # Two ends may pass each other, but lines that run side by side bound a narrow band.
    side_by_side = -gap > max(span(line), span(piece)) / 2
    near = jump <= np.clip(5 + gap / 2, 7, 9)
    return float(jump) if near and not side_by_side else np.inf


def is_tangled(boundary: Floats) -> bool:
    """Whether a line forks or has merged with another, so that it cannot count as one."""
    lane = np.round(boundary[:, 1] - boundary[:, 1].min()).astype(np.intp)
    first, last = np.full(lane.max() + 1, np.inf), np.full(lane.max() + 1, -np.inf)
    np.minimum.at(first, lane, boundary[:, 0])
    np.maximum.at(last, lane, boundary[:, 0])
    return bool(np.mean(last - first > _FORK_PX) > 0.25)


def distances(younger: Floats, older: Floats) -> Floats:
    """From each pixel of one boundary to the nearest pixel of the other.

    A pixel that lies beyond the other's end is left out: its distance would be a diagonal.
    """
    younger = younger[:: 1 + len(younger) // _MOST_POINTS]
    apart = np.hypot(*(younger.T[:, :, None] - older.T[:, None, :]))
    nearest = apart.min(axis=1)
    facing = np.minimum(apart[:, 0], apart[:, -1]) > nearest
    kept: Floats = nearest[facing] if facing.any() else nearest[[nearest.argmin()]]
    return kept


def between(places: Floats, younger: Floats, older: Floats) -> Bools:
    """Which places of a region lie between two of its boundaries."""
    top, bottom = (np.interp(places[:, 1], each[:, 1], each[:, 0]) for each in (younger, older))
    inside: Bools = (places[:, 0] > bottom) & (places[:, 0] <= top)
    return inside
