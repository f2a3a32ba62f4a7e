"""The geometry of marks: boxes in any layout, and shapes gathered one by one into `Boxes`."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypedDict, Unpack

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.errors import InputError
from sclerobench.core.images import SLACK_PX
from sclerobench.datasets import rle
from sclerobench.tasks.detection.annotations import Boxes, Category, Shape

UNNAMED = Category()
_ELLIPSE_VERTICES = 64
# Detectors let boxes run a little past the edge.
_LARGEST_FRACTION = 1.5


class Traits(TypedDict, total=False):
    score: float | None
    ignore: bool
    crowd: bool


class _Row(NamedTuple):
    sample: int
    label: int
    xyxy: tuple[float, ...]
    shape: Shape
    outline: str | None
    score: float | None = None
    ignore: bool = False
    crowd: bool = False


def category(name: object) -> Category:
    text = "" if name is None else str(name).strip()
    return Category(text) if text else UNNAMED


@lru_cache(maxsize=256)
def known_size(width: float | None, height: float | None) -> tuple[int, int] | None:
    """Tools write 0 for a size that they could not read."""
    if width and height and min(width, height) >= 1 and math.isfinite(width + height):
        return round(width), round(height)
    return None


class Collector:
    """Shapes go on the image most recently begun. `place` names the shape in an error."""

    def __init__(self, classes: Iterable[Category] = ()) -> None:
        self._samples: list[Sample] = []
        self._classes = {each: index for index, each in enumerate(dict.fromkeys(classes))}
        self._rows: list[_Row] = []

    def image(self, file: str, size: tuple[int, int] | None = None, **known: Any) -> None:
        self.sample(Sample(file, file, size=size, **known))

    def sample(self, sample: Sample) -> None:
        self._samples.append(sample)

    @property
    def size(self) -> tuple[int, int] | None:
        return self._samples[-1].size

    def box(
        self,
        place: str,
        kind: Category,
        corners: Sequence[float],
        degrees: float = 0,
        about: tuple[float, float] | None = None,
        **traits: Unpack[Traits],
    ) -> None:
        """Two opposite corners in any order. Turned (by default about its centre): a region."""
        x1, y1, x2, y2 = corners
        _require_finite(place, x1 + y1 + x2 + y2)
        if degrees % 360:
            pivot = about or ((x1 + x2) / 2, (y1 + y2) / 2)
            self.region(place, kind, turned(rectangle(*corners), pivot, degrees), **traits)
        else:
            xyxy = (min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))
            self._add(place, kind, xyxy, Shape.BOX, None, traits)

    def points(self, place: str, kind: Category, xy: ArrayLike, **traits: Unpack[Traits]) -> None:
        """One object for each point."""
        for x, y in _vertices(place, xy).tolist():
            self._add(place, kind, (x, y, x, y), Shape.POINT, None, traits)

    def line(self, place: str, kind: Category, *paths: ArrayLike, **traits: Unpack[Traits]) -> None:
        self._drawn(place, kind, paths, Shape.LINE, traits)

    def region(
        self, place: str, kind: Category, *polygons: ArrayLike, **traits: Unpack[Traits]
    ) -> None:
        self._drawn(place, kind, polygons, Shape.REGION, traits)

    def rings(
        self, place: str, kind: Category, rings: Sequence[ArrayLike], **traits: Unpack[Traits]
    ) -> None:
        """A region in which a ring that lies inside another is a hole."""
        closed = [_vertices(place, each) for each in rings]
        self.region(place, kind, *(_with_holes(closed) if len(closed) > 1 else closed), **traits)

    def patch(
        self,
        place: str,
        kind: Category,
        pixels: Array,
        corner: tuple[int, int],
        **traits: Unpack[Traits],
    ) -> None:
        """A region that was painted: true pixels, from this top left corner."""
        if runs := rle.of_patch(pixels, *corner, rle.require_size(self.size, place)):
            self.runs(place, kind, runs, **traits)

    def runs(
        self,
        place: str,
        kind: Category,
        runs: dict[str, Any],
        corners: tuple[float, ...] | None = None,
        **traits: Unpack[Traits],
    ) -> None:
        """A region as COCO's run lengths, with its box where the file gives one."""
        xyxy, outline = corners or rle.bounds(runs), msgspec.json.encode(runs).decode()
        _require_finite(place, sum(xyxy))
        self._add(place, kind, xyxy, Shape.REGION, outline, traits)

    def _drawn(
        self, place: str, kind: Category, paths: Sequence[ArrayLike], shape: Shape, traits: Traits
    ) -> None:
        vertices = [_vertices(place, path) for path in paths] or [_vertices(place, ())]
        every = np.concatenate(vertices)
        outline = msgspec.json.encode([each.ravel().tolist() for each in vertices]).decode()
        self._add(place, kind, (*every.min(axis=0), *every.max(axis=0)), shape, outline, traits)

    def _add(
        self,
        place: str,
        kind: Category,
        xyxy: tuple[float, ...],
        shape: Shape,
        outline: str | None,
        traits: Traits,
    ) -> None:
        _require_finite(place, traits.get("score") or 0.0)
        label = self._classes.setdefault(kind, len(self._classes))
        self._rows.append(_Row(len(self._samples) - 1, label, xyxy, shape, outline, **traits))

    def boxes(self) -> Boxes:
        sample, label, xyxy, shape, outline, score, ignore, crowd = (
            zip(*self._rows, strict=True) if self._rows else [()] * len(_Row._fields)
        )
        scored = any(each is not None for each in score)
        return Boxes(
            samples=tuple(self._samples),
            classes=tuple(self._classes),
            sample=np.array(sample, dtype=np.int64),
            xyxy=np.array(xyxy, dtype=np.float64).reshape(-1, 4),
            label=np.array(label, dtype=np.int64),
            score=np.array(score, dtype=np.float64) if scored else None,
            ignore=np.array(ignore, dtype=np.bool_) if any(ignore) else None,
            crowd=np.array(crowd, dtype=np.bool_) if any(crowd) else None,
            shape=np.array(shape, dtype=np.int64) if any(shape) else None,
            outline=np.array(outline, dtype=object) if any(outline) else None,
        )


