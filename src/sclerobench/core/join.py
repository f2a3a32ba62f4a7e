"""Putting predictions, a second labeller's marks or the rows of a table on the truth's images."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter, eq
from typing import NamedTuple

import numpy as np

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Bools, Ints
from sclerobench.core.errors import InputError, NotOnThisDataError, counted, some_of
from sclerobench.core.names import ImageIndex, Name, join_names, shared_depth, stem_key


class Aligned(NamedTuple):
    truth: Annotations
    """As given, but with any class added that only the other side has."""
    other: Annotations
    """On the truth's samples and classes. Its notices name what did not match."""
    sources: Ints
    """For each of the truth's samples, its index among the other side's own samples, or -1."""

    @property
    def covered(self) -> Bools:
        """Which of the truth's samples the other side lists."""
        return self.sources >= 0


def align(
    truth: Annotations,
    other: Annotations,
    noun: str = "image",
    *,
    first_class_id: int | None = None,
) -> Aligned:
    """Join by name where both sides have names, and otherwise by the files' own ids.

    `first_class_id` is the number that `other` gives to the truth's first class.
    """
    if truth.TASK != other.TASK:
        kinds = [type(side).__name__.lower() for side in (other, truth)]
        raise InputError(f"Cannot score {kinds[0]} against {kinds[1]}.")
    found = _matches(truth.samples, other.samples)
    used = {index for indices in found for index in indices}
    extra = [_shown(sample) for index, sample in enumerate(other.samples) if index not in used]
    if extra and not used:
        ours = [each.id for each in truth.samples]
        if not _are_named(other.samples):
            ours = [each.key or each.id for each in truth.samples]
        elif "/" in extra[0]:
            ours = [str(each.path or _written(each)) for each in truth.samples]
        raise NotOnThisDataError(
            f"No {noun} in common: the truth has {some_of(ours, 3)}, "
            f"but the marks to score are on {some_of(extra, 3)}."
        )
    spellings = [indices for indices in found if len(indices) > 1]
    if spellings and (merged := other.merged(spellings)) is not None:
        other, found = merged, [indices[:1] for indices in found]
    sources = _one_each(found, other.samples)
    _refuse_names_read_as_ids(truth, other, found)
    other = other.on_samples(truth.samples, sources)
    if extra:
        other = other.with_notices(
            f"{counted(len(extra), noun)} had no truth and "
            f"{'was' if len(extra) == 1 else 'were'} not scored: {some_of(extra, 3)}.",
        )
    truth, other = other.joined_to(truth, first_class_id)
    return Aligned(truth, other, np.array(sources, dtype=np.int64))


def find_samples(wanted: Sequence[Sample], among: Sequence[Sample]) -> list[int]:
    """For each wanted sample, the index of the same image in `among`, or -1."""
    return _one_each(_matches(wanted, among), among)


def rows_of(
    samples: Sequence[Sample], names: Sequence[str], *, by_start: bool = False, shared: bool = False
) -> list[list[int]]:
    """For each image, the rows of a user's table that name it.

    With `by_start`, the row 'scale7' serves 'scale7_90' unless that has a row of its own. With
    `shared`, a row serves the copies of an image in other formats and splits.
    """
    images = [Name.of(_written(sample), sample.path) for sample in samples]
    listed = [Name.of(name) for name in names]
    found = join_names(images, listed, shared=shared)
    left = dict(enumerate(images)) if by_start else {}
    while left := {i: _shortened(x) for i, x in left.items() if not found[i] and "_" in x.stem}:
        for index, rows in _rows_by_start(left, images, listed, shared=shared):
            found[index] = rows
    return [
        [row for row in rows if _may_lie_at(image, listed[row])]
        for image, rows in zip(images, found, strict=True)
    ]


def _shortened(image: Name) -> Name:
    start = image.stem.rpartition("_")[0]
    return image._replace(text=start, stem=start, suffix="")


def _rows_by_start(
    starts: dict[int, Name], images: Sequence[Name], listed: Sequence[Name], *, shared: bool
) -> Iterator[tuple[int, list[int]]]:
    renamed = ImageIndex(list(starts.values())).stems_for(listed)
    rows, namesakes = defaultdict(list), defaultdict(list)
    for row, name in enumerate(listed):
        rows[renamed.get(name.stem, name.stem)].append(row)
    for index, start in starts.items():
        if start.stem in rows:
            namesakes[images[index].stem].append(index)
    # The transects of one scale may lie in several folders, so only namesakes are rivals.
    for indices in namesakes.values():
        stem = starts[indices[0]].stem
        names = [listed[row]._replace(stem=stem) for row in rows[stem]]
        joined = join_names([starts[index] for index in indices], names, shared=shared)
        for index, found in zip(indices, joined, strict=True):
            yield index, [rows[stem][each] for each in found]


def no_image_named(source: object, names: Sequence[str], samples: Sequence[Sample]) -> InputError:
    """The error for a user's table that is about other images, or other folders."""
    with_folders = any(Name.of(name).folders for name in names)
    images = (each.path or _written(each) if with_folders else each.id for each in samples)
    why = " A row that gives a folder applies only to that folder." if with_folders else ""
    return InputError(
        f"{source} names none of the images. It has {some_of(dict.fromkeys(names), 3)}, and the "
        f"images are {some_of(images, 3)}.{why}"
    )


