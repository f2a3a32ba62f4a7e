"""One scale under one microscope: its picture, its transects, and two labellers' boxes on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from sclerobench.core.arrays import Array, Floats
from sclerobench.datasets.simulators.noise import log_uniform
from sclerobench.datasets.simulators.scale.camera import Camera
from sclerobench.datasets.simulators.scale.growth import LifeHistory, wild_growth
from sclerobench.datasets.simulators.scale.ridges import (
    BEARINGS,
    RidgePattern,
    Shading,
    column_of,
    lay_rings,
    look_up,
)
from sclerobench.datasets.transects import (
    Point,
    cut_transect,
    length_to_border,
    strip_to_image,
    transect_width,
)

Look = Literal["impression", "other"]
FOCUS_MARGIN = 6
"""Scale units between the first circulus and the box of the focus."""
# Blur and colour fringes reach this far, so a window needs it on every side.
_WINDOW_MARGIN = 6
_POINTS_AT_ONCE = 50_000

# Ink along a circulus, averaged over the strip's rows, below which it goes unnoticed.
_VISIBLE = 0.09
_LEAST_ROW_SHARE = 0.35
_NARROWEST_BOX = 6


class LabelledStrip(NamedTuple):
    """An RGB strip, and each simulated labeller's boxes on it, of shape (n, 4)."""

    image: Array
    boxes: Floats
    second_boxes: Floats


