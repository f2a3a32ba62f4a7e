"""Figure 3 of Hanson et al. 2024: spacings along each transect, and their common pattern."""

import io
import threading
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from PIL import Image

from sclerobench.core.figures import FAINT, INK, figure_bytes, label, styled
from sclerobench.measure.scales.reading import Reading, Smooth, Transect
from sclerobench.zoo.annuli.smooth import normalised_spacings

_ANNULUS = "#e61e82"
_ONE_AT_A_TIME = threading.Lock()


class _Sheet:
    """The empty axes. An archive reuses them, since making their ticks takes half of the time."""

    def __init__(self) -> None:
        self.figure = figure = Figure(figsize=(9, 6), dpi=120)
        self.canvas = FigureCanvasAgg(figure)
        self.spacings = figure.add_axes((0.1, 0.64, 0.79, 0.29))
        self.norm = Normalize(0, 1)
        self.key = figure.colorbar(
            ScalarMappable(self.norm), figure.add_axes((0.9, 0.64, 0.015, 0.29))
        )
        self.pattern = figure.add_axes((0.1, 0.09, 0.79, 0.42), xlim=(0, 1), ylim=(0, 1.02))
        self.title = figure.text(0.1, 0.955, "", weight="bold", size=12)

    def wipe(self) -> None:
        for axes in (self.spacings, self.pattern):
            for drawn in (*axes.lines, *axes.collections, *axes.patches, *axes.texts):
                drawn.remove()


_sheet = cache(_Sheet)


def draw_figure(scale_id: str, reading: Reading, file_format: str) -> bytes:
    """A PNG, SVG or PDF. Its layout is fixed, because fitting one would double the time."""
    with _ONE_AT_A_TIME, styled():
        (sheet := _sheet()).wipe()
        sheet.title.set_text(label(scale_id))
        _draw_spacings(sheet, reading)
        (pattern := sheet.pattern).axis(reading.smooth is not None)
        if reading.smooth:
            _draw_smooth(pattern, reading, reading.smooth)
        else:
            pattern.text(0, 0.5, "No smooth: no transect has enough circuli and reaches the edge.")
        if file_format != "png":
            return figure_bytes(sheet.figure, f".{file_format}")
        sheet.canvas.draw()  # type: ignore[no-untyped-call]
        pixels = np.asarray(sheet.canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        picture = Image.fromarray(pixels).convert("RGB")
    # Light compression, since an archive has a figure for every scale.
    picture.save(stream := io.BytesIO(), "PNG", compress_level=2)
    return stream.getvalue()


def _draw_spacings(sheet: _Sheet, reading: Reading) -> None:
    axes = sheet.spacings
    unit, size = ("mm", reading.calibration.mm_per_pixel) if reading.calibration else ("pixels", 1)
    distances = [each.distances * size for each in reading.transects]
    rows = np.concatenate([np.full(len(each[1:]), row) for row, each in enumerate(distances)])
    gaps = np.concatenate([np.diff(each) for each in distances])
    sheet.norm.vmax = (np.percentile(gaps, 97) if len(gaps) else 0) or 1
    outer = np.concatenate([each[1:] for each in distances])
    axes.scatter(outer, rows, c=gaps, s=90, marker="|", lw=2.2, vmin=0, vmax=sheet.norm.vmax)
    annuli = [
        (at * size, row - 0.36) for row, each in enumerate(reading.transects) for at in each.annuli
    ]
    axes.plot(*np.reshape(annuli, (-1, 2)).T, "v", color=_ANNULUS, markersize=4)
    axes.set_yticks(range(len(distances)), [each.line.name for each in reading.transects])
    reach = max([*outer, *(at for at, _ in annuli)], default=1)
    axes.set(xlim=(0, 1.05 * reach), ylim=(len(distances) - 0.5, -0.6))
    axes.set(xlabel=f"Distance from the focus, {unit}", ylabel="Transect")
    sheet.key.set_label(f"Spacing, {unit}")


def _draw_smooth(axes: Axes, reading: Reading, smooth: Smooth) -> None:
    spacings = (normalised_spacings(each.distances, each.edge) for each in reading.transects)
    x, y = map(np.concatenate, zip(*spacings, strict=True))
    axes.plot(x, y, ".", color=FAINT, markersize=3, alpha=0.7)
    band = axes.fill_between(smooth.position, smooth.low, smooth.high, color="#0072b2", alpha=0.25)
    band.set_linewidth(0)
    axes.plot(smooth.position, smooth.fit, color=INK)
    marked = [each for each in reading.transects if each.annuli_status and each.edge]
    if marked:
        _draw_annuli(axes, (reading.aged_by_person() or marked)[0])
    axes.set_ylabel("Spacing over the transect's widest")
    axes.set_xlabel("Share of the way from focus to edge, with the smooth and its 95% band")


def _draw_annuli(axes: Axes, transect: Transect) -> None:
    edge, reviewed = transect.edge or 1, transect.annuli_status == "reviewed"
    if transect.first_marine:
        axes.axvspan(0, transect.first_marine / edge, color=FAINT, alpha=0.12, lw=0)
        axes.text(transect.first_marine / edge / 2, 1.03, "river", ha="center", color=FAINT)
    for number, distance in enumerate(transect.annuli, 1):
        axes.axvline(distance / edge, color=_ANNULUS, ls="-" if reviewed else "--", lw=1.2)
        axes.text(distance / edge, 1.03, str(number), ha="center", color=_ANNULUS)
    status = "Reviewed" if reviewed else "Suggested"
    axes.text(1.01, 1.03, f"{status}\nannuli", va="top", color=_ANNULUS)
