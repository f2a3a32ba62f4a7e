"""The marks on the photograph, for a person to check at a glance."""

import textwrap
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sclerobench.core.arrays import Array, Floats
from sclerobench.core.opencv import cv2
from sclerobench.measure.overlays import FONT, draw_scale_bar, jpeg_bytes
from sclerobench.measure.scales.reading import Flag, Reading, Transect
from sclerobench.zoo.rings.ridges import grey_range

# In OpenCV's order: blue, green, red.
_LINE, _ANNULUS, _WARNING, _INK = (178, 114, 0), (130, 30, 230), (0, 94, 213), (51, 39, 29)
_WHITE = (255, 255, 255)
_LONGEST_SIDE = 1800
_SUBPIXEL_BITS = 4
_LEGEND = "Dots: circuli, from purple (narrow spacing) to yellow (wide)."

Colour = tuple[float, ...]


@dataclass(frozen=True)
class _Canvas:
    """A zoomed part of the photograph, drawn on in the photograph's own coordinates."""

    pixels: Array
    corner: Floats
    zoom: float

    def place(self, point: Floats) -> tuple[int, int]:
        x, y = ((point - self.corner) * self.zoom - 0.5) * 2**_SUBPIXEL_BITS
        return round(x), round(y)

    def line(self, start: Floats, end: Floats, colour: Colour, weight: int) -> None:
        ends = (self.place(start), self.place(end))
        cv2.line(self.pixels, *ends, colour, weight, cv2.LINE_AA, _SUBPIXEL_BITS)

    def circle(self, centre: Floats, radius: float, colour: Colour, weight: int = -1) -> None:
        size = round(radius * 2**_SUBPIXEL_BITS)
        cv2.circle(
            self.pixels, self.place(centre), size, colour, weight, cv2.LINE_AA, _SUBPIXEL_BITS
        )

    def label(self, text: str, centre: Floats, colour: Colour) -> None:
        size = np.array(cv2.getTextSize(text, FONT, 0.8, 1)[0]) + 14
        room = np.maximum(np.array(self.pixels.shape[1::-1]) - size, 0)
        left, top = np.clip((centre - self.corner) * self.zoom - size / 2, 0, room).astype(int)
        cv2.rectangle(self.pixels, (left, top), (left + size[0], top + size[1]), colour, -1)
        cv2.putText(
            self.pixels, text, (left + 7, top + size[1] - 9), FONT, 0.8, _WHITE, 1, cv2.LINE_AA
        )


def draw_overlay(grey: Array, reading: Reading) -> bytes:
    """A JPEG of the measured part of the image, or of all of it where nothing was measured."""
    canvas = _canvas(grey, reading)
    for transect in reading.transects:
        _draw_transect(canvas, transect)
    for index, focus in enumerate(map(np.array, reading.foci)):
        is_used = index == 0 and not reading.failure
        radius = (reading.focus_radius or 0) * canvas.zoom if is_used else 20
        colour = _LINE if is_used and Flag.DOUBTFUL_FOCUS not in reading.flags else _WARNING
        canvas.circle(focus, radius, colour, 2)
        canvas.circle(focus, 3, colour)
    mm_per_pixel = reading.calibration.mm_per_pixel if reading.calibration else None
    draw_scale_bar(canvas.pixels, canvas.zoom, mm_per_pixel)
    statuses = " and ".join(sorted({each.annuli_status or "" for each in reading.transects} - {""}))
    legend = f"{_LEGEND} Bars: {statuses} annuli." if statuses else _LEGEND
    notes = [(f"Not measured: {reading.failure}" if reading.failure else legend, _INK)]
    if reading.all_flags:
        notes.append(("Check: " + ", ".join(reading.all_flags), _WARNING))
    width = canvas.pixels.shape[1]
    captions = (
        _caption(line, colour, width)
        for text, colour in notes
        for line in textwrap.wrap(text, max(30, width // 10))
    )
    return jpeg_bytes(np.vstack([canvas.pixels, *captions]))


def _canvas(grey: Array, reading: Reading) -> _Canvas:
    low, high = np.zeros(2), np.array(reading.size, dtype=np.float64)
    if reading.bounds is not None:
        margin = 0.06 * np.ptp(np.reshape(reading.bounds, (2, 2)), axis=0).max()
        low = np.floor(np.maximum(np.array(reading.bounds[:2]) - margin, low))
        high = np.ceil(np.minimum(np.array(reading.bounds[2:]) + margin, high))
    part = grey[int(low[1]) : int(high[1]), int(low[0]) : int(high[0])]
    zoom = min(_LONGEST_SIDE / max(part.shape), 3)
    # Averaging is slow at odd ratios, and is needed only where much is dropped.
    resampling = cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
    if min(part.shape) * zoom >= 1:
        part = cv2.resize(part, None, fx=zoom, fy=zoom, interpolation=resampling)
    # Paler than the photograph, so that the marks stand out and dim images can be read.
    black, white = grey_range(part)
    tones = np.interp(np.arange(256), (black, black + white), (60, 255)).astype(np.uint8)
    return _Canvas(cv2.cvtColor(cv2.LUT(part, tones), cv2.COLOR_GRAY2BGR), low, zoom)


def _draw_transect(canvas: _Canvas, transect: Transect) -> None:
    line, distances = transect.line, transect.distances
    end = transect.edge or max([line.width, *distances])
    colour = _WARNING if transect.flags else _LINE
    for ends in pairwise(line.points(np.linspace(0, end, 100 if line.path else 2))):
        canvas.line(*ends, colour, 1)
    bars = [(at, 34, _ANNULUS, 4) for at in transect.annuli]
    for at, half, ink, weight in bars + [(end, 16, colour, 2)] * (transect.edge is not None):
        across = (line.points(at + 1) - line.points(at))[::-1] * [1, -1] / canvas.zoom
        canvas.line(line.points(at) - half * across, line.points(at) + half * across, ink, weight)
    if len(distances):
        gaps = np.diff(distances, prepend=max(0, 2 * distances[0] - distances[:2][-1]))
        shades = np.clip(255 * gaps / (np.percentile(gaps, 95) or 1), 0, 255).astype(np.uint8)
        colours = cv2.applyColorMap(shades, cv2.COLORMAP_VIRIDIS).reshape(-1, 3).tolist()
        radii = np.clip(0.33 * gaps * canvas.zoom, 2, 4.5)
        for point, radius, fill in zip(line.points(distances), radii, colours, strict=True):
            canvas.circle(point, radius + 0.8, _INK)
            canvas.circle(point, radius, tuple(fill))
    canvas.label(line.name, line.points(end + 55 / canvas.zoom), colour)


def _caption(text: str, colour: Colour, width: int) -> Array:
    band = np.full((40, width, 3), 255, np.uint8)
    size = min(0.75, (width - 24) / cv2.getTextSize(text, FONT, 1, 1)[0][0])
    cv2.putText(band, text, (12, 28), FONT, max(size, 0.3), colour, 1, cv2.LINE_AA)
    return band
