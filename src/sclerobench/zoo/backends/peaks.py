"""The baseline with no training: peaks in a transect's profile, as image-analysis tools find them.

It has every fair help: the same ridge map as ringnet, a profile averaged along the ridges' own
slant, and defaults tuned on validation data by `scripts/tune_peaks.py`.
"""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks, peak_widths

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.opencv import cv2
from sclerobench.zoo.model import Detections
from sclerobench.zoo.ridge_maps import HEIGHT, ridge_map

# Columns that a ridge moves in one row.
_SLANTS = np.linspace(-1.2, 1.2, 25)
_LEAST_PROMINENCE = 0.01


class Peaks(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Lengths are in the columns of the ridge map, which is `HEIGHT` rows high."""

    smoothing: float = 0.5
    slant_reach: float = 18.0
    """How far along the strip the ridges are taken to share a slant."""
    margin: float = 4.0
    """Added to a box's width."""
    company: float = 1.0
    """How much a peak's score owes to its neighbours, since debris stands alone."""
    company_reach: float = 64.0

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return [self._detect(image) for image in images]

    def _detect(self, strip: Array) -> Detections:
        profile, slant = self._profile(ridge_map(strip))
        peaks, found = find_peaks(profile, prominence=_LEAST_PROMINENCE, wlen=HEIGHT + 1)
        prominence = found["prominences"]
        bases = (prominence, found["left_bases"], found["right_bases"])
        thickness, _, left, right = peak_widths(profile, peaks, prominence_data=bases)

        height, length = strip.shape[:2]
        zoom = length / len(profile)
        centres = ((left + right) / 2 + 0.5) * zoom
        half = (thickness + 0.9 * HEIGHT * np.abs(slant[peaks]) + self.margin) / 2 * zoom
        top, bottom = np.ones(len(peaks)), np.full(len(peaks), height)
        corners = np.column_stack([centres - half, top, centres + half, bottom])

        present = np.bincount(peaks, np.minimum(prominence, 0.15), len(profile)).astype(float)
        company = HEIGHT * gaussian_filter1d(present, self.company_reach)[peaks]
        scores = np.tanh(5 * prominence * company**self.company)
        return Detections(np.clip(corners, 0, [length, height] * 2), scores)

    def _profile(self, ridges: Array) -> tuple[Array, Array]:
        """Each column's mean along the slant of the sharpest profile, and that slant."""
        profiles = np.stack([_sheared(ridges, slant).mean(axis=0) for slant in _SLANTS])
        profiles = gaussian_filter1d(profiles, self.smoothing)
        sharpness = gaussian_filter1d(np.gradient(profiles, axis=1) ** 2, self.slant_reach)
        best = sharpness.argmax(axis=0)
        return profiles[best, np.arange(len(best))].astype(float), _SLANTS[best]


def _sheared(ridges: Array, slant: float) -> Array:
    shear = np.array([[1, -slant, slant * (HEIGHT - 1) / 2], [0, 1, 0]])
    return cv2.warpAffine(ridges, shear, ridges.shape[::-1])


def load(card: ModelCard, weights: Path | None) -> Peaks:
    if weights is not None:
        raise InputError(f"{card.name} has no weights, so it cannot use {weights}.")
    try:
        return msgspec.convert(card.options, Peaks)
    except msgspec.ValidationError as error:
        raise InputError(f"The options on the card of {card.name}: {error}.") from error
