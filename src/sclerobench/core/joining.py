"""Putting predictions, or a second labeller's marks, on the truth's images and classes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Bools
from sclerobench.core.boxes import Boxes, Category
from sclerobench.core.errors import InputError, NotOnThisDataError, counted, some_of
from sclerobench.core.naming import fold, without_image_suffix


class Aligned(NamedTuple):
    truth: Annotations
    """As given, but with any class added that only the other side has."""
    other: Annotations
    """On the truth's samples and classes. Its notices name what did not match."""
    covered: Bools
    """Which of the truth's samples the other side lists."""


def align(truth: Annotations, other: Annotations, noun: str = "image") -> Aligned:
    """Join by name where both sides have names, and otherwise by the files' own ids."""
    if truth.TASK != other.TASK:
        kinds = [type(side).__name__.lower() for side in (other, truth)]
        raise InputError(f"Cannot score {kinds[0]} against {kinds[1]}.")
    sources = find_samples(truth.samples, other.samples)
    used = set(sources)
    extra = [sample.id for index, sample in enumerate(other.samples) if index not in used]
    if extra and len(extra) == len(other.samples):
        ours = (sample.id if other.samples[0].file else _key(sample) for sample in truth.samples)
        raise NotOnThisDataError(
            f"No {noun} in common: the truth has {some_of(ours, 3)}, "
            f"but the marks to score are on {some_of(extra, 3)}."
        )
    other = other.on_samples(truth.samples, sources)
    if extra:
        other = other.with_notices(
            f"{counted(len(extra), noun)} had no truth and "
            f"{'was' if len(extra) == 1 else 'were'} not scored: {some_of(extra, 3)}.",
        )
    if isinstance(truth, Boxes) and isinstance(other, Boxes):
        truth, other = _join_classes(truth, other)
    truth, other = other.joined_to(truth)
    return Aligned(truth, other, np.array(sources, dtype=np.int64) >= 0)


def find_samples(wanted: Sequence[Sample], among: Sequence[Sample]) -> list[int]:
    """For each wanted sample, the index of the same image in `among`, or -1."""
    named = all(any(each.file or not each.key for each in side) for side in (wanted, among))
    spellings: list[Callable[[Sample], str]] = [_id, _path, _stem]
    if not named and all(sample.key for sample in (*wanted, *among)):
        # Ids and names must not be mixed: image 2 may well be called 1.jpg.
        keys = {sample.key for sample in wanted}
        if any(sample.key in keys for sample in among):
            spellings = [_key]
    found = [-1] * len(wanted)
    left, free = list(range(len(wanted))), list(range(len(among)))
    for spell in spellings:
        ours, theirs = _by_spelling(wanted, left, spell), _by_spelling(among, free, spell)
        for name in ours.keys() & theirs.keys():
            ids = [wanted[i].id for i in ours[name]] + [among[i].id for i in theirs[name]]
            if spell is _stem and all("/" in each for each in ids) and len(set(map(fold, ids))) > 1:
                continue  # Both sides needed their folders, and the folders differ.
            if len(ours[name]) == len(theirs[name]) == 1:
                found[ours[name][0]] = theirs[name][0]
            elif spell is spellings[-1]:
                rivals = [wanted[i].file or wanted[i].id for i in ours[name]]
                rivals += [among[i].file or among[i].id for i in theirs[name]]
                raise InputError(
                    f"Cannot tell which images are the same among {some_of(rivals)}. "
                    "Name them alike on both sides, with their folders."
                )
        used = set(found)
        left, free = [i for i in left if found[i] < 0], [i for i in free if i not in used]
        if not left or not free:
            break
    return found


def _by_spelling(
    samples: Sequence[Sample], indices: list[int], spell: Callable[[Sample], str]
) -> dict[str, list[int]]:
    grouped = defaultdict(list)
    for index in indices:
        grouped[spell(samples[index])].append(index)
    return grouped


def _key(sample: Sample) -> str:
    return sample.key or sample.id


def _id(sample: Sample) -> str:
    return sample.id


def _path(sample: Sample) -> str:
    """The last folder and the stem, which tell apart images that share a stem."""
    parts = (sample.file or sample.id).replace("\\", "/").split("/")
    return fold(without_image_suffix("/".join(parts[-2:])))


def _stem(sample: Sample) -> str:
    return fold(without_image_suffix(sample.id.replace("\\", "/").rpartition("/")[2]))


def _join_classes(truth: Boxes, other: Boxes) -> tuple[Boxes, Boxes]:
    truth, merged = _one_spelling(truth)
    classes = list(truth.classes)
    present = np.bincount(other.label, minlength=len(other.classes))
    in_truth = np.flatnonzero(np.bincount(truth.label)).tolist()
    label, strangers = np.zeros(len(other.classes), dtype=np.int64), []
    for index in np.flatnonzero(present):
        category = other.classes[index]
        match = _find_class(category, truth.classes)
        if match is None and len(in_truth) == np.count_nonzero(present) == 1:
            match = in_truth[0] if _nothing_to_compare(category, classes[in_truth[0]]) else None
        if match is None:
            strangers.append(index)
            classes.append(category)
        label[index] = len(classes) - 1 if match is None else merged[match]
    names = some_of(other.classes[index] for index in strangers)
    if strangers and len(strangers) == np.count_nonzero(present) and len(truth):
        known = (
            f"{each} (id {each.key})" if each.name and each.key else each for each in truth.classes
        )
        raise InputError(
            f"No class in common: the truth has {some_of(known)}, "
            f"but the marks to score have {names}."
        )
    other = replace(other, classes=tuple(classes), label=label[other.label])
    if strangers:
        marks = counted(int(present[strangers].sum()), "mark")
        other = other.with_notices(
            f"Classes that the truth lacks, with {marks} counted as false: {names}."
        )
    return replace(truth, classes=tuple(classes)), other


def _one_spelling(truth: Boxes) -> tuple[Boxes, list[int]]:
    """'Ring' and 'ring', typed by one person, are one class. Gives each class's new label too."""
    first: dict[object, int] = {}
    merged = [
        first.setdefault(fold(each.name) if each.name else index, index)
        for index, each in enumerate(truth.classes)
    ]
    if len(first) == len(merged):
        return truth, merged
    pairs = (
        f"'{truth.classes[old]}' as '{truth.classes[new]}'"
        for old, new in enumerate(merged)
        if old != new
    )
    respelt = replace(truth, label=np.array(merged)[truth.label])
    return respelt.with_notices(f"Took the class {some_of(pairs)}."), merged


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
    return not (first.name and second.name) and None in (first.key, second.key)
