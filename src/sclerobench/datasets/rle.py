"""COCO's run-length encoding of regions, through pycocotools."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.images import MAX_PIXELS

Rle = dict[str, Any]
"""`size` as height and width, and `counts` as text."""


def require_size(size: tuple[int, int] | None, place: str) -> tuple[int, int]:
    """The width and height of a canvas that may be allocated."""
    if size is None:
        raise InputError(f"{place}: the image's size is not known. Pass its folder with --images.")
    if min(size) < 1 or size[0] * size[1] > MAX_PIXELS:
        raise InputError(f"{place}: an image must have from 1 to {MAX_PIXELS:,} pixels.")
    return size


def from_counts(counts: list[int], width: int, height: int) -> Rle:
    """From run lengths down the columns, starting with background."""
    packed = coco_mask.frPyObjects({"size": [height, width], "counts": counts}, height, width)
    return {"size": [height, width], "counts": packed["counts"].decode()}


def of_values(mask: Array) -> Iterator[tuple[int, Rle]]:
    """Each value other than 0, with its pixels. One pass serves any number of values."""
    flat = mask.ravel(order="F")
    edges = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
    values = flat[edges[:-1]]
    order = np.argsort(values, kind="stable")
    distinct, firsts = np.unique(values[order], return_index=True)
    for value, runs in zip(distinct.tolist(), np.split(order, firsts[1:]), strict=True):
        if value:
            stops = np.column_stack([edges[runs], edges[runs + 1]]).ravel()
            counts = np.trim_zeros(np.diff(stops, prepend=0, append=flat.size), "b")
            yield int(value), from_counts(counts.tolist(), mask.shape[1], mask.shape[0])


def of_patch(patch: Array, left: int, top: int, size: tuple[int, int]) -> Rle | None:
    """The true pixels of a patch laid on an image, or None where none falls on it."""
    rows, columns = np.nonzero(patch)
    rows, columns = rows + top, columns + left
    inside = (rows >= 0) & (rows < size[1]) & (columns >= 0) & (columns < size[0])
    canvas = np.zeros(size[::-1], np.uint8, order="F")
    canvas[rows[inside], columns[inside]] = 1
    return next((rle for _, rle in of_values(canvas)), None)


def bounds(rle: Rle) -> tuple[float, float, float, float]:
    left, top, width, height = coco_mask.toBbox(rle).tolist()
    return left, top, left + width, top + height


def area(rle: Rle) -> float:
    return float(coco_mask.area(rle))


def of_polygons(polygons: list[list[float]], size: tuple[int, int]) -> Rle:
    rle: Rle = coco_mask.merge(coco_mask.frPyObjects(polygons, size[1], size[0]))
    return rle


def pixels(rle: Rle) -> Array:
    """Shape (height, width), true inside the region. A ValueError if the runs do not fit."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # pycocotools predates numpy 2.
        decoded: Array = coco_mask.decode(rle)
    if np.count_nonzero(decoded) != area(rle):
        raise ValueError("its run lengths do not add up to the image's size")
    return decoded.view(np.bool_)
