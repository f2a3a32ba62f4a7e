"""Images with the truth and the predictions on them, for the report's page or as figures."""

import base64
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation
from PIL import Image, ImageColor

from sclerobench.benchmarks.results import Scored
from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.errors import InputError
from sclerobench.core.figures import INK, label, styled
from sclerobench.core.images import read_image, stated_calibration
from sclerobench.reports.charts import shown
from sclerobench.reports.document import number
from sclerobench.tasks.figures import Chart, Mark, Side, is_strip

COLOURS = {
    "truth": "#ffe600",
    "prediction": "#00b3ff",
    "found": "#2bff88",
    "missed": "#ffd400",
    "hit": "#1e90ff",
    "false": "#ff2d8a",
    "ignored": "#ffffff",
    "absorbed": "#ffffff",
    "ground": "#3b4552",
}
"""Of masks by their side, and of marks by their role."""
_LINES = {"missed": ("-", 2.0), "false": ("--", 2.0), "ignored": (":", 1.0), "absorbed": (":", 1.0)}
_KEY = {"found": "Truth, found", "missed": "Truth, missed", "hit": "Hit", "false": "False mark"}
_MOST_PIXELS = 1_500_000
_LONGEST_JPEG = 16_000
_ROW_SHAPE = 18
"""A strip is cut into rows this many times wider than high, as text is into lines."""
_MOST_ROWS_IN_A_FIGURE = 40
_FIGURE_INCHES = 9


@dataclass(frozen=True, eq=False)
class Picture:
    name: str
    caption: str
    width: float
    height: float
    image: Image.Image | None
    marks: Sequence[Mark]
    layers: dict[Side, Image.Image]
    mm_per_pixel: float | None

    @property
    def is_strip(self) -> bool:
        return is_strip(self.width, self.height)

    @property
    def row_width(self) -> float:
        return _ROW_SHAPE * self.height if self.is_strip else self.width

    @property
    def row_starts(self) -> list[float]:
        """Up to the last mark, since most of a transect may lie beyond the scale's edge."""
        end = min(self.width, max((each.box[2] for each in self.marks), default=self.width))
        return [row * self.row_width for row in range(max(1, math.ceil(end / self.row_width)))]

    @property
    def is_cut_short(self) -> bool:
        return self.row_starts[-1] + self.row_width < self.width

    @property
    def scale_bar(self) -> tuple[float, str]:
        """Its length in pixels, and its text: 1, 2 or 5 times a power of ten."""
        unit = self.mm_per_pixel or 1
        most = self.row_width * unit / 5
        power = 10.0 ** math.floor(math.log10(most))
        length = power * max(step for step in (1, 2, 5) if step == 1 or step * power <= most)
        return length / unit, f"{length:g} {'mm' if self.mm_per_pixel else 'px'}"

    def marks_in_row(self, start: float) -> list[Mark]:
        return [x for x in self.marks if x.box[2] >= start and x.box[0] <= start + self.row_width]

    @property
    def chart(self) -> Chart:
        return Chart("worst", self.name, self.caption, partial(picture_figure, self))


def ranking_metric(scored: Scored) -> str:
    values = scored.evidence.per_sample()
    return next(name for name in (*scored.evaluation.margins, "f1", *values) if name in values)


def by_rank(scored: Scored) -> list[int]:
    """The images from the worst up. Of equals, the one with more or surer errors is worse."""
    values, shortfall = scored.evidence.per_sample(), _shortfall(scored)
    errors = np.sum([values.get(x, np.zeros_like(shortfall)) for x in ("fp", "fn", "brier")], 0)
    order: list[int] = np.lexsort((-errors, -shortfall)).tolist()
    return order


def worst_pictures(scored: Scored, count: int) -> list[Picture]:
    """Of the images that are not perfect."""
    shortfall = _shortfall(scored)
    return list(pictures(scored, [row for row in by_rank(scored)[:count] if shortfall[row] > 0]))


def _shortfall(scored: Scored) -> Floats:
    name = ranking_metric(scored)
    metric, values = scored.evidence.METRICS[name], scored.evidence.per_sample()[name]
    return metric.high - values if metric.better == "higher" else np.abs(values)


def pictures(scored: Scored, rows: Iterable[int]) -> Iterator[Picture]:
    """A sample is skipped if it has no image, and its task nothing to show without one."""
    values, run = scored.evidence.per_sample(), shown(scored)
    names = (ranking_metric(scored), "tp", "fp", "fn", "precision", "recall")
    metrics = {name: scored.evidence.METRICS[name] for name in names if name in values}
    for row in rows:
        sample = scored.truth.samples[row]
        overlay = scored.evaluation.task.figures.overlay(run, row)
        facts = list(overlay.facts) or [
            f"{metric.title} {number(float(values[name][row]), metric)}"
            for name, metric in metrics.items()
        ]
        pixels, mm_per_pixel = _read(sample)
        if pixels is None:
            if not (overlay.marks or overlay.masks or overlay.facts):
                continue
            facts.append(
                "the image could not be read" if sample.path else "no image (see --images)"
            )
        drawn = overlay.masks.get("truth", pixels)
        size = sample.size if drawn is None else (drawn.shape[1], drawn.shape[0])
        reach = np.array([x.box[2:] for x in overlay.marks]).reshape(-1, 2).max(axis=0, initial=0)
        width, height = size if size and min(size) > 0 else reach + 4
        yield Picture(
            name=sample.id,
            caption=" \u00b7 ".join(facts),
            width=width,
            height=height,
            image=None if pixels is None else _photograph(pixels),
            marks=overlay.marks,
            layers={side: _layer(mask, side) for side, mask in overlay.masks.items()},
            mm_per_pixel=mm_per_pixel,
        )


