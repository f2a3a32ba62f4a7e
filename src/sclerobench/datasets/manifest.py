"""What a written folder remembers beyond its format: specimens, strata and image sizes."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.names import stem_key
from sclerobench.datasets.formats import MANIFEST
from sclerobench.datasets.image_finder import full_path
from sclerobench.datasets.parsers import read_json

LABELLERS = "labellers"


class Entry(msgspec.Struct, omit_defaults=True):
    image: str
    size: tuple[int, int] | None = None
    specimen: str | None = None
    strata: dict[str, str] = {}


class Manifest(msgspec.Struct):
    version: Literal[1] = 1
    format: str | None = None
    simulated: bool = False
    images: list[Entry] = []
    labellers: dict[str, str] = {}
    """Each further labeller's subfolder."""
    files: list[str] = []
    """Everything that was written, which is all that --overwrite may remove."""

    @property
    def samples(self) -> list[Sample]:
        return [Sample(each.image, each.image, size=each.size) for each in self.images]

    def restore(self, dataset: Dataset) -> Dataset:
        if not self.images:
            return dataset
        entries = {stem_key(each.image): each for each in self.images}

        def completed(sample: Sample) -> Sample:
            entry = entries.get(stem_key(sample.file or sample.id), Entry(sample.id))
            return msgspec.structs.replace(
                sample,
                size=sample.size or entry.size,
                specimen=sample.specimen or entry.specimen,
                strata=entry.strata | sample.strata,
            )

        known = dataset.with_samples([completed(sample) for sample in dataset.samples])
        return replace(known, simulated=self.simulated or dataset.simulated)


def own_manifest(path: Path) -> Manifest:
    """The manifest of a written folder. It is empty for any other path, and for a part of one."""
    return read_manifest(path) if (path / MANIFEST).is_file() else Manifest()


def read_manifest(labels: Path) -> Manifest:
    """The manifest of the written folder that `labels` is, or is one of the written parts of."""
    inner = full_path(labels)
    for folder in [inner, *inner.parents[:4]]:
        if (folder / MANIFEST).is_file():
            manifest = read_json(folder / MANIFEST, Manifest, "list of samples")
            part = inner.relative_to(folder).as_posix() + "/"
            if folder == inner or any(f"{file}/".startswith(part) for file in manifest.files):
                return manifest
    return Manifest()
