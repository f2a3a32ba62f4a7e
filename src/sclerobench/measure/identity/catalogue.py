"""A gallery of known individuals, searched one image at a time."""

import math
import os
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Bools
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import existing, hash_bytes, write_file
from sclerobench.core.images import image_hashes
from sclerobench.core.names import fold
from sclerobench.core.progress import notify, track
from sclerobench.core.provenance import code_version
from sclerobench.measure.identity.decisions import FALSE_MATCH_RATE, Cutoff, Trials
from sclerobench.measure.identity.features import Encoder, cache_entry, encode
from sclerobench.tasks.identity.annotations import Identities, Sighting, identities
from sclerobench.tasks.identity.ledger import Ledger, is_catalogue
from sclerobench.tasks.identity.readers import read_identities
from sclerobench.tasks.identity.similarity import Index, index_of
from sclerobench.zoo.model import Model
from sclerobench.zoo.sources import object_source, trained_source

_TRIALS = 150


class Candidate(NamedTuple):
    individual: str
    score: float
    image: Sample
    """The individual's image that is most like the query."""


class Catalogue:
    """The images of `gallery`, encoded by a zoo model, a checkpoint or an object of your own."""

    def __init__(
        self, gallery: str | os.PathLike[str], model: str | Model | Encoder | None = None
    ) -> None:
        self.path = existing(gallery)
        known = read_gallery(self.path)
        if lost := [sample.file for sample in known.samples if sample.path is None]:
            missing = counted(len(lost), "image")
            raise InputError(f"{gallery}: {missing} could not be found: {some_of(lost)}.")
        self.encoder = model if isinstance(model, Encoder) else encoder_for(model)
        encoded = encode(self.encoder, [each.path or Path() for each in known.samples], self.path)
        self.failures = {known.samples[i].file or "": why for i, why in encoded.failures.items()}
        kept = [index for index in range(len(known.samples)) if index not in encoded.failures]
        if not kept:
            why = some_of(self.failures.values(), 1)
            raise InputError(f"{gallery}: no image can be read. {why}")
        known, self._features = known.select(kept), encoded.features
        self.images, self.sightings = known.samples, known.sightings
        names, self._owner = np.unique([x.individual for x in self.sightings], return_inverse=True)
        self.individuals: list[str] = names.tolist()
        self._side = np.array([each.side for each in self.sightings])
        self.ledger = Ledger.of(self.path)
        self.key = hash_bytes(encoded.key, msgspec.json.encode([self.sightings, self.ledger]))
        """Changes with anything in the gallery that could change an answer."""

    def search(self, image: Array, top: int = 5, side: str = "") -> list[Candidate]:
        """The individuals that are most like an RGB or grey image, best first.

        With `side`, 'left' or 'right', images of the other side are left out.
        """
        return self.rank(self.encoder.features(image), top, side)

    def rank(
        self, features: Array, top: int, side: str = "", rejected: Collection[str] = ()
    ) -> list[Candidate]:
        is_rejected = np.isin(self.individuals, list(rejected))[self._owner]
        return self._ranked(features, same_side(self._side, side) & ~is_rejected, top)

    def unseen_from(self, side: str) -> int:
        """How many individuals a photograph of this side could not match."""
        if not side:
            return max(map(self.unseen_from, ("left", "right"))) if self._has_both_sides else 0
        return len(self.individuals) - len(np.unique(self._owner[same_side(self._side, side)]))

    @property
    def threshold(self) -> Cutoff:
        """The score that few strangers reach. Its `rate` is the share of them that do."""
        return Cutoff.for_matches(self.trials().strangers, FALSE_MATCH_RATE, None)

    def trials(self, side: str = "", rate: float = FALSE_MATCH_RATE) -> Trials:
        """Enough to see about three errors at this rate, if the gallery has so many fish.

        Each side has its own, since strangers score higher where there are fewer rivals.
        """
        most, among = max(_TRIALS, math.ceil(3 / rate)), same_side(self._side, side)
        if (key := hash_bytes(str(most), among.tobytes())) not in self._trials:
            entry = cache_entry(self.encoder, self.key, key, code_version())
            if entry and entry.exists():
                self._trials[key] = msgspec.json.decode(entry.read_bytes(), type=Trials)
            else:
                self._trials[key] = self._run_trials(most, among)
                if entry:
                    write_file(entry, msgspec.json.encode(self._trials[key]), overwrite=True)
        return self._trials[key]

    def examples(self) -> tuple[Array, Array]:
        """The features and sides of some images, each of another individual."""
        rows = np.unique(self._owner, return_index=True)[1][:_TRIALS]
        return self._features[rows], self._side[rows]

    @cached_property
    def _trials(self) -> dict[str, Trials]:
        return {}

    @cached_property
    def _index(self) -> Index:
        return index_of(self.encoder.model, self._features, self._owner)

    @property
    def _has_both_sides(self) -> bool:
        return set(self._side) >= {"left", "right"}

    def _ranked(self, features: Array, allowed: Bools, top: int) -> list[Candidate]:
        if not allowed.any():
            return []
        scores = self._index.search(features, allowed)
        order = np.flatnonzero(allowed)[np.argsort(-scores[allowed], kind="stable")]
        best_of_each = np.sort(np.unique(self._owner[order], return_index=True)[1])
        return [
            Candidate(self.individuals[self._owner[row]], float(scores[row]), self.images[row])
            for row in order[best_of_each[:top]]
        ]

    def _run_trials(self, most: int, among: Bools) -> Trials:
        random, images = np.random.default_rng(0), defaultdict(list)
        for image in random.permutation(np.flatnonzero(among)).tolist():
            images[self._owner[image]].append(image)
        shuffled = [images[each] for each in random.permutation(sorted(images))]
        pairs = list(filter(None, map(self._recapture, shuffled)))
        pairs.sort(key=lambda pair: not self._is_dated(*pair))
        trials = Trials([], [], [], [])
        for query, *_ in track(shuffled[:most], "Measuring false matches"):
            for best in self._trial(query, [], among):
                trials.strangers.append(best.score)
                trials.confusions.append((self.sightings[query].individual, best.individual))
        for query, kept in track(pairs[:most], "Measuring missed recaptures"):
            trials.recaptures.append(self._trial(query, [kept], among)[0].score)
            trials.dated.append(self._is_dated(query, kept))
        return trials

    def _trial(self, query: int, kept: list[int], among: Bools) -> list[Candidate]:
        """The best candidate for a gallery image, when its individual has only the `kept` ones."""
        allowed = among & (self._owner != self._owner[query])
        allowed[kept] = True
        return self._ranked(self._features[query], allowed, 1)

    def _recapture(self, own: list[int]) -> tuple[int, int] | None:
        """Two images of one side of an individual that are not known to be from one occasion."""
        # What the model has matched by itself, or learnt from, cannot show what it misses.
        own = [each for each in own if fold(self._name(each)) not in self._unchecked]
        pairs = (
            (query, kept)
            for query in own
            if len(own) > 1 and not self._was_trained_on(query)
            for kept in own
            if kept != query
            and self._side[query] == self._side[kept]
            and not _together(self.sightings[query], self.sightings[kept])
        )
        return next(pairs, None)

    def _was_trained_on(self, image: int) -> bool:
        path, seen = self.images[image].path, self._training_images
        return bool(seen and path and seen.intersection(image_hashes(path)))

    @cached_property
    def _training_images(self) -> set[str]:
        trained_on = self.encoder.source.info.trained_on or ()
        return {each for data in trained_on if not data.simulated for each in data.images}

    def _is_dated(self, *images: int) -> bool:
        return all(self.sightings[each].occasion for each in images)

    def _name(self, image: int) -> str:
        return Path(self.images[image].file or "").name

    @cached_property
    def _unchecked(self) -> set[str]:
        return {name for name, each in self.ledger.photographs().items() if not each.checked}


