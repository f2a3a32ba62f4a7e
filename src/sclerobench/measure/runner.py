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
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, SetupError
from sclerobench.core.files import file_stamp, hash_bytes, hash_file
from sclerobench.core.progress import notify, track
from sclerobench.core.provenance import code_version
from sclerobench.core.workers import spread
from sclerobench.datasets.readings import ImageReadings, ReadingStore
from sclerobench.datasets.table_writer import write_table
from sclerobench.measure.index import (
    IndexedImage,
    RunIndex,
    from_folder,
    suspend_index,
    write_index,
)
from sclerobench.measure.inputs import user_columns
from sclerobench.measure.output import OutputFolder, output_folder
from sclerobench.measure.reading_tables import moment, write_reading_tables
from sclerobench.measure.records import Record, failed_record, read_record, store_record
from sclerobench.zoo.model import Model, ModelSource

Result = TypeVar("Result")
Row = Mapping[str, Any]

_METHOD = "method.json"
_METHOD_VERSION = 1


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
    _held: dict[str, Record] = field(default_factory=dict)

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
            record = self._held.get(sample.id) or read_record(self.folder.root, sample.id)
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
    for info in (source.info for source in kind.models().values()):
        if info.check and info.check.is_warning:
            notify(info.check.sentence(info.name))
    with (
        output_folder(out, (*kind.outputs, _METHOD), given) as folder,
        # Our matrices are small, so more threads gain little, and lose much on a busy machine.
        threadpool_limits(1, "blas"),
    ):
        done = Run(kind, samples, folder)
        _content_hash.cache_clear()
        suspend_index(folder.root)
        job = partial(_bring_up_to_date, kind, _run_key(kind), folder)
        for (reused, record), sample in zip(
            spread(job, samples), track(samples, "Measuring"), strict=True
        ):
            done.reused += reused
            if record and record.error:
                notify(f"{sample.id}: {record.error}")
            if record and not kind.resumable:
                done._held[sample.id] = record
        done.method = _method(kind) | _write_tables(done, _indexed(done))
        folder.write(_METHOD, json.dumps(done.method, indent=2).encode() + b"\n")
        try:
            notices = _write_readings(done) if ReadingStore(folder.root).exists() else []
        except InputError as error:
            notices = [f"The tables of readings were not written. {error}"]
        for notice in notices:
            notify(notice)
    return done


def follow_readings(
    kind: Kind[Result], images: Sequence[IndexedImage], folder: OutputFolder
) -> list[str]:
    """Write a run's tables again with the readings as they are now, and no model. Gives notices."""
    done = Run(kind, [each.sample(folder.root) for each in images], folder)
    for sample in track(done.samples, "Taking in the readings"):
        if earlier := read_record(folder.root, sample.id):
            store_record(
                folder, sample, earlier, *_revise(kind, folder, sample, earlier, sample.path)
            )
    _write_tables(done, images)
    return _write_readings(done)


def _write_tables(done: Run[Any], images: Iterable[IndexedImage]) -> dict[str, object]:
    kind, first, states = done.kind, done.tables[0], {}
    for table in done.tables:
        done.write_table(table.name, done.columns(table), done.rows(table))
    for row in done.rows():
        done.counts[row["status"]] += 1
        states[row[first.columns[0]]] = {"status": row["status"], "flags": row["flags"] or ""}
    extras = dict(kind.finish(done) or {})
    if kind.resumable:
        listed = [replace(x, **states.get(x.id) or states.get(x.file) or {}) for x in images]
        write_index(done.folder.root, RunIndex(kind.name, listed, kind.for_tables()))
    return extras


def _write_readings(done: Run[Any]) -> list[str]:
    follows = done.kind.for_tables() is not None
    sizes = {each.id: done.kind.mm_per_pixel(result) for each, result in done} if follows else {}
    return write_reading_tables(done.folder, done.samples, sizes, done.begun)


def _indexed(done: Run[Any]) -> Iterator[IndexedImage]:
    for each in done.samples:
        pages = [(from_folder(done.folder.root, x), page) for x, page in done.kind.pages(each)]
        yield IndexedImage(each.id, each.file, pages, each.strata)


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
) -> tuple[bool, Record | None]:
    """Whether an earlier record still stands, and else the new one."""
    if not kind.resumable:
        record, files = _attempt(kind, run_key, folder, sample, None)
        for name, content in files.items():
            folder.write(name, content)
        return False, record
    earlier = read_record(folder.root, sample.id)
    measured, files = _attempt(kind, run_key, folder, sample, earlier)
    picture = next((path for path, _ in kind.pages(sample)), None)
    record, redrawn = _revise(kind, folder, sample, measured, picture)
    store_record(folder, sample, earlier, record, {**files, **redrawn})
    return measured is earlier, None if record is earlier else record.revised or record


def _revise(
    kind: Kind[Any], folder: OutputFolder, sample: Sample, record: Record, picture: Path | None
) -> tuple[Record, Mapping[str, bytes]]:
    """`picture` is the file that the readers were shown."""
    store = ReadingStore(folder.root)
    paths = store.files_of(sample.id)
    # Without its image, a result is revised but its pictures are not.
    image = picture if paths and picture and picture.exists() else None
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
        return replace(record, revised=failed_record(sample, error)), {}
    if measured is None:
        return replace(record, revised=None) if record.revised else record, {}
    encoded, names = msgspec.msgpack.encode(measured.result), [*measured.files]
    revised = Record(key, encoded, None, names) if key else None
    return replace(record, revised=revised), measured.files


def _attempt(
    kind: Kind[Any], run_key: str, folder: OutputFolder, sample: Sample, earlier: Record | None
) -> tuple[Record, Mapping[str, bytes]]:
    try:
        key = hash_bytes(
            run_key, content_hash(sample.path) if sample.path else "", kind.key(sample)
        )
    except (OSError, InputError) as error:
        return failed_record(sample, error), {}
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
        return failed_record(sample, error), {}
    result = msgspec.msgpack.encode(measured.result)
    record = Record(key, result, None, [*measured.files], [*measured.drafts])
    return record, {**measured.files, **measured.drafts}
