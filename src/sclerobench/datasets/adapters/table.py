"""Tables with one row a box or point: SSCD's, DeepForest's, Open Images', ImageJ's results."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools, Floats, Ints
from sclerobench.core.boxes import Boxes, Shape
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.naming import IMAGE_SUFFIXES
from sclerobench.datasets import table_columns as columns
from sclerobench.datasets.collecting import category, known_size
from sclerobench.datasets.layouts import are_fractions, corners, in_pixels, lie_within
from sclerobench.datasets.locating import split_named
from sclerobench.datasets.numerals import MISSING
from sclerobench.datasets.source import Part, Source
from sclerobench.datasets.tables import Table, column_key, is_summary, read_table

# ImageJ's Label column reads 'scale.tif', or 'scale.tif:0012-0345' with the ROI's name.
_IMAGEJ_LABEL = re.compile(rf"(.+?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))}))(:.*)?", re.I)
_UNIT = re.compile(r"[(\[]?(px|pixels?|-)[)\]]?", re.IGNORECASE)
_TRUE, _FALSE = {"1", "1.0", "true", "yes", "y"}, {"0", "0.0", "-1", "false", "no", "n", *MISSING}


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        table = _marks_only(read_table(file), source)
        boxes, rows, sample_of_row = _read(table, source)
        if (column := table.find(*columns.LABELLER)) is None or not len(table):
            yield Part(file, boxes)
            continue
        names, labeller = _numbered(table.texts(column))
        for index, name in enumerate(names):
            seen = np.unique(sample_of_row[labeller == index]).tolist()
            yield Part(file, boxes.rows(labeller[rows] == index).select(seen), name or "unnamed")


def _marks_only(table: Table, source: Source) -> Table:
    """Without a row of units below the header, or of totals at the foot."""
    start, end = 0, len(table)
    if end and (cells := set(filter(None, table.rows[0]))) and all(map(_UNIT.fullmatch, cells)):
        start = 1
    while end > start and is_summary(next(filter(None, table.rows[end - 1]))):
        end -= 1
    for line in (*table.lines[:start], *table.lines[end:]):
        source.remark("row", "of units or totals passed over:", f"line {line}")
    return replace(table, rows=table.rows[start:end], lines=table.lines[start:end])


def _read(table: Table, source: Source) -> tuple[Boxes, Ints, Ints]:
    """The marks, the table row that each came from, and every table row's sample."""
    geometry = columns.geometry_of([column_key(heading) for heading in table.header])
    if geometry is None:
        raise InputError(
            f"{table.path}: no columns xmin, ymin, xmax, ymax or x, y: {some_of(table.header, 12)}."
        )
    layout, headings = geometry
    values = np.column_stack([table.numbers(heading) for heading in headings])
    # A row with no coordinates says that its image was looked at and is empty.
    blank = np.isnan(values)
    _refuse(table, blank.any(axis=1) & ~blank.all(axis=1), "a coordinate is missing")
    if layout not in ("xyxy", "point"):
        _refuse(table, (values[:, 2:] < 0).any(axis=1), "its box has a negative width or height")
    rows = np.flatnonzero(~blank.all(axis=1))
    images, image_column = _images(table, source)
    files, sample = _numbered(images)
    samples = _samples(table, files, sample, headings)
    values = values[rows]
    scale = None
    if are_fractions(values):
        sizes = [each.size or source.scale_of(each.id, table.path) for each in samples]
        scale = np.array(sizes)[sample[rows]]
    if layout == "doubtful":
        pixels = values if scale is None else in_pixels(values, scale)
        layout = source.layout or _corner_or_centre(table, source, pixels, samples, sample[rows])
    xyxy = corners(values, layout)
    taken = None if image_column is None else column_key(table.header[image_column])
    class_column = table.find(*(name for name in columns.CLASS if name != taken))
    names = [""] * len(table) if class_column is None else table.texts(class_column)
    classes, label = _numbered([names[row] for row in rows.tolist()])
    boxes = Boxes(
        samples=samples,
        classes=tuple(map(category, classes)),
        sample=sample[rows],
        xyxy=xyxy if scale is None else in_pixels(xyxy, scale),
        label=label,
        score=_scores(table, rows),
        ignore=_flags(table, columns.IGNORE, rows),
        crowd=_flags(table, columns.CROWD, rows),
    )
    if layout == "point":
        boxes = replace(boxes, shape=np.full(len(rows), Shape.POINT, dtype=np.int64))
    return boxes, rows, sample


