"""Eggs of many looks on trays of many kinds, for a detector that must meet any laboratory's."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.dataset import Dataset
from sclerobench.core.names import SPLITS
from sclerobench.core.opencv import cv2
from sclerobench.core.progress import track
from sclerobench.core.workers import spread
from sclerobench.datasets.simulators.clutches import add_clutch
from sclerobench.datasets.simulators.egg import FOCUS_TYPES, photograph_dish, simulate_egg
from sclerobench.datasets.simulators.noise import log_uniform
from sclerobench.datasets.simulators.tray_things import add_foreground, mottle, tray
from sclerobench.tasks.detection.annotations import Boxes

_SEEDS_A_SPLIT = 100_000
_FIRST_SEED = 500_000
"""Past the seeds of the other sets' eggs, so that none of their test eggs is in a dish here."""
_DISH_SHARE = 0.05
_EMPTY_SHARE = 0.2
_SCENES_A_JOB = 50


def simulate(split: str, folder: Path, *, scenes: Mapping[str, int]) -> Dataset:
    """`scenes` counts each split's photographs."""
    first = _FIRST_SEED + SPLITS.index(split) * _SEEDS_A_SPLIT
    seeds = range(first, first + scenes[split])
    jobs = [seeds[start : start + _SCENES_A_JOB] for start in range(0, len(seeds), _SCENES_A_JOB)]
    parts = spread(partial(_saved_trays, split, folder), track(jobs, f"Simulating {split} trays"))
    return Dataset(name="simulated trays", truth=Boxes.concatenate(list(parts)), simulated=True)


def _saved_trays(split: str, folder: Path, seeds: range) -> Boxes:
    samples, boxes, hidden = [], [], []
    for seed in seeds:
        # A real photograph is mostly bare, and a threshold must be chosen with that in view.
        image, found, covered = photograph_tray(seed, bare=split != "train" and seed % 2 == 0)
        path, size = folder / f"tray{seed}.jpg", (image.shape[1], image.shape[0])
        Image.fromarray(image).save(path, quality=60 + seed % 36)
        name = path.stem
        samples.append(Sample(name, path.name, size=size, path=path, specimen=name, split=split))
        boxes.append(found)
        hidden += covered
    return replace(Boxes.from_images(samples, boxes, "egg"), ignore=np.array(hidden, dtype=bool))


def photograph_tray(seed: int, *, bare: bool = False) -> tuple[Array, Floats, list[bool]]:
    """8-bit RGB, a box about the part of each egg that is in the frame, and which are hidden.

    A `bare` tray is wider, and has no eggs.
    """
    rng = np.random.default_rng([seed, 6])
    if rng.random() < _DISH_SHARE and not bare:
        image, boxes = photograph_dish(simulate_egg(seed), rng.choice(FOCUS_TYPES))[:2]
        return image, boxes, [False] * len(boxes)
    low, high = ((9, 24), (24, 48), (48, 160))[rng.choice(3, p=[0.1, 0.78, 0.12])]
    radius = log_uniform(rng, low, high) / 2
    side = int(np.clip(14 * radius, 96, 300)) * (3 if bare else 1)
    empty = rng.random() < _EMPTY_SHARE or bare
    scene = tray(rng, side, radius, littered=rng.random() < (0.5 if empty else 0.1))
    boxes, hidden = (np.empty((0, 4)), []) if empty else add_clutch(scene, rng, radius)
    add_foreground(scene, rng, radius)
    scene *= 1 + rng.uniform(0, 0.2) * mottle(rng, side, side / 2)[..., None]
    scene = cv2.GaussianBlur(scene, (0, 0), log_uniform(rng, 0.3, 0.5 + radius / 16))
    if rng.random() < 0.25:
        # Cameras sharpen, which leaves a halo along each edge.
        scene += rng.uniform(0.3, 1.2) * (scene - cv2.GaussianBlur(scene, (0, 0), 1.5))
    return (255 * scene.clip(0, 1)).astype(np.uint8), boxes, hidden
