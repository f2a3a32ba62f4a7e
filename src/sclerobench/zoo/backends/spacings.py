"""Origin from measured circulus spacings: six ratios, which need no magnification."""

import runpy
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.errors import NotOnThisDataError, counted
from sclerobench.core.files import file_stamp
from sclerobench.core.images import read_image
from sclerobench.core.progress import notify, track
from sclerobench.zoo.classifiers.classifier import (
    Classifier,
    ClassifierCheckpoint,
    NetworkOutputs,
    examples_of,
    read_classifier,
    refuse_init,
    write_classifier,
)
from sclerobench.zoo.classifiers.linear_head import fit_head
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.pixels import with_channels
from sclerobench.zoo.rings.scales import find_scales
from sclerobench.zoo.rings.spectrum import PLACES, WAVES, Waves, along_radius, ring_waves

FEATURES = (
    "inner_share",
    "early_growth",
    "outer_spacing",
    "outer_variation",
    "winter_depth",
    "winter_fading",
)
"""See docs/origin.md."""
_EARLY = (PLACES > 0.15) & (PLACES < 0.3)
_OUTER = (PLACES > 0.4) & (PLACES < 0.97)
_LARGEST_INNER = 0.62
_FIRST_LOOK = 10


class SpacingClassifier(Classifier):
    """A scale that cannot be read is taken for a usual one, and is marked as strange."""

    MEASURES = FEATURES

    def __init__(self, saved: ClassifierCheckpoint) -> None:
        super().__init__(saved)
        self.weight, self.bias, self.usual = (saved.tensors[x] for x in ("weight", "bias", "usual"))

    def outputs(self, images: Sequence[Array]) -> NetworkOutputs:
        measured = np.array(list(map(growth_features, images)))
        return NetworkOutputs(
            filled(measured, self.usual) @ self.weight + self.bias, measured, measured
        )


def load(card: ModelCard, weights: Path | None) -> SpacingClassifier:
    return SpacingClassifier(read_classifier(card, weights))


def train(job: TrainingJob) -> None:
    refuse_init(job)
    examples, classes, config = examples_of(job), job.classes, runpy.run_path(str(job.config_path))
    if (measured := features_of_files(examples.paths)) is None:
        raise NotOnThisDataError(f"{job.card.name} finds no scale in most of {job.training.name}.")
    usual = np.nanmedian(measured, axis=0)
    features = filled(measured, usual)
    head = fit_head({"growth": features}, examples, config["penalties"])
    reliability = head.reliability(examples, features, config)
    effects = reliability.scale * head.weight * features.std(axis=0)[:, None]
    for label, each in enumerate(classes[:-1]):
        terms = zip(FEATURES, effects[:, label] - effects[:, -1], strict=True)
        listed = ", ".join(f"{feature} {effect:+.2f}" for feature, effect in terms)
        notify(f"Log odds of {each} against {classes[-1]}, for one standard deviation: {listed}.")
    tensors = {"weight": head.weight, "bias": head.bias, "usual": usual}
    info = job.described(head.weight.size + head.bias.size)
    write_classifier(job.out, tensors, {"penalty": head.penalty}, reliability, info, classes)


def growth_features(image: Array) -> Floats:
    """Of the largest scale in the image. NaN where there is none."""
    grey = with_channels(image, 1)
    if not (scales := find_scales(grey)):
        return np.full(len(FEATURES), np.nan)
    return wave_features(ring_waves(grey, scales[0]))


def wave_features(waves: Waves) -> Floats:
    outer = waves.log_spacing[_OUTER]
    summer = np.quantile(outer, 0.75)
    # Fine circuli may be too close to resolve, and then they show only as a lack of wide ones.
    wide = along_radius(waves.power[np.abs(np.log(WAVES) + summer) < 0.2].sum(axis=0))
    wide /= np.quantile(wide[_OUTER], 0.75)
    lack = 0.7 - wide[PLACES < _LARGEST_INNER]
    return np.array(
        [
            PLACES[np.cumsum(lack).argmax()],
            np.log(wide[_EARLY].mean()),
            np.exp(summer),
            outer.std(),
            _deepest_dip(outer),
            _deepest_dip(np.log(wide[_OUTER])),
        ]
    )


def features_of_files(paths: Sequence[Path]) -> Floats | None:
    """A row a file. None, after a look at a few, if most of them show no scale."""
    first = [_of_file(file_stamp(path)) for path in paths[:: max(1, len(paths) // _FIRST_LOOK)]]
    if np.isnan(first).mean() > 0.5:
        return None
    measured = np.array([_of_file(file_stamp(path)) for path in track(paths, "Reading scales")])
    if unread := int(np.isnan(measured[:, 0]).sum()):
        notify(f"{counted(unread, 'scale')} could not be read. The median is used instead.")
    return measured


def filled(measured: Floats, usual: Array) -> Floats:
    return np.where(np.isnan(measured), usual, measured)


@lru_cache(maxsize=2**17)
def _of_file(stamp: tuple[Path, int, int]) -> Floats:
    """Remembered, since every fold asks about the same scales."""
    return growth_features(read_image(stamp[0]))


def _deepest_dip(logs: Floats) -> float:
    """As a share of the lower of the highest values on its two sides."""
    shoulders = np.minimum(np.maximum.accumulate(logs), np.maximum.accumulate(logs[::-1])[::-1])
    return float(1 - np.exp((logs - shoulders).min()))
