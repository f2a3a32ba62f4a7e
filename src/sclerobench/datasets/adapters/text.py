"""One text file an image and one line an object: YOLO, and layouts in pixels such as Padilla's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, repeat
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Bools, Floats
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.images import image_size
from sclerobench.core.names import stem_key
from sclerobench.datasets.adapters.yolo import (
    YAML_SUFFIXES,
    find_class_list,
    label_file_of,
    listed_images,
    names_in,
)
from sclerobench.datasets.numerals import machine_number
from sclerobench.datasets.parsers import read_text
from sclerobench.datasets.shapes import (
    UNNAMED,
    Collector,
    are_fractions,
    corners,
    in_pixels,
    lie_within,
)
from sclerobench.datasets.source import Part, Source
from sclerobench.tasks.detection.annotations import Boxes, Category

_EDGE_SLACK = 0.02
_OVERSHOOT = 1.1
_LARGEST_FRACTION = 1.5
_TAKEN_AS_EMPTY = "with no text file taken to be empty:"
_SCORE_COLUMN = {"second": 0, "last": 4}


class _Line(NamedTuple):
    file: Path
    place: str
    label: str
    numbers: list[float]

    @property
    def is_outline(self) -> bool:
        return len(self.numbers) > 5


class _Layout(NamedTuple):
    box: str
    """'yolo' (the centre and size as fractions), 'xywh', 'xyxy' or 'cxcywh'."""
    score: str | None

    def __str__(self) -> str:
        name = self.box if self.box == "yolo" else f"text-{self.box}"
        return f"{name}-score-{self.score}" if self.score else name

    def split(self, rows: Floats) -> tuple[Floats, Floats | None]:
        if self.score is None:
            return rows, None
        column = _SCORE_COLUMN[self.score]
        return np.delete(rows, column, axis=1), rows[:, column]

    def corners(self, values: Floats) -> Floats:
        return corners(values, "cxcywh" if self.box == "yolo" else self.box)


def read(source: Source) -> Iterator[Part]:
    if source.files[0].suffix.lower() in YAML_SUFFIXES:
        yield _read_data_yaml(source, source.files[0])
        return
    images = {file: Sample(file.stem, file.stem) for file in source.files}
    layout, marks = _read(source, images, None)
    yield from map(Part, source.files, marks)
    if source.as_truth and layout.box == "yolo" and source.root.is_dir():
        yield from _backgrounds(source)


def _read_data_yaml(source: Source, file: Path) -> Part:
    images: dict[Path, Sample] = {}
    for sample in listed_images(file):
        assert sample.path
        labels = label_file_of(sample.path)
        if (first := images.get(labels)) and first.split != sample.split:
            source.remark("image", "listed in two splits, and kept in the later one:", sample.id)
        images[labels] = msgspec.structs.replace(sample, size=image_size(sample.path))
    if len(absent := [each for each in images if not each.is_file()]) == len(images):
        raise InputError(f"{file}: its images have no label files, such as {absent[0]}.")
    for labels in absent:
        source.remark("image", _TAKEN_AS_EMPTY, images[labels].id)
    return Part(file, Boxes.concatenate(_read(replace(source, layout="yolo"), images, file)[1]))


def _read(
    source: Source, images: dict[Path, Sample], class_list: Path | None
) -> tuple[_Layout, list[Boxes]]:
    """The layout of the text files, and the marks in each."""
    lines = {file: list(_lines(file)) if file.is_file() else [] for file in images}
    if _have_track_ids(source, lines):
        lines = {file: _without_track_ids(source, own) for file, own in lines.items()}
        scored = any(len(line.numbers) == 5 for own in lines.values() for line in own)
        source = replace(source, layout="yolo-score-last" if scored else "yolo")
    every = [line for each in lines.values() for line in each]
    layout = _layout(source, [line for line in every if not line.is_outline])
    listed, classes = _classes(source, every, class_list)
    parts = []
    for file, sample in images.items():
        size = sample.size or (source.size_of(file.stem, file) if layout.box == "yolo" else None)
        marks = Collector(listed)
        marks.sample(msgspec.structs.replace(sample, size=size))
        boxes = _boxes(source, [x for x in lines[file] if not x.is_outline], layout, size)
        for line in lines[file]:
            if line.is_outline:
                _add_outline(source, marks, line, classes[line.label])
            else:
                xyxy, score = next(boxes)
                marks.box(line.place, classes[line.label], xyxy, score=score)
        parts.append(marks.boxes())
    return layout, parts


def _lines(file: Path) -> Iterator[_Line]:
    for number, text in enumerate(read_text(file).splitlines(), 1):
        if (words := text.split()) and not words[0].startswith("#"):
            place = f"{file}, line {number}"
            # A class's name may hold spaces, so it runs up to the first number.
            start = 1
            if not words[0][0].isdigit():
                start = next((i for i, word in enumerate(words) if i and _is_numeric(word)), 1)
            numbers = [machine_number(word, place) for word in words[start:]]
            if len(numbers) < 4:
                raise InputError(f"{place}: a line needs a class and four numbers. Fix it.")
            yield _Line(file, place, " ".join(words[:start]), numbers)


def _is_numeric(word: str) -> bool:
    return word[0] in "0123456789.-+" or word.lower() in ("nan", "inf")


def _end_in_ids(lines: Sequence[_Line]) -> bool:
    """Whether each line is a YOLO object followed by a whole number."""
    return bool(lines) and all(
        len(numbers) > 4 and numbers[-1] % 1 == 0 and max(numbers[:-1]) <= _LARGEST_FRACTION
        for *_, numbers in lines
    )


def _have_track_ids(source: Source, lines: dict[Path, list[_Line]]) -> bool:
    """`yolo track` and CVAT end a line with the track's number, except on untracked frames."""
    if source.layout not in ("", "yolo"):
        return source.layout == "yolo-track"
    tracked = [own for own in lines.values() if _end_in_ids(own)]
    ids = {line.numbers[-1] for own in tracked for line in own}
    lengths = {len(line.numbers) for own in tracked for line in own}
    once_a_frame = all(len({line.numbers[-1] for line in own}) == len(own) for own in tracked)
    if max(ids, default=0) > 1:
        # With no score before it, the number could be a score in percent.
        if once_a_frame and (min(ids) <= 1 or not any(length % 2 for length in lengths)):
            return True
    elif source.as_truth or not once_a_frame or len(tracked) < sum(map(bool, lines.values())):
        return False
    elif lengths == {6}:
        return True
    elif source.layout or not ids or (ids == {1} and all(length % 2 for length in lengths)):
        return False
    raise InputError(
        f"{tracked[0][0].place}: the lines end in whole numbers. If those are track ids, pass "
        "--format yolo-track. If they are scores or coordinates, pass --format yolo-score-last."
    )


