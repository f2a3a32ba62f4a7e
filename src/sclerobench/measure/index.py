"""What a results folder remembers of its run, so that `bench review` needs only the folder."""

import os
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError
from sclerobench.core.files import read_bytes, write_file
from sclerobench.measure.output import STATE

_VERSION = 1


class IndexedImage(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    file: str | None
    pages: list[tuple[str, int]]
    """Each file, from the results folder, and the page in it. A slab of a stack has several."""
    columns: dict[str, str] = {}
    status: str = ""
    flags: str = ""

    def sample(self, out: Path) -> Sample:
        path = out / self.pages[0][0] if self.pages else None
        return Sample(id=self.id, file=self.file, path=path, strata=self.columns)


class RunIndex(msgspec.Struct, frozen=True):
    kind: str
    images: list[IndexedImage]
    for_tables: dict[str, Any] | None = None
    """What the kind needs to write its tables again. None if they do not follow readings."""
    release: str = msgspec.field(default_factory=partial(version, "sclerobench"))
    version: int = _VERSION


def from_folder(folder: Path, path: Path) -> str:
    """Relative where it can be, so that the images and the results can be moved together."""
    with suppress(ValueError):
        path = Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))
        return _as_text(path)
    return _as_text(path.absolute())


def _as_text(path: Path) -> str:
    return path.as_posix().encode(errors="replace").decode()


def write_index(out: Path, index: RunIndex) -> None:
    write_file(_path(out), msgspec.json.encode(index), overwrite=True)


def read_index(out: Path) -> RunIndex | None:
    """None where the folder holds no run, or one of 0.1.0."""
    if not _path(out).exists():
        return None
    try:
        index = msgspec.json.decode(read_bytes(_path(out)), type=RunIndex)
    except msgspec.DecodeError as error:
        raise InputError(f"{_path(out)} is damaged. Run `bench measure` again.") from error
    if index.version != _VERSION:
        raise InputError(f"{out} was written by a newer sclerobench. Upgrade to open it.")
    # Another release's records may have another form, so only a run of this one takes readings in.
    is_ours = index.release == version("sclerobench")
    return index if is_ours else msgspec.structs.replace(index, for_tables=None)


def suspend_index(out: Path) -> None:
    """While a run is unfinished, its records are of two runs, and must not become tables."""
    with suppress(InputError):
        if (index := read_index(out)) and index.for_tables is not None:
            write_index(out, msgspec.structs.replace(index, for_tables=None))


def _path(out: Path) -> Path:
    return out / STATE / "images.json"
