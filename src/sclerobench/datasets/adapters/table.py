"""Tables with one row a box or point: SSCD's, DeepForest's, Open Images', ImageJ's, napari's."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools, Floats, Ints
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.names import (
    IMAGE_SUFFIXES,
    fold,
    one_spelling,
    without_image_suffix,
)
from sclerobench.datasets.adapters import napari
from sclerobench.datasets.numerals import MISSING
from sclerobench.datasets.shapes import (
    are_fractions,
    category,
    corners,
    in_pixels,
    known_size,
    lie_within,
)
from sclerobench.datasets.source import Part, Source
from sclerobench.datasets.table_columns import (
    CLASS,
    CROWD,
    GEOMETRIES,
    IGNORE,
    PREDICTION,
    SCORE,
    Roles,
    geometries_of,
)
from sclerobench.datasets.tables import Table, are_summaries, column_key, read_table, without_unit
from sclerobench.tasks.classification.annotations import class_key, class_name
from sclerobench.tasks.detection.annotations import Boxes, Category, Shape

_COORDINATES = ("xmin", "ymin", "xmax", "ymax", "x", "y", "x_center", "y_center", "width", "height")
_ROLES = (
    *("image", "class", "score", *_COORDINATES, "image_width", "image_height", "slice", "frame"),
    *("difficult", "iscrowd", "labeller", "specimen", "split", "model", "rotation"),
)
_LABELLER = ("labeller", "labeler", "annotator", "reader", "observer")
_MODEL = ("model", "modelname", "detector", "run", "checkpoint", "weights", "epoch")
_ROTATION = ("rotation", "rot", "theta", "orientation", "angle", "r")
_MOST_SETS, _IMAGES_TRIED, _MARKS_TRIED = 50, 20, 1000
_POINT_REACH_PX = 3
_CLASS_NUMBER = ("classid", "categoryid", "counter")
_IMAGEJ_MEASUREMENTS = (
    *("area", "mean", "stddev", "mode", "min", "max", "perim", "major", "minor", "angle", "circ"),
    *("feret", "feretx", "ferety", "feretangle", "minferet", "intden", "rawintden", "median"),
    *("skew", "kurt", "ar", "round", "solidity", "length", "count", "ch", "minthr", "maxthr"),
)
# What the documented tools write beside their marks. None of it changes a result.
_HARMLESS = frozenset(
    (
        *("id", "imageid", "detectionnr", "imgprop", "area", "geometry", "source", "depth"),
        *("isoccluded", "istruncated", "isdepiction", "isinside", "occluded", "truncated", "pose"),
        *_CLASS_NUMBER,
        *(heading for _, headings in GEOMETRIES for heading in headings),
    )
)
# ImageJ's Label column reads 'scale.tif', or 'scale.tif:0012-0345' with the ROI's name.
_IMAGEJ_LABEL = re.compile(rf"(.+?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))}))(:.*)?", re.I)
_IMAGEJ_SUMMARY = ["Mean", "SD", "Min", "Max"]
_TRUE, _FALSE = {"1", "1.0", "true", "yes", "y"}, {"0", "0.0", "-1", "false", "no", "n", *MISSING}


class _Coordinates(NamedTuple):
    layout: str
    values: Floats
    """One row for each row of the table. NaN says that the image has no marks."""
    in_pixels: bool
    """Whether the table says so. Otherwise they may be fractions of the image."""


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        table, shapes = _without_totals(read_table(file), source), None
        if table.find("axis-0") is not None:
            shapes, table = napari.read_layer(table)
        roles = Roles(
            table, source.columns, _ROLES, truth=source.as_truth, shared=not source.as_truth
        )
        names, labeller = _numbered(roles.texts("labeller", _LABELLER))
        boxes, rows, sample_of_row = _read(roles, source, shapes)
        if not any(names):
            yield Part(file, boxes)
            continue
        for index, name in enumerate(names):
            seen = np.unique(sample_of_row[labeller == index]).tolist()
            yield Part(file, boxes.rows(labeller[rows] == index).select(seen), name or "unnamed")


def _is_imagej(table: Table) -> bool:
    """A Results table has ImageJ's own headings, in its own letter case."""
    placed = any({x, y} <= set(table.header) for x, y in (("X", "Y"), ("BX", "BY"), ("XM", "YM")))
    return placed and (table.header[0] in ("", "Label", "Area") or "BX" in table.header)


