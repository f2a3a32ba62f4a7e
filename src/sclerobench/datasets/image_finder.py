"""Finding the image that a label file speaks of, and the split that a path names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from sclerobench.core.errors import InputError
from sclerobench.core.files import list_files
from sclerobench.core.names import (
    IMAGE_FOLDER,
    IMAGE_SUFFIXES,
    ImageIndex,
    Name,
    fold,
    name_parts,
    split_named,
    stem_key,
)
from sclerobench.datasets.parsers import read_text

MASK_FOLDER = re.compile(
    r"(.*[-_ ])?(masks?|labels?|ann(otation)?s?|gt|gtfine|segmentation(class)?)(_dir)?",
    re.IGNORECASE,
)


def split_among(words: Iterable[str]) -> str | None:
    return next(filter(None, map(split_named, words)), None)


def full_path(path: Path) -> Path:
    """Absolute and with no '..', but with links left as they are: their names are the user's."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def listed_splits(root: Path) -> dict[str, str]:
    """The split of each image that VOC's ImageSets/Main/train.txt and its like name."""
    splits: dict[str, str] = {}
    for file in children(root / "ImageSets" / "Main"):
        if split := split_named(file.stem):
            for name in filter(None, map(stem_key, read_text(file).splitlines())):
                if splits.setdefault(name, split) != split:
                    raise InputError(f"{file}: '{name}' is in {splits[name]} too. Keep it in one.")
    return splits


class ImageFinder:
    """Looks in `--images`, or else in, beside and next to the labels."""

    def __init__(self, labels: Path, images: Path | None) -> None:
        self._labels = full_path(labels)
        self._images = images
        self._excluded: set[Path] = set()

    def exclude(self, masks: Iterable[Path]) -> None:
        """Say which image files are themselves labels."""
        self._excluded = set(map(full_path, masks))
        for cached in ("_paths", "_index", "by_stem"):
            vars(self).pop(cached, None)

    @cached_property
    def _paths(self) -> list[Path]:
        return [path for path in dict.fromkeys(self._candidates()) if path not in self._excluded]

    @cached_property
    def _index(self) -> ImageIndex:
        return ImageIndex([Name.of(str(path)) for path in self._paths])

    @cached_property
    def by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self._paths:
            found[stem_key(path.name)].append(path)
        return dict(found)

    def _candidates(self) -> list[Path]:
        if self._images is not None:
            return list_files(full_path(self._images), IMAGE_SUFFIXES)
        home = self._labels if self._labels.is_dir() else self._labels.parent
        # A single file may lie in a home folder, which is no place to search to any depth.
        found = list_files(home, IMAGE_SUFFIXES) if home == self._labels else _images_in(home)
        nearby = [home, home.parent, *([home.parent.parent] if split_named(home.name) else [])]
        if MASK_FOLDER.fullmatch(home.name):
            found += _images_in(home.parent)
        for folder in (child for parent in nearby for child in children(parent)):
            beside = folder.parent == home or MASK_FOLDER.fullmatch(home.name)
            if IMAGE_FOLDER.fullmatch(folder.name) or (beside and split_named(folder.name)):
                found += list_files(folder, IMAGE_SUFFIXES)
        return found

    def find(self, file_name: str, label_file: Path) -> Path | None:
        """The image of this name. Of several, the one whose path is most like the labels'."""
        if self._images is not None or len(parts := name_parts(file_name)) == 1:
            return self._by_name(file_name, label_file)
        return (
            _image_at(parts, label_file.parent)
            or self._by_name(file_name, label_file)
            # Scripts often write a path from the folder that they are run in.
            or _image_at(parts, Path())
        )

    def _by_name(self, file_name: str, label_file: Path) -> Path | None:
        if not self._paths:
            return None
        name = Name.of(file_name)
        name = name._replace(stem=self._index.stems_for([name]).get(name.stem, name.stem))
        candidates = [self._paths[index] for index in self._index.find(name)]
        if len(candidates) < 2:
            return next(iter(candidates), None)
        parts = name_parts(file_name)
        ranks = {path: _likeness(path, parts, full_path(label_file)) for path in candidates}
        best, second, *_ = sorted(candidates, key=ranks.__getitem__, reverse=True)
        return best if ranks[best] > ranks[second] else None


def _image_at(parts: list[str], start: Path) -> Path | None:
    stated = full_path(start / "/".join(parts))
    # Windows logs in to any server that a path names, so labels may not name another one.
    if stated.drive.startswith("\\\\") and stated.drive != full_path(start).drive:
        return None
    is_image = stated.suffix.lower() in IMAGE_SUFFIXES and os.path.isfile(stated)  # noqa: PTH113
    return stated if is_image else None


def _likeness(image: Path, stated: list[str], label_file: Path) -> tuple[int, ...]:
    folders = [fold(part) for part in image.parts[:-1]]
    pairs = zip(reversed(folders), map(fold, reversed(stated[:-1])), strict=False)
    label_split = split_among([*reversed(label_file.parts), *re.split(r"[\W_]", label_file.stem)])
    return (
        not MASK_FOLDER.fullmatch(image.parent.name),
        sum(ours == theirs for ours, theirs in pairs),
        label_split is not None and split_among(reversed(folders)) == label_split,
        len(set(folders) & set(map(fold, label_file.parts[:-1]))),
        fold(image.name) == fold(stated[-1]),
        any(map(IMAGE_FOLDER.fullmatch, folders)),
        -len(folders),
    )


def children(folder: Path) -> list[Path]:
    try:
        return sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    except OSError:
        return []  # Neighbouring folders are only a guess, and may be closed to this user.


def _images_in(folder: Path) -> list[Path]:
    return [child for child in children(folder) if child.suffix.lower() in IMAGE_SUFFIXES]
