"""Which pairs of images every contender is asked about. They depend on the truth alone."""

import hashlib
import math
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array, Ints
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.opencv import cv2
from sclerobench.tasks.identity.annotations import (
    APART,
    COPY,
    MAX_GAP,
    NO_FRAME,
    SEARCH,
    Identities,
    Pairs,
    in_natural_order,
)

MAX_GALLERY = 100
"""Individuals in one search. Larger pools are split into several, so that cost stays linear."""
_MAX_GALLERY_BY_OCCASION = 500
_SEED = 0
_SEARCH_IMAGES = 2

Row = tuple[int, int, int]
"""The first sample, the second, and their gap."""


class Individual(NamedTuple):
    name: str
    pool: str
    clips: list[dict[int, int]]
    """Runs of frames, each frame number with its sample. A photograph is a run of one."""

    @property
    def images(self) -> list[int]:
        return [sample for clip in self.clips for sample in clip.values()]


def individuals_of(truth: Identities) -> list[Individual]:
    """In an order that depends on neither the order of the samples nor how the names sort.

    Where both sides were photographed, each side of a fish is an individual in a pool of its own.
    """
    images = defaultdict(list)
    two_sided = {each.side for each in truth.sightings} >= {"left", "right"}
    for index, name in enumerate(truth.individuals()):
        images[name, truth.sightings[index].side * two_sided].append(index)
    found = []
    for name, side in sorted(images, key=lambda each: (_shuffled(each[0]), each[1])):
        rows = sorted(
            (truth.sightings[i].track, truth.sightings[i].frame, truth.samples[i].id, i)
            for i in images[name, side]
        )
        clips = [{rows[0][1]: rows[0][3]}]
        for (earlier_track, earlier, *_), (track, frame, _, index) in pairwise(rows):
            if track != earlier_track or earlier == NO_FRAME or not 0 < frame - earlier <= MAX_GAP:
                clips.append({})
            clips[-1][frame] = index
        pool = truth.sightings[rows[0][3]].pool
        found.append(Individual(name, f"{pool} {side}" if side else pool, clips))
    return found


def pools_of(individuals: Sequence[Individual]) -> dict[str, list[Individual]]:
    pools = defaultdict(list)
    for each in individuals:
        pools[each.pool].append(each)
    return dict(sorted(pools.items()))


def draw_pairs(truth: Identities) -> Pairs:
    """Matched pairs, one unmatched pair for each, and the searches. Every score is zero."""
    pools = pools_of(individuals_of(truth))
    occasions = [each.occasion for each in truth.sightings]
    rows: list[Row] = []
    for name, pool in pools.items():
        if len(pool) > 1:
            random = np.random.default_rng([_SEED, _shuffled(name)])
            rows += _balanced(pool, random)
            rows += _recaptures(pool, occasions) if all(occasions) else _searches(pool)
    first, second, gap = np.array(rows, dtype=np.int64).reshape(-1, 3).T
    if not ((gap > COPY) & (gap < SEARCH)).any():
        raise InputError(
            "No pairs can be made: that takes two individuals of one species, and at least one "
            "of them needs more than one image. Add images, or check the labels."
        )
    score = np.zeros(len(rows), dtype=np.float32)
    pairs = Pairs(samples=truth.samples, first=first, second=second, gap=gap, score=score)
    return pairs.with_notices(*_notices(list(pools.values())))


def _shuffled(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8])


def _matched(individual: Individual, random: np.random.Generator) -> Iterator[Row]:
    for clip in individual.clips:
        for frame, sample in clip.items():
            for gap in range(MAX_GAP + 1):
                if frame + gap in clip:
                    yield sample, clip[frame + gap], gap
    # Each image meets only a few from other clips, so that pairs do not grow as the square.
    placed = [(n, sample) for n, clip in enumerate(individual.clips) for sample in clip.values()]
    order = [placed[index] for index in random.permutation(len(placed))]
    for index, (number, sample) in enumerate(order):
        for other_number, other in order[index + 1 : index + 1 + MAX_GAP]:
            if number != other_number:
                yield sample, other, APART


