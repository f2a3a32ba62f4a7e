"""The runner of every `measure` command.

A `Kind` measures one image and names its tables. The runner records each image as it finishes, so
that a rerun carries on, and writes the tables with the user's columns, and `method.json`. What
people read in `bench review` is applied to the record, which keeps the model's result too.
"""

import json
import uuid
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, SetupError
from sclerobench.core.files import file_stamp, hash_bytes, hash_file, write_file
from sclerobench.core.progress import notify, track
from sclerobench.core.provenance import code_version
from sclerobench.core.workers import spread
from sclerobench.datasets.readings import ImageReadings, ReadingStore
from sclerobench.datasets.table_writer import write_table
from sclerobench.measure.index import IndexedImage, RunIndex, from_folder, write_index
from sclerobench.measure.inputs import user_columns
from sclerobench.measure.output import STATE, OutputFolder, output_folder
from sclerobench.measure.reading_tables import moment, write_reading_tables
from sclerobench.zoo.model import Model, ModelSource

Result = TypeVar("Result")
Row = Mapping[str, Any]

_METHOD = "method.json"
_METHOD_VERSION = 1
_RECORD_VERSION = 1


@dataclass(frozen=True)
class Measured(Generic[Result]):
    """What one image yields: a result that msgspec can encode, and files by relative name."""

    result: Result
    files: Mapping[str, bytes] = field(default_factory=dict)
    drafts: Mapping[str, bytes] = field(default_factory=dict)
    """Files for a person to edit, which stay even if a later run no longer yields them."""


@dataclass(frozen=True)
class Table(Generic[Result]):
    """The file `name`.csv. A column that a row lacks is empty."""

    name: str
    columns: Sequence[str]
    rows: Callable[[Sample, Result], Iterable[Row]] | Sequence[Row]
    """Each image's rows, which gain the user's columns; or else the rows of the whole run."""
    shown: Mapping[str, str] = field(default_factory=dict)
    """The columns to show on screen, with their headings. A shown table is also in `--json`."""
    message: str = "message"
    """In the first table, the column that says why an image failed."""


def status_cells(flags: Iterable[str], failure: str | None = None) -> dict[str, str | None]:
    """An image with flags is for a person to check."""
    words = " ".join(dict.fromkeys(flags))
    status = "failed" if failure else "check" if words else "ok"
    return {"status": status, "flags": words, "message": failure}


class Kind(ABC, Generic[Result]):
    """One kind of measurement with its settings. It writes nothing, so any process may run it."""

    name: ClassVar[str]
    result_type: ClassVar[Any]
    outputs: ClassVar[tuple[str, ...]]
    """The files and folders that it may write. No input may lie among them."""
    advice: ClassVar[Mapping[str, str]] = {}
    """What each flag means, and what to do about it."""
    noun: ClassVar[str] = "image"
    start_with: ClassVar[str | None] = None
    """The table that users want most, if it is not the first."""
    resumable: ClassVar[bool] = True
    """False where the samples are rows of a table, which are quicker to measure than to record."""

    @abstractmethod
    def measure(self, sample: Sample) -> Measured[Result]:
        """An error fails this image alone."""

    @abstractmethod
    def tables(self, run: "Run[Result]") -> Sequence[Table[Result]]:
        """The first has `status_cells`, and names the image in its first column."""

    def models(self) -> Mapping[str, ModelSource]:
        """By role, such as 'model' or 'detector'. They are loaded when an image first needs it."""
        return {}

    def settings(self) -> Mapping[str, object]:
        """For method.json. When one changes, every image is measured again."""
        return {}

    def key(self, sample: Sample) -> str:
        """Changes with anything else, beside the image's bytes, that changes its result."""
        return ""

    def failed_row(self, sample: Sample, table: Table[Result]) -> Row:
        """What names an image that gave no result, in the first table."""
        return {table.columns[0]: sample.id, "file": sample.file}

    def prepare(self) -> None:
        """Called before each image that needs work. An error here stops the run."""
        _ = self.loaded

    def finish(self, run: "Run[Result]") -> Mapping[str, object] | None:
        """Write any files beside the tables. What it returns is added to method.json."""
        return None

    def remarks(self, run: "Run[Result]") -> Iterable[str]:
        """Sentences to show under the tables."""
        return ()

    def pages(self, sample: Sample) -> Sequence[tuple[Path, int]]:
        """The files, and the pages in them, whose mean is the picture that was measured."""
        return [(sample.path, 0)] if sample.path else []

    def for_tables(self) -> dict[str, Any] | None:
        """What `restored` needs, as JSON values. None if the tables do not follow readings."""
        return None

    @classmethod
    def restored(cls, out: Path, for_tables: Mapping[str, Any]) -> Self:
        """A kind that can revise results and write tables, though it may not measure."""
        raise NotImplementedError

    def revised(
        self, sample: Sample, result: Result | None, readings: ImageReadings
    ) -> Measured[Result] | None:
        """The result with people's readings in it. It is None where the image failed."""
        return None

    def mm_per_pixel(self, result: Result) -> float | None:
        """For the tables of readings, in a kind whose own tables follow them."""
        return None

    @cached_property
    def loaded(self) -> dict[str, Model]:
        return {role: source.load() for role, source in self.models().items()}


