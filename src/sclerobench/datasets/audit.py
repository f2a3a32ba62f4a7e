"""What is wrong with a data set, found before anybody trains or scores on it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.images import SLACK_PX, Size, image_size
from sclerobench.core.names import SPLITS
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL

Severity = Literal["leak", "fault", "warning"]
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


def audit(
    dataset: Dataset,
    check_labels: Callable[[Any, Sequence[Size | None]], Iterable[Finding]],
    *,
    has_images: bool = True,
) -> Audit:
    """Check the splits, the images and the labels. Each image is decoded once."""
    samples, truth = dataset.samples, dataset.truth
    # With no splits, a copy matters where it makes one specimen count as two.
    has_splits = any(sample.split for sample in samples)
    sides = [(s.split or "train") if has_splits else (s.specimen or s.id) for s in samples]
    compared = compare_images(dataset, sides)
    sizes = [
        _size_seen(sample) if sample.path and index not in compared.unreadable else sample.size
        for index, sample in enumerate(samples)
    ]
    findings = [
        *_check_splits(samples),
        *_check_pairs(samples, compared, has_splits),
        *(_check_files(samples, compared, sizes) if has_images else ()),
        *check_labels(truth, sizes),
    ]
    order = ["leak", "fault", "warning"]
    return Audit(
        dataset=dataset.name,
        simulated=dataset.simulated,
        samples=len(samples),
        specimens=len(set(dataset.specimens or ())) or None,
        splits=dict(Counter(sample.split for sample in samples if sample.split)),
        findings=tuple(sorted(findings, key=lambda each: order.index(each.severity))),
    )


def compare_images(dataset: Dataset, sides: Sequence[str]) -> Compared:
    """Look for the same pixels on different sides, such as splits or specimens."""
    from sclerobench.datasets.duplicates import copies, fingerprints, overlaps

    paths = {index: sample.path for index, sample in enumerate(dataset.samples) if sample.path}
    results = dict(zip(paths, fingerprints(list(paths.values())), strict=True))
    prints = {index: each for index, each in results.items() if not isinstance(each, InputError)}
    rows = list(prints)
    side = np.unique([sides[row] for row in rows], return_inverse=True)[1]
    same = copies(list(prints.values()), side)
    cut = set(overlaps([paths[row] for row in rows], list(prints.values()), side)) - set(same)
    backgrounds = dataset.truth.backgrounds

    def of_specimens(pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        placed = ((rows[first], rows[second]) for first, second in sorted(pairs))
        return [pair for pair in placed if not backgrounds.issuperset(pair)]

    unreadable = {index: str(each) for index, each in results.items() if index not in prints}
    return Compared(unreadable, of_specimens(same), of_specimens(cut))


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
        if sample.size and size and np.abs(np.subtract(sample.size, size)).max() > SLACK_PX
    )
    remedy = "Use the images that were labelled."
    yield from finding("image-size", "fault", "image", "of another size", resized, remedy)


def _crossing(samples: Sequence[Sample], groups: Sequence[str | None]) -> list[str]:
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


def _check_splits(samples: Sequence[Sample]) -> Iterator[Finding]:
    remedy, what = "Split again with `bench data split`.", "in more than one split"
    shared = _crossing(samples, [sample.specimen for sample in samples])
    yield from finding("shared-specimens", "leak", "specimen", what, shared, remedy)
    shared = _crossing(samples, [photograph_of(sample) for sample in samples])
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
    shared = _crossing(samples, _starts(samples, depth))
    # A colony's few slices, if each of them crosses too, say more than the colony does.
    for deeper in range(depth + 1, _DEEPEST_PREFIX):
        finer = _crossing(samples, _starts(samples, deeper))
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
