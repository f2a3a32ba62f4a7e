"""Where rings fade all round the scale, as a winter's do when they are too close to tell apart."""

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Floats
from sclerobench.zoo.rings.ridges import along_rays, blurred, pooled
from sclerobench.zoo.rings.scales import Scale

POSITIONS = np.linspace(0, 1, 400)
"""Shares of the way from the focus to the edge."""
_SECTOR = np.arange(-50, 50, 0.5)
_WORKING_SPACING = 6
_WIDEST_BAND = 61


def ring_fading(grey: Array, scale: Scale, angle: int) -> Floats:
    """At each of `POSITIONS`, how far the rings' log contrast dips, in the sector about `angle`.

    It is a median over many rays, so a faint patch on one side does not show.
    """
    outline = scale.outline
    degrees = (angle + _SECTOR) % 360
    degrees = degrees[(outline.ringed & ~outline.cut)[degrees.astype(int)]]
    if not len(degrees):
        return np.zeros_like(POSITIONS)
    reach = ndimage.gaussian_filter1d(outline.reach, 2, mode="wrap")
    radii = np.outer(np.interp(degrees, np.arange(360), reach), POSITIONS)

    shrink = max(1, int(scale.ridges.spacing / _WORKING_SPACING))
    pixels, spacing = pooled(grey, shrink).astype(np.float32), scale.ridges.spacing / shrink
    ridges = blurred(pixels, 0.1 * spacing) - blurred(pixels, 0.4 * spacing)
    power = blurred(ridges**2, 0.4 * spacing)
    energy = along_rays(power, scale.focus.centre, -np.radians(degrees), radii, cell=shrink)
    contrast = np.log(energy + 1e-3) / 2
    contrast -= np.median(contrast[:, POSITIONS > 0.3], axis=1, keepdims=True)
    profile = ndimage.gaussian_filter1d(np.median(contrast, axis=0), 3)
    fading: Floats = ndimage.grey_closing(profile, _WIDEST_BAND, mode="nearest") - profile
    return fading
