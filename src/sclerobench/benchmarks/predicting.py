"""Running a model over a data set's images, with a cache of what it found."""

import time
from collections.abc import Sequence

import msgspec
import numpy as np

from sclerobench.benchmarks.entry import Entry
from sclerobench.benchmarks.in_memory import boxes_of, mask_of
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array
from sclerobench.core.boxes import Boxes
from sclerobench.core.codec import decode_annotations, encode
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import hash_bytes, hash_file, write_file
from sclerobench.core.folders import cache_folder
from sclerobench.core.images import read_image
from sclerobench.core.masks import Masks
from sclerobench.core.progress import track
from sclerobench.zoo.model import Detections, Model, ModelSource

_CACHE_VERSION = "1"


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
    key = hash_bytes(_CACHE_VERSION, source.cache_key, *images)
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
    wants_boxes = isinstance(dataset.truth, Boxes)
    parts: list[Annotations] = []
    failures, seconds = {}, []
    for sample in track(dataset.samples, f"Running {source.info.name} on {dataset.name}"):
        try:
            if sample.path is None:
                raise InputError("its image was not found.")
            image = read_image(sample.path)
        except InputError as error:
            failures[sample.id] = f"Not scored: {str(error).replace(str(sample.path), sample.id)}"
            continue
        bare = Sample(sample.id, sample.file, sample.key)
        started = time.perf_counter()
        output = _only_output(model, image, wants_boxes)
        seconds.append(time.perf_counter() - started)
        try:
            parts.append(_marks(bare, output, image, wants_boxes))
        except InputError as error:
            why = str(error).removeprefix(f"{sample.id}: ")
            failures[sample.id] = f"Scored as empty. In the model's output, {why}"
            parts.append(_nothing(bare, wants_boxes))
    if not parts:
        raise InputError(f"No image of {dataset.name} can be read. {some_of(failures.values(), 1)}")
    # The median, since the first call also warms the model up.
    return _entry(source, type(parts[0]).concatenate(parts), float(np.median(seconds)), failures)


def _only_output(model: Model, image: Array, wants_boxes: bool) -> Detections | Array:
    outputs: Sequence[Detections | Array] = model.predict([image])
    if len(outputs) != 1:
        raise InputError(f"The model gave {counted(len(outputs), 'output')} for one image.")
    if isinstance(outputs[0], tuple) != wants_boxes:
        wanted = "(boxes, scores)" if wants_boxes else "a map of probabilities"
        raise InputError(f"On this data set, a model must give {wanted} for each image.")
    return outputs[0]


def _marks(
    sample: Sample, output: Detections | Array, image: Array, wants_boxes: bool
) -> Annotations:
    if wants_boxes:
        return boxes_of(sample, output)
    if np.shape(output) != image.shape[:2]:
        raise InputError(f"{sample.id}: the map is not of the image's size.")
    return mask_of(sample, np.asarray(output, dtype=np.float32))


def _nothing(sample: Sample, wants_boxes: bool) -> Annotations:
    return boxes_of(sample, ([], [])) if wants_boxes else Masks(samples=(sample,), arrays=(None,))
