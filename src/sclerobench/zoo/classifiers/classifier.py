"""A trained classifier: what every kind keeps in its checkpoint, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array, Floats, Ints
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.provenance import ModelInfo
from sclerobench.tasks.classification.annotations import Labels
from sclerobench.tasks.classification.folds import specimens_of
from sclerobench.zoo import checkpoints
from sclerobench.zoo.checks import check_classes
from sclerobench.zoo.classifiers import calibration
from sclerobench.zoo.classifiers.calibration import Reliability
from sclerobench.zoo.model import Chosen, TrainingJob

_CHOICES = "choices"


class HeatMap(NamedTuple):
    frame: Array
    """The image as the model saw it, in 8-bit RGB."""
    heat: Array
    """Of the same height and width, from 0 to 1: how much each place spoke for the class."""


class NetworkOutputs(NamedTuple):
    """What a model makes of some images, with a row for each."""

    scores: Array
    """Not yet calibrated."""
    embeddings: Array
    measured: Array | None = None
    """A column for each of the model's MEASURES. NaN where the image could not be measured."""


class Inspection(NamedTuple):
    """One pass over one image, which serves both its answer and its heat map."""

    outputs: NetworkOutputs
    heat_map: Callable[[int], HeatMap] | None = None
    """Of the class with this number."""
    egg: Array | None = None
    """The box that the model cropped to."""


class ClassPrediction(NamedTuple):
    label: int
    probabilities: Floats
    strangeness: float
    measurements: dict[str, float]
    """What the answer rests on, for a model whose features can be read."""


class ClassifierCheckpoint(NamedTuple):
    classes: tuple[str, ...]
    schedule: str | None
    tensors: dict[str, Array]
    choices: dict[str, Any]
    """What was chosen among the config's candidates, on validation data."""
    reliability: Reliability


class Classifier(ABC):
    MEASURES: tuple[str, ...] = ()

    def __init__(self, saved: ClassifierCheckpoint) -> None:
        self.classes, self.reliability = saved.classes, saved.reliability

    @abstractmethod
    def outputs(self, images: Sequence[Array]) -> NetworkOutputs: ...

    @property
    def crops_to_egg(self) -> bool:
        """Whether it finds the round egg in a photograph by itself."""
        return False

    def inspect(self, image: Array) -> Inspection:
        return Inspection(self.outputs([image]))

    def predict(self, images: Sequence[Array]) -> list[Chosen]:
        table = self.reliability.probabilities(self.outputs(images).scores)
        return [
            Chosen(self.classes[label], dict(zip(self.classes, row, strict=True)))
            for label, row in zip(self.reliability.answers(table), table.tolist(), strict=True)
        ]

    def prediction(self, of_one_image: NetworkOutputs) -> ClassPrediction:
        scores, embeddings, measured = of_one_image
        probabilities = self.reliability.probabilities(scores)[0]
        values = [] if measured is None else measured[0].tolist()
        unread = np.isnan(values).any()
        strangeness = np.inf if unread else self.reliability.strangeness(embeddings)[0]
        label = int(self.reliability.answers(probabilities))
        named = dict(zip(self.MEASURES, values, strict=True))
        return ClassPrediction(label, probabilities, float(strangeness), named)


class LabelledImages(NamedTuple):
    """Labelled images, numbered as the model's outputs are."""

    paths: list[Path]
    truth: Ints
    specimen: Ints
    held_out: Array
    """Which are validation images."""


def labelled_images(job: TrainingJob) -> tuple[Labels, list[Path]]:
    """The training images and then the validation images, which must all be there."""
    name, parts = job.training.name, [x.truth for x in (job.training, job.validation) if x]
    labelled = [part for part in parts if isinstance(part, Labels)]
    if len(labelled) < len(parts):
        raise InputError(f"This model learns from classes, which {name} does not hold.")
    labels = Labels.concatenate(labelled)
    if lost := [each.file or each.id for each in labels.samples if each.path is None]:
        raise InputError(
            f"{name}: {counted(len(lost), 'labelled image')} not found: {some_of(lost)}. "
            "Pass --images, or remove those labels."
        )
    return labels, [each.path for each in labels.samples if each.path]


def examples_of(job: TrainingJob) -> LabelledImages:
    training, classes = job.training, job.classes
    labels, paths = labelled_images(job)
    labels = labels.on_classes(tuple(classes))
    held_out = np.arange(len(labels.samples)) >= len(training.samples)
    if untaught := set(classes) - {classes[each] for each in labels.label[~held_out]}:
        raise InputError(f"{training.name} has no training image of the class '{min(untaught)}'.")
    if len(classes) < 2:
        raise InputError(f"Training needs two classes, and {training.name} has {len(classes)}.")
    specimen = np.unique(specimens_of(labels), return_inverse=True)[1]
    return LabelledImages(paths, labels.label, specimen, held_out)


def refuse_init(job: TrainingJob) -> None:
    if job.init is not None:
        raise InputError(f"{job.card.name} is always trained from the start. Remove --init.")


def write_classifier(
    path: Path,
    tensors: Mapping[str, Array],
    choices: Mapping[str, object],
    reliability: Reliability,
    info: ModelInfo,
    classes: Sequence[str],
    *,
    in_folds: bool = True,
) -> None:
    """`in_folds` is false where the held-out scores are those of one validation split."""
    scored = reliability.held_out, reliability.truth, reliability.specimen
    check = check_classes(*scored, in_folds=in_folds)
    info = msgspec.structs.replace(info, check=check)
    chosen = {_CHOICES: np.frombuffer(msgspec.json.encode(choices), np.uint8)}
    checkpoints.write_checkpoint(
        path, {**tensors, **chosen, **reliability.tensors()}, info, classes
    )


def read_classifier(card: ModelCard, weights: Path | None) -> ClassifierCheckpoint:
    weights = checkpoints.required(card, weights)
    tensors = checkpoints.read_tensors(weights) if checkpoints.is_ours(weights) else {}
    if _CHOICES not in tensors or checkpoints.read_info(weights).name != card.name:
        raise InputError(f"{weights} is not a checkpoint of {card.name} from `bench train`.")
    return ClassifierCheckpoint(
        classes=checkpoints.read_classes(weights),
        schedule=checkpoints.read_info(weights).schedule,
        choices=msgspec.json.decode(tensors.pop(_CHOICES).tobytes()),
        reliability=Reliability.from_tensors(tensors),
        tensors={k: v for k, v in tensors.items() if not k.startswith(calibration.PREFIX)},
    )
