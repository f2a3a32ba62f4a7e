"""Patchnet: matches the pattern on the skin, at any angle and over a range of sizes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array, Ints
from sclerobench.tasks.identity.pairing import individuals_of
from sclerobench.zoo.checkpoints import (
    network_tensors,
    read_classes,
    read_info,
    read_tensors,
    required,
    write_checkpoint,
)
from sclerobench.zoo.compact import load_network
from sclerobench.zoo.identity.descriptors import straightened, with_area
from sclerobench.zoo.identity.fitting import described, identities_of
from sclerobench.zoo.identity.patch_search import PatchIndex
from sclerobench.zoo.identity.patches import (
    COHORT,
    LEVELS,
    PATCHES,
    SIDE,
    STORED,
    STRIDE,
    WIDTH,
    Patches,
    local_contrast,
    sides_for,
)
from sclerobench.zoo.model import TrainingJob

_BY_CHANCE = 0.7
_LEAST_LIKENESS = 0.4
_SHARPNESS = 5
_LEAST_WEIGHT = 0.25
"""Blank or blurred patches are all alike, so hundreds would match one such patch of a stranger."""


class PatchModel:
    def __init__(self, card: ModelCard, weights: Path) -> None:
        self.network = load_network("patchnet", card, weights)
        self.cohort = network_tensors(weights)["cohort"]

    def predict(self, images: Sequence[Array]) -> list[Array]:
        return [self.encode(image) for image in images]

    def encode(self, image: Array) -> Array:
        """The bytes of the patches that are likeliest to be found again."""
        sides = sides_for(image := straightened(image))
        largest = with_area(image, max(sides))
        found = np.concatenate([self._patches(with_area(largest, side), side) for side in sides])
        found = found[found["weight"] >= _LEAST_WEIGHT]
        kept = np.zeros(PATCHES, STORED)
        kept[: len(found)] = found[np.argsort(-found["weight"], kind="stable")[:PATCHES]]
        return kept.view(np.uint8)

    def compare(self, one: Array, many: Array) -> Array:
        """The mean lead of the surest patches over their best matches in the cohort, times 100."""
        ours = Patches.of(one)
        usual = np.full(len(ours), _BY_CHANCE, np.float32)
        rivals, likeness = (
            np.array([ours.fit(Patches.of(row), usual).likeness for row in rows])
            for rows in (self.cohort, many)
        )
        lead = (likeness - rivals.max(axis=0).clip(_LEAST_LIKENESS)).clip(0)
        weight = ours.weight.astype(np.float64) ** _SHARPNESS
        scores: Array = 100 * lead @ (weight / weight.sum())
        return scores

    def index(self, features: Array, owner: Ints) -> PatchIndex:
        return PatchIndex(features, owner)

    def _patches(self, image: Array, side: int) -> Array:
        height, width = image.shape[:2]
        described = self.network(local_contrast(image)[None])[0]
        y, x = (each.ravel() for each in np.mgrid[:height:STRIDE, :width:STRIDE])
        found = np.empty(len(described), STORED)
        found["descriptor"] = (described[:, :WIDTH] * LEVELS).round().clip(-127, 127)
        found["place"] = np.column_stack([x - width / 2, y - height / 2]) * SIDE / side
        found["frame"] = described[:, WIDTH:-1] * SIDE / side
        found["weight"] = described[:, -1]
        # Patches on the border see more padding than image.
        inner: Array = found[(x > 0) & (y > 0) & (x <= width - STRIDE) & (y <= height - STRIDE)]
        return inner


def load(card: ModelCard, weights: Path | None) -> PatchModel:
    return PatchModel(card, required(card, weights))


def train(job: TrainingJob) -> None:
    """On recaptures, which the starting weights lay over each other.

    With no starting weights, some are first trained on simulated skin alone.
    """
    from sclerobench.zoo import training
    from sclerobench.zoo.openmmlab.build import read_config

    start = job.init or job.work_dir / "simulated.safetensors"
    if not start.exists():
        training.train(replace(job, out=start), read_config(job.config_path).pretraining)
    if not (trained := job.work_dir / "network.safetensors").exists():
        training.train(
            replace(job, init=start, out=trained), {"train_pipeline.0.start": str(start)}
        )
    truth, model = identities_of(job.training), PatchModel(job.card, trained)
    drawn = [each.images[0] for each in individuals_of(truth)[:COHORT]]
    cohort = np.zeros_like(model.cohort)
    cohort[: len(drawn)] = described(truth.select(drawn), model.encode)
    tensors = read_tensors(trained) | {"cohort": cohort}
    write_checkpoint(job.out, tensors, read_info(trained), read_classes(trained))
