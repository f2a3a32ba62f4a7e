"""What a task draws for a report. Its own are the object `FIGURES` in `tasks/<name>/figures.py`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from typing import Generic, Literal, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sclerobench.core.arrays import Bools, Floats, ratio
from sclerobench.core.evidence import Estimate, Evidence
from sclerobench.core.figures import COLOURS, DASHES, FAINT, label, panels, styled
from sclerobench.tasks.task import Marks, Truth

Side = Literal["truth", "prediction"]
Role = Literal["found", "missed", "ignored", "hit", "false", "absorbed"]
"""The first three are the truth's. A prediction is absorbed where it lies on ignored truth."""

_MOST_POINTS = 1500


@dataclass(frozen=True, eq=False, kw_only=True)
class Shown(Generic[Truth, Marks]):
    """One scored run. Of a record whose data is absent, the truth is only a list of samples."""

    truth: Truth
    marks: Marks
    evidence: Evidence
    metrics: dict[str, Estimate]
    threshold: float | None
    image_noun: str | None
    """None with no benchmark."""
    at_threshold: Callable[[float], Evidence]


class Chart(NamedTuple):
    name: str
    """What `--figure` calls it."""
    title: str
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Mark:
    role: Role
    box: tuple[float, ...]
    note: str
    is_point: bool = False
    line: tuple[float, ...] | None = None

    @property
    def side(self) -> Side:
        return "truth" if self.role in ("found", "missed", "ignored") else "prediction"


@dataclass(frozen=True)
class Overlay:
    """What to draw on one image, in its pixels."""

    marks: Sequence[Mark] = ()
    masks: Mapping[Side, Bools] = field(default_factory=dict)
    facts: Sequence[str] = ()
    """For the caption, in place of the image's metrics."""


class Figures(Generic[Truth, Marks]):
    """By default, a task gets the charts of the curves that it supplies, and plain images."""

    def compared(self, runs: Mapping[str, Shown[Truth, Marks]]) -> Iterator[Chart]:
        """The charts that hold several runs on the same images."""
        curves = {name: self.precision_recall(run) for name, run in runs.items()}
        if any(each is not None for each in curves.values()):
            caption = (
                "Precision and recall on all images, as the threshold falls. A dot shows the "
                "threshold that the tables use. Marks with no scores have only a dot."
            )
            draw = partial(_precision_recall_figure, runs, curves)
            yield Chart("precision-recall", "Precision and recall", caption, draw)
        if rocs := {name: x for name, run in runs.items() if (x := self.roc(run)) is not None}:
            caption = (
                "The area under a curve is its AUC, and the diagonal is chance. With no "
                "positive class, a curve is the mean over the classes. Under cross-validation, it "
                "is the weighted mean of the folds' own curves."
            )
            yield Chart("roc", "ROC curve", caption, partial(_roc_figure, rocs))

    def alone(self, name: str, run: Shown[Truth, Marks]) -> Iterator[Chart]:
        """The charts of one run."""
        return iter(())

    def overlay(self, run: Shown[Truth, Marks], index: int) -> Overlay:
        return Overlay()

    def precision_recall(self, run: Shown[Truth, Marks]) -> Floats | None:
        """A row of recalls and a row of precisions, from the highest threshold down."""
        return None

    def roc(self, run: Shown[Truth, Marks]) -> Floats | None:
        """A row of false positive rates and a row of true ones."""
        return None


def is_strip(width: float, height: float) -> bool:
    return width > 5 * height


def curve_by_score(score: Floats, hit: Bools, truths: int) -> Floats:
    """Recall and precision at each score. No threshold can part tied scores."""
    order = np.argsort(-score, kind="stable")
    cuts = np.flatnonzero(np.diff(score[order], append=-np.inf))
    cuts = cuts[np.linspace(0, len(cuts) - 1, min(len(cuts), _MOST_POINTS)).astype(int)]
    hits = np.cumsum(hit[order])[cuts]
    return np.array([ratio(hits, truths), hits / (cuts + 1)])


def _precision_recall_figure(
    runs: Mapping[str, Shown[Truth, Marks]], curves: Mapping[str, Floats | None]
) -> Figure:
    """The whole of each curve, and beside it the corner where good models differ."""
    dots = [[run.metrics[x].value for x in ("recall", "precision")] for run in runs.values()]
    chosen = np.array(dots, dtype=float)
    corner = min(0.9, np.floor(np.nan_to_num(chosen).min(initial=1) * 10 - 0.5) / 10)
    starts = (0, corner) if corner >= 0.4 else (0,)
    lines = list(zip(curves.values(), chosen, cycle(COLOURS), cycle(DASHES)))
    with styled():
        figure, axes = panels(len(starts), 4.6, 4.2 + 0.11 * len(curves))
        for each, start in zip(axes, starts, strict=True):
            for curve, dot, colour, dash in lines:
                if curve is not None:
                    each.plot(*curve, dash, color=colour, linewidth=1.6)
                each.plot(*dot, "o", color=colour, markeredgecolor="white", ms=8, zorder=3)
            limits = (start, 1 + (1 - start) / 50)
            each.set(xlabel="Recall", ylabel="Precision", xlim=limits, ylim=limits)
            each.set_title("Enlarged" if start else "", loc="left")
            each.locator_params(nbins=6, steps=[1, 2, 5, 10])
            each.grid(color="#e6eaef")
        keys = [
            Line2D([], [], color=colour, linestyle="" if curve is None else dash, marker="o")
            for curve, _, colour, dash in lines
        ]
        names = [f" {label(name)}" for name in curves]
        figure.legend(keys, names, loc="outside lower center", ncols=min(len(keys), len(axes) + 1))
    return figure


def _roc_figure(curves: Mapping[str, Floats]) -> Figure:
    with styled():
        figure, (axes,) = panels(1, 4.6, 4.2 + 0.2 * len(curves))
        axes.plot((0, 1), (0, 1), color=FAINT, linewidth=0.8)
        for (name, curve), colour, dash in zip(curves.items(), cycle(COLOURS), cycle(DASHES)):
            axes.plot(*curve, dash, color=colour, linewidth=1.6, label=f" {label(name)}")
        axes.set(xlabel="1 - specificity", ylabel="Recall", xlim=(-0.02, 1), ylim=(0, 1.02))
        figure.legend(loc="outside lower center")
    return figure
