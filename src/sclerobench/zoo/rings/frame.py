"""A frame inside the image: the round field of an eyepiece, or the padding of an edited picture."""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2

_SIDE = 500
_FLAT = 0.02
"""As a share of the image's range of greys."""
_EXACT = 2.0
"""Pixels of the shrunk image. No scale's own outline is so close to a circle or a polygon."""
_MOST_CORNERS = 8


def inner_frame(grey: Array, white: float) -> Array | None:
    """The points of a circle or a polygon beyond which the image is blank, if there is one."""
    step = max(1, round(max(grey.shape) / _SIDE))
    small = cv2.medianBlur(grey[::step, ::step].astype(np.float32), 3)
    corners = small[[0, 0, -1, -1], [0, -1, 0, -1]]
    alike = np.abs(corners - corners[:, None]) <= _FLAT * white
    shown = np.abs(small - corners[alike.sum(axis=1).argmax()]) > _FLAT * white
    contours = cv2.findContours(shown.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not contours:
        return None
    hull = cv2.convexHull(largest := max(contours, key=cv2.contourArea))
    points = largest[:, 0]
    points = points[((points > 0) & (points < np.subtract(small.shape[::-1], 1))).all(axis=1)]
    if len(points) < 0.2 * min(small.shape):
        return None
    # Parts of the picture may be as grey as its padding, so some points lie inside the frame.
    polygon = cv2.approxPolyDP(hull, _EXACT, True)
    gaps = np.abs([cv2.pointPolygonTest(polygon, each, True) for each in points.tolist()])
    is_polygon = len(polygon) <= _MOST_CORNERS and np.median(gaps) < _EXACT / 2
    return (hull * step).astype(np.float32) if is_polygon or _is_circle(points) else None


def _is_circle(points: Array) -> bool:
    squares = (points.astype(float) ** 2).sum(axis=1)
    centre = np.linalg.lstsq(np.column_stack([2 * points, np.ones(len(points))]), squares)[0][:2]
    return bool(np.ptp(np.percentile(np.hypot(*(points - centre).T), [5, 95])) < _EXACT)
