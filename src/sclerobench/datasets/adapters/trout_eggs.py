"""The Roboflow export `trout-eggs`, with each tile's photograph as its specimen and no split."""

import re
from pathlib import Path

from msgspec import structs

from sclerobench.core.dataset import Dataset
from sclerobench.datasets import reader


def read_dataset(path: Path) -> Dataset:
    """The published splits share photographs, and even tiles, so folds replace them."""
    dataset = reader.read_dataset(path, format="yolo")
    return dataset.with_samples(
        [
            structs.replace(each, specimen=re.findall(r"IMG_\d+", each.id)[0], split=None)
            for each in dataset.samples
        ]
    )
