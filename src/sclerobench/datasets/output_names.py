"""What the writers share: file names that are safe on every system, and marks by image."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Bools, Ints
from sclerobench.core.boxes import Boxes
from sclerobench.core.naming import IMAGE_SUFFIXES, fold, without_image_suffix

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.I)
_LONGEST_STEM_BYTES = 230


def image_names(samples: Sequence[Sample]) -> list[str]:
    """A plain file name for each sample's image. No two share a stem, even ignoring case."""
    names, taken = [], set[str]()
    for sample in samples:
        given = sample.path.name if sample.path else sample.file or ""
        suffix = "." + given.rpartition(".")[2]
        stem = first = safe_stem(without_image_suffix(sample.id))
        copy = 1
        while fold(stem) in taken:
            stem = f"{first}~{(copy := copy + 1)}"
        taken.add(fold(stem))
        names.append(stem + (suffix if suffix.lower() in IMAGE_SUFFIXES else ".jpg"))
    return names


def safe_stem(name: str) -> str:
    """A name that is one harmless path component."""
    return _UNSAFE.sub("_", name).encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore") or "_"


def rows_by_sample(boxes: Boxes) -> list[Ints]:
    """The rows on each sample, in file order."""
    order = np.argsort(boxes.sample, kind="stable")
    ends = np.searchsorted(boxes.sample[order], np.arange(len(boxes.samples)), side="right")
    return np.split(order, ends)[:-1]


def each_sample(boxes: Boxes) -> Iterator[Boxes]:
    """The marks of one sample at a time."""
    for sample, rows in zip(boxes.samples, rows_by_sample(boxes), strict=True):
        yield replace(boxes.rows(rows), samples=(sample,), sample=np.zeros_like(rows))


def uncounted(boxes: Boxes) -> Bools:
    """Which objects are ignored or crowds, for formats with one flag for both."""
    flags = [each for each in (boxes.ignore, boxes.crowd) if each is not None]
    either: Bools = np.logical_or.reduce([np.zeros(len(boxes), dtype=bool), *flags])
    return either
