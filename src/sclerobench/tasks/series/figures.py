"""The figure of the series task: the spacings of the fish that a model aged wrongly."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sclerobench.core.figures import COLOURS, INK, label, panels, styled
from sclerobench.tasks.figures import Chart, Figures, Shown
from sclerobench.tasks.series.annotations import Series

_MOST_FISH = 6


class SeriesFigures(Figures[Series, Series]):
    def alone(self, name: str, run: Shown[Series, Series]) -> Iterator[Chart]:
        # A record whose data is absent has no circuli to draw.
        if not isinstance(run.truth, Series) or not all(run.truth.positions):
            return
        if wrong := np.flatnonzero(~run.evidence.outcomes()["agreement"]).tolist():
            caption = (
                f"The first of the {len(wrong):,} scales with a wrong count. Solid lines are the "
                "true annuli, and dashed lines the predicted ones."
            )
            draw = partial(_spacings_figure, run, wrong[:_MOST_FISH])
            yield Chart("wrong-counts", "Scales with a wrong count of annuli", caption, draw)


def _spacings_figure(run: Shown[Series, Series], rows: Sequence[int]) -> Figure:
    with styled():
        figure, all_axes = panels(len(rows), 4.6, 2.2, most_across=2)
        for axes, row in zip(all_axes, rows, strict=True):
            positions = np.array(run.truth.positions[row])
            axes.plot(np.arange(2, len(positions) + 1), np.diff(positions), ".-", color=INK, lw=0.8)
            true, given = run.truth.ageings[row], run.marks.ageings[row]
            for ageing, colour, dash in ((true, COLOURS[0], "-"), (given, COLOURS[1], "--")):
                for number in ageing.numbers(ageing.annuli or (), positions):
                    axes.axvline(number, color=colour, linestyle=dash)
            name = label(run.truth.samples[row].id)
            axes.set_title(f"{name}: age {true.winters}, predicted {given.winters}", loc="left")
        figure.supxlabel("Circulus")
        figure.supylabel("Spacing")
    return figure


FIGURES = SeriesFigures()
