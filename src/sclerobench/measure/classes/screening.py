"""Which checkpoints may be used, and which of their answers need no person to check them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import existing
from sclerobench.stats.deferral import USUAL_ERROR_RATES, Deferral, deferral
from sclerobench.zoo.checkpoints import read_classes, read_tensors
from sclerobench.zoo.classifiers.calibration import PREFIX, Reliability
from sclerobench.zoo.model import ModelSource
from sclerobench.zoo.sources import checkpoint_source


@dataclass(frozen=True)
class Screening:
    """From the errors of a model on specimens that it had not seen."""

    classes: tuple[str, ...]
    chosen: Deferral
    by_rate: list[Deferral]
    """The usual error rates, and the chosen one."""
    held_out: int
    """The number of images that all this rests on."""
    by_class: dict[str, tuple[int, int]]
    """For each true class: its held-out images that are left to the model, and the errors there.

    A low rate over all can hide a high one in a rare class.
    """

    @classmethod
    def of(
        cls, reliability: Reliability, classes: tuple[str, ...], error_rate: float
    ) -> "Screening":
        given, truth = reliability.answers(reliability.held_out), reliability.truth
        confidence, right = reliability.held_out[np.arange(len(given)), given], given == truth
        rates = sorted({*USUAL_ERROR_RATES, error_rate})
        found = [deferral(confidence, right, reliability.specimen, rate) for rate in rates]
        chosen = found[rates.index(error_rate)]
        left = confidence >= (chosen.confidence or float("inf"))
        by_class = {
            name: (int(left[truth == label].sum()), int((left & ~right)[truth == label].sum()))
            for label, name in enumerate(classes)
        }
        return cls(classes, chosen, found, len(truth), by_class)

    def trusts(self, confidence: float) -> bool:
        return self.chosen.confidence is not None and confidence >= self.chosen.confidence


def screened_checkpoint(
    model: str | os.PathLike[str] | None, benchmarks: tuple[str, ...], error_rate: float
) -> tuple[ModelSource, Screening]:
    """What a simulator teaches says nothing of a real egg's fate, or of a real fish's past."""
    if not 0 < error_rate <= 0.5:
        raise InputError(f"--error-rate is a share up to 0.5, such as 0.05, not {error_rate:g}.")
    usual = benchmark_card(benchmarks[0]).recommended
    remedy = (
        f"Make one from a folder for each class: bench train {benchmarks[0]} --data LABELLED "
        f"--specimen image --out models; then give --model models/{usual}.safetensors."
    )
    if model is None or Path(model).suffix.lower() != ".safetensors":
        raise InputError(f"This needs a checkpoint trained on your own labels. {remedy}")
    source = checkpoint_source(weights := existing(model))
    info, tensors = source.info, read_tensors(weights)
    if info.benchmark not in benchmarks:
        raise InputError(
            f"{weights} is a model for {info.benchmark}, not for {some_of(benchmarks)}."
        )
    if all(each.simulated for each in info.trained_on or ()):
        raise InputError(
            f"{weights} has seen only simulated images, so it knows nothing of real ones. {remedy}"
        )
    if not any(name.startswith(PREFIX) for name in tensors):
        raise InputError(f"{info.name} is a baseline that looks at no image. Train another model.")
    return source, Screening.of(
        Reliability.from_tensors(tensors), read_classes(weights), error_rate
    )
