"""The figure of a slice's record: its density profile and yearly series, beside the slice."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sclerobench.core.arrays import Array
from sclerobench.core.figures import COLOURS, FAINT, figure_bytes, label, styled
from sclerobench.core.filters import shrunk
from sclerobench.measure.coral.chronology import AxisGrowth
from sclerobench.measure.coral.growth import SliceGrowth
from sclerobench.measure.coral.tables import annual_rows

_MOST_LABELS = 14
_MOST_PIXELS = 1500


def draw_figure(name: str, picture: Array, shape: tuple[int, ...], result: SliceGrowth) -> bytes:
    """`picture` is the slice at any scale, and `shape` its size as given."""
    rows = list(annual_rows(result))
    series = {
        ("extension_mm_yr", "extension_sd_mm"): "Extension,\nmm a year",
        ("extension_px_yr", "extension_sd_px"): None
        if result.voxel_mm
        else "Extension,\npx a year",
        ("density_g_cm3", "density_sd"): "Density,\ng/cm³",
        ("calcification_g_cm2_yr", "calcification_sd"): "Calcification,\ng/cm² a year",
    }
    shown = {key: x for key, x in series.items() if x and any(row[key[0]] for row in rows)}
    clearest = max(
        result.chronology.axes,
        key=lambda axis: (sum(bool(x.back and x.extension_px) for x in axis.years), axis.counted),
    )
    with styled():
        wide = float(np.clip(5.5 * picture.shape[1] / picture.shape[0], 2, 7))
        figure = Figure(figsize=(wide + 5.5, 6), layout="constrained")
        grid = figure.add_gridspec(1, 2, width_ratios=[wide, 5.5])
        left, right = (figure.add_subfigure(grid[side]) for side in (0, 1))
        _draw_slice(left.add_subplot(), picture, shape, result, clearest)
        panels = right.subplots(max(len(shown), 1) + 1, squeeze=False)[:, 0]
        _draw_profile(panels[0], clearest, result.voxel_mm)
        years = [row["year"] or row["year_back"] for row in rows]
        is_dated = result.chronology.surface_year is not None
        for panel, ((value, spread), title) in zip(panels[1:], shown.items(), strict=False):
            values, spreads = (np.array([row[x] for row in rows], float) for x in (value, spread))
            panel.errorbar(
                years, values, np.nan_to_num(spreads), color=COLOURS[0], lw=1, ecolor=FAINT
            )
            faces = ["white" if row["bands"] == "inferred" else COLOURS[0] for row in rows]
            panel.scatter(years, values, 16, faces, edgecolors=COLOURS[0], zorder=3)
            # Time runs as the profile does: from the surface, on the left, into the past.
            ends = (years[0] + 0.5, years[-1] - 0.5) if is_dated else (-0.5, years[-1] + 0.5)
            panel.set(ylabel=title, xlim=ends)
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        if shown:
            count = "Year" if is_dated else "Years before collection"
            checked = all(row["dating"] == "checked" for row in rows)
            panels[-1].set_xlabel(
                f"{count}{'' if checked else ' (suggested: check the bands)'}\n"
                "Bars: standard deviation over axes. Open dots: an inferred band."
            )
        else:
            panels[1].text(0.5, 0.5, "No year is counted from a living surface.", ha="center")
            panels[1].axis("off")
        figure.suptitle(label(name))
    return figure_bytes(figure, ".png")


def _draw_slice(
    panel: Axes, picture: Array, shape: tuple[int, ...], result: SliceGrowth, named: AxisGrowth
) -> None:
    # Matplotlib needs fifty bytes for each pixel that it is given.
    picture = shrunk(picture, 1 + min(picture.shape) // _MOST_PIXELS)
    panel.imshow(
        picture, "gray", vmin=0, vmax=255, extent=(-0.5, shape[1] - 0.5, shape[0] - 0.5, -0.5)
    )
    panel.set_aspect(picture.shape[0] / shape[0] * shape[1] / picture.shape[1])
    panel.axis("off")
    box = {"facecolor": "white", "alpha": 0.8, "pad": 1, "linewidth": 0}
    for axis in result.chronology.axes:
        colour = COLOURS[4] if axis is named else COLOURS[5] if axis.direction else "white"
        panel.plot(*np.transpose(axis.points), color=colour, lw=0.7)
        faces = [colour if each.seen else "black" for each in axis.boundaries]
        points = np.transpose([each.point for each in axis.boundaries])
        panel.scatter(points[0], points[1], 5, faces, edgecolors=colour, linewidths=0.5, zorder=3)
    years = [year for year in named.years if year.back]
    span = np.ptp([year.middle[1] for year in years] or [0]) / shape[0]
    for year in years[:: 1 + int(len(years) / (2 * _MOST_LABELS * span + 1))]:
        text = str(result.chronology.year(year.back) or year.back)
        panel.annotate(
            text, year.middle, (5, 0), textcoords="offset points", size=7, va="center", bbox=box
        )


def _draw_profile(panel: Axes, axis: AxisGrowth, voxel_mm: float | None) -> None:
    has_density = any(axis.densities)
    values = np.array(axis.densities if has_density else axis.greys, float)
    panel.plot(np.array(axis.depths_px) * (voxel_mm or 1), values, color=COLOURS[4], lw=0.9)
    for each in axis.boundaries:
        style = "-" if each.seen else ":"
        panel.axvline(each.depth_px * (voxel_mm or 1), color=FAINT, lw=0.5, ls=style, zorder=0)
    start = "from the living surface along" if axis.direction else "along"
    panel.set(
        xlabel=f"Distance {start} axis {label(axis.name)}, {'mm' if voxel_mm else 'px'}",
        ylabel="Density,\ng/cm³" if has_density else "Grey value",
    )
    panel.margins(x=0.01)
