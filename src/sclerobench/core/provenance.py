"""Where a model came from. Checkpoints and run records both carry this."""

import msgspec


class TrainingData(msgspec.Struct, frozen=True, omit_defaults=True):
    """One data set that a model learnt or was tuned on: enough to detect leakage."""

    name: str
    simulated: bool = False
    images: tuple[str, ...] = ()
    """Content hashes, from `images.image_hashes`."""
    specimens: tuple[str, ...] = ()


class ModelInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is known about a contender without running it. None means not known."""

    name: str
    benchmark: str | None = None
    weights_hash: str | None = None
    config_hash: str | None = None
    parameters: int | None = None
    schedule: str | None = None
    seed: int | None = None
    pretraining: str | None = None
    threshold: float | None = None
    """The score from which a detection counts, chosen on validation data."""
    score_floor: float | None = None
    """The lowest score that the model reports."""
    trained_on: tuple[TrainingData, ...] | None = None
    """Empty for a model that needs no training."""
