"""The figures of a report."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sclerobench.benchmarks.results import Scored
from sclerobench.core.arrays import Floats
from sclerobench.core.evidence import Estimate
from sclerobench.core.figures import COLOURS, DASHES, FAINT, INK, label, panels, styled
from sclerobench.reports.curves import Confidences, Curve

_MOST_POINTS = 4000
_FURTHEST = 1.3
_MOST_LEVELS = 30
_FEWEST_FOR_A_MEDIAN = 5


def precision_recall_figure(curves: dict[str, Curve]) -> Figure:
    """The whole of each curve, and beside it the corner where good models differ."""
    chosen = np.array([each.chosen for each in curves.values()])
    corner = min(0.9, np.floor(np.nan_to_num(chosen).min(initial=1) * 10 - 0.5) / 10)
    starts = (0, corner) if corner >= 0.4 else (0,)
    with styled():
        figure, axes = panels(len(starts), 4.6, 4.2 + 0.11 * len(curves))
        for each, start in zip(axes, starts, strict=True):
            for curve, colour, dash in zip(curves.values(), cycle(COLOURS), cycle(DASHES)):
                each.plot(curve.recall, curve.precision, dash, color=colour, linewidth=1.6)
                each.plot(*curve.chosen, "o", color=colour, markeredgecolor="white", ms=8, zorder=3)
            limits = (start, 1 + (1 - start) / 50)
            each.set(xlabel="Recall", ylabel="Precision", xlim=limits, ylim=limits)
            each.set_title("Enlarged" if start else "", loc="left")
            each.locator_params(nbins=6, steps=[1, 2, 5, 10])
            each.grid(color="#e6eaef")
        keys = [
            Line2D([], [], color=colour, linestyle=dash if len(curve.recall) else "", marker="o")
            for curve, colour, dash in zip(curves.values(), cycle(COLOURS), cycle(DASHES))
        ]
        names = [f" {label(name)}" for name in curves]
        figure.legend(keys, names, loc="outside lower center", ncols=min(len(keys), len(axes) + 1))
    return figure


def roc_figure(curves: dict[str, tuple[Floats, Floats]]) -> Figure:
    with styled():
        figure, (axes,) = panels(1, 4.6, 4.2 + 0.2 * len(curves))
        axes.plot((0, 1), (0, 1), color=FAINT, linewidth=0.8)
        for (name, curve), colour, dash in zip(curves.items(), cycle(COLOURS), cycle(DASHES)):
            axes.plot(*curve, dash, color=colour, linewidth=1.6, label=f" {label(name)}")
        axes.set(xlabel="1 - specificity", ylabel="Recall", xlim=(-0.02, 1), ylim=(0, 1.02))
        figure.legend(loc="outside lower center")
    return figure


def confidence_figure(found: Confidences) -> Figure:
    """Each detection's score: by distance from the focus on transects, and as a histogram."""
    sides = (("Hit", found.hit, COLOURS[0], "o"), ("False mark", ~found.hit, COLOURS[1], "x"))
    with styled():
        figure = Figure(figsize=(5.6 if found.distance is None else 9.2, 3.4), layout="constrained")
        if found.distance is None:
            counts = figure.add_subplot()
            counts.set_ylabel("Confidence")
            axes = [counts]
        else:
            along, counts = axes = list(figure.subplots(1, 2, sharey=True, width_ratios=(3, 1)))
            distance = np.minimum(found.distance, _FURTHEST)
            for name, rows, colour, marker in sides:
                points = distance[rows], found.score[rows]
                alpha = float(np.clip(600 / max(rows.sum(), 1), 0.12, 0.7))
                style: dict[str, Any] = {
                    "lw": 0 if marker == "o" else 0.9,
                    "rasterized": len(rows) > _MOST_POINTS,
                }
                along.scatter(
                    points[0],
                    points[1],
                    s=13,
                    c=colour,
                    marker=marker,
                    alpha=alpha,
                    label=name,
                    **style,
                )
            _running_median(along, distance[found.hit], found.score[found.hit])
            along.set(
                xlabel="Distance from the focus (1 is the outermost hit)", ylabel="Confidence"
            )
        edges = np.histogram_bin_edges(found.score, 20)
        for name, rows, colour, marker in sides:
            heights = np.histogram(found.score[rows], edges)[0]
            look: dict[str, Any] = (
                {"fill": True, "alpha": 0.5} if marker == "o" else {"linewidth": 1.5}
            )
            counts.stairs(
                heights, edges, orientation="horizontal", color=colour, label=name, **look
            )
        counts.set_xlabel("Detections")
        for each in axes if found.threshold is not None else ():
            each.axhline(found.threshold or 0, color=FAINT, ls="--", lw=1, label="Threshold")
        key = axes[0].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
        for handle in filter(None, key.legend_handles):
            handle.set_alpha(0.9)
    return figure


def strata_figure(runs: dict[str, Scored], stratum: str, metrics: Sequence[str]) -> Figure | None:
    levels = list(dict.fromkeys(x for each in runs.values() for x in each.result.strata[stratum]))
    if not 2 <= len(levels) <= _MOST_LEVELS:
        return None
    with styled():
        height = 1.3 + len(levels) * (0.2 + 0.11 * len(runs)) + 0.08 * len(runs)
        figure, axes = panels(len(metrics), 9.2 / 3, height)
        for each, metric in zip(axes, metrics, strict=True):
            keys = []
            for index, (scored, colour) in enumerate(zip(runs.values(), cycle(COLOURS))):
                known = scored.result.strata[stratum]
                values = [known.get(level, {}).get(metric, Estimate(None)) for level in levels]
                places = np.arange(len(levels)) + 0.7 * ((index + 0.5) / len(runs) - 0.5)
                middle, low, high = np.array([(x.value, x.low, x.high) for x in values], float).T
                each.hlines(places, low, high, color=colour, linewidth=1.4)
                keys += each.plot(middle, places, "osD^v"[index % 5], color=colour, markersize=5)
            titles = [label(level or "(none)") if each is axes[0] else "" for level in levels]
            each.set_yticks(range(len(levels)), titles)
            each.set(xlabel=scored.evidence.METRICS[metric].title, ylim=(len(levels) - 0.5, -0.5))
            each.locator_params(axis="x", nbins=4)
            for place in range(0, len(levels), 2):
                each.axhspan(place - 0.5, place + 0.5, color="#f3f5f8", linewidth=0, zorder=0)
            each.grid(axis="x", color="#e6eaef")
        axes[0].set_ylabel(label(stratum))
        names = [f" {label(name)}" for name in runs]
        figure.legend(keys, names, loc="outside lower center", ncols=min(len(keys), 3))
    return figure


def _running_median(axes: Axes, distance: Floats, score: Floats) -> None:
    tenth = np.minimum(distance * 10, 9).astype(int)
    full = np.flatnonzero(np.bincount(tenth) >= _FEWEST_FOR_A_MEDIAN)
    medians = [np.median(score[tenth == each]) for each in full]
    axes.plot((full + 0.5) / 10, medians, color=INK, linewidth=1.8, label="Median of hits")
