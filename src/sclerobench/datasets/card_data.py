"""The data behind a card: files that are downloaded and checked, or simulated once and cached."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import msgspec
from msgspec import structs

from sclerobench.catalog.cards import DatasetCard, Download
from sclerobench.catalog.lookup import dataset_card, named_module
from sclerobench.core.codec import decode_annotations, encode
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes, list_files, replacing, write_file
from sclerobench.core.progress import notify, track
from sclerobench.core.settings import cache_folder, data_folder, locked

if TYPE_CHECKING:
    from requests import Session
    from urllib3 import BaseHTTPResponse

_RETRIES = 5
_TIMEOUT_SECONDS = 30
_LONGEST_WAIT_SECONDS = 300
_CHUNK_BYTES = 2**16


def fetch(name: str) -> Path:
    """Download the files of a data set that are missing, and return its folder."""
    card = dataset_card(dataset_card(name).files_of or name)
    if not (card.files and card.base_url):
        why = "is simulated on first use" if card.simulator else "has no files to download"
        raise InputError(f"{card.name} {why}.")
    folder = data_folder() / card.name
    with _session() as session:
        for file in track(card.files, f"Fetching {card.name}"):
            path = folder / file.path
            if not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"The card of {card.name} has a path outside its folder: {file.path}"
                )
            if not path.exists():
                url = f"{card.base_url.rstrip('/')}/{quote(file.remote or file.path)}"
                _download(session, url, path, file)
            elif not _is_intact(file, path):
                raise InputError(f"{path} is not the published file. Move it, and fetch again.")
    notify(f"Licence: {card.licence}. Please cite: {card.citation}")
    return folder


def _session() -> "Session":
    """It keeps its connection open, and tries again when the server is busy."""
    from requests import Session
    from requests.adapters import HTTPAdapter, Retry

    class Patient(Retry):
        def sleep_for_retry(self, response: "BaseHTTPResponse") -> bool:
            wait = self.get_retry_after(response) or 0
            status = f"{response.status} {response.reason}"
            if wait > _LONGEST_WAIT_SECONDS:
                raise InputError(
                    f"The server answers {status}, and asks us to wait {wait / 60:.0f} minutes. "
                    "Run the command again after that: finished files are kept."
                )
            if wait:
                notify(f"The server answers {status}. Waiting {wait:.0f} s, as it asks.")
            return super().sleep_for_retry(response)

    busy = (429, 500, 502, 503, 504)
    retry = Patient(
        _RETRIES, connect=1, status_forcelist=busy, backoff_factor=1, raise_on_status=False
    )
    session = Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def _download(session: "Session", url: str, path: Path, file: Download) -> None:
    from requests import HTTPError, RequestException

    again = "run the command again: finished files are kept"
    try:
        with session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as answer:
            answer.raise_for_status()
            with replacing(path) as partial:
                with partial.open("wb") as content:
                    content.writelines(answer.iter_content(_CHUNK_BYTES))
                if not _is_intact(file, partial):
                    raise InputError(
                        f"{url} does not have the card's checksum, so it was not kept."
                    )
    except HTTPError as error:
        raise InputError(
            f"Cannot download {url}: the server answers {answer.status_code} {answer.reason}. "
            f"You can wait and {again}."
        ) from error
    except RequestException as error:
        raise InputError(
            f"Cannot download {url} ({type(error).__name__}). Check the connection and {again}."
        ) from error


def is_exact_copy(card: DatasetCard, folder: Path) -> bool:
    """Whether the folder holds the card's files, unchanged, and no others."""
    present = {path.relative_to(folder).as_posix() for path in list_files(folder)}
    return (
        bool(present)
        and present == {file.path for file in card.files}
        and all(_is_intact(file, folder / file.path) for file in card.files)
    )


def _is_intact(file: Download, path: Path) -> bool:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256


def simulation_key(card: DatasetCard) -> str:
    """Stands for the data without making it: a card's version fixes what it simulates."""
    recipe = msgspec.json.encode([card.simulator, card.version, card.options], order="sorted")
    return hash_bytes(recipe)


def simulated_dataset(card: DatasetCard, split: str) -> Dataset:
    """One split ('train', 'val' or 'test') of a simulator's card."""
    folder = cache_folder() / "simulated" / f"{card.name}-{simulation_key(card)}" / split
    index = folder.with_suffix(".json")
    with locked(folder):
        if not (index.exists() and folder.is_dir()):
            notify(f"Simulating the {split} split of {card.name}. It is kept for later runs.")
            _simulate(card, split, folder, index)
    stored = msgspec.json.decode(index.read_bytes())
    dataset = Dataset(
        name=card.name,
        simulated=True,
        truth=decode_annotations(stored["truth"]),
        labellers={name: decode_annotations(each) for name, each in stored["labellers"].items()},
    )
    return dataset.with_samples(
        [structs.replace(each, path=folder / (each.path or "")) for each in dataset.samples]
    )


def _simulate(card: DatasetCard, split: str, folder: Path, index: Path) -> None:
    index.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    simulator = named_module("datasets.simulators", card.simulator or "")
    made: Dataset = simulator.simulate(split, folder, **card.options)
    # Relative paths let a cache be moved, or restored by a CI job.
    samples = tuple(
        structs.replace(each, path=each.path and each.path.relative_to(folder))
        for each in made.samples
    )
    stored = {
        "truth": encode(replace(made.truth, samples=samples)),
        "labellers": {name: encode(marks) for name, marks in made.labellers.items()},
    }
    write_file(index, msgspec.json.encode(stored))