def _without_totals(table: Table, source: Source) -> Table:
    end = len(table)
    if any([row[at] for row in table.rows[-4:]] == _IMAGEJ_SUMMARY for at in (0, 1)):
        end -= len(_IMAGEJ_SUMMARY)
    last = are_summaries([next(filter(None, row)) for row in table.rows[:end][-20:]])
    while last and last.pop():
        end -= 1
    for line in table.lines[end:]:
        source.remark("row", "of totals skipped:", f"line {line}")
    return table.select(range(end))


def _read(roles: Roles, source: Source, shapes: Boxes | None) -> tuple[Boxes, Ints, Ints]:
    """The marks, the table row that each came from, and every table row's sample."""
    table = roles.table
    given = _coordinates(roles) if shapes is None else _Coordinates("xyxy", shapes.xyxy, True)
    rows = np.flatnonzero(~np.isnan(given.values[:, 0]))
    images = _images(roles)
    if images and source.as_truth:
        images = one_spelling(images)
    files, sample = _numbered(_by_slice(roles, images or [table.path.stem] * len(table)))
    samples = _samples(roles, files, sample, given)
    if not len(table) and images is None and (shapes is not None or source.knows(table.path.stem)):
        samples = (Sample(table.path.stem, table.path.stem),)
    class_column, score_column = _class_column(roles), roles.find("score", SCORE)
    classes, label = _classes(table, class_column, rows)
    points = np.full(len(rows), Shape.POINT, dtype=np.int64) if given.layout == "point" else None
    boxes = Boxes(
        samples=samples,
        classes=classes,
        sample=sample[rows],
        xyxy=_corners(
            table, source, given._replace(values=given.values[rows]), samples, sample[rows]
        ),
        label=label,
        score=_scores(table, score_column, rows),
        ignore=_flags(table, roles.find("difficult", IGNORE), rows),
        crowd=_flags(table, roles.find("iscrowd", CROWD), rows),
        shape=points if shapes is None else shapes.shape,
        outline=None if shapes is None else shapes.outline,
    )
    found = {
        "image": images is not None,
        "class": class_column is not None,
        "score": score_column is not None or source.as_truth or source.by_person,
    }
    lacking = [role for role in found if not found[role] and role not in roles.named]
    _refuse_rotation(roles, boxes, rows)
    _refuse_several_sets(roles, boxes, rows)
    _check_other_columns(roles, source, lacking, sample)
    if images is None and shapes is None:
        source.remark("table", "with no image column, read as one image:", table.path.name)
    return boxes, rows, sample


def _could_be(roles: Roles, role: str) -> list[int]:
    if role not in roles.named:
        return roles.unused()
    return [] if (column := roles.named[role]) is None else [column]


def _refuse_rotation(roles: Roles, boxes: Boxes, rows: Ints) -> None:
    """Tools differ in the unit of an angle, and in the point that a box turns about."""
    table = roles.table
    if boxes.shape is not None or _is_imagej(table):
        return
    for column in _could_be(roles, "rotation"):
        key = re.sub("(deg(rees)?|rad(ians)?)$", "", column_key(table.header[column]))
        if (key in _ROTATION or "rotation" in roles.named) and table.holds_numbers(column):
            angles = np.nan_to_num(table.numbers(column))[rows]
            # One angle for a whole image is the direction of its transect.
            of_transect = key == "angle" and not _varies_within(boxes.sample, angles).any()
            if angles.any() and not of_transect:
                raise InputError(
                    f"{table.path}: '{table.header[column]}' seems to turn the boxes. Give upright "
                    "boxes that enclose them, or the labelling tool's own export. If the boxes are "
                    f"upright already, pass {roles.flag} rotation=none."
                )


