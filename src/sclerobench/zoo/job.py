"""What a back end's `train`, or the one training loop, is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.dataset import Dataset
from sclerobench.core.provenance import ModelInfo
from sclerobench.zoo.configs import config_path, fingerprint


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

    def described(self, parameters: int | None) -> ModelInfo:
        """The information for the checkpoint, once the model's size is known."""
        config_hash = fingerprint(self.card, self.schedule)
        return msgspec.structs.replace(self.info, config_hash=config_hash, parameters=parameters)
