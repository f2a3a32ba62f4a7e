"""The one check that marks fit their truth. Every score passes through it."""

from collections.abc import Sequence
from contextlib import suppress

from sclerobench.benchmarks.entry import Entry
from sclerobench.benchmarks.leakage import hashes_of
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import hash_file
from sclerobench.core.images import image_size

_SLACK_PX = 2
"""Labelling tools are often a pixel off in the size that they write."""


def check_fit(truth: Annotations, entry: Entry, sources: Sequence[int]) -> None:
    """What holds for every task. `sources` is each true sample's place among the entry's."""
    name = entry.info.name
    if entry.kind == "predictions" and truth.has_varied_scores and not entry.marks.has_scores:
        raise InputError(
            f"The truth has scores and {name} has none, so they seem to be swapped. Give the "
            "labels with --data. If these are the labels, remove their scores."
        )
    pairs = [
        (sample, entry.marks.samples[source])
        for sample, source in zip(truth.samples, sources, strict=True)
        if source >= 0
    ]
    _check_sizes(pairs, name)
    changed = [
        ours.id for ours, theirs in pairs if _has_changed(ours, entry.image_hashes.get(theirs.id))
    ]
    if changed:
        raise InputError(
            f"{counted(len(changed), 'image')} changed after the record of {name} was made "
            f"({some_of(changed, 3)}). Restore the images, or make the record again."
        )


def _check_sizes(pairs: list[tuple[Sample, Sample]], name: str) -> None:
    wrong = []
    for ours, theirs in pairs:
        if not theirs.size or theirs.size == ours.size:
            continue
        size = ours.size
        with suppress(InputError):
            size = size or (image_size(ours.path, theirs.size) if ours.path else None)
        if size and max(abs(a - b) for a, b in zip(size, theirs.size, strict=True)) > _SLACK_PX:
            wrong.append((ours.id, size, theirs.size))
    if wrong:
        image, (width, height), (other_width, other_height) = wrong[0]
        raise InputError(
            f"The two sides give different sizes for {counted(len(wrong), 'image')}. {image} is "
            f"{width}x{height} px for the truth, but {other_width}x{other_height} for {name}. "
            "Both must refer to the same images, at the same size."
        )


def _has_changed(sample: Sample, recorded: tuple[str, ...] | None) -> bool:
    """Only the pixels count, but an unchanged file needs no decoding."""
    if not (recorded and sample.path) or hash_file(sample.path) in recorded:
        return False
    return set(hashes_of(sample.path)).isdisjoint(recorded)
