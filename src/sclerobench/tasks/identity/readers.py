"""Reading identities from a folder for each individual, or from a table with a row an image."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.files import list_files
from sclerobench.core.names import IMAGE_FOLDER, IMAGE_SUFFIXES, fold, split_named
from sclerobench.datasets.adapters import fish4knowledge
from sclerobench.datasets.image_finder import ImageFinder
from sclerobench.datasets.numerals import MISSING
from sclerobench.datasets.table_columns import (
    IMAGE_FILE,
    Columns,
    Roles,
    geometries_of,
    headings_of,
)
from sclerobench.datasets.tables import TABLE_SUFFIXES, Table, read_table, tables_in
from sclerobench.tasks.identity.annotations import (
    INDIVIDUAL,
    INDIVIDUAL_RANKS,
    NO_FRAME,
    Identities,
    Sighting,
    identities,
)
from sclerobench.tasks.identity.cvat_tracks import holds_tracks, read_tracks
from sclerobench.tasks.identity.ledger import Ledger, is_catalogue

FORMATS = ("identity-folders", "identity-table", "cvat-tracks")
_FOLDERS, _TABLE, _TRACKS = FORMATS
_ALSO = {"table": _TABLE, "cvat": _TRACKS}
ROLES = ("image", "individual", "track", "frame", "species", "side", "occasion", "split", "bbox")
_TRACK = (("track", "trackid"), ("clip", "video"))
_FRAME = ("frame", "framenumber", "framenr")
_NAMED_FRAME = re.compile(r"(.*?)frame[-_ ]?(\d{1,9})", re.IGNORECASE)
UNKNOWN = MISSING | {"unknown", "unidentified", "?"}
SIDE = ("side", "flank")
_SIDES = {"left": "left", "l": "left", "right": "right", "r": "right"}
# A lone letter at the start, as in R_12, is more often part of a tag number.
_SIDE_IN_NAME = re.compile(r"(?<![^-_ .])(left|right|(?<=.)[lr])(?![^-_ .])", re.IGNORECASE)
_NO_BOX = MISSING | {"[]"}


def reads_identities(format: str | None) -> bool:
    """False for a data set's own adapter, such as a plug-in."""
    return not format or format.lower() in (*FORMATS, *_ALSO)


def read_identities(
    path: Path, format: str | None, images: Path | None, columns: Columns | None = None
) -> Dataset:
    wanted = _ALSO.get((format or "").lower(), (format or "").lower())
    if wanted not in ("", *FORMATS):
        raise UnknownNameError("format of identities", wanted, FORMATS)
    if not wanted and path.is_dir() and fish4knowledge.recognises(path):
        return fish4knowledge.read_dataset(path)
    name = path.absolute().name if path.is_dir() else path.stem
    return Dataset(name=name, truth=_read(path, wanted, images, columns))


def _read(path: Path, wanted: str, images: Path | None, columns: Columns | None) -> Identities:
    if path.is_file():
        if path.suffix.lower() == ".xml":
            return read_tracks([path], images)
        if path.suffix.lower() in TABLE_SUFFIXES:
            return from_table(read_table(path), images, columns)
        raise InputError(f"{path}: identities are read from a table, CVAT's XML, or a folder.")
    exports = list_files(path, {".xml"}) if wanted in ("", _TRACKS) else []
    if exports := list(filter(holds_tracks, exports)):
        return read_tracks(exports, images)
    tables = listing_tables(path, columns) if wanted in ("", _TABLE) else []
    if len(tables) > 1:
        names = some_of(each.path.name for each in tables)
        raise InputError(f"{path} holds several tables of identities: {names}. Name one.")
    if tables:
        truth = from_table(tables[0], images or path, columns)
        return truth.with_notices(f"The identities are those in {tables[0].path.name}.")
    if wanted not in ("", _FOLDERS):
        raise InputError(f"{path}: nothing in the format {wanted} was found there.")
    return from_folders(path)


def listing_tables(folder: Path, columns: Columns | None) -> list[Table]:
    """The tables of identities at the top of a folder. A catalogue goes by its folders alone."""
    tables = () if is_catalogue(folder) else tables_in(folder)
    return [each for each in tables if _lists_identities(each, columns)]


