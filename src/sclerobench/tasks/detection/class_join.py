"""Numbering the classes of two sets of boxes alike: by name, or else by id."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from sclerobench.core.arrays import Ints
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.names import fold

if TYPE_CHECKING:
    from sclerobench.tasks.detection.annotations import Boxes, Category

Marks = TypeVar("Marks", bound="Boxes")

# This many objects show how the classes are numbered, however large the files are.
_IMAGES_LOOKED_AT, _OBJECTS_LOOKED_AT = 50, 100
_NEAR_PIXELS = 2

_Numbering = dict[int, int]
"""From each class id to an index into the truth's classes."""


class _TrueClasses(NamedTuple):
    by_id: _Numbering
    by_position: _Numbering
    merged: list[int]
    """For each class, the first class of the same name."""


def join_classes(truth: Marks, other: Marks, first_class_id: int | None) -> tuple[Marks, Marks]:
    """Both sets on one list of classes. They must already be on the same samples."""
    truth, merged = _one_spelling(truth)
    present = np.bincount(other.label, minlength=len(other.classes))
    used = np.flatnonzero(present).tolist()
    found, notices = _by_id(truth, other, used, merged, first_class_id)
    if not found:
        found = {index: _find_class(other.classes[index], truth.classes) for index in used}
    in_truth = np.flatnonzero(np.bincount(truth.label)).tolist()
    if len(in_truth) == len(used) == 1 and found[used[0]] is None and first_class_id is None:
        alone = _nothing_to_compare(other.classes[used[0]], truth.classes[in_truth[0]])
        found[used[0]] = in_truth[0] if alone else None
    classes, label = list(truth.classes), np.zeros(len(other.classes), dtype=np.int64)
    for index, match in found.items():
        if match is None:
            classes.append(other.classes[index])
        label[index] = len(classes) - 1 if match is None else merged[match]
    strangers = [index for index, match in found.items() if match is None]
    names = some_of(other.classes[index] for index in strangers)
    if strangers and len(strangers) == len(used) and len(truth):
        raise InputError(
            f"No class in common: the truth has {_listed(truth.classes)}, "
            f"but the marks to score have {names}. Give the classes the same names on both sides."
        )
    if strangers:
        marks = counted(int(present[strangers].sum()), "mark")
        notices.append(f"Classes that the truth lacks, with {marks} counted as false: {names}.")
    other = replace(other, classes=tuple(classes), label=label[other.label])
    return replace(truth, classes=tuple(classes)), other.with_notices(*notices)


