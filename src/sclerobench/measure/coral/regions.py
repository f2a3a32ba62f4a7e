"""The rectangles in which growth is measured."""

import math

import msgspec
import numpy as np

from sclerobench.core.arrays import Array, Floats

Point = tuple[float, float]
DEFAULT_WIDTH_PX = 40


class Region(msgspec.Struct, frozen=True):
    """A strip along the direction of growth. Points are (x, y) in pixels."""

    name: str
    start: Point
    end: Point
    """The younger end, from which years are counted back."""
    width: float = DEFAULT_WIDTH_PX

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def axes(self) -> Floats:
        """Unit vectors along the strip and across it, as rows."""
        x, y = np.subtract(self.end, self.start) / self.length
        return np.array([[x, y], [-y, x]])

    @property
    def corners(self) -> Floats:
        side = self.axes[1] * self.width / 2
        return np.array([self.start - side, self.end - side, self.end + side, self.start + side])

    def scaled(self, factor: float) -> "Region":
        """The same strip on the image resized by `factor`."""
        (x1, y1), (x2, y2) = ((np.array([self.start, self.end]) + 0.5) * factor - 0.5).tolist()
        return Region(self.name, (x1, y1), (x2, y2), self.width * factor)

    def pixels(self, shape: tuple[int, ...]) -> tuple[tuple[Array, Array], Floats]:
        """The rows and columns inside the strip, and for each its place (along, across)."""
        left, top = np.clip(np.floor(self.corners.min(axis=0)), 0, shape[::-1]).astype(int)
        right, bottom = np.clip(np.ceil(self.corners.max(axis=0)) + 1, 0, shape[::-1]).astype(int)
        rows, columns = np.mgrid[top:bottom, left:right].reshape(2, -1)
        # Rounding keeps the pixels that lie exactly on an edge.
        places = ((np.column_stack([columns, rows]) - self.start) @ self.axes.T).round(6)
        along, across = places.T
        inside = (along >= 0) & (along <= self.length) & (np.abs(across) <= self.width / 2)
        return (rows[inside], columns[inside]), places[inside]