def _refuse_several_sets(roles: Roles, boxes: Boxes, rows: Ints) -> None:
    """Scored as one, two models' marks on the same objects would be half false."""
    table = roles.table
    for column in _could_be(roles, "model"):
        names, value = _numbered(table.texts(column))
        if not 1 < len(names) <= min(_MOST_SETS, len(table) / 2):
            continue
        mixed = np.unique(boxes.sample[_varies_within(boxes.sample, value[rows])])
        on_images = (np.flatnonzero(boxes.sample == each) for each in mixed[:_IMAGES_TRIED])
        twins = [_has_twin(boxes, value[rows], each[:_MARKS_TRIED]) for each in on_images]
        is_stated = "model" in roles.named or column_key(table.header[column]) in _MODEL
        if twins and (is_stated or np.concatenate(twins).mean() > 0.5):
            raise InputError(
                f"{table.path}: '{table.header[column]}' ({some_of(names, 3)}) seems to sort the "
                "marks by model, run or person. Give a table for each. For people, you can pass "
                f"{roles.flag} labeller=HEADING. To score all as one, pass {roles.flag} model=none."
            )


def _has_twin(boxes: Boxes, group: Ints, marks: Ints) -> Bools:
    """For each of one image's marks, whether another group has a mark in the same place."""
    xyxy, group, label = boxes.xyxy[marks], group[marks], boxes.label[marks]
    centres, sides = (xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]
    reach = np.where(sides > 0, sides / 4, _POINT_REACH_PX)
    near = (np.abs(centres[:, None] - centres) <= reach[:, None]).all(axis=2)
    twins: Bools = (near & (group[:, None] != group) & (label[:, None] == label)).any(axis=1)
    return twins


def _check_other_columns(roles: Roles, source: Source, lacking: list[str], sample: Ints) -> None:
    """Stop at a column that could have one of the `lacking` roles, and name the rest."""
    table = roles.table
    harmless = {*_HARMLESS, *(_IMAGEJ_MEASUREMENTS if _is_imagej(table) else ())}
    roles.check_absent(() if "score" in lacking else harmless)
    for column in roles.unused(harmless):
        texts, heading = table.texts(column), table.header[column]
        names, value = _numbered(texts)
        numbers, varies = table.holds_numbers(column), len(names) > 1
        could_be = {
            "score": numbers and (varies or not names[0].isdigit()),
            "image": varies,
            "class": not numbers
            and all(names)
            and len(names) < len(texts)
            and _varies_within(sample, value).any(),
        }
        if role := next((role for role in could_be if could_be[role] and role in lacking), None):
            problem = f"no column is headed '{role}', but '{heading}' could be the {role}"
            raise roles.ask(role, problem, optional=True)
        source.remark("column", "not used:", f"'{heading}'")


def _numbered(texts: Sequence[str]) -> tuple[list[str], Ints]:
    index = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return list(index), np.fromiter(map(index.__getitem__, texts), np.int64, len(texts))


def _varies_within(group: Ints, value: Array) -> Bools:
    """The rows whose value differs from that on their group's first row."""
    differs: Bools = value != value[np.unique(group, return_index=True)[1]][group]
    return differs


def _coordinates(roles: Roles) -> _Coordinates:
    table = roles.table
    layout, columns = _coordinate_columns(roles)
    for column in columns:
        if table.unit(column) not in ("", "px"):
            raise InputError(
                f"{table.path}: '{table.header[column]}' is in {table.unit(column)}. Coordinates "
                "must be in pixels, so export them again with no scale set."
            )
    values = np.column_stack([table.numbers(column) for column in columns])
    blank = np.isnan(values)
    table.refuse(blank.any(axis=1) & ~blank.all(axis=1), "a coordinate is missing")
    if layout not in ("xyxy", "point"):
        table.refuse((values[:, 2:] < 0).any(axis=1), "its box has a negative width or height")
    elif layout == "xyxy" and without_unit(table.header[columns[0]]) != "x1":
        width, height = (table.header[column] for column in columns[2:])
        table.refuse(
            (values[:, 2:] < values[:, :2]).any(axis=1),
            "its box ends before it starts",
            f"If '{width}' and '{height}' are sizes, rename them 'width' and 'height'. Otherwise "
            "fix the row.",
        )
    if _is_imagej(table):
        return _Coordinates(layout, _imagej_pixels(table, values), True)
    return _Coordinates(layout, values, any(map(table.unit, columns)))


