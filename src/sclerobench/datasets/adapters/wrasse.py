"""Wrasse heads: a folder for each fish, with files called `<fish>_<side>_<capture>.jpg`."""

import hashlib
from pathlib import Path

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.files import list_files
from sclerobench.tasks.identity.annotations import Identities, Sighting

_TEST_FISH, _VALIDATION_FISH = 120, 80


def read_dataset(path: Path) -> Dataset:
    """Fish are split in the order of a hash of their names: to test, to validate, then to train."""
    files = [file for file in list_files(path, {".jpg"}) if file.stem.count("_") == 2]
    if not files:
        raise InputError(f"{path}: it has no images with names like 421753_r_1.jpg.")
    fish = sorted({x.parent.name for x in files}, key=lambda x: hashlib.sha256(x.encode()).digest())
    held_out = dict(zip(fish, ["test"] * _TEST_FISH + ["val"] * _VALIDATION_FISH, strict=False))
    samples, sightings = [], []
    for file in files:
        name, (_, side, capture) = file.parent.name, file.stem.split("_")
        split = held_out.get(name, "train")
        samples.append(Sample(file.stem, file.name, path=file, specimen=name, split=split))
        sightings.append(Sighting(name, side="left" if side == "l" else "right", occasion=capture))
    truth = Identities(samples=tuple(samples), sightings=tuple(sightings))
    return Dataset(name=path.name, truth=truth)
