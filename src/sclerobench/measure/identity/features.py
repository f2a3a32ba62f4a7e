"""Encoding images, each once: their features are kept until the file or the model changes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes, hash_file, replacing
from sclerobench.core.images import read_image
from sclerobench.core.progress import progress
from sclerobench.core.settings import cache_folder
from sclerobench.core.workers import spread
from sclerobench.tasks.identity.similarity import as_features
from sclerobench.zoo.model import Model, ModelSource

_CACHE_VERSION = "1"
_IMAGES_A_JOB = 16
_SIGNS_OF_CHANGE = ("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")


class Encoder:
    """A model that is loaded when it is first needed, in whichever process needs it."""

    def __init__(self, source: ModelSource) -> None:
        self.source = source

    def __getstate__(self) -> dict[str, Any]:
        return {"source": self.source}

    @cached_property
    def model(self) -> Model:
        return self.source.load()

    def features(self, image: Array) -> Array:
        return as_features(self.model.predict([image])[0])

    def __call__(self, paths: Sequence[Path]) -> list[Array | str]:
        """Each file's features, or why it has none. A model that does not load stops the run."""
        _ = self.model
        found: list[Array | str] = []
        for path in paths:
            try:
                found.append(self.features(read_image(path)))
            except InputError as error:
                found.append(str(error).removeprefix(f"{path}: "))
        return found


class Encoded(NamedTuple):
    features: Array
    """A row for each image that could be read, in order."""
    failures: dict[int, str]
    key: str
    """Changes with any of the files."""


def checksum(path: Path) -> str:
    """Knows a photograph under any name. Its first letters stop Excel from reading a number."""
    return f"sha-{hash_file(path)}"


def cache_entry(encoder: Encoder, *names: str) -> Path | None:
    """None for a model whose output may not be kept."""
    if (model := encoder.source.cache_key) is None:
        return None
    return cache_folder() / "features" / hash_bytes(_CACHE_VERSION, model, *names)


def encode(encoder: Encoder, paths: Sequence[Path], home: Path) -> Encoded:
    """`home` names the collection, so that one which grows keeps a single file in the cache."""
    entry = cache_entry(encoder, ascii(str(home.resolve())))
    stamps = [_stamp(path) for path in paths]
    key = hash_bytes(msgspec.json.encode(stamps))
    kept_stamps, kept = _read(entry)
    if kept_stamps == stamps:
        return Encoded(kept, {}, key)
    known: dict[str, Array | str] = dict(zip(kept_stamps, kept, strict=True))
    wanted = {stamp: path for stamp, path in zip(stamps, paths, strict=True) if stamp not in known}
    try:
        for stamp, outcome in zip(wanted, _encoded(encoder, list(wanted.values())), strict=True):
            known[stamp] = outcome
    finally:
        # Also after an interruption, so that the next run carries on.
        rows = [(s, row) for s in stamps if isinstance(row := known.get(s), np.ndarray)]
        features = np.stack([row for _, row in rows]) if rows else np.empty((0, 0), np.float32)
        if entry and (read := [stamp for stamp, _ in rows]) != kept_stamps:
            with replacing(entry) as temporary:
                listed = {"files": msgspec.json.encode(read).decode()}
                save_file({"features": features}, temporary, metadata=listed)
    failures = {i: why for i, stamp in enumerate(stamps) if isinstance(why := known[stamp], str)}
    return Encoded(features, failures, key)


def _encoded(encoder: Encoder, paths: list[Path]) -> Iterator[Array | str]:
    jobs = (paths[start : start + _IMAGES_A_JOB] for start in range(0, len(paths), _IMAGES_A_JOB))
    with progress("Encoding", len(paths)) as advance:
        for outcomes in spread(encoder, jobs):
            for outcome in outcomes:
                advance()
                yield outcome


def _stamp(path: Path) -> str:
    """Tells a changed file without reading it. A copy that keeps its date gets a new ctime."""
    with suppress(OSError):
        status = path.stat()
        return ascii((path.name, *(getattr(status, each) for each in _SIGNS_OF_CHANGE)))
    return ascii(str(path))


def _read(entry: Path | None) -> tuple[list[str], Array]:
    """An entry that is absent or damaged is simply made again."""
    if entry is not None:
        with suppress(OSError, SafetensorError), safe_open(entry, framework="numpy") as file:
            return msgspec.json.decode(file.metadata()["files"]), file.get_tensor("features")
    return [], np.empty((0, 0), np.float32)
