"""What is wrong with a data set, found before anybody trains or scores on it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.boxes import Boxes
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.images import image_size
from sclerobench.datasets import checks
from sclerobench.datasets.checks import SLACK_PIXELS, Finding, finding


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
        *checks.check_splits(samples),
        *_check_pairs(samples, compared, has_splits),
        *_check_files(samples, compared, sizes),
    ]
    if isinstance(truth, Boxes):
        findings += checks.check_boxes(truth, sizes)
        used = (truth.classes[label].name for label in np.unique(truth.label))
        findings += checks.check_class_names(filter(None, used))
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
        severity: checks.Severity = "leak" if splits else "warning"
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
