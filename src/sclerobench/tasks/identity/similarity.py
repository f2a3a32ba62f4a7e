"""What a model of identity does: `predict` gives each image a vector, and `compare` scores two."""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.tasks.identity.annotations import cosine


def as_features(output: object) -> Array:
    """One image's output, once it is known to be a usable vector."""
    features = np.asarray(output)
    if features.ndim != 1 or not features.size or features.dtype.kind not in "fiu":
        raise InputError("a model of identity must give one vector of numbers for each image.")
    if not np.isfinite(features).all():
        raise InputError("a feature is NaN or infinite.")
    return features.astype(np.float32, copy=False)


def likeness(model: object, one: Array, many: Array) -> Array:
    """A score for each row of `many`: by the model's `compare` if it has one, else the cosine."""
    if not hasattr(model, "compare"):
        return cosine(one, many)
    scores = np.asarray(model.compare(one, many), dtype=np.float32)
    if scores.shape != (len(many),) or not np.isfinite(scores).all():
        raise InputError("The model's compare(one, many) must give a finite score for each row.")
    return scores
