"""A gallery of known individuals, searched one image at a time."""

import math
import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import existing, write_file
from sclerobench.core.progress import notify, track
from sclerobench.measure.identity.features import Encoder, cache_entry, encode
from sclerobench.tasks.identity.annotations import Identities
from sclerobench.tasks.identity.readers import read_identities
from sclerobench.tasks.identity.similarity import likeness
from sclerobench.zoo.model import Model
from sclerobench.zoo.sources import object_source, trained_source

FALSE_MATCHES = 0.05
"""The share of strangers that the default threshold lets pass for a known individual."""
_MOST_PROBES = 99
_FEWEST_PROBES = round(1 / FALSE_MATCHES) - 1


class Candidate(NamedTuple):
    individual: str
    score: float
    image: Sample
    """The individual's image that is most like the query."""


class Threshold(NamedTuple):
    value: float
    source: str


class Catalogue:
    """The images of `gallery`, encoded by a zoo model, a checkpoint or an object of your own."""

    def __init__(
        self, gallery: str | os.PathLike[str], model: str | Model | Encoder | None = None
    ) -> None:
        samples, names = _known_images(existing(gallery))
        self.encoder = model if isinstance(model, Encoder) else encoder_for(model)
        encoded = encode(self.encoder, [each.path or Path() for each in samples], Path(gallery))
        self.failures = {samples[i].file or "": why for i, why in encoded.failures.items()}
        kept = [index for index in range(len(samples)) if index not in encoded.failures]
        if not kept:
            raise InputError(
                f"{gallery}: no image can be read. {some_of(self.failures.values(), 1)}"
            )
        self.images, self._features = [samples[index] for index in kept], encoded.features
        individuals, self._owner = np.unique([names[index] for index in kept], return_inverse=True)
        self.individuals: list[str] = individuals.tolist()
        self._key = encoded.key

    def search(self, image: Array, top: int = 5) -> list[Candidate]:
        """The individuals that are most like an RGB or grey image, best first."""
        return self.rank(self.encoder.features(image), top)

    def rank(self, features: Array, top: int) -> list[Candidate]:
        scores = likeness(self.encoder.model, features, self._features)
        order = np.argsort(-scores, kind="stable")
        best_of_each = np.sort(np.unique(self._owner[order], return_index=True)[1])
        return [
            Candidate(self.individuals[self._owner[row]], float(scores[row]), self.images[row])
            for row in order[best_of_each[:top]]
        ]

    @cached_property
    def threshold(self) -> Threshold:
        """The score that few strangers reach, judged by the gallery's own individuals.

        A model's own threshold is for one pair. A stranger gets a chance at it with every image
        in the gallery, and in a large one would nearly always be taken for someone.
        """
        rivals, own = sorted(self._best_rivals()), self.encoder.source.info.threshold
        if len(rivals) >= _FEWEST_PROBES:
            highest = rivals[math.ceil((len(rivals) + 1) * (1 - FALSE_MATCHES)) - 1]
            why = f"the gallery, so that about {FALSE_MATCHES:.0%} of strangers would pass it"
            return Threshold(math.nextafter(highest, math.inf), why)
        if own is not None and not any(score >= own for score in rivals):
            return Threshold(own, "the model, since the gallery is too small to set one")
        if not rivals:
            raise InputError("With one individual and no threshold in the model, give --threshold.")
        why = "the two most alike individuals in this small gallery"
        return Threshold(math.nextafter(rivals[-1], math.inf), why)

    def _best_rivals(self) -> list[float]:
        """For one image of each of some individuals, its best score among all the others."""
        if len(self.individuals) < 2:
            return []
        entry = cache_entry(self.encoder, self._key, self._owner.tobytes().hex())
        if entry and entry.exists():
            return msgspec.json.decode(entry.read_bytes(), type=list[float])
        random = np.random.default_rng(0)
        rivals = []
        for owner in track(random.permutation(len(self.individuals))[:_MOST_PROBES], "Calibrating"):
            probe = self._features[random.choice(np.flatnonzero(self._owner == owner))]
            scores = likeness(self.encoder.model, probe, self._features)
            rivals.append(float(scores[self._owner != owner].max()))
        if entry:
            write_file(entry, msgspec.json.encode(rivals), overwrite=True)
        return rivals


def encoder_for(model: str | Model | None) -> Encoder:
    if model is None or isinstance(model, str):
        return Encoder(trained_source("reid", model))
    return Encoder(object_source(model))


def _known_images(gallery: Path) -> tuple[tuple[Sample, ...], list[str]]:
    truth = read_identities(gallery, None, None).truth
    assert isinstance(truth, Identities)
    for notice in truth.notices:
        notify(notice)
    if lost := [sample.file for sample in truth.samples if sample.path is None]:
        raise InputError(f"{gallery}: {counted(len(lost), 'image')} not found: {some_of(lost)}.")
    names = [each.individual for each in truth.sightings]
    if not any(names) and not any("/" in (sample.file or "") for sample in truth.samples):
        notify("The gallery has no folders, so each image is an individual, named by its file.")
        return truth.samples, [sample.id for sample in truth.samples]
    if loose := [
        sample.file for sample, name in zip(truth.samples, names, strict=True) if not name
    ]:
        raise InputError(
            f"{gallery}: {counted(len(loose), 'image')} not straight in an individual's folder: "
            f"{some_of(loose, 3)}. Move them, or give a table of image and individual."
        )
    return truth.samples, names
