"""The CSV that napari saves for a points layer or a shapes layer."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError
from sclerobench.datasets.shapes import UNNAMED, Collector, ellipse
from sclerobench.datasets.tables import Table
from sclerobench.tasks.detection.annotations import Boxes

# napari puts (0, 0) in the middle of the first pixel, where we have (0.5, 0.5).
_PIXEL_CENTRE = 0.5


def read_layer(table: Table) -> tuple[Boxes, Table]:
    """The shapes, and a table with one row for each: its `slice` and its features."""
    axes: list[int] = []
    while (axis := table.find(f"axis-{len(axes)}")) is not None:
        axes.append(axis)
    if len(axes) < 2 or any(table.unit(axis) not in ("", "px") for axis in axes):
        raise InputError(f"{table.path}: axis-0 and axis-1 must be in pixels. Save it again.")
    values = np.column_stack([table.numbers(axis) for axis in axes])
    table.refuse(np.isnan(values).any(axis=1), "a coordinate is missing")
    # The last axis runs along a row of pixels, so it is x.
    xy = values[:, [-1, -2]] + _PIXEL_CENTRE
    kinds, shapes = _shapes(table)
    collector = Collector()
    collector.image(table.path.stem)
    for rows in shapes:
        _draw(collector, table.place(rows[0]), kinds[rows[0]], xy[rows])
    slices = ["_".join(str(round(at) + 1) for at in values[rows[0], :-2]) for rows in shapes]
    own = {*axes, *map(table.find, ("index", "shape-type", "vertex-index"))}
    features = [column for column in range(len(table.header)) if column not in own]
    table = table.select(rows[0] for rows in shapes)
    return collector.boxes(), replace(
        table,
        header=("slice", *(table.header[column] for column in features)),
        rows=[
            (at, *(row[i] for i in features)) for at, row in zip(slices, table.rows, strict=True)
        ],
        units=(),
    )


def _shapes(table: Table) -> tuple[list[str], list[list[int]]]:
    """Each row's kind of shape, and each shape's rows in the order of its vertices."""
    rows = range(len(table))
    if table.find("shape-type") is None:
        return ["point"] * len(table), [[row] for row in rows]
    index, vertex = table.numbers("index"), table.numbers("vertex-index")
    table.refuse(np.isnan(index + vertex), "its index or vertex-index is missing")
    order = np.lexsort((vertex, index)).tolist()
    shapes = [list(rows) for _, rows in groupby(order, index.__getitem__)]
    for shape in shapes:
        if vertex[shape].tolist() != list(range(len(shape))):
            raise InputError(
                f"{table.place(shape[0])}: a vertex of this shape is missing or repeated. Save "
                "the layer again, with one file for each image."
            )
    return [kind.lower() for kind in table.texts("shape-type")], shapes


def _draw(collector: Collector, place: str, kind: str, xy: Floats) -> None:
    if kind == "point":
        collector.points(place, UNNAMED, xy)
    elif kind in ("line", "path"):
        collector.line(place, UNNAMED, xy)
    elif kind == "rectangle" and len(xy) == 4 and np.isclose(xy[0], xy[1], rtol=0).any():
        collector.box(place, UNNAMED, (*xy[0], *xy[2]))
    elif kind == "polygon" or (kind == "rectangle" and len(xy) == 4):
        collector.region(place, UNNAMED, xy)
    elif kind == "ellipse" and len(xy) == 4:
        # The vertices are the corners of the box round it.
        (x, y), along, across = xy.mean(axis=0), xy[1] - xy[0], xy[3] - xy[0]
        degrees = np.degrees(np.arctan2(along[1], along[0]))
        outline = ellipse(x, y, np.hypot(*along) / 2, np.hypot(*across) / 2, degrees)
        collector.region(place, UNNAMED, outline)
    else:
        raise InputError(f"{place}: '{kind}' with {len(xy)} vertices is not a shape of napari's.")
