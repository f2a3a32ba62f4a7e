"""Which kind of identity labels a path holds."""

from pathlib import Path

from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, some_of
from sclerobench.core.files import list_files
from sclerobench.core.identities import Identities
from sclerobench.datasets.adapters import fish4knowledge
from sclerobench.datasets.identities import listings
from sclerobench.datasets.identities.tracks import holds_tracks, read_tracks
from sclerobench.datasets.table_columns import Columns
from sclerobench.datasets.tables import TABLE_SUFFIXES, read_table

FORMATS = ("identity-folders", "identity-table", "cvat-tracks")
_FOLDERS, _TABLE, _TRACKS = FORMATS
_ALSO = {"table": _TABLE, "cvat": _TRACKS}


def reads_identities(format: str | None, task: str | None) -> bool:
    """False for a data set's own adapter, such as a plug-in."""
    name = (format or "").lower()
    return name in FORMATS or (task == "identity" and (not name or name in _ALSO))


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
            return listings.from_table(read_table(path), images, columns)
        raise InputError(f"{path}: identities are read from a table, CVAT's XML, or a folder.")
    exports = list_files(path, {".xml"}) if wanted in ("", _TRACKS) else []
    if exports := list(filter(holds_tracks, exports)):
        return read_tracks(exports, images)
    tables = _tables_in(path, columns) if wanted in ("", _TABLE) else []
    if len(tables) > 1:
        names = some_of(each.name for each in tables)
        raise InputError(f"{path} holds several tables of identities: {names}. Name one.")
    if tables:
        truth = listings.from_table(read_table(tables[0]), images or path, columns)
        return truth.with_notices(f"The identities are those in {tables[0].name}.")
    if wanted not in ("", _FOLDERS):
        raise InputError(f"{path}: nothing in the format {wanted} was found there.")
    return listings.from_folders(path)


def _tables_in(folder: Path, columns: Columns | None) -> list[Path]:
    return [
        file
        for file in sorted(folder.iterdir())
        if file.suffix.lower() in TABLE_SUFFIXES - {".txt"}
        and not file.name.startswith((".", "~"))
        and listings.lists_identities(read_table(file), columns)
    ]
