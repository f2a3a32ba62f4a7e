"""Running a model over a data set's images, with a cache of what it found."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np

from sclerobench.benchmarks.entry import Entry
from sclerobench.catalog.code import named_module
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array
from sclerobench.core.codec import decode_annotations, encode
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import hash_bytes, hash_file, write_file
from sclerobench.core.folders import cache_folder
from sclerobench.core.images import read_image
from sclerobench.core.progress import progress
from sclerobench.core.workers import in_order
from sclerobench.zoo.model import ModelSource

_CACHE_VERSION = "1"
_DECODED_AHEAD = 4
_BATCH_IMAGES = 32
_BATCH_VALUES = 2**22


def predict(source: ModelSource, dataset: Dataset, *, use_cache: bool = True) -> Entry:
    """The model's marks. An unreadable image is left out; one with bad output counts as empty."""
    if not any(sample.path for sample in dataset.samples):
        raise InputError(
            f"A model needs images, and none of {dataset.name}'s were found "
            f"({some_of((each.file or each.id for each in dataset.samples), 2)}). Give --images."
        )
    if source.cache_key is None:
        return _run(source, dataset)
    images = (f"{each.id} {each.path and hash_file(each.path)}" for each in dataset.samples)
    # A task that gathers, such as scoring pairs, is told by the truth what to score.
    gathers = hasattr(named_module("benchmarks.tasks", dataset.truth.TASK), "gather")
    asked = dataset.truth.fingerprint() if gathers else dataset.truth.TASK
    key = hash_bytes(_CACHE_VERSION, source.cache_key, asked, *images)
    cached = cache_folder() / "predictions" / f"{key}.json"
    if use_cache and cached.exists():
        stored = msgspec.json.decode(cached.read_bytes())
        return _entry(source, decode_annotations(stored["marks"]), stored["seconds"], {})
    entry = _run(source, dataset)
    if not entry.failures:
        stored = {"marks": encode(entry.marks), "seconds": entry.seconds_per_image}
        write_file(cached, msgspec.json.encode(stored), overwrite=True)
    return entry


def _entry(
    source: ModelSource, marks: Annotations, seconds: float, failed: dict[str, str]
) -> Entry:
    return Entry(
        kind="model",
        info=source.info,
        marks=marks,
        partial=True,
        seconds_per_image=seconds,
        failures=failed,
    )


def _run(source: ModelSource, dataset: Dataset) -> Entry:
    model = source.load()
    task = named_module("benchmarks.tasks", dataset.truth.TASK)
    parts: list[Annotations] = []
    failures: dict[str, str] = {}
    seconds = []
    with progress(f"Running {source.info.name} on {dataset.name}", len(dataset.samples)) as advance:
        for batch in _batches(dataset.samples, failures):
            started = time.perf_counter()
            outputs = model.predict([image for _, image in batch])
            seconds += [(time.perf_counter() - started) / len(batch)] * len(batch)
            if len(outputs) != len(batch):
                raise InputError(
                    f"{source.info.name} gave {counted(len(outputs), 'output')} for "
                    f"{counted(len(batch), 'image')}. It must give a list with one for each."
                )
            for (sample, image), output in zip(batch, outputs, strict=True):
                try:
                    parts.append(task.marks_of(sample, output, image))
                except InputError as error:
                    why = str(error).removeprefix(f"{sample.id}: ")
                    failures[sample.id] = f"Scored as empty. In the model's output, {why}"
                    parts.append(task.nothing(sample))
                advance()
    if not parts:
        raise InputError(f"No image of {dataset.name} can be read. {some_of(failures.values(), 1)}")
    gathers = hasattr(task, "gather")
    marks = task.gather(model, parts, dataset.truth) if gathers else parts[0].concatenate(parts)
    # The median, since the first call also warms the model up.
    return _entry(source, marks, float(np.median(seconds)), failures)


def _batches(
    samples: Sequence[Sample], failures: dict[str, str]
) -> Iterator[list[tuple[Sample, Array]]]:
    """The readable images, a few at a time. The next are decoded while the model runs."""
    batch: list[tuple[Sample, Array]] = []
    for sample, image in zip(samples, _decoded(samples), strict=True):
        if isinstance(image, str):
            failures[sample.id] = f"Not scored: {image}"
            continue
        batch.append((Sample(sample.id, sample.file, sample.key, image.shape[1::-1]), image))
        if len(batch) == _BATCH_IMAGES or sum(each.size for _, each in batch) > _BATCH_VALUES:
            yield batch
            batch = []
    if batch:
        yield batch


def _decoded(samples: Sequence[Sample]) -> Iterator[Array | str]:
    with ThreadPoolExecutor(2) as threads:
        yield from in_order(threads, _read, samples, _DECODED_AHEAD)


def _read(sample: Sample) -> Array | str:
    """The pixels, or why there are none."""
    if sample.path is None:
        return "its image was not found."
    try:
        return read_image(sample.path, labelled_as=sample.size)
    except InputError as error:
        return str(error).replace(str(sample.path), sample.id)
