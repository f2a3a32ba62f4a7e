"""Running a model over a data set, in batches. Finished work is cached, even after a kill."""

import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, Self

import msgspec
import numpy as np

from sclerobench.benchmarks.results import Submission
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.codec import decode_annotations, encode
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import hash_bytes, write_file
from sclerobench.core.progress import progress
from sclerobench.core.settings import cache_folder, locked
from sclerobench.core.workers import in_order
from sclerobench.tasks.task import AnyTask, Input, task_of
from sclerobench.zoo.model import Model, ModelSource

_DECODED_AHEAD = 4
_BATCH_INPUTS = 32
_BATCH_VALUES = 2**22
_SECONDS_BETWEEN_SAVES = 30


@dataclass
class _Outputs:
    """What a model gave for a run of inputs."""

    parts: list[Annotations] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=list)
    """For each input that reached the model."""
    inputs: int = 0

    def extend(self, more: Self) -> None:
        self.parts += more.parts
        self.failures |= more.failures
        self.seconds += more.seconds
        self.inputs += more.inputs

    def save(self, path: Path) -> None:
        joined = [encode(self.parts[0].concatenate(self.parts))] if self.parts else []
        write_file(path, msgspec.json.encode(vars(self) | {"parts": joined}), overwrite=True)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = msgspec.json.decode(path.read_bytes())
        return cls(**stored | {"parts": list(map(decode_annotations, stored["parts"]))})


def predict(source: ModelSource, dataset: Dataset, *, use_cache: bool = True) -> Submission:
    """The model's marks. An unreadable image is left out; one with bad output counts as empty."""
    task = task_of(dataset.truth)
    if source.cache_key is None:
        found = _run(source, dataset, task, None)
    else:
        key = hash_bytes(source.cache_key, task.name, task.inputs_key(dataset.truth))
        whole = cache_folder() / "predictions" / f"{key}.json"
        with locked(whole):
            unfinished = whole.with_suffix(".unfinished")
            if not use_cache:
                shutil.rmtree(unfinished, ignore_errors=True)
            if use_cache and whole.exists():
                found = _Outputs.load(whole)
            elif not (found := _run(source, dataset, task, unfinished)).failures:
                found.save(whole)
            shutil.rmtree(unfinished, ignore_errors=True)
    return Submission(
        kind="model",
        info=source.info,
        marks=found.parts[0],
        partial=True,
        # The median, since the first call also warms the model up.
        seconds_per_image=median(found.seconds),
        failures=found.failures,
    )


def _run(source: ModelSource, dataset: Dataset, task: AnyTask, kept: Path | None) -> _Outputs:
    """The marks of the whole set, as one part. `kept` is a folder for the work done so far."""
    inputs, done, fresh = task.inputs(dataset.truth), _Outputs(), _Outputs()
    while kept and (earlier := kept / f"{done.inputs}.json").exists():
        done.extend(_Outputs.load(earlier))
    model, last_save = source.load(), time.monotonic()
    title = f"Running {source.info.name} on {dataset.name}"
    with progress(title, len(inputs) - done.inputs) as advance:
        for batch in _batches(inputs[done.inputs :]):
            fresh.extend(_outputs(model, source.info.name, task, batch))
            for _ in batch:
                advance()
            if kept and time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES:
                fresh.save(kept / f"{done.inputs}.json")
                done.extend(fresh)
                fresh, last_save = _Outputs(), time.monotonic()
    done.extend(fresh)
    if not done.parts:
        why = some_of(done.failures.values(), 1)
        raise InputError(f"No image of {dataset.name} can be read. {why}")
    done.parts = [task.gather(model, done.parts[0].concatenate(done.parts), dataset.truth)]
    return done


def _outputs(model: Model, name: str, task: AnyTask, batch: list[tuple[Sample, Any]]) -> _Outputs:
    found = _Outputs(inputs=len(batch))
    for sample, given in batch:
        if isinstance(given, InputError):
            # A run record holds no path.
            why = str(given).replace(str(sample.path), sample.id)
            found.failures[sample.id] = f"Not scored: {why}"
    if not (usable := [each for each in batch if not isinstance(each[1], InputError)]):
        return found
    started = time.perf_counter()
    outputs = model.predict([given for _, given in usable])
    found.seconds = [(time.perf_counter() - started) / len(usable)] * len(usable)
    if len(outputs) != len(usable):
        raise InputError(
            f"{name} gave {counted(len(outputs), 'output')} for {counted(len(usable), 'image')}. "
            "It must give a list with one for each."
        )
    for (sample, given), output in zip(usable, outputs, strict=True):
        size = (given.shape[1], given.shape[0]) if np.ndim(_array(given)) > 1 else None
        seen = Sample(sample.id, sample.file, sample.key, size)
        try:
            found.parts.append(task.from_output(seen, output))
        except InputError as error:
            found.failures[sample.id] = f"Scored as empty. In the model's output, {error}"
            found.parts.append(task.nothing(seen))
    return found


def _batches(inputs: Sequence[Input]) -> Iterator[list[tuple[Sample, Any]]]:
    """A few inputs at a time, or why they are missing. The next load while the model runs."""
    batch: list[tuple[Sample, Any]] = []
    with ThreadPoolExecutor(2) as threads:
        for loaded in in_order(threads, _load, inputs, _DECODED_AHEAD):
            batch.append(loaded)
            values = sum(np.size(_array(given)) for _, given in batch)
            if len(batch) == _BATCH_INPUTS or values > _BATCH_VALUES:
                yield batch
                batch = []
    if batch:
        yield batch


def _load(each: Input) -> tuple[Sample, Any]:
    try:
        return each.sample, each.load()
    except InputError as error:
        return each.sample, error


def _array(given: object) -> Any:
    """An image as it is, and any other input as a single number."""
    return given if isinstance(given, np.ndarray) else 0
