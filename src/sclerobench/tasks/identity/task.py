"""The identity task: each image is encoded once, and pairs are scored from the features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Array, Ints
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes
from sclerobench.core.progress import track
from sclerobench.tasks.identity.annotations import (
    COPY,
    SEARCH,
    STRANGER,
    Features,
    Identities,
    Pairs,
)
from sclerobench.tasks.identity.pairing import copy_for, draw_pairs
from sclerobench.tasks.identity.predictions import read_answers
from sclerobench.tasks.identity.readers import FORMATS, read_identities, reads_identities
from sclerobench.tasks.identity.similarity import Index, PairByPair, as_features, index_of, likeness
from sclerobench.tasks.task import Input, Reading, Task

_TURNED = "turned copy"


class Identity(Task[Identities, Pairs]):
    name = "identity"
    evaluator = "pairs"
    formats = FORMATS
    tunes_threshold = True
    # How alike two strangers look depends on the species.
    keeps_simulated_threshold = False
    trivial_answer = "the same scores given to the wrong pairs"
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
        sources = [place[each.id] for each in samples]
        pairs = draw_pairs(truth).on_samples(samples, sources)
        turned = [copies.get(each.id) for each in samples]
        if len({len(each) for each in (*vectors, *turned) if each is not None}) > 1:
            raise InputError("The model's vectors differ in length. All must have the same.")
        individual = np.unique(truth.individuals(), return_inverse=True)[1][sources]
        return _searched(model, _compared(model, pairs, vectors, turned), vectors, individual)

    def trivial_marks(self, truth: Identities, marks: Pairs) -> list[Pairs]:
        return [replace(marks, score=np.random.default_rng(0).permutation(marks.score))]


TASK = Identity()


def _compared(
    model: object, pairs: Pairs, features: Sequence[Array | None], copies: Sequence[Array | None]
) -> Pairs:
    """From the features of each sample and of its turned copy. None stands for a failure."""
    score = np.full(len(pairs.score), -np.inf, dtype=np.float32)
    for first, rows in track(list(pairs.by_first()), "Comparing"):
        others = {
            row: other
            for row in rows[pairs.gap[rows] != SEARCH]
            if (other := (copies if pairs.gap[row] == COPY else features)[pairs.second[row]])
            is not None
        }
        if others and (one := features[first]) is not None:
            score[list(others)] = likeness(model, one, np.stack(list(others.values())))
    return replace(pairs, score=score)


def _searched(
    model: object, pairs: Pairs, features: Sequence[Array | None], individual: Ints
) -> Pairs:
    """With the scores of the searches. The model is told who is who in the gallery alone."""
    encoded = np.array([each is not None for each in features])
    usable = np.flatnonzero((pairs.gap == SEARCH) & encoded[pairs.first] & encoded[pairs.second])

    @lru_cache(maxsize=16)
    def index_for(gallery: tuple[int, ...]) -> Index:
        rows = np.array([features[each] for each in gallery])
        return index_of(model, rows, individual[list(gallery)])

    score, strangers = pairs.score.copy(), []
    for query, among in track(list(pairs.rows(usable).by_first()), "Searching"):
        gallery, one = pairs.second[usable[among]], np.asarray(features[query])
        index = index_for(tuple(gallery.tolist()))
        score[usable[among]] = index.search(one, np.full(len(gallery), True))
        others = individual[gallery] != individual[query]
        if not isinstance(index, PairByPair) and others.any():
            alone = index.search(one, others)[others]
            strangers.append((query, gallery[others][alone.argmax()], STRANGER, alone.max()))
    added = np.reshape(strangers, (-1, 4)).T
    first, second, gap, score = (
        np.append(old, new.astype(old.dtype))
        for old, new in zip((pairs.first, pairs.second, pairs.gap, score), added, strict=True)
    )
    return replace(pairs, first=first, second=second, gap=gap, score=score)


def _turned(image: Input) -> Array:
    return copy_for(image.sample.id, image.load())