class _Record(msgspec.Struct):
    version: int
    key: str
    result: bytes = b""
    error: str | None = None
    files: list[str] = []
    drafts: list[str] = []
    revised: "_Record | None" = None
    """With people's readings. Its key changes with their files."""

    @property
    def all_files(self) -> set[str]:
        return {*self.files, *(self.revised.files if self.revised else ())}


@dataclass
class Run(Generic[Result]):
    """Iterating gives each measured image and its result, read one at a time to save memory."""

    kind: Kind[Result]
    samples: Sequence[Sample]
    folder: OutputFolder
    reused: int = 0
    """How many images an earlier run had finished."""
    counts: Counter[str] = field(default_factory=Counter)
    """The rows of the first table, by status."""
    method: dict[str, object] = field(default_factory=dict)
    begun: int = field(default_factory=moment)
    _held: dict[str, _Record] = field(default_factory=dict)

    def __iter__(self) -> Iterator[tuple[Sample, Result]]:
        return ((sample, result) for sample, result, error in self._outcomes() if error is None)

    @cached_property
    def tables(self) -> Sequence[Table[Result]]:
        return self.kind.tables(self)

    def columns(self, table: Table[Result]) -> list[str]:
        return [*table.columns, *(self._user_columns.values() if callable(table.rows) else ())]

    def rows(self, table: Table[Result] | None = None) -> Iterator[dict[str, Any]]:
        """Of this table or the first, as its file has them."""
        table = table or self.tables[0]
        if not callable(table.rows):
            yield from ({name: row.get(name) for name in table.columns} for row in table.rows)
            return
        for sample, result, error in self._outcomes():
            rows: Iterable[Row] = table.rows(sample, result) if error is None else ()
            if error and table is self.tables[0]:
                failed = {**status_cells(["error"], error), table.message: error}
                rows = [{**self.kind.failed_row(sample, table), **failed}]
            theirs = {name: sample.strata.get(given) for given, name in self._user_columns.items()}
            yield from ({name: row.get(name) for name in table.columns} | theirs for row in rows)

    def write_table(self, name: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        with self.folder.writing(f"{name}.csv") as path:
            write_table(path, columns, ([row.get(each) for each in columns] for row in rows))

    @cached_property
    def _user_columns(self) -> dict[str, str]:
        return user_columns(self.samples, [name for each in self.tables for name in each.columns])

    def _outcomes(self) -> Iterator[tuple[Sample, Any, str | None]]:
        decoder = msgspec.msgpack.Decoder(self.kind.result_type)
        for sample in self.samples:
            record = self._held.get(sample.id) or _read_record(self.folder.root, sample.id)
            if record is None:
                raise InputError(f"{self.folder.state} was changed during the run. Run it again.")
            record = record.revised or record
            yield sample, None if record.error else decoder.decode(record.result), record.error


def run(
    kind: Kind[Result], samples: Sequence[Sample], out: Path, inputs: Iterable[object] = ()
) -> Run[Result]:
    """Measure the images that have no current record, and write the results into `out`.

    `inputs` are the user's other files, such as tables and weights, which must not be written over.
    """
    given = [*(sample.path for sample in samples), *inputs]
    with output_folder(out, (*kind.outputs, _METHOD), given) as folder:
        done = Run(kind, samples, folder)
        _content_hash.cache_clear()
        job = partial(_bring_up_to_date, kind, _run_key(kind), folder)
        for (reused, record), sample in zip(
            spread(job, samples), track(samples, "Measuring"), strict=True
        ):
            done.reused += reused
            if record and record.error:
                notify(f"{sample.id}: {record.error}")
            if record and not kind.resumable:
                done._held[sample.id] = record
        done.method = _method(kind) | _write_tables(done)
        folder.write(_METHOD, json.dumps(done.method, indent=2).encode() + b"\n")
        try:
            notices = _write_readings(done) if ReadingStore(folder.root).exists() else []
        except InputError as error:
            notices = [f"The tables of readings were not written. {error}"]
        for notice in notices:
            notify(notice)
    return done


def follow_readings(
    kind: Kind[Result], samples: Sequence[Sample], folder: OutputFolder
) -> list[str]:
    """Write a run's tables again with the readings as they are now, and no model. Gives notices."""
    done = Run(kind, samples, folder)
    for sample in track(samples, "Taking in the readings"):
        if earlier := _read_record(folder.root, sample.id):
            _store(folder, sample, earlier, *_revise(kind, folder, sample, earlier))
    _write_tables(done)
    return _write_readings(done)


def model_result(out: Path, sample_id: str, result_type: type[Result]) -> Result | None:
    """What a run found on one image, before any reading. None if it failed."""
    record = _read_record(out, sample_id)
    try:
        return msgspec.msgpack.decode(record.result, type=result_type) if record else None
    except msgspec.DecodeError:
        return None


def _write_tables(done: Run[Any]) -> dict[str, object]:
    kind, root, first = done.kind, done.folder.root, done.tables[0]
    for table in done.tables:
        done.write_table(table.name, done.columns(table), done.rows(table))
    states = {}
    for row in done.rows():
        done.counts[row["status"]] += 1
        states[row[first.columns[0]]] = row["status"], row["flags"] or ""
    extras = dict(kind.finish(done) or {})
    if kind.resumable:
        write_index(root, RunIndex(kind.name, _indexed(done, states), kind.for_tables()))
    return extras


def _write_readings(done: Run[Any]) -> list[str]:
    follows = done.kind.for_tables() is not None
    sizes = {each.id: done.kind.mm_per_pixel(result) for each, result in done} if follows else {}
    return write_reading_tables(done.folder, done.samples, sizes, done.begun)


def _indexed(done: Run[Any], states: Mapping[str, tuple[str, str]]) -> list[IndexedImage]:
    return [
        IndexedImage(
            each.id,
            each.file,
            [(from_folder(done.folder.root, path), page) for path, page in done.kind.pages(each)],
            each.strata,
            *(states.get(each.id) or states.get(each.file or "", ("", ""))),
        )
        for each in done.samples
    ]


def holds_a_run(out: Path) -> bool:
    return (out / _METHOD).is_file()


def content_hash(path: Path) -> str:
    """A file's hash, read once for all the samples (the pages of a stack) that share it."""
    return _content_hash(file_stamp(path))


@lru_cache(maxsize=16)
def _content_hash(stamp: tuple[Path, int, int]) -> str:
    return hash_file(stamp[0])


def _method(kind: Kind[Any]) -> dict[str, object]:
    method = {"version": _METHOD_VERSION, "sclerobench": version("sclerobench"), "kind": kind.name}
    for role, source in kind.models().items():
        prefix = "" if role == "model" else f"{role}_"
        method |= {role: source.info.name, f"{prefix}weights_hash": source.info.weights_hash}
    return method | dict(kind.settings())


def _run_key(kind: Kind[Any]) -> str:
    models = (source.cache_key or uuid.uuid4().hex for source in kind.models().values())
    code = code_version()
    return hash_bytes(kind.name, code, repr(kind.settings()), *models)


def _bring_up_to_date(
    kind: Kind[Any], run_key: str, folder: OutputFolder, sample: Sample
) -> tuple[bool, _Record | None]:
    """Whether an earlier record still stands, and else the new one."""
    if not kind.resumable:
        record, files = _attempt(kind, run_key, folder, sample, None)
        for name, content in files.items():
            folder.write(name, content)
        return False, record
    earlier = _read_record(folder.root, sample.id)
    measured, files = _attempt(kind, run_key, folder, sample, earlier)
    record, redrawn = _revise(kind, folder, sample, measured)
    _store(folder, sample, earlier, record, {**files, **redrawn})
    return measured is earlier, None if record is earlier else record.revised or record


def _store(
    folder: OutputFolder,
    sample: Sample,
    earlier: _Record | None,
    record: _Record,
    files: Mapping[str, bytes],
) -> None:
    if record is earlier:
        return
    path = _record_path(folder.root, sample.id)
    # The record goes first and returns last, so it never vouches for another run's files.
    if earlier:
        path.unlink()
        for name in earlier.all_files - record.all_files:
            folder.set_aside(name)
    for name, content in files.items():
        folder.write(name, content)
    write_file(path, msgspec.msgpack.encode(record), overwrite=True)


def _revise(
    kind: Kind[Any], folder: OutputFolder, sample: Sample, record: _Record
) -> tuple[_Record, Mapping[str, bytes]]:
    store = ReadingStore(folder.root)
    paths = store.files_of(sample.id)
    # Without its image, a result is revised but its pictures are not.
    image = sample.path if paths and sample.path and sample.path.exists() else None
    key = hash_bytes(str(bool(image)), *map(hash_file, paths)) if paths else None
    if key == (record.revised and record.revised.key):
        return record, {}
    result = None if record.error else msgspec.msgpack.decode(record.result, type=kind.result_type)
    try:
        readings = store.finished(paths)
        if readings.final and image:
            readings.final.require_made_on(content_hash(image))
        measured = kind.revised(sample, result, readings)
    except (InputError, OSError) as error:
        return msgspec.structs.replace(record, revised=_failure(sample, error)), {}
    if measured is None:
        return msgspec.structs.replace(record, revised=None) if record.revised else record, {}
    encoded, names = msgspec.msgpack.encode(measured.result), [*measured.files]
    revised = _Record(_RECORD_VERSION, key, encoded, None, names) if key else None
    return msgspec.structs.replace(record, revised=revised), measured.files


def _attempt(
    kind: Kind[Any], run_key: str, folder: OutputFolder, sample: Sample, earlier: _Record | None
) -> tuple[_Record, Mapping[str, bytes]]:
    try:
        key = hash_bytes(
            run_key, content_hash(sample.path) if sample.path else "", kind.key(sample)
        )
    except (OSError, InputError) as error:
        return _failure(sample, error), {}
    names = [*earlier.files, *earlier.drafts] if earlier else []
    if earlier and earlier.key == key and all((folder.root / name).exists() for name in names):
        return earlier, {}
    kind.prepare()
    try:
        measured = kind.measure(sample)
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
    if sample.path:
        # The tables get passed around, so they do not say where the images were kept.
        cause = cause.replace(str(sample.path), sample.file or sample.id)
    return _Record(_RECORD_VERSION, key="", error=" ".join(cause.split()))


def _record_path(out: Path, sample_id: str) -> Path:
    name = hash_bytes(sample_id)
    return out / STATE / name[:2] / f"{name}.msgpack"


def _read_record(out: Path, sample_id: str) -> _Record | None:
    try:
        record = msgspec.msgpack.decode(_record_path(out, sample_id).read_bytes(), type=_Record)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return record if record.version == _RECORD_VERSION else None