def _coordinate_columns(roles: Roles) -> tuple[str, list[int]]:
    table = roles.table
    stated = {column_key(role): role for role in _COORDINATES if role in roles.named}
    named = {key for key, role in stated.items() if roles.named[role] is not None}
    absent = stated.keys() - named

    def in_pixels_first(columns: list[int]) -> list[int]:
        return [column for column in columns if table.unit(column) in ("", "px")] or columns

    for layout, keys in geometries_of([*table.header, *named]):
        if named.issubset(keys) and absent.isdisjoint(keys):
            found = [roles.find(stated.get(key, key), prefer=in_pixels_first) for key in keys]
            if len(columns := [column for column in found if column is not None]) == len(keys):
                return layout, columns
    raise roles.ask("xmin", "marks need the columns xmin, ymin, xmax and ymax, or x and y")


def _imagej_pixels(table: Table, values: Floats) -> Floats:
    """ImageJ does not write its unit, but a box in pixels has whole numbers."""
    known = np.nan_to_num(values)
    if are_fractions(known) or ("BX" in table.header and (known % 1).any()):
        raise InputError(
            f"{table.path}: these ImageJ results are not in pixels. Remove the scale with "
            "Analyze > Set Scale, and measure again."
        )
    # A click has no area, and is counted from the middle of the first pixel. A centroid is not.
    clicked = np.full(len(table), "Counter" in table.header)
    if "Area" in table.header:
        clicked = table.numbers("Area") == 0
    return values + 0.5 * clicked[:, None] if values.shape[1] == 2 else values


def _images(roles: Roles) -> list[str] | None:
    """Each row's image, or None if the table does not say."""
    table = roles.table
    column = roles.image("frame")
    if column is None and "image" not in roles.named and (labels := roles.headed(["label"])):
        if all(map(_IMAGEJ_LABEL.fullmatch, table.texts(labels[0]))) and len(table):
            column = roles.find("image", ["label"])
        elif _is_imagej(table) and len(set(table.texts(labels[0]))) > 1:
            raise roles.ask("image", "'Label' could be the image or the class", optional=True)
    if column is None:
        return None
    names = table.texts(column)
    table.refuse([not name for name in names], "it names no image")
    if column_key(table.header[column]) != "label":
        return names
    return [found[1] if (found := _IMAGEJ_LABEL.fullmatch(name)) else name for name in names]


def _by_slice(roles: Roles, images: list[str]) -> list[str]:
    """Marks on different slices or frames of a file must not match one another."""
    for role in ("slice", "frame"):
        if (column := roles.find(role)) is not None:
            image, places = _numbered(images)[1], roles.table.texts(column)
            stacks = set(image[_varies_within(image, _numbered(places)[1])].tolist())
            images = [
                f"{without_image_suffix(name)}_{role}{place}" if number in stacks else name
                for name, number, place in zip(images, image.tolist(), places, strict=True)
            ]
    return images


def _samples(
    roles: Roles, files: list[str], sample: Ints, given: _Coordinates
) -> tuple[Sample, ...]:
    table = roles.table

    def one_for_each_image(role: str, cells: Sequence[str | None]) -> list[str | None]:
        value = _numbered([cell or "" for cell in cells])[1]
        table.refuse(
            _varies_within(sample, value), f"its image has another {role} on an earlier row"
        )
        return [cells[row] or None for row in np.unique(sample, return_index=True)[1]]

    specimens = one_for_each_image("specimen", roles.texts("specimen"))
    splits = one_for_each_image("split", roles.splits())
    sizes = _sizes(roles, sample, given)
    return tuple(
        Sample(file, file, size=sizes.get(at), specimen=specimen, split=split)
        for at, (file, specimen, split) in enumerate(zip(files, specimens, splits, strict=True))
    )


def _sizes(roles: Roles, sample: Ints, given: _Coordinates) -> dict[int, tuple[int, int] | None]:
    """By sample, where the table states them."""
    table = roles.table
    width, height = (
        roles.find(f"image_{side}", (f"image{side}", f"img{side}"), [side])
        for side in ("width", "height")
    )
    if width is None or height is None or {table.unit(width), table.unit(height)} - {"", "px"}:
        return {}
    sides = np.column_stack([table.numbers(width), table.numbers(height)])
    rows = np.flatnonzero((sides >= 1).all(axis=1))
    first = dict(zip(sample[rows[::-1]].tolist(), rows[::-1].tolist(), strict=True))
    differs = np.zeros(len(table), dtype=bool)
    differs[rows] = (sides[rows] != sides[[first[each] for each in sample[rows]]]).any(axis=1)
    # Plain 'width' and 'height' are the image's in some tools and the box's in others.
    if without_unit(table.header[width]) == "width" and "image_width" not in roles.named:
        extent = abs(given.values[rows, -2:] - given.values[rows, :2])
        if differs.any() or np.allclose(sides[rows], extent, atol=1):
            return {}
    table.refuse(differs, "its image has another size on an earlier row")
    return {each: known_size(*sides[row].tolist()) for each, row in first.items()}


