"""From the files and folders that a user names to a list of images with unique ids."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import existing, list_files
from sclerobench.core.names import IMAGE_SUFFIXES, fold, sample_ids
from sclerobench.core.progress import notify
from sclerobench.measure.output import is_generated

_UNSAFE_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^\.')


def find_images(paths: Iterable[str | os.PathLike[str]]) -> list[Sample]:
    """Each image once, with an id that can name its output files on any file system.

    Folders are searched at any depth, except for the pictures that an earlier run drew.
    """
    given = [existing(path) for path in paths]
    found: dict[Path, Path] = {}
    others: list[str] = []
    for path in given:
        for file in _files_in(path) if path.is_dir() else [path]:
            if file == path or file.suffix.lower() in IMAGE_SUFFIXES:
                found.setdefault(file.parent.resolve() / file.name, file)
            else:
                others.append(file.name)
    if not found:
        raise InputError(
            f"No images in {some_of(given)}. These are read: {some_of(sorted(IMAGE_SUFFIXES), 9)}."
        )
    if others:
        notify(f"Skipped {counted(len(others), 'file')} of other types: {some_of(others)}.")
    ids = _distinct(sample_ids([path.as_posix() for path in found]))
    return [
        Sample(id=name, file=given_as.as_posix().encode(errors="replace").decode(), path=path)
        for name, (path, given_as) in zip(ids, found.items(), strict=True)
    ]


def _files_in(folder: Path) -> list[Path]:
    @cache
    def is_ours(parent: Path) -> bool:
        return parent != folder and (is_generated(parent) or is_ours(parent.parent))

    files = list_files(folder)
    if drawn := {file.parent for file in files if is_ours(file.parent)}:
        tops = sorted(filter(is_generated, {up for each in drawn for up in (each, *each.parents)}))
        notify(f"Skipped the results of an earlier run: {some_of(tops, 3)}.")
    return [file for file in files if file.parent not in drawn]


def _distinct(names: list[str]) -> Iterator[str]:
    """Windows and macOS take 'A1' and 'a1' for one file, so such names are numbered."""
    safe = [_UNSAFE_IN_FILE_NAMES.sub("_", name) for name in names]
    reserved = {fold(name) for name in safe}
    taken: set[str] = set()
    for name in safe:
        unique, number = name, 1
        while fold(unique) in taken or (number > 1 and fold(unique) in reserved):
            number += 1
            unique = f"{name}~{number}"
        taken.add(fold(unique))
        yield unique
