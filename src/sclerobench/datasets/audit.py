"""What is wrong with a data set, found before anybody trains or scores on it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Bools
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.images import image_size
from sclerobench.core.names import SPLITS
from sclerobench.datasets.tables import column_key
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL
from sclerobench.tasks.detection.annotations import Boxes, Shape

Severity = Literal["leak", "fault", "warning"]
SLACK_PIXELS = 2
_DEEPEST_PREFIX = 8


class Finding(msgspec.Struct, frozen=True):
    """A leak makes scores too high, a fault makes them wrong, and a warning deserves a look."""

    check: str
    severity: Severity
    message: str
    items: tuple[str, ...] = ()
    """Every case, where the message names only the first few."""


def finding(
    check: str, severity: Severity, noun: str, what: str, items: Iterable[str], remedy: str
) -> Iterator[Finding]:
    """One finding that reads '3 <noun>s <what>: a, b, c. <remedy>', or none with no items."""
    if listed := tuple(items):
        count = counted(len(listed), noun, "boxes" if noun == "box" else None)
        yield Finding(check, severity, f"{count} {what}: {some_of(listed)}. {remedy}", listed)


def crossing(samples: Sequence[Sample], groups: Sequence[str | None]) -> list[str]:
    """The groups that occur in more than one split, each with those splits."""
    splits = defaultdict(set)
    for sample, group in zip(samples, groups, strict=True):
        if group and sample.split:
            splits[group].add(sample.split)
    return [
        f"{group} ({' and '.join(split for split in SPLITS if split in where)})"
        for group, where in sorted(splits.items())
        if len(where) > 1
    ]


def photograph_of(sample: Sample) -> str | None:
    """Roboflow names each augmented copy '<photograph>.rf.<hash>'."""
    name, marker, _ = sample.id.rpartition("/")[2].partition(".rf.")
    return name if marker else None


def check_splits(samples: Sequence[Sample]) -> Iterator[Finding]:
    remedy, what = "Split again with `bench data split`.", "in more than one split"
    shared = crossing(samples, [sample.specimen for sample in samples])
    yield from finding("shared-specimens", "leak", "specimen", what, shared, remedy)
    shared = crossing(samples, [photograph_of(sample) for sample in samples])
    yield from finding(
        "augmented-copies", "leak", "photograph", f"with copies {what}", shared, remedy
    )
    if any(sample.split for sample in samples):
        outside = (sample.id for sample in samples if not sample.split)
        yield from finding(
            "no-split",
            "warning",
            "image",
            "in no split",
            outside,
            "They will be used for training.",
        )
    if any(sample.specimen is None for sample in samples):
        yield from _shared_beginnings(samples)
        yield Finding(
            "unknown-specimens",
            "warning",
            "The specimens are not known, so one may be in several splits. Pass --specimen with a "
            "--metadata column, a regular expression, or 'image'.",
        )
        return
    counts = Counter(
        split or "all" for split, _ in {(each.split, each.specimen) for each in samples}
    )
    scored = [split for split in SPLITS[1:] if split in counts] or list(counts)
    few = (f"{split} ({counts[split]})" for split in scored if counts[split] < MIN_FOR_INTERVAL)
    what = f"with fewer than the {MIN_FOR_INTERVAL} specimens that an interval needs"
    yield from finding("few-specimens", "warning", "set", what, few, "Label more specimens.")


def _shared_beginnings(samples: Sequence[Sample]) -> Iterator[Finding]:
    """With no specimens given, the shortest start of the names that sorts them into groups."""
    depth = next((d for d in range(_DEEPEST_PREFIX) if len(set(_starts(samples, d))) > 1), None)
    if depth is None:
        return
    shared = crossing(samples, _starts(samples, depth))
    # A colony's few slices, if each of them crosses too, say more than the colony does.
    for deeper in range(depth + 1, _DEEPEST_PREFIX):
        finer = crossing(samples, _starts(samples, deeper))
        if not len(shared) <= len(finer) <= 2 * len(shared):
            break
        shared = finer
    remedy = (
        f"If these are specimens, scores will be too high. Check with --specimen '{_start(depth)}'."
    )
    what = "at the start of file names in more than one split"
    yield from finding("shared-names", "warning", "group", what, shared, remedy)


def _start(depth: int) -> str:
    return "^(" + "[^-_]+[-_]" * depth + "[^-_]+)"


def _starts(samples: Sequence[Sample], depth: int) -> list[str]:
    names, pattern = (each.id.rpartition("/")[2] for each in samples), re.compile(_start(depth))
    return [found[1] if (found := pattern.match(name)) else name for name in names]


def check_boxes(boxes: Boxes, sizes: Sequence[tuple[int, int] | None]) -> Iterator[Finding]:
    def named(rows: Bools | np.bool_) -> list[str]:
        return [
            f"{boxes.samples[sample].id} [{' '.join(f'{each:g}' for each in corners)}]"
            for sample, corners in zip(boxes.sample[rows], boxes.xyxy[rows], strict=True)
        ]

    limits = np.array([size or (np.inf, np.inf) for size in sizes]).reshape(-1, 2)[boxes.sample]
    near, far = boxes.xyxy[:, :2], boxes.xyxy[:, 2:]
    outside = ((near < -SLACK_PIXELS) | (far > limits + SLACK_PIXELS)).any(axis=1)
    remedy = "Check that the labels were drawn on these images, at this size."
    yield from finding(
        "outside-image", "fault", "box", "past the image's edge", named(outside), remedy
    )
    flat = (far <= near).any(axis=1)
    if boxes.shape is not None:
        flat &= np.isin(boxes.shape, (Shape.BOX, Shape.REGION))
    remedy = "No detection can match such a box. Remove them."
    yield from finding(
        "empty-box", "fault", "box", "with no width or no height", named(flat), remedy
    )
    repeated = np.ones(len(boxes), dtype=bool)
    rows = np.column_stack([boxes.sample, boxes.label, boxes.xyxy])
    repeated[np.unique(rows, axis=0, return_index=True)[1]] = False
    remedy = "Each copy counts as an object to find. Keep one."
    yield from finding("repeated-box", "warning", "box", "drawn twice", named(repeated), remedy)


def check_class_names(names: Iterable[str]) -> Iterator[Finding]:
    spellings = defaultdict(list)
    for name in dict.fromkeys(names):
        plain = "".join(
            c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
        )
        # A sign can be the whole point, as in the age classes 1 and 1+.
        spellings[column_key(plain) + re.sub(r"[^+<>?]", "", name)].append(name)
    variants = (" / ".join(map(repr, each)) for each in spellings.values() if len(each) > 1)
    what, remedy = "spelt in several ways", "Keep one spelling."
    yield from finding("class-spelling", "fault", "name", what, variants, remedy)
    slips = (
        f"{spellings[first][0]!r} / {spellings[second][0]!r}"
        for first in spellings
        for second in get_close_matches(first, list(spellings), cutoff=0.8)
        if first < second and _is_slip(first, second)
    )
    what, remedy = "of class names that differ by one letter", "If they are one class, keep one."
    yield from finding("class-typo", "warning", "pair", what, slips, remedy)


def _is_slip(first: str, second: str) -> bool:
    """A letter added, lost, changed or moved. Numbered and lettered classes differ on purpose."""
    surplus = (Counter(first) - Counter(second), Counter(second) - Counter(first))
    letters_only = all(letter.isalpha() for each in surplus for letter in each)
    return max(each.total() for each in surplus) <= 1 and letters_only and first[:-1] != second[:-1]


class Audit(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    dataset: str
    simulated: bool
    samples: int
    specimens: int | None
    splits: dict[str, int]
    """The number of images in each."""
    findings: tuple[Finding, ...]
    """Leaks first, then faults, then warnings."""

    @property
    def leaks(self) -> tuple[Finding, ...]:
        return tuple(each for each in self.findings if each.severity == "leak")

    @property
    def passed(self) -> bool:
        return all(each.severity == "warning" for each in self.findings)


class Compared(NamedTuple):
    """What reading the images showed. Numbers are positions among the samples."""

    unreadable: dict[int, str]
    copies: list[tuple[int, int]]
    overlaps: list[tuple[int, int]]


def audit(dataset: Dataset) -> Audit:
    """Check the splits, the images and the labels. Each image is decoded once."""
    samples, truth = dataset.samples, dataset.truth
    # With no splits, a copy matters where it makes one specimen count as two.
    has_splits = any(sample.split for sample in samples)
    sides = [(s.split or "train") if has_splits else (s.specimen or s.id) for s in samples]
    compared = compare_images(samples, sides)
    sizes = [
        _size_seen(sample) if sample.path and index not in compared.unreadable else sample.size
        for index, sample in enumerate(samples)
    ]
    findings = [
        *check_splits(samples),
        *_check_pairs(samples, compared, has_splits),
        *_check_files(samples, compared, sizes),
    ]
    if isinstance(truth, Boxes):
        findings += check_boxes(truth, sizes)
        used = (truth.classes[label].name for label in np.unique(truth.label))
        findings += check_class_names(filter(None, used))
    order = ["leak", "fault", "warning"]
    return Audit(
        dataset=dataset.name,
        simulated=dataset.simulated,
        samples=len(samples),
        specimens=len(set(dataset.specimens or ())) or None,
        splits=dict(Counter(sample.split for sample in samples if sample.split)),
        findings=tuple(sorted(findings, key=lambda each: order.index(each.severity))),
    )


def compare_images(samples: Sequence[Sample], sides: Sequence[str]) -> Compared:
    """Look for the same pixels on different sides, such as splits or specimens."""
    from sclerobench.datasets.duplicates import copies, fingerprints, overlaps

    paths = {index: sample.path for index, sample in enumerate(samples) if sample.path}
    results = dict(zip(paths, fingerprints(list(paths.values())), strict=True))
    prints = {index: each for index, each in results.items() if not isinstance(each, InputError)}
    rows = list(prints)
    side = np.unique([sides[row] for row in rows], return_inverse=True)[1]
    same = copies(list(prints.values()), side)
    cut = set(overlaps([paths[row] for row in rows], list(prints.values()), side)) - set(same)
    return Compared(
        {index: str(each) for index, each in results.items() if index not in prints},
        [(rows[first], rows[second]) for first, second in same],
        [(rows[first], rows[second]) for first, second in sorted(cut)],
    )


def _size_seen(sample: Sample) -> tuple[int, int] | None:
    return image_size(sample.path, labelled_as=sample.size) if sample.path else None


def _check_pairs(samples: Sequence[Sample], compared: Compared, splits: bool) -> Iterator[Finding]:
    def named(pair: tuple[int, int]) -> str:
        both = (samples[index] for index in pair)
        return " and ".join(
            f"{each.id} ({each.split or 'train'})" if splits else each.id for each in both
        )

    where = "in different splits" if splits else "that count as different specimens"
    remedy = "Split again with `bench data split`." if splits else "Give each pair one specimen."
    for check, what, pairs in (
        ("duplicate-images", "of identical or nearly identical images", compared.copies),
        ("overlapping-crops", "of overlapping crops", compared.overlaps),
    ):
        severity: Severity = "leak" if splits else "warning"
        yield from finding(check, severity, "pair", f"{what} {where}", map(named, pairs), remedy)


def _check_files(
    samples: Sequence[Sample], compared: Compared, sizes: Sequence[tuple[int, int] | None]
) -> Iterator[Finding]:
    missing = (sample.file or sample.id for sample in samples if sample.path is None)
    remedy = "If they are elsewhere, pass --images."
    yield from finding("missing-image", "fault", "image", "not found", missing, remedy)
    damaged = (message.rstrip(".") for message in compared.unreadable.values())
    yield from finding("unreadable-image", "fault", "image", "unreadable", damaged, "Replace them.")
    resized = (
        f"{sample.id} (labelled at {sample.size[0]}x{sample.size[1]}, now {size[0]}x{size[1]})"
        for sample, size in zip(samples, sizes, strict=True)
        if sample.size and size and np.abs(np.subtract(sample.size, size)).max() > SLACK_PIXELS
    )
    remedy = "Use the images that were labelled."
    yield from finding("image-size", "fault", "image", "of another size", resized, remedy)