def _corners(
    table: Table, source: Source, given: _Coordinates, samples: Sequence[Sample], sample: Ints
) -> Floats:
    layout, values, _ = given
    scale = None
    if not given.in_pixels and are_fractions(values):
        sizes = [each.size or source.scale_of(each.id, table.path) for each in samples]
        scale = np.array(sizes)[sample]
    if layout == "corner or centre":
        pixels = values if scale is None else in_pixels(values, scale)
        layout = source.layout or _corner_or_centre(table, source, pixels, samples, sample)
    xyxy = corners(values, layout)
    return xyxy if scale is None else in_pixels(xyxy, scale)


def _corner_or_centre(
    table: Table, source: Source, values: Floats, samples: Sequence[Sample], sample: Ints
) -> str:
    sizes = [each.size or source.size_of(each.id, table.path) for each in samples]
    limits = np.array([size or (np.inf, np.inf) for size in sizes]).reshape(-1, 2)[sample]
    fitting = [each for each in ("xywh", "cxcywh") if lie_within(corners(values, each), limits)]
    if len(fitting) != 1 and len(values):
        raise InputError(
            f"{table.path}: x and y may be each box's top left corner or its centre. Pass "
            "--format table-xywh or table-cxcywh, or head them xmin, ymin or xcenter, ycenter."
        )
    return fitting[0]


def _class_column(roles: Roles) -> int | None:
    table = roles.table
    names_first = partial(_names_over_numbers, table)
    column = roles.find("class", (*CLASS, *PREDICTION), _CLASS_NUMBER, prefer=names_first)
    if column is None or "class" in roles.named or not table.holds_numbers(column):
        return column
    # YOLO's tables have the number under `class`, and the name under `name`.
    if len(chosen := names_first([column, *roles.headed(["name"])])) > 1:
        raise roles.ask("class", f"{roles.listed(chosen)} differ, and each could be the class")
    roles.take(chosen)
    return chosen[0]


def _names_over_numbers(table: Table, columns: list[int]) -> list[int]:
    """Without the columns that only number another column's classes."""
    numberings = {tuple(_numbered(list(map(fold, table.texts(each))))[1]) for each in columns}
    names = [column for column in columns if not table.holds_numbers(column)]
    return names if names and len(numberings) == 1 else columns


def _classes(table: Table, column: int | None, rows: Ints) -> tuple[tuple[Category, ...], Ints]:
    texts = [""] * len(table) if column is None else table.texts(column)
    names, label = _numbered([texts[row] for row in rows.tolist()])
    keys, merged = _numbered([class_key(class_name(name)) for name in names])
    # The plainest spelling is the likeliest to match the other side's.
    plainest_last = sorted(names, key=lambda name: (len(name), name), reverse=True)
    spelling = {class_key(name): name for name in map(class_name, plainest_last)}
    return tuple(category(spelling[key]) for key in keys), merged[label]


def _scores(table: Table, column: int | None, rows: Ints) -> Floats | None:
    if column is None:
        return None
    scores = table.scores(column)
    missing = np.zeros(len(table), dtype=bool)
    missing[rows] = np.isnan(scores[rows])
    if len(rows) and missing[rows].all():
        return None
    table.refuse(missing, "it has no score, though other rows do")
    return scores[rows]


def _flags(table: Table, column: int | None, rows: Ints) -> Bools | None:
    if column is None:
        return None
    texts = [text.lower() for text in table.texts(column)]
    flags = np.array([text in _TRUE for text in texts], dtype=bool)
    unset = np.array([text in _FALSE for text in texts], dtype=bool)
    table.refuse(~flags & ~unset, f"its {table.header[column]} is neither 1 nor 0")
    return flags[rows] if flags.any() else None