def _without_track_ids(source: Source, lines: list[_Line]) -> list[_Line]:
    if not _end_in_ids(lines):
        return lines
    source.remark("file", "with track ids, which are not scored:", lines[0].file.name)
    return [line._replace(numbers=line.numbers[:-1]) for line in lines]


def _layout(source: Source, lines: Sequence[_Line]) -> _Layout:
    """The one layout that fits every line of every file, among those that `--format` allows."""
    box, _, score = source.layout.partition("-score-")
    if not lines:
        return _Layout("yolo", None)
    if source.as_truth and len(lines[0].numbers) == 4:
        score = ""  # The flag was meant for the predictions.
    width = 5 if score else len(lines[0].numbers)
    if odd := next((line for line in lines if len(line.numbers) != width), None):
        raise InputError(
            f"{odd.place}: {len(odd.numbers)} numbers, where {width} were expected. "
            "Give every line a score, or none."
        )
    rows = np.array([line.numbers for line in lines])
    scores: list[str | None] = [None] if width == 4 else [score] if score else [*_SCORE_COLUMN]
    if len(scores) > 1:
        are_shares = (rows >= 0) & (rows <= 1)
        scores = [at for at in scores if are_shares[:, _SCORE_COLUMN[str(at)]].all()] or scores
    candidates = [
        _Layout(each, at)
        for at in scores
        for each in ([box] if box else _conventions(_Layout("", at).split(rows)[0]))
    ]
    fitting = candidates
    if len(candidates) > 1:
        sizes = {file: source.size_of(file.stem, file) for file in source.files}
        limits = np.array([sizes[line.file] or (np.inf, np.inf) for line in lines])
        fitting = [each for each in candidates if _fits(each, rows, limits)]
    if len(fitting) > 1 and _sorted_by_last_number(lines):
        fitting = [each for each in fitting if each.score == "last"] or fitting
    if len(fitting) != 1:
        raise InputError(
            f"{source.root}: the numbers can be read in more than one way. Say which, with "
            f"--format {' or '.join(map(str, fitting or candidates))}."
        )
    return fitting[0]


def _sorted_by_last_number(lines: Sequence[_Line]) -> bool:
    """Detectors write their surest box first. Ten steps down, and none up, are no accident."""
    steps = [b.numbers[-1] - a.numbers[-1] for a, b in pairwise(lines) if a.file == b.file]
    return sum(step < 0 for step in steps) >= 10 and max(steps) <= 0


def _conventions(values: Floats) -> list[str]:
    could_be_corners = bool((values[:, 2:] >= values[:, :2]).all())
    # A stray value in a YOLO file must not turn the rest into pixels.
    if np.median(values.max(axis=1)) <= 1:
        inside = lie_within(corners(values, "cxcywh"), np.ones(2), _EDGE_SLACK)
        return ["yolo", "xyxy"] if could_be_corners and not inside and len(values) > 9 else ["yolo"]
    return ["xywh", "xyxy"] if could_be_corners else ["xywh"]


def _fits(layout: _Layout, rows: Floats, sizes: Floats) -> bool:
    values, _ = layout.split(rows)
    if layout.box == "yolo":
        return lie_within(layout.corners(values), np.ones(2), _EDGE_SLACK)
    return not are_fractions(values) and lie_within(layout.corners(values), sizes * _OVERSHOOT)