def _refuse(table: Table, faulty: Bools | np.bool_, fault: str) -> None:
    if faulty.any():
        raise InputError(f"{table.place(int(faulty.argmax()))}: {fault}. Mend or remove the row.")


def _numbered(texts: Sequence[str]) -> tuple[list[str], Ints]:
    index = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return list(index), np.fromiter(map(index.__getitem__, texts), np.int64, len(texts))


def _images(table: Table, source: Source) -> tuple[list[str], int | None]:
    """Each row's image. A table with no such column is about the image that it is named after."""
    if (column := table.find(*columns.IMAGE)) is not None:
        names = table.texts(column)
        _refuse(table, np.array([not name for name in names], dtype=bool), "it names no image")
        return names, column
    for column in range(len(table.header)):
        if len(table) and all(_IMAGEJ_LABEL.fullmatch(row[column]) for row in table.rows):
            return [_IMAGEJ_LABEL.sub(r"\1", text) for text in table.texts(column)], column
    for column, heading in enumerate(table.header):
        # Were it the image, every image's marks would be pooled, and match one another.
        if column_key(heading) not in columns.KNOWN and len(set(table.texts(column))) > 1:
            raise InputError(
                f"{table.path}: no column is headed 'image'. If '{heading}' names the images, "
                "rename it. If all the marks are on one image, add a column that names it."
            )
    source.remark("table", "with no image column taken to be about one image:", table.path.name)
    return [table.path.stem] * len(table), None


def _samples(
    table: Table, files: list[str], sample: Ints, geometry: Sequence[str]
) -> tuple[Sample, ...]:
    first_rows = np.unique(sample, return_index=True)[1]

    def one_an_image(column: int | None) -> list[str]:
        if column is None:
            return [""] * len(files)
        texts = np.array(table.texts(column), dtype=object)
        fault = f"its {table.header[column]} differs from that on the image's first row"
        _refuse(table, texts != texts[first_rows][sample], fault)
        return list(texts[first_rows])

    specimens, splits = one_an_image(table.find("specimen")), one_an_image(table.find("split"))
    sizes = _sizes(table, first_rows, sample, geometry)
    return tuple(
        Sample(file, file, size=size, specimen=specimen or None, split=split_named(split))
        for file, size, specimen, split in zip(files, sizes, specimens, splits, strict=True)
    )


def _sizes(
    table: Table, first_rows: Ints, sample: Ints, geometry: Sequence[str]
) -> list[tuple[int, int] | None]:
    for pair in columns.IMAGE_SIZE:
        if pair[0] not in geometry and all(table.find(name) is not None for name in pair):
            sides = np.nan_to_num(np.column_stack([table.numbers(name) for name in pair]))
            # Plain 'width' and 'height' are the image's in some tools and the box's in others.
            if pair[0] == "width" and _are_the_boxes(table, sides, geometry):
                continue
            if (sides == sides[first_rows][sample]).all():
                return [known_size(*each) for each in sides[first_rows].tolist()]
    return [None] * len(first_rows)


def _are_the_boxes(table: Table, sides: Floats, geometry: Sequence[str]) -> bool:
    if len(geometry) < 4:
        return False
    left, top, right, bottom = (np.nan_to_num(table.numbers(name)) for name in geometry)
    return bool(np.allclose(sides, np.column_stack([right - left, bottom - top]), atol=1))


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


def _scores(table: Table, rows: Ints) -> Floats | None:
    if (column := table.find(*columns.SCORE)) is None:
        return None
    scores = table.numbers(column)
    missing = np.zeros(len(table), dtype=bool)
    missing[rows] = np.isnan(scores[rows])
    if len(rows) and missing[rows].all():
        return None
    _refuse(table, missing, "it has no score, though other rows do")
    return scores[rows]


def _flags(table: Table, headings: Sequence[str], rows: Ints) -> Array | None:
    if (column := table.find(*headings)) is None:
        return None
    texts = [text.lower() for text in table.texts(column)]
    flags = np.array([text in _TRUE for text in texts], dtype=bool)
    unset = np.array([text in _FALSE for text in texts], dtype=bool)
    _refuse(table, ~flags & ~unset, f"its {table.header[column]} is neither 1 nor 0")
    return flags[rows] if flags.any() else None
