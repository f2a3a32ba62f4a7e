"""`catalogue.json`: what each update added to a gallery of folders, so that it can be undone.

The folders say who each fish is. The ledger adds the side and the occasion of each photograph, and
hides the files of an update that was interrupted, so the gallery is never seen half changed.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import msgspec

from sclerobench.core.errors import InputError
from sclerobench.core.files import read_bytes, write_file
from sclerobench.core.names import fold

NAME = "catalogue.json"
VERSION = 1


class AddedImage(msgspec.Struct, frozen=True):
    file: str
    """Within the gallery. No other image there has its name, so it is still known if moved."""
    checksum: str
    individual: str
    side: str
    occasion: str
    checked: bool
    """Whether a person gave the answer."""


class Rejection(msgspec.Struct, frozen=True):
    """A person said that this photograph does not show this individual."""

    checksum: str
    individual: str


class Update(msgspec.Struct):
    number: int
    time: str
    table: str
    state: Literal["adding", "done", "removing", "undone"]
    photographs: list[AddedImage]
    rejections: list[Rejection]

    @property
    def is_unfinished(self) -> bool:
        return self.state in ("adding", "removing")


class _Versioned(msgspec.Struct):
    version: int


class Ledger(_Versioned):
    updates: list[Update]

    @classmethod
    def of(cls, gallery: Path) -> Self:
        """Empty for a gallery that was never updated."""
        if not is_catalogue(gallery):
            return cls(VERSION, [])
        text = read_bytes(path := gallery / NAME)
        try:
            if (version := msgspec.json.decode(text, type=_Versioned).version) != VERSION:
                raise InputError(
                    f"{path} has format {version}, but this sclerobench reads format {VERSION}. "
                    "Use the release that wrote it."
                )
            ledger = msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError as error:
            raise InputError(f"{path} is damaged ({error}). Restore it from a backup.") from error
        for each in (x for update in ledger.updates for x in update.photographs):
            if Path(each.file).anchor or ".." in Path(each.file).parts:
                raise InputError(f"{path} is damaged: {each.file} is not inside the gallery.")
        return ledger

    def save(self, gallery: Path) -> None:
        write_file(gallery / NAME, msgspec.json.format(msgspec.json.encode(self)), overwrite=True)

    @property
    def done(self) -> list[Update]:
        return [each for each in self.updates if each.state == "done"]

    def photographs(self) -> dict[str, AddedImage]:
        """By folded file name, without folders."""
        return {fold(Path(x.file).name): x for update in self.done for x in update.photographs}

    def without_unfinished(self, gallery: Path, files: Sequence[Path]) -> list[Path]:
        unfinished = (each for each in self.updates if each.is_unfinished)
        hidden = {gallery / each.file for update in unfinished for each in update.photographs}
        return [file for file in files if file not in hidden]


def is_catalogue(gallery: Path) -> bool:
    return (gallery / NAME).is_file()
