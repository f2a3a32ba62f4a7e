"""Finding the cores in a stack of cross-sections, and cutting slabs along them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sclerobench.core.arrays import Array, Floats
from sclerobench.core.filters import blurred, sampled
from sclerobench.core.opencv import cv2
from sclerobench.measure.coral.skeleton import grey_range

SLAB_MM = 3.0
"""A few corallites, whose texture then averages out while sloping bands stay sharp."""
_MARGIN = 1.15


@dataclass(frozen=True)
class Core:
    """A straight rod through a stack. Places are (x, y) in the pixels of a cross-section."""

    first: tuple[float, float]
    last: tuple[float, float]
    """Its centre in the stack's first slice, and in its last."""
    size: tuple[float, float]
    share: float
    """Of the stack's slices, those that it lies in."""
    is_round: bool

    def is_long(self, stack_px: float) -> bool:
        """Whether it is plainly a core, in a stack that is this many pixels long."""
        return self.share * stack_px > (1 if self.is_round else 2.5) * max(self.size)

    def slabs(
        self, sections: Iterable[Array], count: int, sides: Sequence[float], thickness: float
    ) -> Array:
        """Two slabs at right angles, side by side, with square pixels and the first slice on top.

        `sides` are a voxel's (across, down, between), and `thickness` a slab's, in the pixels of
        the result. One section is held at a time.
        """
        centres = np.linspace(self.first, self.last, count)
        grids = [self._grid(axis, sides, thickness) for axis in (0, 1)]
        rows: list[list[Array]] = [[], []]
        for centre, section in zip(centres, sections, strict=True):
            pixels = section.astype(np.float32, copy=False)
            for axis, grid in enumerate(grids):
                # A slab follows the core only through its thickness, so bands keep their slope.
                shift = centre * np.eye(2)[1 - axis]
                rows[axis].append(sampled(pixels, grid + shift).mean(axis=0))
        drift = (centres[-1] - centres[0]) * sides[:2]
        slabs = [
            _to_length(np.array(rows[axis]), math.hypot(count * sides[2], drift[1 - axis]))
            for axis in (0, 1)
        ]
        longest = max(map(len, slabs))
        return np.hstack([np.pad(x, ((0, longest - len(x)), (0, 0)), mode="edge") for x in slabs])

    def _grid(self, axis: int, sides: Sequence[float], thickness: float) -> Floats:
        """Shape (thickness, width, 2): the points of one row of the slab that lies along `axis`."""
        low, high = sorted((self.first[axis], self.last[axis]))
        reach = _MARGIN * self.size[axis] / 2 + 2
        along = np.arange(math.floor(low - reach), high + reach, 1 / sides[axis])
        layers = max(round(min(thickness, self.size[1 - axis] * sides[1 - axis] / 2)), 1)
        through = (np.arange(layers) - (layers - 1) / 2) / sides[1 - axis]
        grid = np.dstack(np.meshgrid(along, through))
        return grid[..., ::-1] if axis else grid


def find_cores(sections: Iterable[Array], places: Floats) -> list[Core]:
    """From a few sections, at `places` from 0 to 1 along the stack. Thin rods are left out."""
    step, small = 1, []
    for each in sections:
        step = max(1, max(each.shape) // 256)
        small.append(blurred(each[::step, ::step], 1.5))
    stack = np.array(small)
    if (greys := grey_range(np.vstack(small))) is None:
        return []
    # A tray or the scanner's table is thinner than a core, or less dense.
    level = (greys.air + max(greys.skeleton, float(np.percentile(stack, 99)))) / 2
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
    solid = np.array(
        [cv2.morphologyEx(x, cv2.MORPH_OPEN, disc) for x in (stack > level).view("u1")]
    )
    often = solid.sum(axis=0)
    count, rods = cv2.connectedComponents((often > 0.4 * often.max()).astype(np.uint8))
    if count < 2:
        return []
    volumes = np.bincount(rods.ravel(), weights=often.ravel())[1:]
    large = np.flatnonzero(volumes > 0.3 * volumes.max()) + 1
    return [_fitted(solid, rods == rod, rods > 0, places, step) for rod in large]


def _fitted(solid: Array, own: Array, rods: Array, places: Floats, step: int) -> Core:
    def distance(mask: Array) -> Array:
        return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)

    # Cores that lie side by side may touch here and there.
    nearest = distance(own) <= distance(rods)
    outlines = {}
    for index, section in enumerate(solid):
        found, _ = cv2.findContours(section * nearest, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        if found:
            outlines[index] = cv2.convexHull(max(found, key=cv2.contourArea))
    areas = np.array([cv2.contourArea(each) for each in outlines.values()])
    whole = np.array(list(outlines))[areas >= 0.85 * np.median(areas)]
    boxes = np.array([cv2.boundingRect(outlines[index]) for index in whole]) * step
    centres, size = boxes[:, :2] + (boxes[:, 2:] - step) / 2, np.median(boxes[:, 2:], axis=0)
    slope, start = np.polyfit(places[whole], centres, 1) if len(whole) > 2 else (0, centres[0])
    filled = np.median(areas) * step**2 / (np.pi * size.max() ** 2 / 4)
    return Core(
        first=tuple(start.tolist()),
        last=tuple((start + slope).tolist()),
        size=tuple(size.tolist()),
        share=len(whole) / len(solid),
        is_round=bool(
            0.8 < filled < 1.1 and areas[areas >= np.median(areas)].mean() < 1.1 * np.median(areas)
        ),
    )


def _to_length(slab: Array, length: float) -> Array:
    method = cv2.INTER_AREA if length < len(slab) else cv2.INTER_LINEAR
    return cv2.resize(slab, (slab.shape[1], max(round(length), 1)), interpolation=method)