def from_folders(root: Path) -> Identities:
    """`individual/image`, under an optional split. A folder called left or right gives the side.

    Any other depth leaves the individual unknown: deeper folders could be species over
    individuals, or individuals over visits.
    """
    ledger = Ledger.of(root)
    files = ledger.without_unfinished(root, list_files(root, IMAGE_SUFFIXES))
    if not files:
        raise InputError(f"{root}: no images. Put each individual's in a folder named after it.")
    added = ledger.photographs()
    samples, sightings = [], []
    for file in files:
        relative = file.relative_to(root)
        folders = [name for name in relative.parts[:-1] if not IMAGE_FOLDER.fullmatch(name)]
        split = split_named(folders[0]) if folders else None
        folders = folders[bool(split) :]
        sided = [name for name in folders if fold(name) in ("left", "right") and len(folders) > 1]
        folders = [name for name in folders if name not in sided]
        entry = added.get(fold(file.name))
        samples.append(Sample(file.stem, relative.as_posix(), path=file, split=split))
        frame = _NAMED_FRAME.fullmatch(file.stem)
        sightings.append(
            Sighting(
                individual=folders[0] if len(folders) == 1 else "",
                track=f"{relative.parent.as_posix()}/{frame[1]}" if frame else "",
                frame=int(frame[2]) if frame else NO_FRAME,
                side=fold(sided[-1]) if sided else entry.side if entry else side_in(file.stem),
                occasion=entry.occasion if entry else "",
            )
        )
    return _without_unknown(samples, sightings, root, UNKNOWN - {""})


def side_in(stem: str) -> str:
    """The side that a name such as 'fish7_left' or '7_r_2' gives, if it gives only one."""
    sides = {_SIDES[word.lower()] for word in _SIDE_IN_NAME.findall(stem)}
    return sides.pop() if len(sides) == 1 else ""


def side_named(cell: str, place: str) -> str:
    if fold(cell) not in _SIDES.keys() | UNKNOWN:
        raise InputError(f"{place}: the side '{cell}' is neither left nor right.")
    return _SIDES.get(fold(cell), "")


def _lists_identities(table: Table, columns: Columns | None = None) -> bool:
    named = {role: table.find(*headings_of(each)) for role, each in (columns or {}).items()}
    roles = Roles(table, None, (), truth=True)
    return (named.get("image") is not None or bool(roles.headed((*IMAGE_FILE, "imageid")))) and (
        named.get("individual") is not None or bool(roles.headed(INDIVIDUAL))
    )


def individual_column(roles: Roles, *first: Collection[str]) -> int | None:
    return roles.find("individual", *first, *INDIVIDUAL_RANKS)


def from_table(table: Table, images: Path | None, columns: Columns | None) -> Identities:
    """Columns: image and individual, and optionally the other `ROLES`."""
    roles = Roles(table, columns, ROLES, truth=True)
    image = roles.required_image()
    if (individual := individual_column(roles)) is None:
        raise roles.ask("individual", "no column is headed 'individual'")
    return from_columns(roles, image, individual, images)


def from_columns(roles: Roles, image: int, individual: int, images: Path | None) -> Identities:
    table = roles.table
    boxed = any(layout != "point" for layout, _ in geometries_of(table.header))
    if (boxed and "bbox" not in roles.named) or set(map(fold, roles.texts("bbox"))) - _NO_BOX:
        raise InputError(
            f"{table.path} has boxes, and a table of identities takes one fish an image. Give the "
            f"boxes as CVAT tracks. If the images are cropped already, pass {roles.flag} bbox=none."
        )
    tracks, species = roles.texts("track", *_TRACK), roles.texts("species")
    splits, frames = roles.splits(["split"], ["subset"]), _frames(roles)
    sides, occasions = roles.texts("side", SIDE), roles.texts("occasion")
    finder = ImageFinder(table.path, images)
    rows: dict[str, int] = {}
    samples, sightings = [], []
    for row, cells in enumerate(table.rows):
        if rows.setdefault(file := cells[image], row) != row:
            line = table.lines[rows[file]]
            raise InputError(f"{table.place(row)}: '{file}' is also on line {line}. Keep one.")
        strata = {k: v for k, v in zip(table.header, cells, strict=True) if k and v}
        strata.pop(table.header[image], None)
        path = finder.find(file, table.path)
        samples.append(Sample(file, file, path=path, split=splits[row], strata=strata))
        side = side_named(sides[row], table.place(row))
        sightings.append(
            Sighting(
                cells[individual], tracks[row], frames[row], species[row], side, occasions[row]
            )
        )
    return _without_unknown(samples, sightings, table.path, UNKNOWN)


def _frames(roles: Roles) -> list[int]:
    if (column := roles.find("frame", _FRAME)) is None:
        return [NO_FRAME] * len(roles.table)
    numbers = roles.table.numbers(column)
    odd = (numbers < 0) | (numbers % 1 > 0) | (numbers > 2**31)
    roles.table.refuse(odd, "a frame is a whole number, from 0")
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