def _classes(
    source: Source, lines: Sequence[_Line], class_list: Path | None
) -> tuple[list[Category], dict[str, Category]]:
    """The listed classes, and the class that each line's first word stands for."""
    labels = {line.label: line for line in reversed(lines)}
    if not all(label.removesuffix(".0").isdecimal() for label in labels):
        return [], {label: Category(label) for label in labels}
    indices = {label: int(label.removesuffix(".0")) for label in labels}
    theirs = source.like.classes if isinstance(source.like, Boxes) else ()
    listed = {int(each.key[1:]): each for each in theirs if each.key and each.key[0] == "#"}
    origin = "the truth's class list"
    stated = class_list and (class_list, names_in(class_list) or {})
    if (found := stated or find_class_list(source.root, source.files[0])) and found[1]:
        origin, listed = str(found[0]), {i: Category(n, f"#{i}") for i, n in found[1].items()}
    elif not any(each.name for each in listed.values()):
        return [], _without_names(source, indices, numbered_alike=bool(listed))
    if beyond := [label for label in labels if indices[label] not in listed]:
        raise InputError(
            f"{labels[beyond[-1]].place}: class {beyond[-1]} is beyond {origin}, which has "
            f"{counted(len(listed), 'class', 'classes')}, counted from 0. Fix one or the other."
        )
    return list(listed.values()), {label: listed[index] for label, index in indices.items()}


def _without_names(
    source: Source, indices: dict[str, int], *, numbered_alike: bool
) -> dict[str, Category]:
    """YOLO's class 1 is not COCO's, so its key is '#1', which matches only YOLO's."""
    truth = source.like if isinstance(source.like, Boxes) and not numbered_alike else None
    one_class = set(indices.values()) <= {0} and (truth is None or len(np.unique(truth.label)) < 2)
    if one_class and not numbered_alike:
        return dict.fromkeys(indices, UNNAMED)
    if truth is not None and indices:
        raise InputError(
            f"{source.root}: its classes are numbers, the truth's are {some_of(truth.classes)}. "
            "Put a classes.txt there, with one name a line, class 0 first."
        )
    return {label: Category(key=f"#{index}") for label, index in indices.items()}


def _boxes(
    source: Source, lines: Sequence[_Line], layout: _Layout, size: tuple[int, int] | None
) -> Iterator[tuple[list[float], float | None]]:
    """The corners and score of each of one file's boxes."""
    values, scores = layout.split(np.array([line.numbers for line in lines]))
    if layout.box != "xyxy":
        _refuse(lines, values[:, 2:].min(axis=1) < 0, "its box has a negative size")
    xyxy, scaled = layout.corners(values), np.full(len(lines), layout.box == "yolo")
    if layout.box == "yolo":
        _require_fractions(lines, values)
    elif source.layout:
        scaled = _in_fractions(values)
    if scaled.any():
        file = lines[0].file
        xyxy[scaled] = in_pixels(xyxy[scaled], size or source.scale_of(file.stem, file))
    yield from zip(xyxy.tolist(), repeat(None) if scores is None else scores.tolist(), strict=False)


def _add_outline(source: Source, marks: Collector, line: _Line, kind: Category) -> None:
    has_score = len(line.numbers) % 2
    values = np.array([line.numbers[:-1] if has_score else line.numbers])
    _require_fractions([line], values)
    xy = in_pixels(values, marks.size or source.scale_of(line.file.stem, line.file))
    marks.region(line.place, kind, xy, score=line.numbers[-1] if has_score else None)


def _in_fractions(rows: Floats) -> Bools:
    each: Bools = (rows.max(axis=1) <= _LARGEST_FRACTION) & (rows % 1).any(axis=1)
    return each


def _require_fractions(lines: Sequence[_Line], rows: Floats) -> None:
    if rows.max() > 1:
        too_large = (rows.max(axis=1) > 1) & ~_in_fractions(rows)
        _refuse(lines, too_large, "YOLO coordinates run from 0 to 1")


def _refuse(lines: Sequence[_Line], faulty: Bools, fault: str) -> None:
    if faulty.any():
        raise InputError(f"{lines[int(faulty.argmax())].place}: {fault}. Fix the line.")


def _backgrounds(source: Source) -> Iterator[Part]:
    """In YOLO's convention, an image with no text file is one with no objects."""
    found = {source.images.find(file.stem, file): file for file in source.files}
    label_folders = {image.parent: file.parent for image, file in found.items() if image}
    labelled = {(file.parent, stem_key(file.stem)) for file in source.files}
    for stem, paths in source.images.by_stem.items():
        for path in paths:
            if (folder := label_folders.get(path.parent)) and (folder, stem) not in labelled:
                source.remark("image", _TAKEN_AS_EMPTY, path.name)
                marks = Collector()
                marks.image(path.name, path=path)
                yield Part(folder / f"{path.stem}.txt", marks.boxes())
