"""Our checkpoints: safetensors files that say which model they are and what it learnt from."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.files import HASH_LENGTH, existing, write_file
from sclerobench.core.provenance import ModelInfo

FORMAT_VERSION = 1
# One entry, since safetensors writes several in a random order and equal files would differ.
_ENTRY = "sclerobench"


class _Version(msgspec.Struct):
    version: int


class _Header(_Version):
    info: ModelInfo
    classes: tuple[str, ...]


def write_checkpoint(
    path: Path, tensors: Mapping[str, Array], info: ModelInfo, classes: Sequence[str]
) -> None:
    """Write all or nothing. `info.weights_hash` is set from the tensors."""
    plain = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    info = msgspec.structs.replace(info, weights_hash=hash_tensors(plain))
    header = msgspec.json.encode(_Header(FORMAT_VERSION, info, tuple(classes)))
    # Not safetensors' own writer, whose files only their owner may read.
    write_file(path, save(plain, metadata={_ENTRY: header.decode()}), overwrite=True)


def write_with_info(source: Path, destination: Path, info: ModelInfo) -> None:
    """Copy a checkpoint, or rewrite it in place, with other information."""
    write_checkpoint(destination, read_tensors(source), info, read_classes(source))


def required(card: ModelCard, weights: Path | None) -> Path:
    if weights is None:
        raise InputError(f"{card.name} has no weights. Train it with `bench train`.")
    return weights


def read_info(path: Path) -> ModelInfo:
    return _read_header(path).info


def read_classes(path: Path) -> tuple[str, ...]:
    """The class names, in the order of the network's outputs."""
    return _read_header(path).classes


def read_tensors(path: Path) -> dict[str, Array]:
    with _opened(path) as file:
        names = file.keys()
        return {name: file.get_tensor(name) for name in names}


def network_tensors(path: Path) -> dict[str, Array]:
    """By their names in the network itself, which a detector holds as its part `network`."""
    return {name.removeprefix("network."): x for name, x in read_tensors(path).items()}


def is_ours(path: Path) -> bool:
    """Whether the file is one of our checkpoints, and not someone else's weights."""
    if path.suffix.lower() != ".safetensors":
        return False
    with _opened(path) as file:
        return _ENTRY in (file.metadata() or {})


def hash_tensors(tensors: Mapping[str, Array]) -> str:
    """A hash of the weights alone, which stays the same when a threshold is added."""
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()[:HASH_LENGTH]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(existing(path), framework="numpy") as file:
            yield file
    except (SafetensorError, OSError, TypeError) as error:
        raise InputError(
            f"{path}: it is truncated, damaged or not a safetensors file ({error}). Copy it again."
        ) from error


def _read_header(path: Path) -> _Header:
    with _opened(path) as file:
        text = (file.metadata() or {}).get(_ENTRY)
    if text is None:
        raise InputError(f"{path} does not name its model. Give it as MODEL::{path.name}.")
    try:
        if (version := msgspec.json.decode(text, type=_Version).version) != FORMAT_VERSION:
            raise InputError(
                f"{path}: checkpoint format {version}, but this sclerobench reads format "
                f"{FORMAT_VERSION}. Use the release that wrote it."
            )
        return msgspec.json.decode(text, type=_Header)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: its description is damaged ({error}).") from error
