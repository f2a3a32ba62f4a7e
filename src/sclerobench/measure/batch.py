"""Measuring many images: each on its own, recorded as it finishes, so that a rerun carries on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Generic, Literal, Protocol, TypeVar

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, SetupError
from sclerobench.core.files import hash_bytes, hash_file, write_file
from sclerobench.core.progress import notify, progress
from sclerobench.core.workers import spread
from sclerobench.measure.output import OutputFolder

Result = TypeVar("Result")
State = Literal["measured", "reused", "failed"]

_RECORD_VERSION = 1


@dataclass(frozen=True)
class Measured(Generic[Result]):
    """What one image yields: a result that msgspec can encode, and files by relative name."""

    result: Result
    files: Mapping[str, bytes] = field(default_factory=dict)
    drafts: Mapping[str, bytes] = field(default_factory=dict)
    """Files for a person to edit, which stay even if a later run no longer yields them."""


class Measurer(Protocol[Result]):
    """One kind of measurement with its settings. It writes nothing, so any process may run it."""

    @property
    def result_type(self) -> type[Result]: ...

    def key(self, sample: Sample) -> str:
        """Changes with anything but the image's bytes that changes its result or files."""

    def prepare(self) -> None:
        """Load models, once. Called before each image that needs work; an error stops the run."""

    def measure(self, sample: Sample) -> Measured[Result]:
        """An error fails this image alone."""


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """An image's result, or else the reason why it has none."""

    sample: Sample
    result: Result | None
    error: str | None


class _Record(msgspec.Struct):
    version: int
    key: str
    result: bytes = b""
    error: str | None = None
    files: list[str] = []
    drafts: list[str] = []


@dataclass(frozen=True)
class Batch(Generic[Result]):
    """A finished run. Iterating reads one image's result at a time, so memory stays flat."""

    samples: Sequence[Sample]
    folder: OutputFolder
    result_type: type[Result]
    failed: int
    reused: int

    def __iter__(self) -> Iterator[Outcome[Result]]:
        decoder = msgspec.msgpack.Decoder(self.result_type)
        for sample in self.samples:
            record = _read_record(self.folder, sample)
            if record is None:
                raise InputError(f"{self.folder.state} was changed during the run. Run it again.")
            result = None if record.error else decoder.decode(record.result)
            yield Outcome(sample, result, record.error)


def run_batch(
    samples: Sequence[Sample], measurer: Measurer[Result], folder: OutputFolder
) -> Batch[Result]:
    """Measure the images that have no current record, on the workers if there are any."""
    _hash_of_version.cache_clear()
    states = {"measured": 0, "reused": 0, "failed": 0}
    with progress("Measuring", len(samples)) as advance:
        for state in spread(partial(_bring_up_to_date, measurer, folder), samples):
            states[state] += 1
            advance()
    return Batch(samples, folder, measurer.result_type, states["failed"], states["reused"])


def content_hash(path: Path) -> str:
    """A file's hash, read once for all the samples (the pages of a stack) that share it."""
    status = path.stat()
    return _hash_of_version(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=16)
def _hash_of_version(path: Path, size: int, modified: int) -> str:
    return hash_file(path)


def _bring_up_to_date(measurer: Measurer[Result], folder: OutputFolder, sample: Sample) -> State:
    earlier = _read_record(folder, sample)
    record, files = _attempt(measurer, folder, sample, earlier)
    if record is earlier:
        return "reused"
    # The record goes first and returns last, so it never vouches for another run's files.
    _record_path(folder, sample).unlink(missing_ok=True)
    for name in set(earlier.files if earlier else ()) - set(files):
        folder.set_aside(name)
    for name, content in files.items():
        folder.write(name, content)
    write_file(_record_path(folder, sample), msgspec.msgpack.encode(record), overwrite=True)
    if record.error:
        notify(f"{sample.id}: {record.error}")
    return "failed" if record.error else "measured"


def _attempt(
    measurer: Measurer[Result], folder: OutputFolder, sample: Sample, earlier: _Record | None
) -> tuple[_Record, Mapping[str, bytes]]:
    assert sample.path is not None
    try:
        key = hash_bytes(content_hash(sample.path), measurer.key(sample))
    except (OSError, InputError) as error:
        return _failure(sample, error), {}
    names = [*earlier.files, *earlier.drafts] if earlier else []
    if earlier and earlier.key == key and all((folder.root / name).exists() for name in names):
        return earlier, {}
    measurer.prepare()
    try:
        measured = measurer.measure(sample)
    except SetupError:
        raise
    except Exception as error:
        # Whatever one image does to a decoder or a model, the other 90,000 must go on.
        return _failure(sample, error), {}
    result = msgspec.msgpack.encode(measured.result)
    record = _Record(_RECORD_VERSION, key, result, None, [*measured.files], [*measured.drafts])
    return record, {**measured.files, **measured.drafts}


def _failure(sample: Sample, error: Exception) -> _Record:
    """A record with no key, so that the image is tried again next time."""
    if isinstance(error, InputError):
        cause = str(error).removeprefix(f"{sample.path}: ")
    elif isinstance(error, OSError) and error.strerror:
        cause = f"{error.strerror}."
    else:
        cause = f"unexpected {type(error).__name__}: {error}"
    # The tables get passed around, so they do not say where the images were kept.
    cause = cause.replace(str(sample.path), sample.file or sample.id)
    return _Record(_RECORD_VERSION, key="", error=" ".join(cause.split()))


def _record_path(folder: OutputFolder, sample: Sample) -> Path:
    name = hash_bytes(sample.id)
    return folder.state / name[:2] / f"{name}.msgpack"


def _read_record(folder: OutputFolder, sample: Sample) -> _Record | None:
    try:
        record = msgspec.msgpack.decode(_record_path(folder, sample).read_bytes(), type=_Record)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return record if record.version == _RECORD_VERSION else None
