"""Finding round eggs by their outlines: no training, and no torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.opencv import cv2
from sclerobench.zoo.model import Detections
from sclerobench.zoo.pixels import with_channels

ROUND_ENOUGH = 0.6
"""The score from which a circle is taken for an egg."""
_WORKING_SIDE = 128
_SMALLEST_RADIUS = 8
_MOST = 200
_AROUND = np.exp(2j * np.pi * np.arange(64) / 64)


class Circles:
    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return list(map(find_eggs, images))


def load(card: ModelCard, weights: Path | None) -> Circles:
    return Circles()


def find_eggs(image: Array) -> Detections:
    """Circles from an eighth of the shorter side across, less those inside others (oil droplets).

    A score is the share of the outline that is there, lowered for a circle that is much smaller
    than the largest, as air bubbles are.
    """
    grey = with_channels(image, 1)
    # The longer side is bounded too, or a thin strip would be enlarged without limit.
    zoom = min(_WORKING_SIDE / min(grey.shape), 4 * _WORKING_SIDE / max(grey.shape))
    size = (max(1, round(grey.shape[1] * zoom)), max(1, round(grey.shape[0] * zoom)))
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX)
    smooth = cv2.GaussianBlur(small, (0, 0), 0.8)
    proposed = cv2.HoughCircles(
        smooth.astype(np.uint8),
        cv2.HOUGH_GRADIENT_ALT,
        dp=1,
        minDist=2,
        param1=120,
        param2=0.6,
        minRadius=_SMALLEST_RADIUS,
        maxRadius=_WORKING_SIDE * 9 // 16,
    )
    if proposed is None:
        return Detections(np.empty((0, 4)), np.empty(0))
    circles = np.array([_fitted(smooth, _fitted(smooth, each)) for each in proposed[0, :_MOST]])
    support = _outline_support(smooth, circles)
    kept = _outermost(circles, support)
    x, y, radius = circles[kept].T
    largest = radius[support[kept] >= ROUND_ENOUGH].max(initial=1)
    corners = np.column_stack([x - radius, y - radius, x + radius, y + radius]) + 0.5
    scores = support[kept] * np.minimum(1, radius / (0.85 * largest)) ** 3
    return Detections(np.clip(corners / zoom, 0, grey.shape[::-1] * 2), scores)


def nearest_centre(found: Detections, shape: tuple[int, ...], threshold: float) -> int | None:
    """Which of the confident boxes lies nearest the middle of the image."""
    offsets = (found.xyxy[:, :2] + found.xyxy[:, 2:] - shape[1::-1]) / 2
    distances = np.where(found.scores >= threshold, np.hypot(*offsets.T), np.inf)
    return int(distances.argmin()) if np.isfinite(distances).any() else None


def _fitted(grey: Array, circle: Array) -> Floats:
    """The circle through the outermost edge near this one: a shell has an inner edge too."""
    radii = np.arange(0.8 * circle[2], 1.2 * circle[2] + 2, 0.5)
    places = (complex(*circle[:2]) + _AROUND[:, None] * radii).astype(np.complex64)
    rays = cv2.remap(grey, places.real, places.imag, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    slope = np.abs(np.gradient(rays, axis=1))
    peak = (slope >= np.roll(slope, 1, axis=1)) & (slope > 0.5 * slope.max(axis=1, keepdims=True))
    marked = peak.any(axis=1)
    edge = places[np.arange(len(places)), -1 - peak[:, ::-1].argmax(axis=1)][marked]
    if len(edge) < len(_AROUND) / 4:
        return circle.astype(np.float64)
    kept = edge
    # Refitted without the furthest points, which lie on debris or a neighbour.
    for _ in range(3):
        design = np.column_stack([2 * kept.real, 2 * kept.imag, np.ones(len(kept))])
        x, y, _ = np.linalg.lstsq(design, np.abs(kept) ** 2)[0]
        distance = np.abs(edge - complex(x, y))
        # By sorting, since numpy's median and quantile take longer than all the rest of this.
        radius = np.sort(distance)[[(len(edge) - 1) // 2, len(edge) // 2]].mean()
        misfit = np.abs(distance - radius)
        kept = edge[misfit <= np.sort(misfit)[int(0.7 * (len(edge) - 1))]]
    return np.array([x, y, radius])


def _outline_support(grey: Array, circles: Floats) -> Floats:
    """The share of each circle at which an edge runs along it."""
    gradient = cv2.Sobel(grey, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    gradient = np.pad(gradient, 1)
    centres, radii = circles[:, 0] + 1j * circles[:, 1], circles[:, 2] + [[-1], [0], [1]]
    places = centres[:, None] + radii[..., None] * _AROUND
    rows = np.rint(places.imag + 1).astype(int).clip(0, len(gradient) - 1)
    columns = np.rint(places.real + 1).astype(int).clip(0, gradient.shape[1] - 1)
    outward = gradient[rows, columns] / _AROUND
    edge = (np.abs(outward.real) > 30) & (np.abs(outward.imag) < 0.3 * np.abs(outward.real))
    support: Floats = edge.any(axis=0).mean(axis=1)
    return support


def _outermost(circles: Floats, support: Floats) -> list[int]:
    """Well-marked circles first, the largest leading. One whose centre lies in another goes."""
    kept: list[int] = []
    for index in np.lexsort((-circles[:, 2], support < ROUND_ENOUGH)).tolist():
        apart = np.hypot(*(circles[kept, :2] - circles[index, :2]).T)
        if (apart > np.maximum(circles[kept, 2], circles[index, 2])).all():
            kept.append(index)
    return kept
