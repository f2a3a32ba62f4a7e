"""A panel for each pair of readers: an age-bias plot, a Bland-Altman plot or a table of classes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sclerobench.benchmarks.agreement.study import Agreement, Readings
from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError
from sclerobench.core.figures import COLOURS, FAINT, INK, label, panels, styled
from sclerobench.stats.agreement import Items, beside_consensus, cross_table, mean_difference

_MOST_PANELS = 28
_MOST_CLASSES = 30
_MOST_VECTOR_POINTS = 5000


def agreement_figure(readings: Readings, pairs: Sequence[Agreement]) -> Figure:
    if len(pairs) > _MOST_PANELS and readings.kind in ("ages", "counts"):
        return _modal_age_figure(readings)
    if len(pairs) > _MOST_PANELS:
        raise InputError(f"{len(pairs)} pairs are too many to plot. Pick 8 readers with --columns.")
    if len(readings.classes) > _MOST_CLASSES:
        raise InputError(f"More than {_MOST_CLASSES} classes are too many to plot.")
    with styled():
        side = max(4.4, 0.45 * len(readings.classes))
        figure, axes = panels(len(pairs), side * 1.2, side)
        for each, pair in zip(axes, pairs, strict=True):
            columns = [readings.readers.index(name) for name in pair.readers]
            items = Items.of(readings.values[:, columns], readings.specimens)
            names = [label(name) for name in pair.readers]
            if readings.classes:
                _classes(each, items.readings, names, readings.classes)
            elif readings.kind == "measurements":
                _bland_altman(each, items.readings, names, pair, readings.unit)
            else:
                _age_bias(each, items, names)
        if readings.kind in ("ages", "counts"):
            _age_bias_legend(figure)
    return figure


def _modal_age_figure(readings: Readings) -> Figure:
    beside = beside_consensus(Items.of(readings.values, readings.specimens), measured=False)
    read = {name: own for name, own in zip(readings.readers, beside, strict=True) if len(own)}
    ends = np.nanmin(readings.values) - 0.5, np.nanmax(readings.values) + 0.5
    with styled():
        figure, axes = panels(len(read), 3.2, 2.8, most_across=5)
        for each, (name, own) in zip(axes, read.items(), strict=True):
            _age_bias(each, own, ["Modal age", label(name)])
            each.set(xlim=ends, ylim=ends)
        _age_bias_legend(figure)
    return figure


def _age_bias_legend(figure: Figure) -> None:
    keys = figure.axes[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside upper center", ncols=3, fontsize=8, columnspacing=1)


def _age_bias(axes: Axes, items: Items, names: Sequence[str]) -> None:
    """The second reader's mean at each of the first's ages, over the readings themselves."""
    cells, counts = np.unique(items.readings, axis=0, return_counts=True)
    ages = np.unique(cells[:, 0])
    largest = min(260, 40_000 / (np.ptp(cells) + 1) ** 2 + 12)
    sizes = np.maximum(9, largest * counts / counts.max())
    axes.scatter(
        cells[:, 0],
        cells[:, 1],
        s=sizes,
        color="#c9d2dc",
        linewidths=0,
        label="Items (larger for more)",
    )
    ends = cells.min() - 0.5, cells.max() + 0.5
    axes.plot(ends, ends, color=FAINT, linestyle="--", linewidth=1, label="No bias")
    means = []
    for age in ages:
        at_age = items.readings[:, 0] == age
        specimens = list(items.specimen[at_age].astype(str))
        gap = mean_difference(Items.of(items.readings[at_age], specimens))
        means.append(age + (gap.value or 0))
        if gap.low is not None and gap.high is not None:
            axes.vlines(age, age + gap.low, age + gap.high, color=COLOURS[0], linewidth=1.5)
    title = "Mean and 95% interval"
    axes.plot(ages, means, "o", color=COLOURS[0], markersize=4, label=title)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, nbins=12))
    axes.set(xlabel=names[0], ylabel=names[1], xlim=ends)


def _bland_altman(
    axes: Axes, readings: Floats, names: Sequence[str], pair: Agreement, unit: str
) -> None:
    many = len(readings) > _MOST_VECTOR_POINTS
    points = readings.mean(axis=1), readings[:, 1] - readings[:, 0]
    axes.scatter(*points, s=6 if many else 22, color=COLOURS[0], alpha=0.7, lw=0, rasterized=many)
    axes.axhline(0, color=FAINT, linewidth=0.8)
    mean = pair.metrics["mean_difference"]
    if mean.low is not None and mean.high is not None:
        axes.axhspan(mean.low, mean.high, color=COLOURS[1], alpha=0.12, linewidth=0)
    lines = {"mean_difference": "mean", "lower_limit": "-1.96 SD", "upper_limit": "+1.96 SD"}
    for name, title in lines.items():
        if (value := pair.metrics[name].value) is not None:
            axes.axhline(value, color=COLOURS[1], lw=1.2, ls="-" if title == "mean" else "--")
            place = axes.get_yaxis_transform()
            axes.text(1.01, value, f"{title}\n{value:.3g}", transform=place, va="center", size=8)
    in_unit = unit and f", {unit}"
    axes.set(xlabel=f"Mean of the two{in_unit}", ylabel=f"{names[1]} minus {names[0]}{in_unit}")
    if mean.low is not None:
        axes.set_title("Shaded: 95% interval of the mean", loc="left", size=8)


def _classes(axes: Axes, readings: Floats, names: Sequence[str], classes: Sequence[str]) -> None:
    values, counts = cross_table(readings[:, 0], readings[:, 1])
    axes.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if count > 0.6 * counts.max() else INK
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, size=9)
    titles = [label(classes[int(value)]) for value in values]
    axes.set_xticks(range(len(titles)), titles, rotation=30, ha="right")
    axes.set_yticks(range(len(titles)), titles)
    axes.set(ylabel=names[0], xlabel=names[1])
