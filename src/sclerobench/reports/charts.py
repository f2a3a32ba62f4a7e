"""The charts of scored runs: each task's own, and the metrics in each stratum."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sclerobench.benchmarks.results import Scored
from sclerobench.core.evidence import Estimate
from sclerobench.core.figures import COLOURS, label, panels, styled
from sclerobench.reports.results import main_metrics
from sclerobench.tasks.figures import Chart, Shown

_MOST_LEVELS = 30


def shown(scored: Scored) -> Shown[Any, Any]:
    evaluation = scored.evaluation
    return Shown(
        truth=scored.truth,
        marks=scored.marks,
        evidence=scored.evidence,
        metrics=scored.result.metrics,
        threshold=scored.result.threshold,
        image_noun=evaluation.image_noun if evaluation.benchmark else None,
        at_threshold=partial(evaluation.evaluate, scored.truth, scored.marks),
    )


def shared_charts(runs: Mapping[str, Scored]) -> Iterator[Chart]:
    """Of runs on the same images."""
    first = next(iter(runs.values()))
    yield from first.evaluation.task.figures.compared({k: shown(v) for k, v in runs.items()})
    metrics = list(main_metrics(first))[:3]
    for stratum in dict.fromkeys(name for each in runs.values() for name in each.result.strata):
        having = {name: each for name, each in runs.items() if stratum in each.result.strata}
        levels = list(
            dict.fromkeys(x for run in having.values() for x in run.result.strata[stratum])
        )
        if 2 <= len(levels) <= _MOST_LEVELS:
            caption = f"Each {stratum} alone. A line is a 95% interval, which needs 5 specimens."
            draw = partial(_strata_figure, having, stratum, levels, metrics)
            yield Chart(f"by-{stratum}", f"By {stratum}", caption, draw)


def own_charts(name: str, scored: Scored) -> Iterator[Chart]:
    return scored.evaluation.task.figures.alone(name, shown(scored))


def _strata_figure(
    runs: Mapping[str, Scored], stratum: str, levels: Sequence[str], metrics: Sequence[str]
) -> Figure:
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
