"""Between a measured slice and the reading page: an axis goes there, and year marks come back."""

import math

import numpy as np
from msgspec.structs import replace

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.readings import Marking
from sclerobench.datasets.transects import along_line, cut_along
from sclerobench.measure.coral.chronology import AxisGrowth
from sclerobench.measure.coral.growth import CoralFlag, RegionGrowth, SliceGrowth, Year
from sclerobench.measure.coral.regions import DEFAULT_WIDTH_PX, Region

BY_HAND = "read"
"""The name of the region that a reader's line becomes."""
_STRAY_PX = 4
_FINE_STEP = 0.5


def as_marking(result: SliceGrowth, size: tuple[int, int]) -> Marking | None:
    """The axis with the longest sure count, from its inner end outwards."""
    axis = max(result.chronology.axes, key=_merit, default=None)
    if axis is None or len(axis.boundaries) < 2:
        return None
    # The page counts from a pixel's corner, and the axes from its middle.
    points = np.array([each.point for each in axis.boundaries], np.float32)[::-1] + 0.5
    ends = (1.5 * points[[0, -1]] - 0.5 * points[[1, -2]]).clip(0, size).astype(np.float32)
    corners = cv2.approxPolyDP(np.vstack([ends[0], points, ends[1]]), _STRAY_PX, closed=False)
    line = corners.reshape(-1, 2).astype(float).round(2)
    drawn = Marking(line=tuple(map(tuple, line.tolist())), width=DEFAULT_WIDTH_PX)
    steps = np.arange(0, drawn.length, _FINE_STEP)
    course = along_line(line, steps)
    places = [float(steps[np.hypot(*(course - each).T).argmin()]) for each in points]
    year_end = axis.years[0].depth_px if axis.years else 0
    first = np.argmin([abs(each.depth_px - year_end) for each in axis.boundaries])
    return _with_marks(drawn, places, places[::-1][first % 2 :: 2])


def _merit(axis: AxisGrowth) -> tuple[int, float]:
    """A line that wanders is longer than the growth that it crosses."""
    points = [each.point for each in axis.boundaries]
    length = sum(map(math.dist, points, points[1:]))
    return axis.counted, math.dist(points[0], points[-1]) / length if length else 0


def marked_along(boundaries: Array, drawn: Marking) -> Marking:
    """Where a line crosses a mask's boundaries. Every second one from its end starts a year."""
    # Three rows, or the line could slip between two pixels that touch at a corner.
    crossed = cut_along((boundaries > 0) * np.uint8(255), drawn.line, 3).max(axis=0) > 64
    changes = np.flatnonzero(np.diff(crossed, prepend=False, append=False))
    places = changes.reshape(-1, 2).mean(axis=1).tolist()
    return _with_marks(drawn, places, places[::-2])


def _with_marks(drawn: Marking, boundaries: list[float], years: list[float]) -> Marking:
    circuli, annuli = tuple(sorted(set(boundaries))), tuple(sorted(set(years)))
    scores, age = (1.0,) * len(circuli), len(annuli) or None
    return replace(drawn, circuli=circuli, scores=scores, annuli=annuli, age=age)


def with_reading(result: SliceGrowth, marking: Marking) -> SliceGrowth:
    """The reader's count, and a region whose years run from one of their marks to the next."""
    if marking.mm_per_pixel and result.stretch == (1, 1):
        flags = tuple(each for each in result.flags if each != CoralFlag.DOUBTFUL_VOXEL)
        result = replace(result, voxel_mm=marking.mm_per_pixel, flags=flags)
    result = replace(result, years_read=marking.checked_age)
    if len(marks := marking.checked_annuli or ()) < 2:
        return result
    line = np.array(marking.line)
    # Along the line, in the square pixels that the voxel size is given for.
    shown, true = (
        np.cumsum([0, *np.hypot(*(np.diff(line, axis=0) * sides).T)])
        for sides in ((1, 1), result.stretch)
    )
    lengths = np.diff(np.interp(marks, shown, true))[::-1].tolist()
    start, end = map(tuple, (line[[0, -1]] - 0.5).tolist())
    # Only a mark on the surface says which end is the younger.
    region = Region(BY_HAND, start, end, marking.width, marking.checked_edge is not None)
    count = len(marking.checked_circuli or marks)
    read = RegionGrowth(region, count, tuple(Year(x, None) for x in lengths), by_person=True)
    others = (each for each in result.regions if each.region.name != BY_HAND)
    left = tuple(each for each in result.flags if each != CoralFlag.NO_REGION)
    return replace(result, regions=(read, *others), flags=left)
