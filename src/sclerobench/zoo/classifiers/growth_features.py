"""A scale's growth as a few ratios of its circulus spacings, which need no magnification."""

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Floats
from sclerobench.datasets.transects import cut_transect, length_to_border
from sclerobench.zoo.model import Detections, Model
from sclerobench.zoo.pixels import with_channels
from sclerobench.zoo.rings.survey import Scale, find_scales

FEATURES = ("inner_spacing", "inner_variation", "outer_variation", "winter_depth", "rings_inside")
"""See docs/origin.md."""

_FAN = (-24, -12, 0, 12, 24)
_STRIP_WIDTH = 1.4
_FEWEST_CIRCULI = 20
_INNER = 0.25


def growth_features(image: Array, detector: Model, threshold: float) -> Floats:
    """The median over five transects about the longest radius. NaN where no scale is read."""
    grey = with_channels(image, 1)
    scales = find_scales(grey)
    read = _circuli(grey, scales[0], detector, threshold) if scales else []
    rows = [spacing_features(each) for each in read if len(each) >= _FEWEST_CIRCULI]
    return np.median(rows, axis=0) if rows else np.full(len(FEATURES), np.nan)


def spacing_features(distances: Floats) -> Floats:
    """From the circuli's distances from the focus. The inner part is a quarter of the radius."""
    # The median passes over a missed ring, which doubles one spacing.
    spacings = ndimage.median_filter(np.diff(distances).clip(1e-3), 3, mode="nearest")
    growth = ndimage.gaussian_filter1d(np.log(spacings), 1.2, mode="nearest")
    inside = int(np.clip((distances < _INNER * distances[-1]).sum(), 4, len(growth) - 8))
    inner, outer = growth[:inside], growth[inside:]
    # A winter is a dip with faster growth on both sides of it.
    shoulders = np.minimum(np.maximum.accumulate(outer), np.maximum.accumulate(outer[::-1])[::-1])
    return np.array(
        [
            np.exp(inner.mean() - np.quantile(outer, 0.75)),
            inner.std(),
            outer.std(),
            1 - np.exp((outer - shoulders).min()),
            inside / len(distances),
        ]
    )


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