def rectangle(left: float, top: float, right: float, bottom: float) -> Floats:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], dtype=np.float64)


def turned(xy: Floats, about: ArrayLike, degrees: float) -> Floats:
    """Rotate clockwise as seen on the screen, where y points down."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    pivot = np.asarray(about, dtype=np.float64)
    moved: Floats = (xy - pivot) @ np.array([[cos, sin], [-sin, cos]]) + pivot
    return moved


def ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Floats:
    """An outline that includes the four extreme points, so that its bounds are exact."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    extremes = np.arctan2([-radius_y * sin, radius_y * cos], [radius_x * cos, radius_x * sin])
    even = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTICES, endpoint=False)
    angles = np.unique(np.concatenate([even, extremes, extremes + np.pi]) % (2 * np.pi))
    upright = np.column_stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)])
    return turned(upright, (x, y), degrees)


def _with_holes(rings: Sequence[Floats]) -> list[Floats]:
    """COCO's polygons have no holes, so each hole is joined to its outline by a cut of no width."""
    import shapely
    from shapely.geometry.polygon import orient

    every = shapely.MultiPolygon([shapely.Polygon(ring) for ring in rings if len(ring) > 2])
    paths = []
    for part in shapely.get_parts(shapely.get_parts(shapely.make_valid(every))):
        if isinstance(part, shapely.Polygon):
            outer, *holes = map(shapely.get_coordinates, shapely.get_rings(orient(part)))
            paths.append(np.vstack([outer, *(np.vstack([hole, outer[:1]]) for hole in holes)]))
    return paths


def _vertices(place: str, xy: ArrayLike) -> Floats:
    flat = np.asarray(xy, dtype=np.float64).ravel()
    if not len(flat) or len(flat) % 2:
        raise InputError(f"{place}: a shape needs x and y for each point. Fix or remove it.")
    _require_finite(place, float(flat.sum()))
    return flat.reshape(-1, 2)


def _require_finite(place: str, total: float) -> None:
    if not math.isfinite(total):
        raise InputError(f"{place}: a coordinate or score is NaN or infinite. Fix or remove it.")


def corners(values: Floats, layout: str) -> Floats:
    """Left, top, right, bottom from 'xyxy' (in any order), 'xywh', 'cxcywh' or 'point'."""
    first, second = values[:, :2], values[:, -2:]
    if layout == "xywh":
        return np.hstack([first, first + second])
    if layout == "cxcywh":
        return np.hstack([first - second / 2, first + second / 2])
    return np.hstack([np.minimum(first, second), np.maximum(first, second)])


def are_fractions(values: Floats) -> bool:
    """Whether coordinates are shares of the image: no real set of marks fits in one pixel."""
    return bool(values.size and values.max() <= _LARGEST_FRACTION and (values % 1).any())


def lie_within(xyxy: Floats, sizes: Floats, slack: float = SLACK_PX) -> bool:
    """Whether every box is inside its image. An unknown size is infinite."""
    inside = (xyxy[:, :2] >= -slack) & (xyxy[:, 2:] <= sizes + slack)
    return bool(inside.all())


def in_pixels(fractions: ArrayLike, size: ArrayLike) -> Floats:
    """Scale x, y, x, y... by a width and height, or by one pair for each row.

    Files keep six decimals. A corner that is that near a whole pixel was drawn on it, and goes
    back there: otherwise a tied overlap could fall the other way than in another format.
    """
    shares = np.asarray(fractions, dtype=np.float64)
    sides = np.tile(size, shares.shape[-1] // 2)
    pixels = shares * sides
    whole = np.rint(pixels)
    snapped: Floats = np.where(abs(pixels - whole) <= sides * 1e-6, whole, pixels.round(9)) + 0.0
    return snapped
