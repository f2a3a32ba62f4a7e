"""Fish4Knowledge's tracks: `fish_<track>_<serial>.png` in a folder for each species."""

import hashlib
import re
from collections import defaultdict
from pathlib import Path

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.files import list_files
from sclerobench.core.names import IMAGE_SUFFIXES
from sclerobench.tasks.identity.annotations import Identities, Sighting

_NAME = re.compile(r"fish_(\d{12})_(\d{5})")
_SPECIES = re.compile(r"fish_\d\d")
_FEWEST_TRACKS = 10


def recognises(path: Path) -> bool:
    """Only in the set's own folders, each a species of many tracks. A user's folders are fish."""
    tracks = defaultdict(set)
    for file in list_files(path, IMAGE_SUFFIXES):
        name, folder = _NAME.fullmatch(file.stem), file.parent
        if not name or not (folder == path or _SPECIES.fullmatch(folder.name)):
            return False
        tracks[folder].add(name[1])
    return max(map(len, tracks.values()), default=0) >= _FEWEST_TRACKS


def read_dataset(path: Path) -> Dataset:
    """A track is an individual. Its frames are taken to be in the order of their serials."""
    files: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for file in list_files(path, {".png"}):
        if name := _NAME.fullmatch(file.stem):
            files[file.parent.name][name[1]].append(file)
    if not files:
        raise InputError(f"{path}: it has no images with names like fish_000000039598_05291.png.")
    samples, sightings = [], []
    for species, tracks in files.items():
        for track, split in _splits(list(tracks)).items():
            for frame, file in enumerate(tracks[track]):
                known = {"species": species}
                samples.append(
                    Sample(
                        file.stem, file.name, path=file, specimen=track, split=split, strata=known
                    )
                )
                sightings.append(Sighting(track, track, frame, species))
    truth = Identities(samples=tuple(samples), sightings=tuple(sightings))
    return Dataset(name=path.name, truth=truth)


def _splits(tracks: list[str]) -> dict[str, str]:
    """A third of a species to test and a fifth to validate, with two or none in each split."""
    order = sorted(tracks, key=lambda track: hashlib.sha256(track.encode()).digest())
    test = round(len(order) / 3)
    validation = max(2, round(len(order) / 5)) if len(order) - test >= 4 else 0
    splits = ["test"] * test + ["val"] * validation + ["train"] * (len(order) - test - validation)
    return dict(zip(order, splits, strict=True))