def coinciding(truth: Boxes, other: Boxes) -> Ints:
    """Shape (n, 2): rows of some true objects, and of the surest mark in the same place."""
    images = np.flatnonzero(np.bincount(truth.sample))
    images = images[:: len(images) // _IMAGES_LOOKED_AT + 1]
    ours, theirs = (np.flatnonzero(np.isin(side.sample, images)) for side in (truth, other))
    if other.score is not None:
        theirs = theirs[np.argsort(-other.score[theirs], kind="stable")]
    pairs = [np.empty((0, 2), dtype=np.int64)]
    for image in images:
        rows = ours[truth.sample[ours] == image][:_OBJECTS_LOOKED_AT]
        if len(columns := theirs[other.sample[theirs] == image]):
            boxes = truth.xyxy[rows, None]
            reach = np.tile(boxes[..., 2:] - boxes[..., :2], 2) / 4 + _NEAR_PIXELS
            near = (abs(boxes - other.xyxy[columns]) <= reach).all(axis=2)
            pairs.append(np.column_stack([rows, columns[near.argmax(axis=1)]])[near.any(axis=1)])
    return np.concatenate(pairs)


def _by_id(
    truth: Boxes, other: Boxes, used: list[int], merged: list[int], first: int | None
) -> tuple[dict[int, int | None], list[str]]:
    """The true class of each of the other side's, where all of those are only numbers."""
    ids = {index: _number(other.classes[index]) for index in used}
    numbers = {index: number for index, number in ids.items() if number is not None}
    if not numbers or len(numbers) < len(used):
        return {}, []
    example = other.classes[used[0]]
    names = [each.name or "" for each in truth.classes]
    if example.name and all(map(str.isdecimal, names)):
        own, order = _numberings(names, merged)
    elif example.name and any(other.classes[index].name in names for index in used):
        return {}, []
    else:
        own, order = _numberings([each.key or "" for each in truth.classes], merged)
    if first is None:
        if _is_position(example.key) and any(_is_position(each.key) for each in truth.classes):
            return {}, []
        own = {} if _is_position(example.key) else own
        starts = {0} if _is_position(example.key) else {0, 1}
        first = _first_id(truth, other, numbers, _TrueClasses(own, order, merged), starts)
    elif not order and len(set(merged)) > 1:
        raise InputError(
            "--first-class-id needs a truth that numbers its classes, as COCO and YOLO do. "
            "Give the predictions the names of their classes instead."
        )
    numbering = own if first is None else _from(first, order or dict(enumerate(merged[:1])))
    if not numbering:
        return {}, []
    found = {index: numbering.get(number) for index, number in numbers.items()}
    read = (f"{number} as '{truth.classes[index]}'" for number, index in numbering.items())
    return found, [] if numbering == own else [f"Read the class id {some_of(read)}."]


def _numberings(ids: list[str], merged: list[int]) -> tuple[_Numbering, _Numbering]:
    """The classes by the ids that predictions should share, and by their position from 0.

    YOLO's classes have positions but no ids: its tools count them from 0 in one file and from 1
    in another.
    """
    digits = [each.removeprefix("#") for each in ids]
    if not ids or not all(map(str.isdecimal, digits)) or len(set(map(int, digits))) < len(ids):
        return {}, {}
    numbering = dict(sorted((int(each), index) for index, each in enumerate(digits)))
    if any(map(_is_position, ids)):
        return {}, numbering
    order = list(numbering.values())
    # Roboflow lists an empty parent class first, which may have the name of a real one.
    return numbering, dict(enumerate(order[1:] if merged.count(merged[order[0]]) > 1 else order))


def _from(first: int, order: _Numbering) -> _Numbering:
    return {first + position: index for position, index in order.items()}


def _first_id(
    truth: Boxes, other: Boxes, numbers: dict[int, int], known: _TrueClasses, starts: set[int]
) -> int | None:
    """Where the ids start, if the files show it. None: they are the truth's own ids."""
    own, order, merged = known
    ids = set(numbers.values())
    starts = starts | ({min(own) - 1, min(own) + 1} if own else set())
    shifted = {first: _from(first, order) for first in sorted(starts)}
    shifted = {first: each for first, each in shifted.items() if not each.items() <= own.items()}
    fitting = [first for first, each in shifted.items() if ids <= each.keys()]
    fits_as_it_is = ids <= own.keys()
    if not shifted or (fits_as_it_is and not fitting) or not len(truth):
        _require_known_ids(truth, ids, own)
        return None

    rows, columns = coinciding(truth, other).T
    given = [numbers[label] for label in other.label[columns].tolist()]
    pairs = Counter(zip(given, truth.label[rows].tolist(), strict=True))

    def agreeing(numbering: _Numbering) -> int:
        return sum(pairs[number, merged[index]] for number, index in numbering.items())

    def beats_own(rival: _Numbering) -> bool:
        """Only the ids that the two read differently can show which is right."""
        alike = agreeing(dict(rival.items() & own.items()))
        return agreeing(rival) >= 2 and agreeing(rival) - alike > 2 * (agreeing(own) - alike)

    # The boxes may speak against a numbering, but never choose one: that would favour the model.
    if fits_as_it_is or (own and not fitting):
        if not any(beats_own(shifted[first]) for first in (fitting or shifted)):
            return None
    elif len(fitting) == 1 and (not own or len(ids) == len(order) > 1):
        at_best = agreeing(dict(sorted(pairs, key=pairs.__getitem__)))
        if at_best < 2 or at_best <= 2 * agreeing(shifted[fitting[0]]):
            return fitting[0]
    choices = " or ".join(f"--first-class-id {first}" for first in sorted({0, 1, *fitting}))
    raise InputError(
        f"The predictions have the class ids {some_of(sorted(ids))}, and the truth has "
        f"{_listed(truth.classes)}. They may not count from the same number. Say which id the "
        f"predictions give to '{truth.classes[order[min(order)]]}', with {choices}."
    )


def _require_known_ids(truth: Boxes, ids: set[int], own: _Numbering) -> None:
    """Where only some of the true classes have an id, the others would silently be missed."""
    keys = {each.key for each in truth.classes}
    if not own and None in keys and keys & set(map(str, ids)):
        raise InputError(
            f"The predictions have only class ids ({some_of(sorted(ids))}), but the truth's files "
            "number their classes in different ways. Give one file of the truth to --data."
        )


def _number(category: Category) -> int | None:
    """A class that is only an id: in a list of results, or as the text of a table's cell."""
    text = (category.name or (category.key or "").removeprefix("#")).removesuffix(".0")
    return int(text) if text.isdecimal() and not (category.name and category.key) else None


def _is_position(key: str | None) -> bool:
    """YOLO's and mmdet's class numbers are positions in a list, and have keys such as '#0'."""
    return bool(key and key.startswith("#"))


def _listed(classes: Sequence[Category]) -> str:
    return some_of(
        f"{each} (id {each.key})" if each.name and each.key and not _is_position(each.key) else each
        for each in classes
    )


def _one_spelling(truth: Marks) -> tuple[Marks, list[int]]:
    """'Ring' and 'ring', typed by one person, are one class. Gives each class's new label too."""
    first: dict[object, int] = {}
    merged = [
        first.setdefault(fold(each.name) if each.name else index, index)
        for index, each in enumerate(truth.classes)
    ]
    if len(first) == len(merged):
        return truth, merged
    pairs = [
        f"'{old}' as '{truth.classes[new]}'"
        for old, new in zip(truth.classes, merged, strict=True)
        if old.name != truth.classes[new].name
    ]
    respelt = replace(truth, label=np.array(merged)[truth.label])
    return respelt.with_notices(f"Took the class {some_of(pairs)}.") if pairs else respelt, merged


def _find_class(category: Category, classes: Sequence[Category]) -> int | None:
    if category in classes:
        return classes.index(category)
    for index, each in enumerate(classes):
        if category.name and each.name:
            if fold(category.name) == fold(each.name):
                return index
        elif category.key is not None and category.key == each.key:
            return index
    return None


def _nothing_to_compare(first: Category, second: Category) -> bool:
    named = first.name and second.name and _number(first) is None
    return not named and None in (first.key, second.key)
