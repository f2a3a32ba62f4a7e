"""How the loss fell in training: a table beside the checkpoint, and its plot."""

import csv
import math
from collections.abc import Mapping
from pathlib import Path

from sclerobench.datasets.table_writer import write_table

Curve = Mapping[float, float]


def curves_of(checkpoint: Path) -> Path:
    """It is absent for a model that is fitted in one go."""
    return checkpoint.with_suffix(".curves.csv")


def write_curves(checkpoint: Path, along: str, training: Curve, validation: Curve) -> None:
    """`along` names what the losses vary with, such as 'step'."""
    rows = [(x, training.get(x), validation.get(x)) for x in sorted({*training, *validation})]
    header = (along, "training_loss", "validation_loss")
    write_table(curves_of(checkpoint), header, rows, overwrite=True)


def plot_curves(table: Path, title: str) -> bytes:
    """A PNG."""
    from sclerobench.core.figures import COLOURS, figure_bytes, label, panels, styled

    with table.open(encoding="utf-8", newline="") as stream:
        (along, *names), *rows = csv.reader(stream)
    with styled():
        figure, (axes,) = panels(1, 6, 3.6)
        for column, name in enumerate(names, 1):
            points = [(float(row[0]), float(row[column])) for row in rows if row[column]]
            if points := [point for point in points if math.isfinite(point[1])]:
                x, y = zip(*points, strict=True)
                axes.plot(x, y, ".-", color=COLOURS[column - 1], label=name.removesuffix("_loss"))
        scale = "linear" if along == "step" else "log"
        axes.set(xlabel=along, ylabel="loss", title=label(title), xscale=scale)
        axes.legend()
    return figure_bytes(figure, ".png")
