"""Simulated populations of specimens, each read by a baseline and a candidate.

A study draws specimens from a population with replacement, so the population's own scores are
exactly the values that a study's intervals should cover.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.evidence import Evidence, Metric
from sclerobench.tasks.detection import voc
from sclerobench.tasks.detection.annotations import Boxes, Category

POPULATION = 2_000
THRESHOLD = 0.3


@dataclass(frozen=True)
class Change:
    """How a candidate departs from a model that is just as good as the baseline."""

    harder: float = 0.0
    """Added to the difficulty of everything, in standard deviations."""
    failing: float = 0.0
    """The share of its marks, or right answers, that it loses on every twentieth specimen."""


def spans(starts, chosen):
    """The rows of the chosen runs, where run i is starts[i]:starts[i + 1]; and each row's run."""
    lengths = np.diff(starts)[chosen]
    run = np.repeat(np.arange(len(chosen)), lengths)
    return starts[chosen][run] + np.arange(len(run)) - (lengths.cumsum() - lengths)[run], run


class Population:
    """Specimens of one or more images, which share the specimen's difficulty."""

    def __init__(self, most_images, size):
        self.size = size
        self.random = np.random.default_rng(0)
        self.specimen = np.repeat(np.arange(size), self.random.integers(1, most_images + 1, size))
        self.starts = np.searchsorted(self.specimen, np.arange(size + 1))
        self.difficulty = self.effect(0.45, 0.25)
        self.fails = self.specimen % 20 == 0

    def effect(self, by_specimen, by_image):
        shared = self.random.normal(0, by_specimen, self.size)[self.specimen]
        return shared + self.random.normal(0, by_image, len(self.specimen))

    def study(self, chosen):
        """The baseline's evidence, the candidate's, and each image's specimen."""
        images, specimen = spans(self.starts, chosen)
        return *self.evidence(images), specimen.astype(str).tolist()


class Transects(Population):
    """One to four transects a scale, with errors as many and as uneven as the circuli paper's."""

    def __init__(self, change, size=POPULATION):
        super().__init__(4, size)
        rings = np.rint(68 * np.exp(self.effect(0.18, 0.1))).astype(int)
        self.image = np.repeat(np.arange(len(rings)), rings)
        self.place = np.arange(len(self.image)) - (rings.cumsum() - rings)[self.image]
        # Both models find the same rings faint, and are tempted by the same debris.
        self.faintness, self.lure = self.random.normal(0, 0.9, (2, len(self.image)))
        self.marks = [(self.image, self.place * 2, None), self._read(Change()), self._read(change)]

    def _read(self, change):
        """A model's marks. Rings are at even places along the transect, and debris at odd ones."""
        difficulty = (self.difficulty + self.effect(0.15, 0.1) + change.harder)[self.image]
        noise = self.random.normal(0, 0.44, (2, len(self.image)))
        strength = np.array(
            [1.8 - difficulty - self.faintness, 0.8 * difficulty + self.lure - 1.45]
        )
        score = 1 / (1 + (1 / THRESHOLD - 1) * np.exp(-1.5 * (strength + noise)))
        lost = self.fails[self.image] & (self.random.random(len(self.image)) < change.failing)
        ring, debris = np.nonzero((score > 0.2).T & ~lost[:, None])
        return self.image[ring], self.place[ring] * 2 + debris, score[debris, ring]

    def evidence(self, images):
        samples = tuple(Sample(str(index)) for index in range(len(images)))
        truth, *models = (self._boxes(samples, images, *each) for each in self.marks)
        return [voc.evaluate(truth, each, threshold=THRESHOLD) for each in models]

    def _boxes(self, samples, images, image, place, score):
        rows, sample = spans(np.searchsorted(image, np.arange(len(self.specimen) + 1)), images)
        return Boxes(
            samples=samples,
            classes=(Category("circulus"),),
            sample=sample,
            xyxy=place[rows, None] * [16.0, 0, 16, 0] + [0, 0, 12, 28],
            label=np.zeros_like(sample),
            score=None if score is None else score[rows],
        )


@dataclass(frozen=True, eq=False)
class Answers(Evidence):
    """Whether each image was classed rightly."""

    METRICS: ClassVar = {"accuracy": Metric("Accuracy", "higher")}
    right: np.ndarray

    def __len__(self):
        return len(self.right)

    def reduce(self, groups, weights):
        weight = weights[:, groups]
        return {"accuracy": weight @ self.right / weight.sum(axis=1)}

    def totals(self):
        return {}

    def per_sample(self):
        return {"accuracy": self.right.astype(float)}

    def select(self, samples):
        return replace(self, right=self.right[samples])

    def outcomes(self):
        return {"accuracy": self.right}


class Classified(Population):
    """Two classifiers that are right about nine times in ten, mostly on the same images."""

    def __init__(self, change, most_images, size=25 * POPULATION):
        super().__init__(most_images, size)
        self.right = [self._read(Change()), self._read(change)]

    def _read(self, change):
        right = self.difficulty + self.effect(0.08, 0.06) + change.harder < 0.67
        return right & ~(
            self.fails & (self.random.random(self.size) < change.failing)[self.specimen]
        )

    def evidence(self, images):
        return [Answers(each[images]) for each in self.right]


class Foci(Classified):
    """One object an image. Where a classifier would be wrong, the detector boxes something else."""

    def evidence(self, images):
        samples = tuple(Sample(str(index)) for index in range(len(images)))
        rows, box = np.arange(len(images)), np.array([0.0, 0, 50, 50])
        truth = Boxes(
            samples=samples,
            classes=(Category("focus"),),
            sample=rows,
            xyxy=np.tile(box, (len(rows), 1)),
            label=np.zeros_like(rows),
        )
        score = 1 / (1 + np.exp(self.difficulty[images]))
        return [
            voc.evaluate(
                truth,
                replace(truth, xyxy=box + np.where(right[images, None], error, 100), score=score),
                threshold=None,
            )
            for right, error in zip(self.right, (1, 2), strict=True)
        ]
