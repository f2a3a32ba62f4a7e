"""RootSIFT (Arandjelovic and Zisserman 2012): the count of mutual matches that agree in place."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.zoo.identity.descriptors import with_area
from sclerobench.zoo.pixels import with_channels

_STORED = np.dtype([("descriptor", "u1", 128), ("place", "<f4", 2)])
_FEWEST_MATCHES = 3


@dataclass(frozen=True)
class RootSift:
    side: int
    """Images are scaled to the area of a square with this side."""
    keypoints: int
    ratio: float
    """Lowe's: the most that a match's distance may be, over that of the second best."""
    tolerance: float
    """In pixels, for RANSAC."""

    def predict(self, images: Sequence[Array]) -> list[Array]:
        # Skin has little contrast, so it is equalised, and faint keypoints are kept.
        sift, equaliser = cv2.SIFT.create(self.keypoints, 3, 0.01), cv2.createCLAHE(3)
        found = []
        for image in images:
            grey = equaliser.apply(with_channels(with_area(image, self.side), 1))
            points, descriptors = sift.detectAndCompute(grey, None)
            stored = np.zeros(self.keypoints, _STORED)
            if points := points[: self.keypoints]:
                stored["descriptor"][: len(points)] = descriptors[: len(points)]
                stored["place"][: len(points)] = [each.pt for each in points]
            found.append(stored.view(np.uint8))
        return found

    def compare(self, one: Array, many: Array) -> Array:
        ours = _unpacked(one)
        return np.array([self._score(*ours, *_unpacked(row)) for row in many])

    def _score(self, ours: Array, place: Array, theirs: Array, target: Array) -> float:
        if min(len(ours), len(theirs)) < _FEWEST_MATCHES:
            return 0
        cosine, rows = ours @ theirs.T, np.arange(len(ours))
        match = cosine.argmax(axis=1)
        best = cosine[rows, match]
        kept = best >= cosine.max(axis=0)[match]
        cosine[rows, match] = 0
        kept &= 1 - best < self.ratio**2 * (1 - cosine.max(axis=1))
        if kept.sum() < _FEWEST_MATCHES:
            return 0
        _, inliers = cv2.estimateAffinePartial2D(
            place[kept], target[match[kept]], ransacReprojThreshold=self.tolerance
        )
        # Each match counts by its cosine, which breaks ties between small counts.
        return float(best[kept] @ inliers.ravel())


def _unpacked(features: Array) -> tuple[Array, Array]:
    stored = np.ascontiguousarray(features).view(_STORED)
    stored = stored[stored["descriptor"].any(axis=1)]
    counts = stored["descriptor"].astype(np.float32)
    return np.sqrt(counts / counts.sum(axis=1, keepdims=True)), stored["place"]


def load(card: ModelCard, weights: Path | None) -> RootSift:
    return RootSift(**card.options)
