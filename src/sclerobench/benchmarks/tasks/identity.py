"""From each image's features to the scores of pairs, so that no image is encoded twice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.copies import copy_for
from sclerobench.core.errors import InputError
from sclerobench.core.identities import Identities
from sclerobench.core.images import read_image
from sclerobench.core.pairing import draw_pairs
from sclerobench.core.pairs import COPY, Pairs
from sclerobench.core.progress import track
from sclerobench.zoo.identity.likeness import as_features, likeness
from sclerobench.zoo.model import Model

EVALUATOR = "pairs"

_BATCH_IMAGES = 32
_BATCH_VALUES = 2**22


class Encoded(NamedTuple):
    sample: Sample
    features: Array | None


def marks_of(sample: Sample, output: object, image: Array) -> Encoded:
    return Encoded(sample, as_features(output))


def nothing(sample: Sample) -> Encoded:
    return Encoded(sample, None)


def gather(model: Model, parts: Sequence[Encoded], truth: Identities) -> Pairs:
    """The pairs are drawn from the whole truth, so an unreadable image takes only its own away."""
    place = {sample.id: index for index, sample in enumerate(truth.samples)}
    pairs = draw_pairs(truth).on_samples(
        [part.sample for part in parts], [place[part.sample.id] for part in parts]
    )
    features = [part.features for part in parts]
    copies = list(_copies(model, [truth.samples[place[part.sample.id]] for part in parts]))
    return scored(model, pairs, features, copies)


def scored(
    model: Model, pairs: Pairs, features: Sequence[Array | None], copies: Sequence[Array | None]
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


def _copies(model: Model, samples: Sequence[Sample]) -> Iterator[Array | None]:
    batch: list[Array] = []
    for sample in track(samples, "Encoding the turned copies"):
        assert sample.path is not None
        batch.append(copy_for(sample.id, read_image(sample.path)))
        is_full = len(batch) == _BATCH_IMAGES or sum(x.size for x in batch) > _BATCH_VALUES
        if is_full or sample is samples[-1]:
            yield from map(_usable, model.predict(batch))
            batch = []


def _usable(output: object) -> Array | None:
    try:
        return as_features(output)
    except InputError:
        return None
