"""Photographs of simulated eggs, with their boxes or their fates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.names import SPLITS
from sclerobench.core.progress import track
from sclerobench.datasets.simulators.egg import (
    READERS,
    SIZE,
    Egg,
    photograph,
    photograph_dish,
    simulate_egg,
)
from sclerobench.tasks.classification.annotations import Labels
from sclerobench.tasks.detection.annotations import Boxes

_HATCH = ("not hatched", "hatched")
_SURVIVAL = ("four days or fewer", "over four days")
_SEEDS_A_SPLIT = 100_000


def split_eggs(split: str, count: int) -> list[Egg]:
    """The same eggs on every card, so that no card's test eggs are another's training eggs."""
    first = SPLITS.index(split) * _SEEDS_A_SPLIT
    return [simulate_egg(seed) for seed in range(first, first + count)]


def simulate(
    split: str, folder: Path, *, truth: str, focus: Sequence[str], eggs: Mapping[str, int]
) -> Dataset:
    """`truth` is 'boxes', 'hatch' or 'survival'. `eggs` counts each split's."""
    shots = list(product(split_eggs(split, eggs[split]), focus))
    samples, boxes, cut = [], [], []
    for egg, depth in track(shots, f"Simulating {split} eggs"):
        name = f"event{egg.event + 1}-egg{egg.seed}"
        taken = (photograph_dish if truth == "boxes" else photograph)(egg, depth)
        path = folder / f"{name}_{depth}.jpg"
        Image.fromarray(taken.image).save(path, quality=92)
        samples.append(
            Sample(path.stem, path.name, size=SIZE, path=path, specimen=name, split=split)
        )
        boxes.append(taken.boxes)
        cut += taken.cut
    if truth == "boxes":
        marks = replace(Boxes.from_images(samples, boxes, "egg"), ignore=np.array(cut, dtype=bool))
        return Dataset(name="simulated eggs", truth=marks, simulated=True)
    if truth == "survival":
        fates = Labels.from_names(samples, [_SURVIVAL[egg.survives] for egg, _ in shots])
        return Dataset(name="simulated eggs", truth=fates, simulated=True)
    return Dataset(
        name="simulated eggs",
        truth=Labels.from_names(samples, [_HATCH[egg.hatches] for egg, _ in shots]),
        labellers={
            f"reader{n + 1}": Labels.from_names(samples, [_HATCH[e.readings[n]] for e, _ in shots])
            for n in range(READERS)
        },
        simulated=True,
    )
