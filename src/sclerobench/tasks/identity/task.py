"""The identity task: each image is encoded once, and pairs are scored from the features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes
from sclerobench.tasks.identity.annotations import COPY, Features, Identities, Pairs
from sclerobench.tasks.identity.pairing import copy_for, draw_pairs
from sclerobench.tasks.identity.predictions import read_answers
from sclerobench.tasks.identity.readers import FORMATS, read_identities, reads_identities
from sclerobench.tasks.identity.similarity import as_features, likeness
from sclerobench.tasks.task import Input, Reading, Task

_TURNED = "turned copy"


class Identity(Task[Identities, Pairs]):
    name = "identity"
    evaluator = "pairs"
    formats = FORMATS
    tunes_threshold = True
    unlisted_counts_as = "finding nothing there"

    def read_truth(self, path: Path, reading: Reading) -> Dataset:
        if not reads_identities(reading.format):
            return super().read_truth(path, reading)
        return read_identities(path, reading.format, reading.images, reading.columns)

    def read_marks(
        self, path: Path, reading: Reading, truth: Identities, *, by_person: bool = False
    ) -> Annotations:
        return read_answers(path, reading.format, truth, reading.columns)

    def inputs(self, truth: Identities) -> list[Input]:
        """Every image, and then a turned copy of each."""
        images = super().inputs(truth)
        return images + [
            Input(msgspec.structs.replace(each.sample, key=_TURNED), partial(_turned, each))
            for each in images
        ]

    def inputs_key(self, truth: Identities) -> str:
        """The truth says which pairs to score."""
        return hash_bytes(super().inputs_key(truth), truth.fingerprint())

    def from_memory(self, sample: Sample, given: Any) -> Features:
        return Features(samples=(sample,), vectors=(as_features(given),))

    def nothing(self, sample: Sample) -> Features:
        return Features(samples=(sample,), vectors=(None,))

    def gather(self, model: object, outputs: Features, truth: Identities) -> Pairs:
        """Pairs are drawn from the whole truth, so an unreadable image takes only its own away."""
        place = {sample.id: index for index, sample in enumerate(truth.samples)}
        encoded = list(zip(outputs.samples, outputs.vectors, strict=True))
        copies = {sample.id: vector for sample, vector in encoded if sample.key == _TURNED}
        samples, vectors = zip(*(each for each in encoded if each[0].key != _TURNED), strict=True)
        pairs = draw_pairs(truth).on_samples(samples, [place[each.id] for each in samples])
        return scored(model, pairs, vectors, [copies.get(each.id) for each in samples])


TASK = Identity()


def scored(
    model: object, pairs: Pairs, features: Sequence[Array | None], copies: Sequence[Array | None]
) -> Pairs:
    """From the features of each sample and of its turned copy. None stands for a failure."""
    if len({len(each) for each in (*features, *copies) if each is not None}) > 1:
        raise InputError("The model's vectors differ in length. All must have the same.")
    score = np.full(len(pairs.score), -np.inf, dtype=np.float32)
    for first, rows in pairs.by_first():
        others = {
            row: other
            for row in rows
            if (other := (copies if pairs.gap[row] == COPY else features)[pairs.second[row]])
            is not None
        }
        if others and (one := features[first]) is not None:
            score[list(others)] = likeness(model, one, np.stack(list(others.values())))
    return replace(pairs, score=score)


def _turned(image: Input) -> Array:
    return copy_for(image.sample.id, image.load())
