"""What a model has to do, whether it is ours or a user's, and what its training is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import msgspec
import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.provenance import ModelInfo, TrainingCheck
from sclerobench.zoo.configs import config_path, fingerprint


class Detections(NamedTuple):
    """The objects on one image, in that image's pixels."""

    xyxy: Array
    """Shape (n, 4)."""
    scores: Array
    labels: Sequence[str] | None = None
    """Class names. None means the benchmark's only class."""

    @classmethod
    def broken(cls, labels: Sequence[str] | None = None) -> "Detections":
        """One box of NaN, so that damaged weights do not pass for a model that found nothing."""
        return cls(np.full((1, 4), np.nan), np.full(1, np.nan), labels)


class Chosen(NamedTuple):
    """The class of one image, from a model that does not simply give the likeliest."""

    name: str
    probabilities: Mapping[str, float]


@runtime_checkable
class Model(Protocol):
    def predict(
        self, images: Sequence[Array]
    ) -> Sequence[Detections] | Sequence[Array] | Sequence[Mapping[str, float] | str | Chosen]:
        """One output an image: detections, a (height, width) map of probabilities, or a class.

        A class is its name, or better a mapping from each class to its probability, or both.
        Images come as `core.images.read_image` gives them: grey or RGB, 8 or 16 bit.
        """


@dataclass(frozen=True)
class ModelSource:
    """A model that has been identified but not loaded, so a cached run never imports torch."""

    info: ModelInfo
    load: Callable[[], Model]
    cache_key: str | None
    """Changes with the weights, config and inference code. None: never cache its output."""
    compact: bool = False
    """It runs on the CPU and without torch, so every core can have a copy of its own."""


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    card: ModelCard
    training: Dataset
    validation: Dataset | None
    classes: Sequence[str]
    schedule: str
    seed: int
    work_dir: Path
    """Keeps the log, and whatever lets an interrupted training carry on."""
    out: Path
    """The checkpoint to write."""
    info: ModelInfo
    init: Path | None = None
    """Weights to start from."""

    @property
    def config_path(self) -> Path:
        return config_path(self.card, self.schedule)

    def described(self, parameters: int | None, check: TrainingCheck | None = None) -> ModelInfo:
        """The information for the checkpoint. A model that cross-validates itself gives `check`."""
        config_hash = fingerprint(self.card, self.schedule)
        return msgspec.structs.replace(
            self.info, config_hash=config_hash, parameters=parameters, check=check
        )
