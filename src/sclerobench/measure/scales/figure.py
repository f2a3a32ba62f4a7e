"""Figure 3 of Hanson et al. 2024: spacings along each transect, and their common pattern."""

import math

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.figures import FAINT, INK, label
from sclerobench.core.opencv import cv2
from sclerobench.measure.drawing import Drawing, Panel
from sclerobench.measure.scales.reading import Reading, Smooth, Transect
from sclerobench.zoo.annuli.smooth import normalised_spacings

_ANNULUS, _BAND, _RIVER = "#e61e82", "#bfdcec", "#f0f2f4"
_LEFT, _RIGHT = 108, 955
_TRANSECTS_TOP, _TRANSECTS_BOTTOM = 50, 259
_MOST_NAMED = 12
_TRIANGLE = np.array([(-4, -7), (4, -7), (0, 0)])
_VIRIDIS = [
    f"#{bgr[0, ::-1].tobytes().hex()}"
    for bgr in cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_VIRIDIS)
]
_DOT = 2 * np.exp(2j * np.pi * np.arange(8) / 8).view(float).reshape(-1, 2)


def draw_figure(scale_id: str, reading: Reading, file_format: str) -> bytes:
    """A PNG, SVG or PDF."""
    drawing = Drawing((1080, 720))
    drawing.write(_LEFT, 25, label(scale_id), align="left", bold=True)
    _draw_spacings(drawing, reading)
    if reading.smooth:
        panel = Panel(drawing, _LEFT, 353, _RIGHT, 655, (0, 1), (0, 1.02))
        _draw_smooth(panel, reading, reading.smooth)
    else:
        why = "No smooth: no transect has enough circuli and reaches the edge."
        drawing.write(_LEFT, 500, why, align="left")
    return drawing.saved(file_format)


def _draw_spacings(drawing: Drawing, reading: Reading) -> None:
    unit, size = ("mm", reading.calibration.mm_per_pixel) if reading.calibration else ("pixels", 1)
    transects, top, bottom = reading.transects, _TRANSECTS_TOP, _TRANSECTS_BOTTOM
    gaps = np.concatenate([np.diff(each.distances) for each in transects])
    widest = float((np.percentile(gaps, 97) if len(gaps) else 0) or 1)
    reach = max((at for x in transects for at in (*x.distances, *x.annuli)), default=0) or 1
    values = (0, 1.05 * reach * size), (len(transects) - 0.5, -0.6)
    panel = Panel(drawing, _LEFT, top, _RIGHT, bottom, *values)
    half = min(8, 0.4 * (bottom - top) / len(transects))
    for row, each in enumerate(transects):
        outer = panel.at(each.distances[1:] * size, row)[:, np.newaxis]
        colours = _viridis(np.diff(each.distances) / widest)
        drawing.add(outer + np.array([(0, -half), (0, half)]), colours, 3.5)
        annuli = panel.at(np.array(each.annuli) * size, row)[:, np.newaxis]
        drawing.add(annuli + _TRIANGLE - (0, half + 2), _ANNULUS)
    panel.x_axis(f"Distance from the focus, {unit}")
    named = list(enumerate(transects))[:: math.ceil(len(transects) / _MOST_NAMED)]
    panel.y_axis("Transect", 18, {row: each.line.name for row, each in named})

    key = Panel(drawing, _RIGHT + 12, top, _RIGHT + 28, bottom, (0, 1), (0, widest * size))
    shares = np.linspace(0, 1, 64, endpoint=False)
    # Each step reaches the top, so that no seam shows between it and the next.
    steps = [key.at([0, 1, 1, 0], np.array([x, x, 1, 1]) * widest * size) for x in shares]
    drawing.add(steps, _viridis(shares + 1 / 128))
    key.y_axis(f"Spacing, {unit}", _RIGHT + 108)


def _viridis(shares: Floats) -> list[str]:
    return [_VIRIDIS[level] for level in np.clip(256 * shares, 0, 255).astype(int).tolist()]


def _draw_smooth(panel: Panel, reading: Reading, smooth: Smooth) -> None:
    marked = [each for each in reading.transects if each.annuli_status and each.edge]
    drawing, aged = panel.drawing, (reading.aged_by_person() or marked)[0] if marked else None
    if aged and aged.first_marine:
        river = aged.first_marine / (aged.edge or 1)
        drawing.add([panel.at([0, river, river, 0], [0, 0, 2, 2])], _RIVER)
        drawing.write(panel.at(river / 2, 0)[0], panel.top - 10, "river", FAINT)
    low, high = (panel.at(smooth.position, each) for each in (smooth.low, smooth.high))
    drawing.add([np.vstack([low, high[::-1]])], _BAND)
    for each in reading.transects:
        x, y = normalised_spacings(each.distances, each.edge)
        drawing.add(panel.at(x[x <= 1], y[x <= 1])[:, np.newaxis] + _DOT, FAINT)
    drawing.add([panel.at(smooth.position, smooth.fit)], INK, 2.5)
    if aged:
        _draw_annuli(panel, aged)
    panel.x_axis("Share of the way from focus to edge, with the smooth and its 95% band")
    panel.y_axis("Spacing over the transect's widest", 53)


def _draw_annuli(panel: Panel, transect: Transect) -> None:
    drawing, reviewed = panel.drawing, transect.annuli_status == "reviewed"
    dashes = np.linspace(*panel.y, 2 if reviewed else 52).reshape(-1, 2)
    for number, distance in enumerate(transect.annuli, 1):
        line = panel.at(distance / (transect.edge or 1), dashes)
        drawing.add(line, _ANNULUS, 2)
        drawing.write(line[0, 0, 0], panel.top - 10, str(number), _ANNULUS)
    for row, word in enumerate(("Reviewed" if reviewed else "Suggested", "annuli")):
        drawing.write(panel.right + 9, panel.top + 6 + 20 * row, word, _ANNULUS, "left")
