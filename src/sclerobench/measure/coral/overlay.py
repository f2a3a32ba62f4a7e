"""A picture of a slice, with its boundaries and regions."""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.filters import shrunk
from sclerobench.core.opencv import cv2
from sclerobench.measure.coral.growth import Bands, SliceGrowth
from sclerobench.measure.overlays import FONT, draw_scale_bar, jpeg_bytes

# Okabe and Ito's colours, in OpenCV's order.
_BOUNDARY, _TRANSECT = (0, 159, 230), (233, 180, 86)
_MEASURED, _REFUSED = (66, 228, 240), (167, 121, 204)


def draw_overlay(bands: Bands, result: SliceGrowth) -> bytes:
    """Boundaries in orange, the count of years in blue, and numbered regions in yellow or pink."""
    picture = cv2.cvtColor(_stretched(bands), cv2.COLOR_GRAY2BGR)
    draw_scale_bar(picture, bands.zoom, result.voxel_mm)
    weight = 1 + max(picture.shape) // 2500
    picture[cv2.dilate(bands.lines.astype(np.uint8), np.ones((weight, weight))) > 0] = _BOUNDARY
    crossings = np.round(np.array(result.crossings) * bands.zoom).astype(np.int32)
    for point in crossings.tolist():
        cv2.circle(picture, point, 3 * weight, _TRANSECT, -1, cv2.LINE_AA)
    for number, growth in enumerate(result.regions, start=1):
        colour = _MEASURED if growth.years else _REFUSED
        strip = growth.region.scaled(bands.zoom)
        corners = np.round(strip.corners).clip(-(2**14), 2**16).astype(np.int32)
        cv2.polylines(picture, [corners], True, colour, weight, cv2.LINE_AA)
        x, y = np.clip(corners[1:3].mean(axis=0), 12, np.array(picture.shape[1::-1]) - 12)
        cv2.circle(picture, (round(x), round(y)), 9 * weight, colour, -1, cv2.LINE_AA)
        font = (FONT, 0.45 * weight)
        (width, height), _ = cv2.getTextSize(str(number), *font, weight)
        origin = (round(x - width / 2), round(y + height / 2))
        cv2.putText(picture, str(number), origin, *font, (0, 0, 0), weight, cv2.LINE_AA)
    return jpeg_bytes(picture)


def _stretched(bands: Bands) -> Array:
    """The skeleton's own range of grey fills the picture's, so that bands show."""
    if bands.image is None:
        return np.zeros(bands.lines.shape, np.uint8)
    solid = shrunk(bands.image, 2)[shrunk(bands.air, 2) == 0]
    low, high = np.percentile(solid, [1, 99.8]).tolist()
    gain = 215 / max(high - low, 1e-9)
    grey = bands.image.astype(np.float32, copy=False) if bands.image.itemsize > 2 else bands.image
    return cv2.addWeighted(grey, gain, grey, 0, 30 - gain * low, dtype=cv2.CV_8U)
