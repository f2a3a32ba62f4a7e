"""One photograph to its answers: find, crop, predict, heat map."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes
from sclerobench.core.images import read_image
from sclerobench.datasets.labels.crops import crop
from sclerobench.measure.batch import Measured
from sclerobench.zoo.classifiers.classifier import Classifier, HeatMap
from sclerobench.zoo.model import Detections, Model, ModelSource
from sclerobench.zoo.round_eggs import nearest_centre

Draw = Callable[[HeatMap, str], bytes]
"""From a heat map and its caption to a JPEG."""


class Answer(msgspec.Struct, frozen=True):
    label: int
    probabilities: list[float]
    strangeness: float
    measurements: dict[str, float]
    box: list[float] | None
    no_egg: bool
    """An egg was looked for and not found, so the answer is about the whole photograph."""
    heat_map: str | None


@dataclass(frozen=True)
class EggSearch:
    source: ModelSource
    threshold: float
    asked_for: bool
    """Otherwise eggs are looked for only where the classifier learnt from round ones."""
    every_egg: bool


@dataclass(frozen=True)
class Examiner:
    """The `batch.Measurer` for classifiers."""

    source: ModelSource
    search: EggSearch | None
    draw: Draw | None

    @property
    def result_type(self) -> type[list[Answer]]:
        return list[Answer]

    def key(self, sample: Sample) -> str:
        return self._settings

    def prepare(self) -> None:
        _ = self._classifier, self._detector

    def measure(self, sample: Sample) -> Measured[list[Answer]]:
        assert sample.path is not None
        image, model = read_image(sample.path), self._classifier
        boxes = self._boxes(image)
        # A model that crops for itself gets the photograph, exactly as it does when it is scored.
        must_crop = self.search is not None and self.search.asked_for
        answers, files = [], {}
        for number, box in enumerate(boxes or [None], 1):
            shown = crop(image, box) if box and must_crop else image
            opinion, name = model.examine(shown), None
            label = opinion.label
            if self.draw and (heat := model.heat_map(shown, label)):
                suffix = f"/{number}" if self.search and self.search.every_egg else ""
                name = f"heat_maps/{sample.id}{suffix}.jpg"
                caption = f"{model.classes[label]} {opinion.probabilities[label]:.2f}"
                files[name] = self.draw(heat, caption)
            probabilities, no_egg = opinion.probabilities.tolist(), boxes == []
            found = (opinion.strangeness, opinion.measurements, box, no_egg, name)
            answers.append(Answer(label, probabilities, *found))
        return Measured(answers, files)

    def _boxes(self, image: Array) -> list[list[float]] | None:
        """In reading order. None where no egg is looked for."""
        if self.search is None or self._detector is None:
            return None
        (found,) = self._detector.predict([image])
        if not isinstance(found, Detections) or not np.isfinite(found.xyxy).all():
            raise InputError("the detector's output is not a set of boxes. Check its weights.")
        central = nearest_centre(found, image.shape, self.search.threshold)
        if central is None:
            return []
        kept = found.scores >= self.search.threshold if self.search.every_egg else [central]
        return sorted(found.xyxy[kept].round(1).tolist(), key=lambda box: (box[1], box[0]))

    @cached_property
    def _classifier(self) -> Classifier:
        model = self.source.load()
        assert isinstance(model, Classifier)
        return model

    @cached_property
    def _detector(self) -> Model | None:
        if self.search and (self.search.asked_for or self._classifier.crops_to_egg):
            return self.search.source.load()
        return None

    @cached_property
    def _settings(self) -> str:
        search = self.search
        sources = [self.source, *([search.source] if search else [])]
        chosen = search and (search.threshold, search.asked_for, search.every_egg)
        return hash_bytes(
            *(each.cache_key or uuid.uuid4().hex for each in sources),
            str((chosen, self.draw is not None)),
            Path(__file__).read_bytes(),
        )
