"""A picture of a slice, with its boundaries, axes and regions."""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.filters import shrunk
from sclerobench.core.opencv import cv2
from sclerobench.measure.coral.axes import Colony
from sclerobench.measure.coral.chronology import AxisGrowth
from sclerobench.measure.coral.growth import RegionGrowth, SliceGrowth
from sclerobench.measure.coral.regions import Frame
from sclerobench.measure.overlays import FONT, draw_scale_bar, jpeg_bytes

# Okabe and Ito's colours, in OpenCV's order.
_BOUNDARY, _AXIS, _UNDIRECTED = (0, 159, 230), (233, 180, 86), (255, 255, 255)
_MEASURED, _REFUSED = (66, 228, 240), (167, 121, 204)


def draw_overlay(colony: Colony, frame: Frame, result: SliceGrowth) -> bytes:
    """Boundaries in orange, axes in blue or white, and numbered regions in yellow or pink."""
    picture = cv2.cvtColor(stretched(colony), cv2.COLOR_GRAY2BGR)
    draw_scale_bar(picture, frame.zoom, result.voxel_mm)
    weight = 1 + min(picture.shape[:2]) // 2500
    picture[cv2.dilate(colony.lines.astype(np.uint8), np.ones((weight, weight))) > 0] = _BOUNDARY
    for axis in result.chronology.axes:
        _draw_axis(picture, frame, axis, weight)
    for number, growth in enumerate(result.regions, start=1):
        _draw_region(picture, frame, growth, str(number), weight)
    return jpeg_bytes(picture)


def stretched(colony: Colony) -> Array:
    """The skeleton's own range of grey fills the picture's, so that bands show."""
    if colony.image is None:
        return np.zeros(colony.lines.shape, np.uint8)
    solid = shrunk(colony.image, 2)[shrunk(colony.air, 2) == 0]
    low, high = np.percentile(solid, [3, 99.8]).tolist()
    gain = 205 / max(high - low, 1e-9)
    grey = colony.image.astype(np.float32, copy=False)
    return cv2.addWeighted(grey, gain, grey, 0, 40 - gain * low, dtype=cv2.CV_8U)


def _draw_axis(picture: Array, frame: Frame, axis: AxisGrowth, weight: int) -> None:
    colour = _AXIS if axis.direction else _UNDIRECTED
    path = frame.to_picture(np.array(axis.points)).round().astype(np.int32)
    cv2.polylines(picture, [path], False, colour, weight, cv2.LINE_AA)
    points = frame.to_picture(np.array([each.point for each in axis.boundaries]))
    for point, boundary in zip(points.round().astype(int).tolist(), axis.boundaries, strict=True):
        cv2.circle(picture, point, 4 * weight, colour, -1, cv2.LINE_AA)
        if not boundary.seen:
            cv2.circle(picture, point, 3 * weight - 1, (0, 0, 0), -1, cv2.LINE_AA)
    _draw_name(picture, path[0 if axis.direction else len(path) // 2], axis.name, colour, weight)


def _draw_region(
    picture: Array, frame: Frame, growth: RegionGrowth, name: str, weight: int
) -> None:
    colour = _MEASURED if growth.years else _REFUSED
    strip = frame.placed(growth.region)
    corners = np.round(strip.corners).clip(-(2**14), 2**16).astype(np.int32)
    cv2.polylines(picture, [corners], True, colour, weight, cv2.LINE_AA)
    _draw_name(
        picture,
        (corners[1:3] if strip.directed else corners[:2]).mean(axis=0),
        name,
        colour,
        weight,
    )


def _draw_name(
    picture: Array, point: Array, name: str, colour: tuple[int, ...], weight: int
) -> None:
    x, y = np.clip(point, 12, np.array(picture.shape[1::-1]) - 12)
    font = (FONT, 0.45 * weight)
    (width, height), _ = cv2.getTextSize(name, *font, weight)
    axes = (max(9 * weight, width // 2 + 3), 9 * weight)
    cv2.ellipse(picture, (round(x), round(y)), axes, 0, 0, 360, colour, -1, cv2.LINE_AA)
    origin = (round(x - width / 2), round(y + height / 2))
    cv2.putText(picture, name, origin, *font, (0, 0, 0), weight, cv2.LINE_AA)
