"""ImageJ's ROIs, as regions to measure in or as boundaries that someone has traced."""

from pathlib import Path

import numpy as np
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.opencv import cv2
from sclerobench.datasets.adapters.imagej import read_rois
from sclerobench.measure.coral.regions import DEFAULT_WIDTH_PX, Region

ROI_SUFFIXES = frozenset({".roi", ".zip"})
_OPEN_LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE)
_CLOSED_LINES = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND)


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
