"""Places on a slice: the rectangles in which growth is measured, its scale, and ImageJ's ROIs."""

import math
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from sclerobench.core.arrays import Array, Floats
from sclerobench.core.errors import InputError
from sclerobench.core.opencv import cv2
from sclerobench.datasets.adapters.imagej import read_rois

Point = tuple[float, float]
DrawnAxis = tuple[str, tuple[Point, ...]]
DEFAULT_WIDTH_PX = 40
ROI_SUFFIXES = frozenset({".roi", ".zip"})
_OPEN_LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE)
_CLOSED_LINES = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND)


class Region(msgspec.Struct, frozen=True):
    """A strip along the direction of growth. Points are (x, y) in pixels."""

    name: str
    start: Point
    end: Point
    """The younger end, from which years are counted back."""
    width: float = DEFAULT_WIDTH_PX
    directed: bool = True
    """False where either end may be the younger."""

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def axes(self) -> Floats:
        """Unit vectors along the strip and across it, as rows."""
        x, y = np.subtract(self.end, self.start) / self.length
        return np.array([[x, y], [-y, x]])

    @property
    def corners(self) -> Floats:
        side = self.axes[1] * self.width / 2
        return np.array([self.start - side, self.end - side, self.end + side, self.start + side])

    def pixels(self, shape: tuple[int, ...]) -> tuple[tuple[Array, Array], Floats]:
        """The rows and columns inside the strip, and for each its place (along, across)."""
        left, top = np.clip(np.floor(self.corners.min(axis=0)), 0, shape[::-1]).astype(int)
        right, bottom = np.clip(np.ceil(self.corners.max(axis=0)) + 1, 0, shape[::-1]).astype(int)
        rows, columns = np.mgrid[top:bottom, left:right].reshape(2, -1)
        # Rounding keeps the pixels that lie exactly on an edge.
        places = ((np.column_stack([columns, rows]) - self.start) @ self.axes.T).round(6)
        along, across = places.T
        inside = (along >= 0) & (along <= self.length) & (np.abs(across) <= self.width / 2)
        return (rows[inside], columns[inside]), places[inside]


class Frame(NamedTuple):
    """From an image as given to the picture that is measured, whose pixels are square."""

    zoom: float = 1.0
    stretch: tuple[float, float] = (1.0, 1.0)
    """A pixel's width and height, over the shorter of the two."""

    def to_picture(self, points: Floats) -> Floats:
        return np.asarray((points + 0.5) * self.zoom * self.stretch - 0.5)

    def to_image(self, points: Floats) -> Floats:
        return np.asarray((points + 0.5) / self.zoom / self.stretch - 0.5)

    def placed(self, region: Region) -> Region:
        start, end = map(tuple, self.to_picture(np.array([region.start, region.end])).tolist())
        return Region(region.name, start, end, region.width * self.zoom, region.directed)

    def as_given(self, region: Region) -> Region:
        points = self.to_image(np.array([region.start, region.end])).round(2)
        start, end = map(tuple, points.tolist())
        return Region(region.name, start, end, round(region.width / self.zoom, 2), region.directed)

    def resized(self, image: Array) -> Array:
        if self == Frame():
            return image
        across, down = (self.zoom * side for side in self.stretch)
        method = cv2.INTER_AREA if self.zoom < 1 else cv2.INTER_LINEAR
        return cv2.resize(image.astype(np.float32), None, fx=across, fy=down, interpolation=method)


def rois_on(path: Path, positions: range | None) -> list[ImagejRoi]:
    """Given places in a stack, the ROIs that were drawn there or on no slice in particular."""
    return [
        roi
        for roi in read_rois(path)
        if positions is None or (roi.z_position or roi.position) in (0, *positions)
    ]


def as_region(roi: ImagejRoi, path: Path) -> Region:
    """A straight line with its width, a rotated rectangle, or a rectangle along its longer side."""
    name = roi.name or path.stem
    if roi.subtype == ROI_SUBTYPE.ROTATED_RECT:
        axis = Region(name, (roi.x1, roi.y1), (roi.x2, roi.y2))
        return Region(name, axis.start, axis.end, float(np.ptp(roi.coordinates() @ axis.axes[1])))
    if roi.roitype == ROI_TYPE.LINE:
        stroke = roi.float_stroke_width or roi.stroke_width
        width = stroke if stroke > 1 else DEFAULT_WIDTH_PX
        return Region(name, (roi.x1, roi.y1), (roi.x2, roi.y2), width)
    if roi.roitype == ROI_TYPE.RECT and not roi.composite:
        left, top, right, bottom = roi.left - 0.5, roi.top - 0.5, roi.right - 0.5, roi.bottom - 0.5
        x, y = (left + right) / 2, (top + bottom) / 2
        if right - left > bottom - top:
            return Region(name, (left, y), (right, y), bottom - top)
        return Region(name, (x, top), (x, bottom), right - left)
    raise InputError(
        f"{path}: '{name}' is a {roi.roitype.name.lower()}. A region is a straight line or a "
        "rectangle. Traced boundaries go to --boundaries."
    )


def as_axis(roi: ImagejRoi, path: Path) -> DrawnAxis:
    if roi.roitype not in _OPEN_LINES:
        raise InputError(
            f"{path}: '{roi.name}' is a {roi.roitype.name.lower()}. An axis is a straight, "
            "segmented or freehand line."
        )
    return roi.name or path.stem, tuple(map(tuple, np.asarray(roi.coordinates()).tolist()))


def as_mask(rois: list[ImagejRoi], shape: tuple[int, ...], path: Path) -> Array:
    """The ROIs' lines, in white on black."""
    mask = np.zeros(shape, np.uint8)
    for roi in rois:
        if roi.roitype not in (*_OPEN_LINES, *_CLOSED_LINES):
            raise InputError(
                f"{path}: '{roi.name}' is a {roi.roitype.name.lower()}, not a traced line. "
                "Regions go to --regions."
            )
        points = np.round(roi.coordinates()).astype(np.int32)
        cv2.polylines(mask, [points], roi.roitype in _CLOSED_LINES, (255,))
    return mask
