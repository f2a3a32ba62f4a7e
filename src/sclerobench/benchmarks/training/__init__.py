"""Training a zoo model: on the user's data, on first use, or once for each fold."""

from sclerobench.benchmarks.training.cross_validation import cross_validate
from sclerobench.benchmarks.training.fitting import best_threshold
from sclerobench.benchmarks.training.recipe import Recipe, shipped_weights
from sclerobench.benchmarks.training.weights import first_use_data, train, weights_for

__all__ = [
    "Recipe",
    "best_threshold",
    "cross_validate",
    "first_use_data",
    "shipped_weights",
    "train",
    "weights_for",
]
