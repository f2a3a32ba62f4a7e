"""Linear extension: the distance from a boundary to the next but one, as in Rutterford et al.

A boundary is an (n, 2) array of its pixels' places in a region: along it, and across it.
"""

import numpy as np

from sclerobench.core.arrays import Bools, Floats
from sclerobench.core.opencv import cv2
from sclerobench.measure.coral.regions import Region

FEWEST_BOUNDARIES = 3
_FEWEST_PIXELS = 10
_STEEPEST = 2.5
_FORK_PX = 6
_MOST_POINTS = 2000


def boundaries_in(lines: Bools, region: Region) -> list[Floats]:
    """The lines that cross a region, youngest first, with broken ones joined."""
    (rows, columns), places = region.pixels(lines.shape)
    on_line = lines[rows, columns]
    if not on_line.any():
        return []
    places, rows, columns = places[on_line], rows[on_line], columns[on_line]
    rows, columns = rows - rows.min(), columns - columns.min()
    clipped = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
    clipped[rows, columns] = 1
    labels = cv2.connectedComponents(clipped)[1][rows, columns]
    pieces = [places[labels == each] for each in np.flatnonzero(np.bincount(labels) >= 3)]
    joined = _joined([piece[np.argsort(piece[:, 1], kind="stable")] for piece in pieces])
    crossing = [
        each
        for each in joined
        if len(each) >= min(_FEWEST_PIXELS, 0.6 * region.width)
        and (np.ptp(each[:, 0]) <= _STEEPEST * span(each) or span(each) >= region.width / 2)
    ]
    return sorted(crossing, key=lambda each: -float(each[:, 0].mean()))


def span(boundary: Floats) -> float:
    """How much of the region's width a boundary covers."""
    return float(np.ptp(boundary[:, 1]))


def _joined(pieces: list[Floats]) -> list[Floats]:
    """Counting both halves of a broken line would turn every later year into a half."""
    whole: list[Floats] = []
    for piece in sorted(pieces, key=lambda each: float(each[0, 1])):
        steps = np.array([piece[0] - each[-1] for each in whole]).reshape(-1, 2)
        offset, gap = np.abs(steps[:, 0]), steps[:, 1]
        continues = (gap >= -3) & (offset <= np.minimum(5 + gap / 2, 9))
        if continues.any():
            nearest = int(np.where(continues, offset, np.inf).argmin())
            whole[nearest] = np.concatenate([whole[nearest], piece])
        else:
            whole.append(piece)
    return whole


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
