"""A transect's marks as LabelImg and ImageJ files, and back again."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.names import fold
from sclerobench.datasets.adapters.imagej import read_rois, roi_zip, vertices
from sclerobench.datasets.adapters.voc import voc_xml
from sclerobench.datasets.drafts import is_draft, sealed_xml, sealed_zip
from sclerobench.datasets.reader import read_annotations
from sclerobench.measure.scales.reading import Box, Line, Transect
from sclerobench.tasks.detection.annotations import Boxes, Category, Shape

SUFFIXES = {"voc": ".xml", "imagej": ".zip"}
_KINDS = ("circulus", "annulus", "edge")


class Marks(NamedTuple):
    """What a person left on a strip."""

    boxes: list[Box]
    annuli: list[float]
    edge: float | None


def strip_boxes(name: str, transect: Transect) -> Boxes:
    """The circuli, on an image of the strip called `name`."""
    size = (transect.line.length, transect.line.width)
    scores = None if transect.scores is None else [transect.scores]
    sample = Sample(id=name, file=f"{name}.png", size=size)
    return Boxes.from_images([sample], [transect.boxes], _KINDS[0], scores)


def voc_draft(name: str, transect: Transect) -> bytes:
    """Annuli lie along the strip's top and the edge along its bottom, so each can be picked."""
    width = transect.line.width
    rows = [
        *transect.boxes,
        *((at - width, 1, at + width, width / 3) for at in transect.annuli),
        *((at - 3, width * 2 / 3, at + 3, width) for at in _edge_of(transect)),
    ]
    boxes = _with_kinds(strip_boxes(name, transect).samples[0], transect, np.round(rows))
    return sealed_xml(voc_xml(boxes, f"{name}.png").encode())


def imagej_draft(name: str, transect: Transect) -> bytes:
    """Points on the whole photograph."""
    along = [*transect.distances, *transect.annuli, *_edge_of(transect)]
    points = transect.line.points(along)
    boxes = _with_kinds(Sample(id=name), transect, np.tile(points, 2), Shape.POINT)
    return sealed_zip(roi_zip(boxes))


def is_reviewed(path: Path) -> bool:
    """Whether the file is there, and is no longer as we wrote it."""
    return path.exists() and not is_draft(path)


def read_marks(path: Path, line: Line, drafted: list[Box]) -> Marks:
    """`drafted` are the circuli that were exported, whose widths a point can borrow."""
    is_voc = path.suffix == SUFFIXES["voc"]
    found = _voc_marks(path) if is_voc else _imagej_marks(path, line, drafted)
    circuli, annuli, edges = (
        sorted({box for name, box in found if name == kind}, key=_middle) for kind in _KINDS
    )
    if len(edges) > 1:
        raise InputError(f"{path}: {len(edges)} marks are called edge. Keep one.")
    edge = _middle(edges[0]) if edges else None
    if edge is not None and max(map(_middle, [*circuli, *annuli, *edges])) > edge:
        raise InputError(f"{path}: a mark lies beyond the edge. Move the edge, or delete the mark.")
    return Marks(circuli, list(map(_middle, annuli)), edge)


def _voc_marks(path: Path) -> list[tuple[str, Box]]:
    boxes = read_annotations(path, format="voc")
    assert isinstance(boxes, Boxes)
    found = []
    for label, corners in zip(boxes.label, boxes.xyxy.tolist(), strict=True):
        if (kind := _kind(str(boxes.classes[label]))) is None:
            raise InputError(
                f"{path}: '{boxes.classes[label]}' is not one of {', '.join(_KINDS)}. Rename it."
            )
        found.append((kind, tuple(corners)))
    return found


def _imagej_marks(path: Path, line: Line, drafted: list[Box]) -> list[tuple[str, Box]]:
    from roifile import ROI_TYPE

    outward = line.points(1.0) - line.focus
    sideways = np.array([-outward[1], outward[0]])
    found = []
    for roi in read_rois(path):
        points = vertices(roi) - line.focus
        if roi.roitype != ROI_TYPE.POINT:
            raise InputError(f"{path}: '{roi.name}' is not a point. Mark with the point tool.")
        if np.any(np.abs(points @ sideways) > 2 * line.width) or np.any(points @ outward < 0):
            raise InputError(f"{path}: '{roi.name}' lies off the transect at {line.angle} degrees.")
        kind = _kind(roi.name) or _KINDS[0]
        found += [(kind, _box_at(along, line, drafted)) for along in (points @ outward).tolist()]
    return found


def _box_at(along: float, line: Line, drafted: list[Box]) -> Box:
    usual = (0.0, 0.0, line.width / 2, float(line.width))
    left, top, right, bottom = min(drafted, key=lambda x: abs(_middle(x) - along), default=usual)
    shift = round(along - (left + right) / 2, 1)
    return round(left + shift, 1), top, round(right + shift, 1), bottom


def _kind(name: str) -> str | None:
    """'Circuli', 'annulus-0071' and 'Annulus 2' all count."""
    start = re.match(r"circul|annul|edge", fold(name))
    return next(kind for kind in _KINDS if kind.startswith(start[0])) if start else None


def _middle(box: Box) -> float:
    return round((box[0] + box[2]) / 2, 2)


def _edge_of(transect: Transect) -> list[float]:
    return [] if transect.edge is None else [transect.edge]


def _with_kinds(sample: Sample, transect: Transect, xyxy: Array, shape: Shape = Shape.BOX) -> Boxes:
    counts = [len(transect.boxes), len(transect.annuli), len(_edge_of(transect))]
    label = np.repeat(np.arange(len(_KINDS)), counts)
    return Boxes(
        samples=(sample,),
        classes=tuple(map(Category, _KINDS)),
        sample=np.zeros_like(label),
        xyxy=np.reshape(xyxy, (-1, 4)),
        label=label,
        # Scores mark these as a model's output, which nothing takes for truth.
        score=np.pad(transect.scores or [], (0, sum(counts[1:])), constant_values=1),
        shape=np.full_like(label, shape),
    )