@dataclass(frozen=True, eq=False)
class SimulatedScale:
    """Positions are in the image's pixels, and angles are those of transects."""

    seed: int
    growth: LifeHistory
    ridges: RidgePattern
    camera: Camera
    look: Look
    size: tuple[int, int]
    """Width and height."""
    focus: Point
    magnification: float
    """1 is that of Hanson et al. 2024."""
    heading: float
    """The angle of the anterior axis."""

    @property
    def winters_at_sea(self) -> int:
        return len(self.growth.sea_winters)

    @property
    def first_circulus(self) -> Floats:
        """As a polygon, of shape (n, 2)."""
        return self._curve(self.ridges.rings.radius[0])

    @property
    def focus_box(self) -> Floats:
        """Left, top, right and bottom of a box that holds the first circulus, with a margin."""
        half = np.ptp(self.first_circulus, axis=0) / 2 + FOCUS_MARGIN * self.magnification
        return np.concatenate([self.focus - half, self.focus + half])

    @property
    def outline(self) -> Floats:
        """The scale's edge as a polygon, of shape (n, 2)."""
        return self._curve(self.ridges.rings.edge)

    def circuli(self, angle: float) -> Floats:
        """Distances from the focus of the circuli along a line, however faint they are."""
        rings = self.ridges.rings
        numbers = np.arange(len(rings.radius))
        column = self._column(angle)
        standing = look_up(rings.presence, numbers, column) > 0
        standing &= look_up(rings.radius, numbers, column) < look_up(
            rings.ringed, numbers * 0, column
        )
        return self._distances(numbers[standing], angle)

    def annuli(self, angle: float) -> Floats:
        """Distances from the focus of the middle of each winter at sea."""
        return self._distances(self.growth.sea_winters, angle)

    def river_annuli(self, angle: float) -> Floats:
        return self._distances(self.growth.river_winters, angle)

    def render(self) -> Array:
        """The whole photograph, as 8-bit RGB."""
        width, height = self.size
        along = np.arange(width) + 0.5 - self.focus[0]
        across = np.arange(height) + 0.5 - self.focus[1]
        bands = np.array_split(across, max(1, min(height, width * height // _POINTS_AT_ONCE)))
        ink = np.vstack([self._shade(0, along, band).ink for band in bands])
        return self._expose(ink, 0, along, across, np.random.default_rng([self.seed, 1]))

    def close_up(self, side: int) -> Array:
        """A square with the focus at its middle, without the cost of the whole photograph."""
        along = np.arange(side) + 0.5 - side / 2
        ink = self._shade(0, along, along).ink
        return self._expose(ink, 0, along, along, np.random.default_rng([self.seed, 3]))

    def transect(self, angle: float) -> LabelledStrip:
        """The strip from the focus to the border, without the cost of the whole photograph."""
        rng = np.random.default_rng([self.seed, 2, round(angle % 360 * 1000)])
        width = transect_width(self.focus_box)
        length = length_to_border(self.size, self.focus, angle)
        # A real focus falls between pixels, so the cutter's interpolation softens the strip.
        slip_x, slip_y = rng.uniform(-0.5, 0.5, 2)
        margin = _WINDOW_MARGIN
        along = np.arange(-margin, length + margin) + 0.5 - slip_x
        across = np.arange(-margin, width + margin) + 0.5 - width / 2 - slip_y
        shading = self._shade(angle, along, across)
        window = self._expose(shading.ink, angle, along, across, rng)
        image = cut_transect(
            window, (margin + slip_x, margin + width / 2 + slip_y), 0, width, length
        )

        strip = Shading(*(layer[margin:-margin, margin:-margin] for layer in shading))
        crossings = find_crossings(
            strip, 1 - np.exp(-self.ridges.density), self.camera.faintest_ink
        )
        crossings = crossings._replace(left=crossings.left - slip_x, right=crossings.right - slip_x)
        boxes = first_labeller(rng, crossings)
        return LabelledStrip(image, boxes, second_labeller(rng, crossings, boxes))

    def _scale_points(self, angle: float, along: Array, across: Array) -> tuple[Array, Array]:
        """A grid about a transect, in scale units with x forwards and y to the left."""
        bearing = np.radians(angle - self.heading)
        cosine, sine = np.array([np.cos(bearing), np.sin(bearing)], np.float32) / self.magnification
        along, across = along.astype(np.float32), across.astype(np.float32)[:, None]
        return along * cosine + across * sine, along * sine - across * cosine

    def _shade(self, angle: float, along: Array, across: Array) -> Shading:
        x, y = self._scale_points(angle, along, across)
        shading = self.ridges.shade(x, y, 1 / self.magnification)
        ink = 1 - (1 - shading.ink) * (1 - self.camera.debris(x, y))
        return shading._replace(ink=ink.astype(np.float32))

    def _expose(
        self, ink: Array, angle: float, along: Array, across: Array, rng: np.random.Generator
    ) -> Array:
        middle = np.divide(self.size, 2)
        axis_along, axis_across = strip_to_image((0, 0), -angle, *(middle - self.focus))
        corner = np.hypot(*middle)
        x, y = np.meshgrid(
            ((along - axis_along) / corner).astype(np.float32),
            ((across - axis_across) / corner).astype(np.float32),
        )
        return self.camera.expose(ink, x, y, rng)

    def _column(self, angle: float) -> Array:
        return column_of(np.radians([angle - self.heading]))

    def _distances(self, circuli: Sequence[int] | Array, angle: float) -> Floats:
        radii = look_up(self.ridges.rings.radius, np.asarray(circuli, np.intp), self._column(angle))
        along = np.arange(2 * self.ridges.rings.edge.max()) * self.magnification
        bent, _ = self.ridges.polar(*self._scale_points(angle, along, np.zeros(1)))
        return np.asarray(np.interp(radii, np.maximum.accumulate(bent[0]), along), np.float64)

    def _curve(self, radii: Array) -> Floats:
        return np.asarray(self.focus + _offsets(radii, self.heading) * self.magnification)


def simulate_scale(
    seed: int,
    *,
    size: tuple[int, int] | None = None,
    magnification: float | None = None,
    heading: float | None = None,
    look: Look | None = None,
    winters_at_sea: int | None = None,
    growth: LifeHistory | None = None,
) -> SimulatedScale:
    """Draw a scale. Whatever is not given is drawn from the seed, whatever else is given.

    With `size` alone the magnification is chosen to fit the scale in; with neither, the image is
    as large as the scale needs. `growth` stands in for the life of a wild fish.
    """
    life, shape, manner, optics, framing = np.random.default_rng(seed).spawn(5)
    drawn_look: Look = "impression" if framing.random() < 0.55 else "other"
    look = look or drawn_look
    impression = look == "impression"
    growth = growth or wild_growth(life, winters_at_sea)
    rings = lay_rings(shape, growth)

    upright, turned = framing.normal(90, 12), framing.random() < 0.3
    any_heading, slack = framing.uniform(0, 360), framing.uniform(1.08, [1.9, 1.3])
    usual = log_uniform(framing, *((0.85, 1.15) if impression else (0.6, 1.6)))
    if heading is None:
        heading = any_heading if turned and not impression else upright
    outline = _offsets(rings.edge, heading)
    extent = np.ptp(outline, axis=0)
    if magnification is None:
        magnification = usual if size is None else float(np.min(size / (extent * slack)))
    if size is None:
        width, height = np.ceil(extent * slack * magnification)
        size = (int(width), int(height))
    spare = size - extent * magnification
    focus = spare * framing.uniform(0.25, 0.75, 2) - outline.min(axis=0) * magnification
    return SimulatedScale(
        seed=seed,
        growth=growth,
        ridges=RidgePattern.random(manner, rings, impression=impression),
        camera=Camera.random(optics, impression=impression),
        look=look,
        size=size,
        focus=(float(focus[0]), float(focus[1])),
        magnification=magnification,
        heading=heading,
    )


def _offsets(radii: Array, heading: float) -> Floats:
    angles = BEARINGS + np.radians(heading)
    return np.column_stack([radii * np.cos(angles), -radii * np.sin(angles)]).astype(np.float64)


class Crossings(NamedTuple):
    """The circuli that can be seen to cross a strip, from the focus outwards."""

    left: Floats
    right: Floats
    clarity: Floats
    """From 0 to 1: the ridge's ink against the darkest that this scale's ridges reach."""
    height: int


def find_crossings(strip: Shading, full_ink: float, faintest_ink: float) -> Crossings:
    """The extent of each circulus that crosses enough of the strip's rows, darkly enough."""
    height = len(strip.ink)
    rows, columns = np.nonzero(strip.footprint)
    cell = (strip.circulus[rows, columns], rows)
    shape = (strip.circulus.max() + 1, height)
    left, right, darkest = np.full(shape, np.inf), np.full(shape, -np.inf), np.zeros(shape)
    np.minimum.at(left, cell, columns)
    np.maximum.at(right, cell, columns + 1)
    np.maximum.at(darkest, cell, strip.ridge_ink[rows, columns] / full_ink)
    clarity = np.minimum(darkest.mean(axis=1), 1)
    visible = max(_VISIBLE, faintest_ink / full_ink)
    seen = (clarity > visible) & ((darkest > visible / 2).mean(axis=1) >= _LEAST_ROW_SHARE)
    return Crossings(left[seen].min(axis=1), right[seen].max(axis=1), clarity[seen], height)


def first_labeller(rng: np.random.Generator, crossings: Crossings) -> Floats:
    """The truth: a full-height box round each circulus, with a margin and an unsteady hand."""
    centres = (crossings.left + crossings.right) / 2 + rng.normal(0, 0.3, len(crossings.left))
    margins = rng.normal(rng.uniform(2.2, 3.6), 0.8, len(centres))
    widths = np.maximum(crossings.right - crossings.left + margins, _NARROWEST_BOX)
    return _boxes(centres, widths, crossings.height)


def second_labeller(rng: np.random.Generator, crossings: Crossings, first: Floats) -> Floats:
    """Disagrees with the first about as much as the two people in Hanson et al. 2024, Table 3."""
    centres, widths = (first[:, 0] + first[:, 2]) / 2, first[:, 2] - first[:, 0]
    # Most transects are read alike and a few very differently, mostly at their faint ridges.
    doubt = rng.gamma(1.3, 1 / 1.3) * (1.25 - crossings.clarity)
    kept = rng.random(len(centres)) > 0.075 * doubt
    split = rng.random(len(centres))[1:] < 0.16 * doubt[1:]
    extra = ((centres[1:] + centres[:-1]) / 2)[split]
    centres = np.concatenate([centres[kept], extra])
    widths = np.concatenate([widths[kept], widths[1:][split]])
    centres += rng.normal(0, 0.83 * rng.lognormal(0, 0.2), len(centres))
    widths = np.maximum(widths * rng.lognormal(0, 0.1, len(widths)), _NARROWEST_BOX)
    order = np.argsort(centres)
    return _boxes(centres[order], widths[order], crossings.height)


def _boxes(centres: Array, widths: Array, height: int) -> Floats:
    """Whole pixels, counted from 1 at the top and left as LabelImg does."""
    top, bottom = np.ones_like(centres), np.full_like(centres, height)
    corners = np.column_stack([centres - widths / 2, top, centres + widths / 2, bottom])
    return np.asarray(np.maximum(np.rint(corners), 1), dtype=np.float64)
