"""A scale's growth as a few ratios of its circulus spacings, which need no magnification."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Floats
from sclerobench.datasets.transects import cut_transect, length_to_border
from sclerobench.zoo.model import Detections, Model
from sclerobench.zoo.pixels import with_channels
from sclerobench.zoo.rings.survey import Scale, find_scales

FEATURES = ("inner_spacing", "inner_variation", "outer_variation", "winter_depth", "rings_inside")
"""See docs/origin.md."""

_FAN = range(-24, 25, 6)
_STRIP_WIDTH = 1.4
_FEWEST_CIRCULI = 20
_INNER = 0.25
_PLACES = np.linspace(0.04, 0.98, 95)


def growth_features(image: Array, detector: Model, threshold: float) -> Floats:
    """From nine transects about the longest radius. NaN where no scale is read."""
    grey = with_channels(image, 1)
    scales = find_scales(grey)
    read = _circuli(grey, scales[0], detector, threshold) if scales else []
    read = [each for each in read if len(each) >= _FEWEST_CIRCULI]
    return spacing_features(read) if read else np.full(len(FEATURES), np.nan)


def spacing_features(transects: Sequence[Floats]) -> Floats:
    """From each transect's distances of the circuli. The inner part is a quarter of the radius."""
    # A missed ring doubles a spacing on one transect, where a winter shows on all of them.
    growth = np.median([_profile(each / each[-1]) for each in transects], axis=0)
    growth = ndimage.gaussian_filter1d(growth, 1.5, mode="nearest")
    inner, outer = growth[_PLACES < _INNER], growth[_PLACES >= _INNER]
    inside = np.median([np.mean(each < _INNER * each[-1]) for each in transects])
    # A winter is a dip with faster growth on both sides of it.
    shoulders = np.minimum(np.maximum.accumulate(outer), np.maximum.accumulate(outer[::-1])[::-1])
    return np.array(
        [
            np.exp(inner.mean() - np.quantile(outer, 0.75)),
            inner.std(),
            outer.std(),
            1 - np.exp((outer - shoulders).min()),
            inside,
        ]
    )


def _profile(shares: Floats) -> Floats:
    """The log spacing at each of `_PLACES`, from circuli placed as shares of the radius."""
    spacings = ndimage.median_filter(np.diff(shares).clip(1e-4), 3, mode="nearest")
    return np.asarray(np.interp(_PLACES, (shares[1:] + shares[:-1]) / 2, np.log(spacings)))


def _circuli(grey: Array, scale: Scale, detector: Model, threshold: float) -> list[Floats]:
    outline, focus = scale.outline, scale.focus.centre
    reach = ndimage.gaussian_filter1d(np.where(outline.ringed, outline.reach, 0), 12, mode="wrap")
    width, strips = max(4, round(_STRIP_WIDTH * scale.ridges.spacing)), []
    for angle in ((int(reach.argmax()) + turn) % 360 for turn in _FAN):
        length = min(round(outline.reach[angle]), length_to_border(grey.shape[::-1], focus, angle))
        strips.append(cut_transect(grey, focus, angle, width, max(length, width)))
    return [
        np.sort(found.xyxy[found.scores >= threshold][:, ::2].mean(axis=1))
        for found in detector.predict(strips)
        if isinstance(found, Detections)
    ]