def _read(sample: Sample) -> tuple[Array | None, float | None]:
    """The pixels, and their size in millimetres if the file states it."""
    with suppress(InputError):
        if sample.path:
            pixels = read_image(sample.path, labelled_as=sample.size)
            calibration = stated_calibration(sample.path)
            return pixels, calibration.mm_per_pixel if calibration else None
    return None, None


def _step(shape: tuple[int, ...]) -> int:
    """By how much to shrink an image, to keep the page small."""
    return math.ceil(max(math.sqrt(shape[0] * shape[1] / _MOST_PIXELS), max(shape) / _LONGEST_JPEG))


def _photograph(pixels: Array) -> Image.Image:
    if pixels.dtype != np.uint8:
        low, high = np.percentile(pixels[:: _step(pixels.shape)], (0.5, 99.5))
        shares = (pixels.astype(np.float32) - low) / ((high - low) or 1)
        pixels = (shares.clip(0, 1) * 255).astype(np.uint8)
    return Image.fromarray(pixels).reduce(_step(pixels.shape))


def _layer(mask: Bools, side: Side) -> Image.Image:
    # Any pixel of a block keeps it, so that shrinking loses no thin line.
    shrunk = Image.fromarray(mask.astype(np.uint8) * 255).reduce(_step(mask.shape))
    layer = shrunk.point(lambda value: int(value > 0))
    layer.putpalette([0, 0, 0, *ImageColor.getrgb(COLOURS[side])])
    layer.info["transparency"] = 0
    return layer


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def image_url(image: Image.Image) -> str:
    stream, kind = io.BytesIO(), "png" if image.has_transparency_data else "jpeg"
    image.save(stream, kind, quality=88)
    return data_url(stream.getvalue(), kind)


def picture_figure(picture: Picture, *, apart: bool = False) -> Figure:
    """With `apart`, the truth and the predictions each get their own panel."""
    sides: list[list[Side]] = [["truth"], ["prediction"]] if apart else [["prediction", "truth"]]
    rows = [(start, own) for start in picture.row_starts[:_MOST_ROWS_IN_A_FIGURE] for own in sides]
    across = 1 if picture.is_strip else len(sides)
    shape, down = picture.height / picture.row_width, len(rows) // across
    width = _FIGURE_INCHES if picture.is_strip or apart else 6
    height = down * (min(width / across * shape, _FIGURE_INCHES) + 0.1 + 0.2 * apart) + 1.1
    with styled():
        figure = Figure(figsize=(width, height), layout="constrained")
        for index, (start, own) in enumerate(rows):
            axes = figure.add_subplot(down, across, index + 1)
            _draw_row(axes, picture, start, own)
            if apart:
                axes.set_title(own[0].capitalize(), loc="left", size=8, pad=2)
        figure.suptitle(f"{label(picture.name)}\n{picture.caption}", size=9)
        _draw_scale_bar(axes, *picture.scale_bar)
        roles: set[str] = {mark.role for mark in picture.marks}
        key: dict[str, str] = {role: text for role, text in _KEY.items() if role in roles}
        key |= {side: side.capitalize() for side in picture.layers}
        if key:
            lines = [_line([], [], role) for role in key]
            for line in lines:
                line.set_linewidth(2.5)
            figure.legend(lines, key.values(), loc="outside lower center", ncols=len(key))
    return figure


def _draw_row(axes: Axes, picture: Picture, start: float, sides: Sequence[Side]) -> None:
    extent = (0, picture.width, picture.height, 0)
    image = picture.image or Image.new("RGB", (1, 1), COLOURS["ground"])
    axes.imshow(image.convert("RGB"), extent=extent)
    for side, layer in picture.layers.items():
        if side in sides:
            axes.imshow(layer.convert("RGBA"), extent=extent, alpha=1 if side == "truth" else 0.6)
    for mark in picture.marks_in_row(start):
        if mark.side in sides:
            left, top, right, bottom = mark.box
            corners = mark.line or (left, top, right, top, right, bottom, left, bottom, left, top)
            line = axes.add_line(_line(corners[::2], corners[1::2], mark.role))
            line.set(marker="o" if mark.is_point else "", markerfacecolor="none")
    axes.set(xlim=(start, start + picture.row_width), ylim=(picture.height, 0))
    axes.set_axis_off()


def _draw_scale_bar(axes: Axes, length: float, text: str) -> None:
    """Under the last panel, where it hides nothing."""
    start = axes.get_xlim()[0]
    below = axes.get_xaxis_transform() + ScaledTranslation(0, -0.11, axes.figure.dpi_scale_trans)
    axes.add_line(
        Line2D(
            [start, start + length],
            [0, 0],
            color=INK,
            linewidth=2.5,
            transform=below,
            clip_on=False,
            solid_capstyle="butt",
        )
    )
    axes.text(start + length, 0, f" {text}", transform=below, va="center", size=8)


def _line(x: Sequence[float], y: Sequence[float], role: str) -> Line2D:
    dash, weight = _LINES.get(role, ("-", 0.8))
    line = Line2D(x, y, color=COLOURS[role], linewidth=weight)
    line.set(linestyle=dash)
    return line