def _balanced(pool: list[Individual], random: np.random.Generator) -> Iterator[Row]:
    """Unmatched pairs are the matched ones with their second images shuffled.

    Both kinds then hold nearly the same images, so nothing but their likeness tells them apart.
    """
    rows = [(owner, *row) for owner, each in enumerate(pool) for row in _matched(each, random)]
    table = np.array(rows, dtype=np.int64)
    for gap in np.unique(table[:, -1]).tolist():
        owner, first, second, _ = table[table[:, -1] == gap].T
        order = random.permutation(len(owner))
        strangers = np.where(owner[order] != owner, second[order], _any_other(pool, owner, random))
        for seconds in (second, strangers):
            yield from zip(first.tolist(), seconds.tolist(), [gap] * len(first), strict=True)


def _any_other(pool: list[Individual], owner: Ints, random: np.random.Generator) -> Ints:
    """For each owner, a random image of someone else."""
    images = np.concatenate([each.images for each in pool])
    sizes = np.array([len(each.images) for each in pool])
    past_own = np.cumsum(sizes)[owner] + random.integers(len(images) - sizes[owner])
    drawn: Ints = images[past_own % len(images)]
    return drawn


def _searches(pool: list[Individual]) -> Iterator[Row]:
    """Each individual's last images, against the first ones of all."""
    count = -(-len(pool) // MAX_GALLERY)
    for start in range(count):
        gallery, queries = [], []
        for images in (each.images for each in pool[start::count]):
            kept = min(_SEARCH_IMAGES, (len(images) + 1) // 2)
            gallery += images[:kept]
            queries += images[kept:][-_SEARCH_IMAGES:]
        yield from ((query, known, SEARCH) for query in queries for known in gallery)


def _recaptures(pool: list[Individual], occasions: Sequence[str]) -> Iterator[Row]:
    """Where occasions are stated: later captures, against one image from each first capture."""
    count = -(-len(pool) // _MAX_GALLERY_BY_OCCASION)
    for start in range(count):
        gallery, queries = [], []
        for images in (each.images for each in pool[start::count]):
            gallery.append(first := min(images, key=lambda x: in_natural_order(occasions[x])))
            queries += [each for each in images if occasions[each] != occasions[first]]
        yield from ((query, known, SEARCH) for query in queries for known in gallery)


def _notices(pools: list[list[Individual]]) -> Iterator[str]:
    if alone := [pool[0].name for pool in pools if len(pool) == 1]:
        yield (
            f"Not scored, with no other of the same species to be told from: "
            f"{counted(len(alone), 'individual')} ({some_of(alone, 3)})."
        )
    if once := [x.name for pool in pools for x in pool if len(x.images) == 1 and len(pool) > 1]:
        yield (
            f"{counted(len(once), 'individual')} with only one image ({some_of(once, 3)}): such "
            "an image is matched with its own turned copy alone, and is never a query."
        )


TURNS = ("mirrored", "upside down", 45, 90, 135)
"""The trout paper's five. Angles are in degrees, anticlockwise."""


def copy_for(sample_id: str, image: Array) -> Array:
    """The one copy of this image that every model is shown."""
    return turned(image, TURNS[zlib.crc32(sample_id.encode(errors="replace")) % len(TURNS)])


def turned(image: Array, turn: object) -> Array:
    """The whole image, on a black ground where it no longer fills its frame."""
    if not isinstance(turn, int):
        return np.ascontiguousarray(np.flip(image, axis=1 if turn == "mirrored" else 0))
    height, width = image.shape[:2]
    cos, sin = abs(math.cos(math.radians(turn))), abs(math.sin(math.radians(turn)))
    size = round(width * cos + height * sin), round(width * sin + height * cos)
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), turn, 1)
    matrix[:, 2] += (size[0] - width) / 2, (size[1] - height) / 2
    return cv2.warpAffine(image, matrix, size)
