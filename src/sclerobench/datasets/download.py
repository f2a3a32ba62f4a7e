"""Fetching a data set's files, each checked against its card."""

import hashlib
from pathlib import Path
from urllib.parse import quote

from sclerobench.catalog.cards import DatasetCard, Download
from sclerobench.catalog.lookup import dataset_card
from sclerobench.core.errors import InputError
from sclerobench.core.files import list_files
from sclerobench.core.progress import notify, track
from sclerobench.core.settings import data_folder


def fetch(name: str) -> Path:
    """Download the files of a data set that are missing, and return its folder."""
    import pooch

    card = dataset_card(dataset_card(name).files_of or name)
    if not (card.files and card.base_url):
        why = "is simulated on first use" if card.simulator else "has no files to download"
        raise InputError(f"{card.name} {why}.")
    folder = data_folder() / card.name
    pooch.get_logger().setLevel("WARNING")
    for file in track(card.files, f"Fetching {card.name}"):
        path = folder / file.path
        if not path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"The card of {card.name} has a path outside its folder: {file.path}")
        if path.exists():
            if not _is_intact(file, folder):
                raise InputError(f"{path} is not the published file. Move it away to fetch that.")
            continue
        url = f"{card.base_url.rstrip('/')}/{quote(file.remote or file.path)}"
        try:
            pooch.retrieve(url, f"sha256:{file.sha256}", fname=path.name, path=path.parent)
        except ValueError as error:
            raise InputError(
                f"{url} does not have the card's checksum, so it was not kept."
            ) from error
        except OSError as error:
            raise InputError(
                f"Cannot download {url} ({type(error).__name__}). Check the connection and run "
                "the command again: finished files are kept."
            ) from error
    notify(f"Licence: {card.licence}. Please cite: {card.citation}")
    return folder


def is_exact_copy(card: DatasetCard, folder: Path) -> bool:
    """Whether the folder holds the card's files, unchanged, and no others."""
    present = {path.relative_to(folder).as_posix() for path in list_files(folder)}
    return (
        bool(present)
        and present == {file.path for file in card.files}
        and all(_is_intact(file, folder) for file in card.files)
    )


def _is_intact(file: Download, folder: Path) -> bool:
    with (folder / file.path).open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
