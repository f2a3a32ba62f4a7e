"""The line of growth at each place in a slice: along the corallites, and square to the bands."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.filters import blurred, sampled, shrunk
from sclerobench.core.opencv import cv2

STEP = 4
"""The fields have one value for this many pixels each way."""
_GENTLE_FAN_PX = 400


@dataclass(frozen=True, eq=False)
class Flow:
    """A line has no head or tail, so it is held as the cosine and sine of twice its angle."""

    doubled: Array
    fan: Array
    """Points the way in which the corallites spread. Its length is up to 1, where all agree."""

    @classmethod
    def of(cls, lines: Bools, image: Array | None, voids: Bools, *, upright: bool) -> Self:
        """In the slabs of a core, which are `upright`, growth runs roughly up or down."""
        solid = 1 - shrunk(voids, STEP)[..., None]
        rims = cv2.dilate(voids.astype(np.uint8), np.ones((9, 9), np.uint8)) > 0
        bands = _across_stripes(blurred(lines, 1.5), rims)
        broad = np.array([-1, 0], np.float32) if upright else _agreement(bands, 14)
        near = _unless_against(_agreement(bands, 2.5, float(np.mean(bands[..., 2]))), broad)
        doubled = near + 0.2 * _unless_against(_agreement(bands, 5), broad) + 0.03 * broad
        if image is not None and not upright:
            fine = _agreement(_across_stripes(blurred(image, 0.7) - blurred(image, 2), rims), 4)
            # The finest stripes are corallites. In a smooth slab they may be the bands themselves.
            unlike = -np.sum(near * fine) / (np.linalg.norm(near) * np.linalg.norm(fine) + 1e-9)
            weight = np.float32(np.clip(5 * (unlike - 0.2), 0, 1.5))
            lineless = (1 - np.linalg.norm(near, axis=2, keepdims=True)) ** 2
            doubled += weight * lineless * _unless_against(-fine, broad) * solid
        doubled = blurred(doubled, 1)
        sure = np.linalg.norm(doubled, axis=2, keepdims=True)
        doubled /= sure + 1e-9
        return cls(doubled, _fan(doubled, solid * np.minimum(sure / 0.5, 1)))

    def along(self, points: Floats, like: Floats) -> Floats:
        """Unit vectors (x, y) at these points, each on the side of its vector in `like`."""
        doubled = at(self.doubled, points)
        angle = np.arctan2(doubled[..., 1], doubled[..., 0]) / 2
        unit = np.stack([np.cos(angle), np.sin(angle)], axis=-1)
        turned: Floats = np.where(np.vecdot(unit, like)[..., None] < 0, -unit, unit)
        return turned


def at(field: Array, points: Floats) -> Array:
    """A coarse field's values at points of the full slice."""
    return sampled(field, (points + 0.5) / STEP - 0.5)


def sideways(vectors: Floats) -> Floats:
    turned: Floats = vectors[..., ::-1] * [-1, 1]
    return turned


def _across_stripes(image: Array, ignored: Bools) -> Array:
    """Coarse: the slope's doubled angle times its energy, and that energy. Overwrites `image`."""
    across, down = (cv2.Sobel(image, cv2.CV_32F, 1 - axis, axis) for axis in (0, 1))
    across[ignored] = down[ignored] = 0
    # Into the image, which is no longer needed: these arrays set a large slice's peak of memory.
    wide, tall, both = (
        shrunk(np.multiply(*pair, out=image), STEP)
        for pair in ((across, across), (down, down), (across, down))
    )
    return np.dstack([wide - tall, 2 * both, wide + tall])


def _agreement(tensor: Array, sigma: float, floor: float = 0) -> Array:
    """The mean doubled angle nearby. It is short where stripes disagree, or are weak."""
    pooled = blurred(tensor, sigma)
    least = np.float32(0.5 * floor + 1e-2 * np.mean(tensor[..., 2]) + 1e-30)
    mean: Array = pooled[..., :2] / (pooled[..., 2:] + least)
    return mean


def _unless_against(doubled: Array, broad: Array) -> Array:
    """A stripe that runs across all the bands around it is a crack or a false line."""
    cosine = np.vecdot(doubled, broad) / (np.linalg.norm(doubled, axis=2) + 1e-9)
    kept: Array = doubled * np.clip(1 + 3 * cosine, 0, 1)[..., None]
    return kept


def _fan(doubled: Array, weight: Array) -> Array:
    if min(doubled.shape[:2]) < 2:
        return np.zeros_like(doubled)
    cosine, sine = np.moveaxis(doubled, 2, 0)
    slopes = zip(np.gradient(cosine), np.gradient(sine), strict=True)
    down, across = (
        (cosine * of_sine - sine * of_cosine) / (2 * STEP) for of_cosine, of_sine in slopes
    )
    angle = np.arctan2(sine, cosine) / 2
    spread = np.cos(angle) * down - np.sin(angle) * across
    # A vote, since corallites spread gently over a wide lobe and close sharply in a narrow valley.
    votes = np.dstack([np.cos(angle), np.sin(angle)]) * np.tanh(_GENTLE_FAN_PX * spread)[..., None]
    fan: Array = blurred(votes * weight, 7) / (blurred(weight, 7)[..., None] + 0.1)
    return fan
