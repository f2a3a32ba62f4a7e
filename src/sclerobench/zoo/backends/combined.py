"""The linear model, joined by the spacings of the circuli wherever the images show scales."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.progress import notify
from sclerobench.zoo.backends.linear import Linear, fit_linear
from sclerobench.zoo.backends.spacings import FEATURES, features_of_files, filled, growth_features
from sclerobench.zoo.classifiers.classifier import (
    ClassifierCheckpoint,
    Inspection,
    NetworkOutputs,
    examples_of,
    read_classifier,
    refuse_init,
)
from sclerobench.zoo.classifiers.linear_head import fit_head
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.openmmlab.build import read_config

_JOINING = ("joined_weight", "joined_bias", "usual_growth")
# The keys are stored in checkpoints.
_EVIDENCE = {
    "looks": "the image only",
    "growth": "the circulus spacings only",
    "looks and growth": "both the image and the circulus spacings",
}


class Combined(Linear):
    """A second linear head weighs the first one's scores and the growth features together."""

    MEASURES = FEATURES

    def __init__(self, card: ModelCard, saved: ClassifierCheckpoint, weights: Path) -> None:
        self.joined_weight, self.joined_bias, self.usual = map(saved.tensors.pop, _JOINING)
        self.uses_image = saved.choices["evidence"] != "growth"
        super().__init__(card, saved, weights)

    def outputs(self, images: Sequence[Array]) -> NetworkOutputs:
        return self._joined(super().outputs(images), images)

    def inspect(self, image: Array) -> Inspection:
        seen = super().inspect(image)
        return Inspection(
            self._joined(seen.outputs, [image]), seen.heat_map if self.uses_image else None
        )

    def _joined(self, of_image: NetworkOutputs, images: Sequence[Array]) -> NetworkOutputs:
        measured = np.array(list(map(growth_features, images)))
        both = np.hstack([of_image.scores, filled(measured, self.usual)])
        return NetworkOutputs(
            both @ self.joined_weight + self.joined_bias, of_image.embeddings, measured
        )


def load(card: ModelCard, weights: Path | None) -> Linear:
    saved = read_classifier(card, weights)
    kind = Linear if saved.choices["evidence"] == "looks" else Combined
    return kind(card, saved, weights or Path())


def train(job: TrainingJob) -> None:
    """Inner folds choose between the image, the circulus spacings, and both."""
    refuse_init(job)
    examples, config = examples_of(job), read_config(job.config_path)
    fitted, evidence = fit_linear(config, examples), "looks"
    if (measured := features_of_files(examples.paths)) is not None:
        usual = np.nanmedian(measured, axis=0)
        # Held-out scores, since the first head is too sure of the images that it was fitted to.
        both = np.hstack([fitted.head.held_out, filled(measured, usual)])
        growth = both * (np.arange(both.shape[1]) >= len(job.classes))
        joined = fit_head({"looks and growth": both, "growth": growth}, examples, config.penalties)
        if joined.loss < fitted.head.loss:
            fitted, evidence = fitted._replace(head=joined), joined.features
            fitted.tensors.update(zip(_JOINING, (joined.weight, joined.bias, usual), strict=True))
    notify(f"On {job.training.name}, {job.card.name} uses {_EVIDENCE[evidence]}.")
    fitted.choices["evidence"] = evidence
    fitted.write(job, config, examples)
