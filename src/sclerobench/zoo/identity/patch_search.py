"""Searching a gallery by its patches: a quick vote for candidates, then a close look at each."""

from itertools import pairwise

import numpy as np

from sclerobench.core.arrays import Array, Bools, Ints
from sclerobench.zoo.identity.patches import LEVELS, STORED, WIDTH, Patches, as_complex, consensus

_WORDS = 384
"""Typical descriptors of the gallery. Each patch is filed under the nearest."""
_PROBES = 6
"""The words under which each patch is looked up."""
_MOST_COMPARISONS = 32_000_000
"""Of patches, in one vote. In a large gallery the least promising look-ups are left out."""
_NEIGHBOURS = 8
_CHECKED = 100
_SHORTLIST = 12
_IMAGES_EACH = 2
_BY_CHANCE = 0.5
_STANDS_OUT = 2.5


class PatchIndex:
    """An inverted file. It is not Faiss's, whose OpenMP cannot share a Mac with torch's."""

    def __init__(self, features: Array, owner: Ints) -> None:
        self.features, self.owner, self.stored = features, owner, features.view(STORED)
        descriptors = self.stored.ravel()["descriptor"]
        used = np.flatnonzero(self.stored["weight"]).astype(np.int32)
        self.words = _typical(descriptors, used)
        parts = np.array_split(used, 1 + len(used) // 4096)
        word = np.concatenate([_nearest_word(descriptors[each], self.words) for each in parts])
        self.order = used[np.argsort(word, kind="stable")]
        self.starts = np.append(0, np.bincount(word, minlength=_WORDS).cumsum())
        self.descriptor = descriptors[self.order]
        self.image = self.order // self.stored.shape[1]

    def search(self, features: Array, allowed: Bools) -> Array:
        """A score for each image. Those that miss the shortlist score from -1 to 0, by votes."""
        query = Patches.of(features)
        # An individual's own images must not use up all the places among the neighbours.
        count = _NEIGHBOURS + 2 * min(np.bincount(self.owner[allowed]).max(initial=0), 12)
        if not len(self.order):
            return np.zeros(len(self.owner))
        likeness, neighbour = self._neighbours(query, allowed, count)
        votes = self._votes(query, likeness, neighbour)
        scores: Array = -1 / (1 + votes)
        shortlist = self._shortlist(np.flatnonzero(allowed), votes)
        usual = likeness[:, -1].clip(_BY_CHANCE)
        fits = [query.fit(Patches.of(self.features[each]), usual).likeness for each in shortlist]
        if fits:
            scores[shortlist] = _evidence(query, np.array(fits), self.owner[shortlist], usual)
        return scores

    def _neighbours(self, query: Patches, allowed: Bools, count: int) -> tuple[Array, Array]:
        """For each patch, the likeness and number of the nearest in the gallery, best first."""
        word = np.argsort(-query.descriptor @ self.words.T, axis=1)[:, :_PROBES].T.ravel()
        affordable = np.cumsum(np.diff(self.starts)[word]) <= _MOST_COMPARISONS
        probes = np.argsort(word[affordable], kind="stable")
        bounds = np.searchsorted(word[probes], np.arange(len(self.starts)))
        likeness = np.zeros((len(word), count), np.float32)
        neighbour = np.zeros((len(word), count), np.int64)
        scaled = np.tile(query.descriptor / LEVELS, (_PROBES, 1))
        for (first, last), (start, stop) in zip(
            pairwise(bounds.tolist()), pairwise(self.starts.tolist()), strict=True
        ):
            if first < last and start < stop:
                rows, kept = probes[first:last], min(count, stop - start)
                found = scaled[rows] @ self.descriptor[start:stop].astype(np.float32).T
                found *= allowed[self.image[start:stop]]
                nearest = np.argpartition(found, -kept, axis=1)[:, -kept:]
                likeness[rows, :kept] = found[np.arange(len(rows))[:, None], nearest]
                neighbour[rows, :kept] = start + nearest
        likeness, neighbour = (np.hstack(np.split(x, _PROBES)) for x in (likeness, neighbour))
        best = np.arange(len(query))[:, None], np.argsort(-likeness, axis=1)[:, :count]
        return likeness[best], self.order[neighbour[best]]

    def _votes(self, query: Patches, likeness: Array, neighbour: Ints) -> Array:
        """A match counts by its lead over the last neighbour, if others moved with it."""
        lead = (likeness - likeness[:, -1:].clip(_BY_CHANCE)).clip(0, 0.3)
        patch, rank = np.nonzero(lead)
        image = neighbour[patch, rank] // self.stored.shape[1]
        once = np.unique(image * len(query) + patch, return_index=True)[1]
        patch, rank, image = patch[once], rank[once], image[once]
        theirs, lead = self.stored.ravel()[neighbour[patch, rank]], lead[patch, rank]
        place, target = query.place[patch], as_complex(theirs["place"])
        turn = as_complex(theirs["frame"]) / query.frame[patch]
        total = np.bincount(image, lead, len(self.owner))
        votes: Array = total / 1000
        for each in np.argsort(-total)[: min(_CHECKED, np.count_nonzero(total))]:
            rows = slice(*np.searchsorted(image, [each, each + 1]))
            votes[each] += lead[rows] @ consensus(place[rows], target[rows], turn[rows], lead[rows])
        return votes

    def _shortlist(self, images: Ints, votes: Array) -> list[int]:
        chosen: dict[int, list[int]] = {}
        for image in images[np.argsort(-votes[images], kind="stable")].tolist():
            if len(chosen) == _SHORTLIST:
                break
            chosen.setdefault(self.owner[image], []).append(image)
        return [image for own in chosen.values() for image in own[:_IMAGES_EACH]]


def _typical(descriptors: Array, used: Array) -> Array:
    """A few rounds of k-means on a sample, so that the words share the patches about equally."""
    if not len(used):
        return np.zeros((_WORDS, WIDTH), np.float32)
    sample = descriptors[np.random.default_rng(0).choice(used, 40 * _WORDS)].astype(np.float32)
    words: Array = sample[:_WORDS] / np.float32(LEVELS)
    for _ in range(5):
        np.add.at(words, _nearest_word(sample, words), sample)
        words /= np.linalg.norm(words, axis=1, keepdims=True) + 1e-9
    return words


def _nearest_word(descriptors: Array, words: Array) -> Array:
    nearest: Array = (descriptors.astype(np.float32) @ words.T).argmax(axis=1).astype(np.uint16)
    return nearest


def _evidence(query: Patches, likeness: Array, owner: Ints, usual: Array) -> Array:
    """For each candidate image, the sum of each patch's lead over its best match in a rival.

    So the eye, the fins and the measuring board, which every fish has, count for nothing. A
    candidate that stands far out is no rival: it may be the same fish under another name.
    """
    floor = usual - 0.1
    excess = (likeness - np.maximum(np.median(likeness, axis=0), floor)).clip(0).sum(axis=1)
    ordinary = excess <= _STANDS_OUT * np.median(excess)
    rivals = [likeness[ordinary & (owner != each)].max(axis=0, initial=0) for each in owner]
    evidence: Array = (likeness - np.maximum(rivals, floor)).clip(0).sum(axis=1)
    return evidence
