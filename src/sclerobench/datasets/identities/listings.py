"""Identities as a folder for each individual, or as a row for each image."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import structs

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import list_files
from sclerobench.core.identities import NO_FRAME, Identities, Sighting
from sclerobench.core.naming import IMAGE_SUFFIXES, fold, sample_ids
from sclerobench.datasets import table_columns
from sclerobench.datasets.locating import IMAGE_FOLDER, ImageFinder, split_named
from sclerobench.datasets.numerals import MISSING
from sclerobench.datasets.tables import Table, column_key

INDIVIDUAL = ("individual", "individualid", "identity", "fishid", "fish", "animalid", "tag")
IMAGE = tuple(name for name in table_columns.IMAGE if name != "frame")
_TRACK = ("track", "trackid", "clip", "video")
_FRAME = ("frame", "framenumber", "framenr")
_NAMED_FRAME = re.compile(r"(.*?)frame[-_ ]?(\d{1,9})", re.IGNORECASE)
_UNKNOWN = MISSING | {"unknown", "unidentified", "?"}


def identities(samples: Sequence[Sample], sightings: Sequence[Sighting]) -> Identities:
    """Ids from the samples' files. 'Fish 7' and 'fish 7' are one, and each is its own specimen."""
    names: dict[str, str] = {}
    pools: dict[str, str] = {}
    seen = tuple(
        each._replace(
            individual=names.setdefault(fold(each.individual), each.individual),
            pool=pools.setdefault(fold(each.pool), each.pool),
        )
        for each in sightings
    )
    _require_consistent([each for each in seen if each.individual])
    ids = sample_ids([sample.file or sample.id for sample in samples])
    named = (
        structs.replace(sample, id=name, specimen=each.individual or None)
        for sample, name, each in zip(samples, ids, seen, strict=True)
    )
    return Identities(samples=tuple(named), sightings=seen)


def _require_consistent(sightings: Sequence[Sighting]) -> None:
    pool_of: dict[str, str] = {}
    for each, count in Counter(sightings).items():
        if pool_of.setdefault(each.individual, each.pool) != each.pool:
            raise InputError(
                f"{each.individual!r} is given as two species, {pool_of[each.individual]!r} and "
                f"{each.pool!r}. Mend that, or give the two fish different names."
            )
        if count > 1 and each.frame != NO_FRAME:
            raise InputError(
                f"{each.individual!r} has {count} images of frame {each.frame}. If they are from "
                "different videos, tell those apart in a table with a track column."
            )


def from_folders(root: Path) -> Identities:
    """`individual/image`, under an optional split. Any other depth leaves the individual unknown.

    Deeper folders could be species over individuals, or individuals over visits.
    """
    files = list_files(root, IMAGE_SUFFIXES)
    if not files:
        raise InputError(f"{root}: no images. Put each individual's in a folder named after it.")
    samples, sightings = [], []
    for file in files:
        relative = file.relative_to(root)
        folders = [name for name in relative.parts[:-1] if not IMAGE_FOLDER.fullmatch(name)]
        split = split_named(folders[0]) if folders else None
        folders = folders[bool(split) :]
        samples.append(Sample(file.stem, relative.as_posix(), path=file, split=split))
        frame = _NAMED_FRAME.fullmatch(file.stem)
        sightings.append(
            Sighting(
                individual=folders[0] if len(folders) == 1 else "",
                track=f"{relative.parent.as_posix()}/{frame[1]}" if frame else "",
                frame=int(frame[2]) if frame else NO_FRAME,
            )
        )
    return _without_unknown(samples, sightings, root, _UNKNOWN - {""})


def lists_identities(table: Table) -> bool:
    return table.find(*IMAGE) is not None and table.find(*INDIVIDUAL) is not None


def from_table(table: Table, images: Path | None) -> Identities:
    """Columns: image and individual, and optionally track, frame, species and split."""
    image, individual = table.column("image", *IMAGE), table.column(*INDIVIDUAL)
    geometry = table_columns.geometry_of(set(map(column_key, table.header)))
    if geometry and geometry[0] != "point":
        raise InputError(
            f"{table.path} has boxes, and a table of identities takes one fish an image. Crop the "
            "images and drop those columns, or give the boxes as CVAT tracks."
        )
    tracks, species, splits = (
        [""] * len(table) if (column := table.find(*names)) is None else table.texts(column)
        for names in (_TRACK, ("species",), ("split", "subset"))
    )
    finder, frames = ImageFinder(table.path, images), _frames(table)
    rows: dict[str, int] = {}
    samples, sightings = [], []
    for row, cells in enumerate(table.rows):
        if not (file := cells[image]):
            raise InputError(f"{table.place(row)}: no image is named. Name it, or remove the row.")
        if rows.setdefault(file, row) != row:
            line = table.lines[rows[file]]
            raise InputError(f"{table.place(row)}: '{file}' is also on line {line}. Keep one.")
        if (split := split_named(splits[row])) is None and splits[row]:
            raise InputError(f"{table.place(row)}: '{splits[row]}' is not train, val or test.")
        strata = {k: v for k, v in zip(table.header, cells, strict=True) if k and v}
        strata.pop(table.header[image], None)
        path = finder.find(file, table.path)
        samples.append(Sample(file, file, path=path, split=split, strata=strata))
        sightings.append(Sighting(cells[individual], tracks[row], frames[row], species[row]))
    return _without_unknown(samples, sightings, table.path, _UNKNOWN)


def _frames(table: Table) -> list[int]:
    if (column := table.find(*_FRAME)) is None:
        return [NO_FRAME] * len(table)
    numbers = table.numbers(column)
    if len(odd := np.flatnonzero((numbers < 0) | (numbers % 1 > 0) | (numbers > 2**31))):
        raise InputError(f"{table.place(int(odd[0]))}: a frame is a whole number, from 0.")
    return [NO_FRAME if np.isnan(each) else int(each) for each in numbers]


def _without_unknown(
    samples: list[Sample], sightings: list[Sighting], path: Path, unknown: frozenset[str]
) -> Identities:
    """Images of 'unknown' are not one fish."""
    kept = [index for index, each in enumerate(sightings) if fold(each.individual) not in unknown]
    if not kept:
        raise InputError(f"{path}: no image has a named individual.")
    found = identities([samples[index] for index in kept], [sightings[index] for index in kept])
    if left := sorted(set(range(len(samples))) - set(kept)):
        return found.with_notices(
            f"{path.name}: left out {counted(len(left), 'image')} of no known individual: "
            f"{some_of(samples[index].file for index in left)}."
        )
    return found
