"""The Roboflow export `embryos-coco`, with each photograph once and no split."""

import re
from dataclasses import replace
from pathlib import Path

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.datasets import reader


def read_dataset(path: Path) -> Dataset:
    """The published splits share groups, so the group is the specimen and folds replace them.

    A training photograph is there only as three copies with their brightness shifted, often until
    the embryos clip to black or white. The largest file has lost least, and stands for it.
    """
    dataset = reader.read_dataset(path, format="coco")
    best: dict[str, int] = {}
    for row in sorted(range(len(dataset.samples)), key=lambda row: _bytes(dataset.samples[row])):
        best[re.sub(r"_jpg\.rf\..*", "", dataset.samples[row].id)] = row
    names = sorted(best)
    samples = [
        msgspec.structs.replace(
            dataset.samples[best[name]], id=name, specimen=name.partition("-")[0], split=None
        )
        for name in names
    ]
    truth = dataset.truth.on_samples(samples, [best[name] for name in names])
    return replace(dataset, truth=truth)


def _bytes(sample: Sample) -> tuple[int, str]:
    return sample.path.stat().st_size if sample.path else 0, sample.id
