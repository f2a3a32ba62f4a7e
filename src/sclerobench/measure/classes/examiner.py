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
    """Without one, a classifier that learnt from round eggs finds the central one by itself."""

    source: ModelSource
    threshold: float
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
        answers, files = [], {}
        for number, box in enumerate(boxes or [None], 1):
            look = model.look(crop(image, box) if box else image)
            opinion, name = model.opinion(look.outcome), None
            if self.draw and look.heat_map:
                suffix = f"/{number}" if self.search and self.search.every_egg else ""
                name, label = f"heat_maps/{sample.id}{suffix}.jpg", opinion.label
                caption = f"{model.classes[label]} {opinion.probabilities[label]:.2f}"
                files[name] = self.draw(look.heat_map(label), caption)
            egg = look.egg.round(1).tolist() if boxes is None and look.egg is not None else box
            answer = Answer(
                label=opinion.label,
                probabilities=opinion.probabilities.tolist(),
                strangeness=opinion.strangeness,
                measurements=opinion.measurements,
                box=egg,
                no_egg=egg is None and (boxes is not None or model.crops_to_egg),
                heat_map=name,
            )
            answers.append(answer)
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
        return self.search.source.load() if self.search else None

    @cached_property
    def _settings(self) -> str:
        search = self.search
        sources = [self.source, *([search.source] if search else [])]
        chosen = search and (search.threshold, search.every_egg)
        return hash_bytes(
            *(each.cache_key or uuid.uuid4().hex for each in sources),
            str((chosen, self.draw is not None)),
            Path(__file__).read_bytes(),
        )