def encoder_for(model: str | Model | None) -> Encoder:
    if model is None or isinstance(model, str):
        return Encoder(trained_source("reid", model))
    return Encoder(object_source(model))


def same_side(sides: Array, side: str) -> Bools:
    """An unknown side could be either."""
    same: Bools = (sides == side) | (sides == "") | (not side)
    return same


def read_gallery(gallery: Path) -> Identities:
    """Where there are no folders, each image is an individual, named by its file."""
    truth = read_identities(gallery, None, None).truth
    assert isinstance(truth, Identities)
    for notice in truth.notices:
        notify(notice)
    seen = list(zip(truth.samples, truth.sightings, strict=True))
    loose = [sample.file or "" for sample, sighting in seen if not sighting.individual]
    # Once it has been updated, a gallery that began without folders has both.
    is_flat = len(loose) == len(seen) or is_catalogue(gallery)
    if loose and (not is_flat or any("/" in file for file in loose)):
        raise InputError(
            f"{gallery}: {counted(len(loose), 'image')} not directly in an individual's folder: "
            f"{some_of(loose, 3)}. Move them, or give a table of image and individual."
        )
    if loose:
        notify("Each image that is not in a folder is an individual, named by its file.")
    named = [x._replace(individual=x.individual or Path(s.file or s.id).stem) for s, x in seen]
    return identities(truth.samples, named)


def _together(first: Sighting, second: Sighting) -> bool:
    if first.occasion and second.occasion:
        return fold(first.occasion) == fold(second.occasion)
    return bool(first.track) and first.track == second.track
