"""Outlines to masks, and masks to outlines."""

from pathlib import Path

import msgspec
import numpy as np

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.images import image_size
from sclerobench.core.join import find_samples
from sclerobench.core.names import fold
from sclerobench.datasets import rle
from sclerobench.datasets.shapes import Collector, rectangle
from sclerobench.tasks.detection.annotations import Boxes, Category, Shape
from sclerobench.tasks.segmentation.annotations import IGNORED, Masks

# Filling a polygon costs its perimeter, so one wild vertex could exhaust memory.
_FURTHEST_IN_IMAGE_SIDES = 10
# An ignored line must also hide a prediction that runs beside it, within the widest tolerance.
_IGNORED_LINE_PX = 9


class _Runs(msgspec.Struct):
    size: tuple[int, int]
    counts: list[int] | str


_OUTLINE = msgspec.json.Decoder(list[list[float] | float] | _Runs)


def parse_outline(text: str, place: str) -> list[list[float]] | rle.Rle:
    """A `Boxes.outline` as lists of x, y, x, y, or as run lengths."""
    try:
        parsed = _OUTLINE.decode(text)
    except msgspec.DecodeError as error:
        raise InputError(
            f"{place}: the outline is not valid ({error}). Fix or remove it."
        ) from error
    if isinstance(parsed, _Runs):
        width, height = rle.require_size(parsed.size[::-1], place)
        if isinstance(parsed.counts, str):
            return {"size": [height, width], "counts": parsed.counts}
        if min(parsed.counts, default=0) < 0 or sum(parsed.counts) != width * height:
            raise InputError(
                f"{place}: its run lengths do not add up to the image's size. Fix or remove it."
            )
        return rle.from_counts(parsed.counts, width, height)
    # Some tools leave out the outer list.
    loose = [each for each in parsed if isinstance(each, float)]
    paths = [each for each in [*parsed, loose] if isinstance(each, list) and each]
    if not paths or any(len(path) % 2 for path in paths):
        raise InputError(f"{place}: an outline needs x and y for each point. Fix or remove it.")
    return paths


def outline_bounds(text: str, place: str) -> tuple[float, ...]:
    """Left, top, width and height."""
    outline = parse_outline(text, place)
    if isinstance(outline, dict):
        left, top, right, bottom = rle.bounds(outline)
    else:
        vertices = np.concatenate(outline).reshape(-1, 2)
        (left, top), (right, bottom) = vertices.min(axis=0), vertices.max(axis=0)
    return left, top, right - left, bottom - top


def outline_size(text: str, place: str) -> tuple[int, int] | None:
    """The image's width and height, which run lengths state."""
    outline = parse_outline(text, place) if text.startswith("{") else None
    return (outline["size"][1], outline["size"][0]) if isinstance(outline, dict) else None


def pixel_values(boxes: Boxes) -> dict[int, int]:
    """Each used class's value in a mask: its name if that is a number, else 1, 2... by name."""
    names = {label: str(boxes.classes[label]) for label in np.unique(boxes.label).tolist()}
    if all(name.isdecimal() and 0 < int(name) < 2**31 for name in names.values()):
        return {label: int(name) for label, name in names.items()}
    in_order = sorted(names, key=lambda label: fold(names[label]))
    return {label: value for value, label in enumerate(in_order, 1)}


def as_masks(marks: Annotations, origin: Path, like: Annotations | None = None) -> Annotations:
    """Outlines are painted, at the sizes of `like` where they state none. Other marks are kept."""
    return painted(marks, origin, like) if isinstance(marks, Boxes) else marks


def painted(boxes: Boxes, origin: Path, like: Annotations | None = None) -> Masks:
    """Fill regions and boxes, and draw lines and points one pixel wide, later over earlier.

    Difficult and crowd objects become ignored areas, where the classes leave 255 free for that.
    """
    values = pixel_values(boxes)
    ignored = boxes.uncounted & (max(values.values(), default=0) < IGNORED)
    twins = find_samples(boxes.samples, like.samples) if like else [-1] * len(boxes.samples)
    arrays: list[Array | None] = []
    samples = []
    for sample, twin, rows in zip(boxes.samples, twins, boxes.rows_by_sample(), strict=True):
        place = f"{origin}, image '{sample.id}'"
        size = size_of(sample) or (size_of(like.samples[twin]) if like and twin >= 0 else None)
        samples.append(msgspec.structs.replace(sample, size=size))
        if like and twin < 0:
            arrays.append(None)
            continue
        size = rle.require_size(size, place)
        canvas = np.zeros(size[::-1], np.min_scalar_type(max(values.values(), default=0)))
        for row in rows[ignored[rows]]:
            canvas[_covered(boxes, row, size, place, _IGNORED_LINE_PX)] = IGNORED
        for row in rows[~ignored[rows]]:
            canvas[_covered(boxes, row, size, place)] = values[boxes.label[row]]
        arrays.append(canvas)
    notices = list(boxes.notices)
    if filled := len(boxes) if boxes.shape is None else int((boxes.shape == Shape.BOX).sum()):
        notices.append(
            f"{origin.name}: {counted(filled, 'box', 'boxes')} became filled rectangles."
        )
    if len(values) > 1:
        legend = (f"{value} is {boxes.classes[label]}" for label, value in values.items())
        notices.append(f"{origin.name}: in the masks, {some_of(legend)}.")
    return Masks(
        samples=tuple(samples),
        arrays=tuple(arrays),
        notices=tuple(notices),
        ignore_value=IGNORED if ignored.any() else None,
    )


def size_of(sample: Sample) -> tuple[int, int] | None:
    return sample.size or (image_size(sample.path) if sample.path else None)


def _covered(boxes: Boxes, row: int, size: tuple[int, int], place: str, line_px: int = 1) -> Array:
    shape = Shape.BOX if boxes.shape is None else boxes.shape[row]
    text = None if boxes.outline is None else boxes.outline[row]
    outline = parse_outline(text, place) if text else [rectangle(*boxes.xyxy[row]).ravel().tolist()]
    if isinstance(outline, list):
        if np.abs(np.concatenate(outline)).max() > _FURTHEST_IN_IMAGE_SIDES * max(size):
            raise InputError(f"{place}: an outline lies far outside the image. Fix or remove it.")
        polygons = [path for path in outline if len(path) >= 6]
        if shape in (Shape.POINT, Shape.LINE) or not polygons:
            return _stroked(outline, size, line_px)
        outline = rle.of_polygons(polygons, size)
    if tuple(outline["size"]) != size[::-1]:
        raise InputError(f"{place}: a mask is not the size of its image. Export it again.")
    try:
        return rle.pixels(outline)
    except ValueError as error:
        raise InputError(f"{place}: the mask is damaged ({error}). Export it again.") from error


def _stroked(paths: list[list[float]], size: tuple[int, int], width: int) -> Array:
    from PIL import Image, ImageDraw

    canvas = Image.new("1", size)
    for path in paths:
        whole = np.floor(path).tolist()
        ImageDraw.Draw(canvas).line([*whole, *whole[-2:]], fill=1, width=width)
    return np.asarray(canvas)


def outlined(masks: Masks) -> Boxes:
    """One region for each value in each mask, in a class named after the value."""
    marks = Collector()
    for sample, array in zip(masks.samples, masks.arrays, strict=True):
        marks.sample(sample)
        for value, runs in rle.of_values(array) if array is not None else ():
            is_ignored = value == masks.ignore_value
            name = "1" if is_ignored else str(value)
            marks.runs(sample.id, Category(name, name), runs, ignore=is_ignored)
    return marks.boxes().with_notices(*masks.notices)