def _may_lie_at(image: Name, row: Name) -> bool:
    """A person who writes a folder means it. Only a full path goes stale when files are moved."""
    depth = shared_depth(image.place, row.folders)
    if depth == min(len(image.place), len(row.folders)):
        return True
    side_by_side = shared_depth(image.place[depth + 1 :], row.folders[depth + 1 :]) > 0
    return row.is_absolute and not side_by_side


def _matches(wanted: Sequence[Sample], among: Sequence[Sample]) -> list[list[int]]:
    """For each wanted sample, every index in `among` that is the same image."""
    names = attrgetter("id", "file", "key")
    if len(wanted) == len(among) and all(map(eq, map(names, wanted), map(names, among))):
        return [[index] for index in range(len(wanted))]
    named = _are_named(wanted) and _are_named(among)
    if named or not all(sample.key for sample in (*wanted, *among)):
        return _by_name(wanted, among)
    # Ids and names must not be mixed: image 2 may well be called 1.jpg.
    by_key = _by_key(wanted, among)
    if not (count := sum(map(len, by_key))):
        return _by_name(wanted, among)
    by_stem = _by_stem(wanted, among) if count < len(among) else []
    return by_stem if sum(map(len, by_stem)) == len(among) else by_key


def _by_key(wanted: Sequence[Sample], among: Sequence[Sample]) -> list[list[int]]:
    places = {sample.key: index for index, sample in enumerate(among)}
    ours, theirs = (Counter([sample.key for sample in side]) for side in (wanted, among))
    repeats = len(ours) < len(wanted) or len(theirs) < len(among)
    if twice := repeats and [key for key in places if ours[key] * theirs[key] > 1]:
        rivals = some_of(_written(x) for x in (*wanted, *among) if x.key == twice[0] and x.file)
        raise InputError(
            f"Cannot tell which image has the id {twice[0]}, among {rivals}. "
            "Give the labels of one split only."
        )
    return [[places[each.key]] if each.key in places else [] for each in wanted]


def _by_stem(wanted: Sequence[Sample], among: Sequence[Sample]) -> list[list[int]]:
    """The other way to read bare ids: Ultralytics writes an image's stem in their place."""
    try:
        return _by_name(wanted, among)
    except InputError:
        return []


def _by_name(wanted: Sequence[Sample], among: Sequence[Sample]) -> list[list[int]]:
    places = {sample.id: index for index, sample in enumerate(among)}
    only_ids = (
        all(x.file in (None, x.id) and not x.path for x in side) for side in (wanted, among)
    )
    if any(only_ids) and len(among) == len(places.keys() & {each.id for each in wanted}):
        # A run record keeps nothing but the ids, and each of those names one image exactly.
        return [[places[each.id]] if each.id in places else [] for each in wanted]
    if all(any(sample.path for sample in side) for side in (wanted, among)):
        # Two people's copies of the images are sorted into folders as each saw fit.
        return join_names([Name.of(x.id) for x in wanted], [Name.of(x.id) for x in among])
    ours, theirs = ([Name.of(_written(x), x.path) for x in side] for side in (wanted, among))
    return join_names(_or_ids(ours, wanted, theirs), _or_ids(theirs, among, ours))


def _or_ids(names: list[Name], samples: Sequence[Sample], theirs: list[Name]) -> list[Name]:
    """A data set may give ids that are not its files' names, and a run record keeps only those."""
    stems = {name.stem for name in theirs}
    return [
        name if name.stem in stems or stem_key(sample.id) not in stems else Name.of(sample.id)
        for name, sample in zip(names, samples, strict=True)
    ]


def _written(sample: Sample) -> str:
    """The file's name, with any folders of its label file that the id needed."""
    if not sample.file:
        return sample.id
    file = sample.file.replace("\\", "/")
    homes = sample.id.split("/")[: -1 - file.count("/")]
    return "/".join([*homes, file])


def _shown(sample: Sample) -> str:
    written = _written(sample)
    return written if "/" in written else sample.id


def _are_named(samples: Sequence[Sample]) -> bool:
    return any(sample.file or not sample.key for sample in samples)


def _one_each(found: list[list[int]], among: Sequence[Sample]) -> list[int]:
    if twice := next((indices for indices in found if len(indices) > 1), None):
        names = some_of(_written(among[index]) for index in twice)
        raise InputError(f"One image is listed more than once, as {names}. Keep one.")
    return [indices[0] if indices else -1 for indices in found]


def _refuse_names_read_as_ids(
    truth: Annotations, other: Annotations, found: list[list[int]]
) -> None:
    """Numbers may fit both the truth's ids and its file names. Then the boxes show a mistake."""
    if _are_named(other.samples) or not other.samples:
        return
    if not any(x.id.isdecimal() and str(int(x.id)) != (x.key or x.id) for x in truth.samples):
        return
    by_name = _by_stem(truth.samples, other.samples)
    if by_name == found or sum(map(len, by_name)) < sum(map(len, found)):
        return
    as_ids, as_names = (
        other.on_samples(truth.samples, _one_each(x, other.samples)).count_coinciding(truth)
        for x in (found, by_name)
    )
    if as_names > 2 * as_ids:
        raise InputError(
            "Each image_id of the predictions fits an id of the truth, but the boxes lie on the "
            "image that has this number as its file name. Add a file_name to each prediction, as "
            "new versions of Ultralytics do, or use the truth's ids."
        )
