"""What a run remembers of each image, so that a rerun carries on."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes, write_file
from sclerobench.measure.output import STATE, OutputFolder

Result = TypeVar("Result")

_VERSION = 1


class Record(msgspec.Struct):
    key: str
    result: bytes = b""
    error: str | None = None
    files: list[str] = []
    drafts: list[str] = []
    revised: "Record | None" = None
    """With people's readings. Its key changes with their files."""
    version: int = _VERSION

    @property
    def all_files(self) -> set[str]:
        return {*self.files, *(self.revised.files if self.revised else ())}


def failed_record(sample: Sample, error: Exception) -> Record:
    """A record with no key, so that the image is tried again next time."""
    if isinstance(error, InputError):
        cause = str(error).removeprefix(f"{sample.path}: ")
    elif isinstance(error, OSError) and error.strerror:
        cause = f"{error.strerror}."
    else:
        cause = f"unexpected {type(error).__name__}: {error}"
    if sample.path:
        # The tables get passed around, so they do not say where the images were kept.
        cause = cause.replace(str(sample.path), sample.file or sample.id)
    return Record(key="", error=" ".join(cause.split()))


def read_record(out: Path, sample_id: str) -> Record | None:
    try:
        record = msgspec.msgpack.decode(_record_path(out, sample_id).read_bytes(), type=Record)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return record if record.version == _VERSION else None


def model_result(out: Path, sample_id: str, result_type: type[Result]) -> Result | None:
    """What a run found on one image, before any reading. None if it failed."""
    record = read_record(out, sample_id)
    try:
        return msgspec.msgpack.decode(record.result, type=result_type) if record else None
    except msgspec.DecodeError:
        return None


def store_record(
    folder: OutputFolder,
    sample: Sample,
    earlier: Record | None,
    record: Record,
    files: Mapping[str, bytes],
) -> None:
    if record is earlier:
        return
    path = _record_path(folder.root, sample.id)
    # The record goes first and returns last, so it never vouches for another run's files.
    if earlier:
        if earlier.key != record.key:
            path.unlink()
        for name in earlier.all_files - record.all_files:
            folder.set_aside(name)
    for name, content in files.items():
        folder.write(name, content)
    write_file(path, msgspec.msgpack.encode(record), overwrite=True)


def _record_path(out: Path, sample_id: str) -> Path:
    name = hash_bytes(sample_id)
    return out / STATE / name[:2] / f"{name}.msgpack"
