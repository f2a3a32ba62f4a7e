"""A scale's rings as a wave along its radius, whose length is their spacing.

Hundreds of rays vote at each place, so this holds where single circuli are too faint to count.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from sclerobench.core.arrays import Array, Floats, Ints
from sclerobench.core.opencv import cv2
from sclerobench.zoo.rings.outline import DEGREES
from sclerobench.zoo.rings.ridges import along_rays, pooled
from sclerobench.zoo.rings.scales import Scale

PLACES = (np.arange(96) + 0.5) / 96
"""Shares of the radius."""
WAVES = np.geomspace(20, 260, 45)
"""The spacings that are listened for, as the rings that would fill the radius at each."""

_FAN = np.arange(-55, 55, 0.25)
"""Degrees from the longest radius."""
_RAYS_A_STRIP = 4
_SAMPLES = 1024
_KEPT = 4 * len(PLACES)
_PADDING = 1.25
"""Keeps the margin from wrapping round onto the focus."""
_STIFFNESS = 0.01


class Waves(NamedTuple):
    power: Floats
    """Shape (WAVES, PLACES). Each place's adds up to 1."""
    log_spacing: Floats
    """At each place, as a share of the radius."""


def ring_waves(grey: Array, scale: Scale) -> Waves:
    spectra = fft.rfft(_strips(grey, scale), n=round(_PADDING * _SAMPLES))
    spectra = spectra[:, : round(_PADDING * _KEPT)]
    rings = np.arange(spectra.shape[1], dtype=np.float32) / _PADDING
    power = np.empty((len(WAVES), len(PLACES)))
    for row, wave in enumerate(WAVES.tolist()):
        band = np.exp(-0.5 * ((rings - wave) / (0.11 * wave + 2)) ** 2)
        strength = np.abs(fft.ifft(spectra * band)[:, :_KEPT]) ** 2
        power[row] = strength.reshape(len(spectra), len(PLACES), -1).mean(axis=(0, 2)) + 1e-12
    level = np.log(power + 0.01 * power.mean())
    # Blotches are strong at every long wave, where rings stand out at one.
    level -= 0.5 * ndimage.gaussian_filter1d(level, 5, axis=0, mode="nearest")
    log_spacing = -np.log(WAVES[_smoothest_crest(level)])
    return Waves(power / power.sum(axis=0), along_radius(log_spacing))


def along_radius(values: Floats) -> Floats:
    """Smoothed over about one circulus."""
    return np.asarray(ndimage.gaussian_filter1d(values, 1.3, mode="nearest"))


def _strips(grey: Array, scale: Scale) -> Array:
    """From the focus to the margin, all of one length and one contrast."""
    outline = scale.outline
    ringed = ndimage.gaussian_filter1d(np.where(outline.ringed, outline.reach, 0), 12, mode="wrap")
    reach = ndimage.median_filter(outline.reach, 21, mode="wrap")
    reach = ndimage.gaussian_filter1d(reach, 5, mode="wrap")
    degrees = ringed.argmax() + _FAN
    radii = np.interp(degrees, DEGREES, reach, period=360)
    shrink = max(1, round(radii.max() / _SAMPLES))
    rays = along_rays(
        pooled(grey, shrink).astype(np.float32),
        scale.focus.centre,
        -np.radians(degrees),
        np.outer(radii, np.arange(_SAMPLES) / _SAMPLES),
        cell=shrink,
        outside=cv2.BORDER_REPLICATE,
        interpolation=cv2.INTER_CUBIC,
    )
    strips = rays.reshape(-1, _RAYS_A_STRIP, _SAMPLES).mean(axis=1)
    strips -= cv2.GaussianBlur(strips, (121, 1), 20)
    return np.asarray(strips / (np.sqrt(cv2.GaussianBlur(strips**2, (121, 1), 20)) + 1e-3))


def _smoothest_crest(level: Floats) -> Ints:
    """A row for each column, by Viterbi's algorithm, with a price on every change of row."""
    rows = np.arange(len(level))
    price = _STIFFNESS * (rows[:, None] - rows) ** 2
    total, steps = level[:, 0], []
    for column in level.T[1:]:
        steps.append((total - price).argmax(axis=1))
        total = (total - price).max(axis=1) + column
    path = [total.argmax()]
    for step in reversed(steps):
        path.append(step[path[-1]])
    return np.array(path[::-1])
