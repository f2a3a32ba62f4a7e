"""What a model of identity does: `predict` gives each image a vector, and `compare` scores two."""

from typing import NamedTuple, Protocol

import numpy as np

from sclerobench.core.arrays import Array, Bools, Ints
from sclerobench.core.errors import InputError
from sclerobench.tasks.identity.annotations import cosine


def as_features(output: object) -> Array:
    """One image's output, once it is known to be a usable vector. Bytes stay bytes."""
    features = np.asarray(output)
    if features.ndim != 1 or not features.size or features.dtype.kind not in "fiu":
        raise InputError("a model of identity must give one vector of numbers for each image.")
    if not np.isfinite(features).all():
        raise InputError("a feature is NaN or infinite.")
    return features if features.dtype == np.uint8 else features.astype(np.float32, copy=False)


def likeness(model: object, one: Array, many: Array) -> Array:
    """A score for each row of `many`: by the model's `compare` if it has one, else the cosine."""
    if not hasattr(model, "compare"):
        return cosine(one.astype(np.float32, copy=False), many.astype(np.float32, copy=False))
    scores = np.asarray(model.compare(one, many), dtype=np.float32)
    if scores.shape != (len(many),) or not np.isfinite(scores).all():
        raise InputError("The model's compare(one, many) must give a finite score for each row.")
    return scores


class Index(Protocol):
    """A gallery that is ready to be searched."""

    def search(self, features: Array, allowed: Bools) -> Array:
        """A score for each image, as if the gallery held only those that are `allowed`."""


class PairByPair(NamedTuple):
    model: object
    gallery: Array

    def search(self, features: Array, allowed: Bools) -> Array:
        return likeness(self.model, features, self.gallery)


def index_of(model: object, gallery: Array, individual: Ints) -> Index:
    """The model's own `index`, if it has one, may judge a pair by the rest of the gallery."""
    if not hasattr(model, "index"):
        return PairByPair(model, gallery)
    index: Index = model.index(gallery, individual)
    return index
