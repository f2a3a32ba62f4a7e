"""Training examples for networks of identity: each is a few images of each of a few individuals."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.hooks import Hook
from mmengine.registry import FUNCTIONS, HOOKS, TRANSFORMS

from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.tasks.identity.annotations import MAX_GAP
from sclerobench.tasks.identity.pairing import (
    TURNS,
    Individual,
    draw_pairs,
    individuals_of,
    pools_of,
    turned,
)
from sclerobench.zoo.identity.descriptors import as_bytes, resized, straightened
from sclerobench.zoo.identity.fitting import identities_of
from sclerobench.zoo.openmmlab.transforms import Results


class Shoal:
    """All the training individuals, shared by every record."""

    def __init__(self, dataset: Dataset) -> None:
        truth = identities_of(dataset)
        draw_pairs(truth)  # Refuses a set that has nothing to teach.
        self.paths = [sample.path or Path() for sample in truth.samples]
        self.individuals = individuals_of(truth)
        self.pools = pools_of(self.individuals)
        self.clip_of = {
            sample: number
            for each in self.individuals
            for number, clip in enumerate(each.clips)
            for sample in clip.values()
        }
        self._fingerprint = truth.fingerprint()

    def __repr__(self) -> str:
        """Part of the key that tells one training from another."""
        return self._fingerprint

    def around(self, index: int, count: int) -> list[Individual]:
        """One individual, then others of its pool, which are the hardest to tell from it."""
        first = self.individuals[index]
        chosen = {first.name: first}
        for group in (self.pools[first.pool], self.individuals):
            drawn = np.random.permutation(len(group))[:count]
            chosen |= {group[each].name: group[each] for each in drawn}
        return list(chosen.values())[:count]


@FUNCTIONS.register_module()
def identity_records(dataset: Dataset, classes: Sequence[str]) -> list[Results]:
    shoal = Shoal(dataset)
    return [
        {"shoal": shoal, "index": index, "img_path": str(shoal.paths[each.images[0]])}
        for index, each in enumerate(shoal.individuals)
    ]


@TRANSFORMS.register_module()
class DrawIndividuals:
    """Any images of each individual, from any of its clips. `img` lists them one by one."""

    def __init__(self, individuals: int, images: int) -> None:
        self.individuals, self.images = individuals, images

    def __call__(self, results: Results) -> Results:
        shoal: Shoal = results["shoal"]
        drawn = [self.draw(each) for each in shoal.around(results["index"], self.individuals)]
        return {
            "img": [[read_image(shoal.paths[each]) for each in images] for images in drawn],
            "clips": [[shoal.clip_of[each] for each in images] for images in drawn],
        }

    def draw(self, individual: Individual) -> list[int]:
        drawn: list[int] = np.resize(np.random.permutation(individual.images), self.images).tolist()
        return drawn


@TRANSFORMS.register_module()
class DrawPairs(DrawIndividuals):
    """Two images of each individual, no more than `gap` frames apart."""

    def __init__(self, individuals: int) -> None:
        super().__init__(individuals, 2)
        self.gap = MAX_GAP

    def draw(self, individual: Individual) -> list[int]:
        # The larger of two draws leans towards the newest and hardest gap.
        gap = np.random.randint(self.gap + 1, size=2).max()
        if gap and all(len(clip) == 1 for clip in individual.clips):
            return super().draw(individual)
        pairs = [
            (abs(later - frame - gap), np.random.rand(), clip[frame], clip[later])
            for clip in individual.clips
            for frame in clip
            for later in range(frame, frame + self.gap + 1)
            if later in clip
        ]
        return list(min(pairs)[2:])


@HOOKS.register_module()
class Curriculum(Hook):
    """Widens the gap of `DrawPairs` from 0 to 5 frames over the first `share` of training."""

    priority = "LOWEST"  # After a resumed run has learnt its step.

    def __init__(self, share: float) -> None:
        self.share = share

    def before_train(self, runner: Any) -> None:
        self._set_gap(runner, runner.iter)

    def after_train_iter(self, runner: Any, **_: object) -> None:
        self._set_gap(runner, runner.iter + 1)

    def _set_gap(self, runner: Any, step: int) -> None:
        gap = min(MAX_GAP, int(MAX_GAP * step / (self.share * runner.max_iters)))
        runner.train_dataloader.dataset.pipeline.transforms[0].gap = gap


@TRANSFORMS.register_module()
class TintClips:
    """Gives each clip a light of its own, so that a few scenes stand for many."""

    def __init__(self, spread: float) -> None:
        self.spread = spread

    def __call__(self, results: Results) -> Results:
        shared = np.random.normal(0, self.spread, (2, 4))
        tinted = []
        for images, clips in zip(results["img"], results["clips"], strict=True):
            own = {clip: shared + np.random.normal(0, self.spread / 2, (2, 4)) for clip in clips}
            tinted.append([_tinted(x, own[clip]) for x, clip in zip(images, clips, strict=True)])
        return results | {"img": tinted}


def _tinted(image: Array, logs: Array) -> Array:
    """`logs` has a row for gain and one for gamma: of all colours, then of each."""
    gain, gamma = np.exp(logs[:, :1] + logs[:, 1:] / 2)
    curves = 255 * gain * np.linspace(0, 1, 256)[:, None] ** gamma
    return cv2.LUT(as_bytes(image), curves.clip(0, 255).astype(np.uint8)[:, None])


@TRANSFORMS.register_module()
class VaryViews:
    """Mirrors all the images or none, trims each, and flips or turns a share of them."""

    def __init__(self, trim: float, turn: float, straighten: bool = False) -> None:
        self.trim, self.turn, self.straighten = trim, turn, straighten

    def __call__(self, results: Results) -> Results:
        step = np.random.choice([1, -1])
        return {"img": [[self._vary(x[:, ::step]) for x in images] for images in results["img"]]}

    def _vary(self, image: Array) -> Array:
        height, width = image.shape[:2]
        top, bottom, left, right = np.random.rand(4) * self.trim * (height, height, width, width)
        image = image[int(top) : height - int(bottom), int(left) : width - int(right)]
        if np.random.rand() < self.turn:
            image = turned(np.ascontiguousarray(image), TURNS[np.random.randint(len(TURNS))])
        return straightened(image) if self.straighten else image


@TRANSFORMS.register_module()
class PackIndividuals:
    """Gives `inputs`: 8-bit, by individual, image, row, column and colour."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size

    def __call__(self, results: Results) -> Results:
        rows = [[resized(image, self.size) for image in images] for images in results["img"]]
        return {"inputs": np.array(rows)}
