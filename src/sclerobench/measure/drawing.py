"""A chart as plain shapes and words, which Pillow paints as PNG and matplotlib as SVG or PDF.

Loading matplotlib takes as long as measuring three scales, and its axes a further one each time.
"""

import io
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from sclerobench.core.arrays import Floats
from sclerobench.core.figures import FAINT, INK, figure_bytes, styled

Align = Literal["left", "center", "right"]

_DPI, _TEXT_PX = 120, 17
_FINER = 2
"""Pillow draws no smooth edges, so shapes are drawn this much larger and then shrunk."""
_TICK_PX, _MOST_TICKS = 6, 7


class _Shape(NamedTuple):
    points: list[list[float]]
    colour: str
    line_px: float
    """Zero fills the shape."""


class _Words(NamedTuple):
    x: float
    y: float
    text: str
    colour: str = INK
    align: Align = "center"
    upwards: bool = False
    bold: bool = False


@dataclass
class Drawing:
    """Places are in pixels from the top left corner. Words lie over shapes."""

    size: tuple[int, int]
    shapes: list[_Shape] = field(default_factory=list)
    words: list[_Words] = field(default_factory=list)

    def add(self, shapes: ArrayLike, colours: str | list[str], line_px: float = 0) -> None:
        """`shapes` is (shapes, points, 2). They are filled, unless their line has a width."""
        points = np.asarray(shapes).tolist()
        each = [colours] * len(points) if isinstance(colours, str) else colours
        self.shapes += [_Shape(*pair, line_px) for pair in zip(points, each, strict=True)]

    def write(
        self,
        x: float,
        y: float,
        text: str,
        colour: str = INK,
        align: Align = "center",
        *,
        upwards: bool = False,
        bold: bool = False,
    ) -> None:
        self.words.append(_Words(x, y, text, colour, align, upwards, bold))

    def saved(self, file_format: str) -> bytes:
        return self._png() if file_format == "png" else self._vectors(file_format)

    def _png(self) -> bytes:
        large = Image.new("RGB", (self.size[0] * _FINER, self.size[1] * _FINER), "white")
        pen = ImageDraw.Draw(large)
        for points, colour, line_px in self.shapes:
            xy = [(x * _FINER, y * _FINER) for x, y in points]
            if line_px:
                pen.line(xy, colour, round(line_px * _FINER))
            else:
                pen.polygon(xy, colour)
        picture = large.reduce(_FINER)
        for x, y, text, colour, align, upwards, bold in self.words:
            mask = _lettering(text, upwards, bold)
            left = x - mask.width * {"left": 0, "center": 0.5, "right": 1}[align]
            picture.paste(colour, (round(left), round(y - mask.height / 2)), mask)
        # Light compression, since an archive has a figure for every image.
        picture.save(stream := io.BytesIO(), "PNG", compress_level=2)
        return stream.getvalue()

    def _vectors(self, file_format: str) -> bytes:
        from matplotlib.collections import PathCollection
        from matplotlib.figure import Figure
        from matplotlib.path import Path as Outline

        (width, height), point = self.size, 72 / _DPI
        with styled():
            figure = Figure(figsize=(width / _DPI, height / _DPI))
            axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
            axes.set_axis_off()
            shapes = PathCollection(
                [Outline(each.points) for each in self.shapes],
                facecolors=["none" if each.line_px else each.colour for each in self.shapes],
                edgecolors=[each.colour if each.line_px else "none" for each in self.shapes],
                linewidths=[each.line_px * point for each in self.shapes],
            )
            axes.add_collection(shapes, autolim=False)
            for x, y, text, colour, align, upwards, bold in self.words:
                look = {"color": colour, "size": _TEXT_PX * point, "rotation": 90 * upwards}
                weight = "bold" if bold else "normal"
                axes.text(x, y, text, look, ha=align, va="center", weight=weight)
            return figure_bytes(figure, f".{file_format}")


@dataclass(frozen=True)
class Panel:
    """A rectangle of a drawing, and the values at its edges."""

    drawing: Drawing
    left: float
    top: float
    right: float
    bottom: float
    x: tuple[float, float]
    y: tuple[float, float]
    """At the bottom, then at the top."""

    def at(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """The pixels of these values, with x and y as a last axis. None lies outside the panel."""
        across = np.interp(np.asarray(x, float), self.x, (self.left, self.right))
        share = (np.asarray(y) - self.y[0]) / (self.y[1] - self.y[0])
        down = np.interp(share, (0, 1), (self.bottom, self.top))
        return np.stack(np.broadcast_arrays(across, down), axis=-1)

    def x_axis(self, title: str) -> None:
        self.drawing.add([[(self.left, self.bottom), (self.right, self.bottom)]], FAINT, 1.3)
        for value, text in round_values(self.x[1]).items():
            x, y = self.at(value, self.y[0])
            self.drawing.add([[(x, y), (x, y + _TICK_PX)]], INK, 1.3)
            self.drawing.write(x, y + 18, text)
        self.drawing.write((self.left + self.right) / 2, self.bottom + 42, title)

    def y_axis(self, title: str, title_x: float, ticks: dict[float, str] | None = None) -> None:
        """On the side where its title stands."""
        edge, side = (self.left, -1) if title_x < self.left else (self.right, 1)
        self.drawing.add([[(edge, self.top), (edge, self.bottom)]], FAINT, 1.3)
        for value, text in (ticks or round_values(self.y[1])).items():
            _, y = self.at(self.x[0], value)
            self.drawing.add([[(edge, y), (edge + side * _TICK_PX, y)]], INK, 1.3)
            self.drawing.write(edge + side * 11, y, text, align="left" if side > 0 else "right")
        self.drawing.write(title_x, (self.top + self.bottom) / 2, title, upwards=True)


def round_values(highest: float) -> dict[float, str]:
    """Ticks from zero, in steps of 1, 2 or 5 times a power of ten, with their labels."""
    start = int(np.floor(np.log10(highest / _MOST_TICKS)))
    step, power = next(
        (digit * 10.0**power, power)
        for power in (start, start + 1)
        for digit in (1, 2, 5)
        if highest / (digit * 10.0**power) < _MOST_TICKS
    )
    values = step * np.arange(int(highest / step + 1e-9) + 1)
    return {value: f"{value:.{max(-power, 0)}f}" for value in values.tolist()}


@lru_cache(maxsize=256)
def _lettering(text: str, upwards: bool, bold: bool) -> Image.Image:
    """In matplotlib's font, so that every format looks the same."""
    package = find_spec("matplotlib")
    assert package
    file = f"mpl-data/fonts/ttf/DejaVuSans{'-Bold' if bold else ''}.ttf"
    font = ImageFont.truetype(Path(str(package.origin)).parent / file, _TEXT_PX)
    mask = Image.new("L", (int(font.getlength(text)) + 2, _TEXT_PX + 7))
    ImageDraw.Draw(mask).text((0, mask.height / 2), text, 255, font, "lm")
    return mask.transpose(Image.Transpose.ROTATE_90) if upwards else mask
