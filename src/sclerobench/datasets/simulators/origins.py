"""Whole simulated scales of wild and of farmed salmon."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Floats
from sclerobench.core.dataset import Dataset
from sclerobench.core.files import write_file
from sclerobench.core.names import SPLITS
from sclerobench.core.progress import track
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.simulators.scale.growth import LifeHistory, wild_growth
from sclerobench.tasks.classification.annotations import Labels

FARMED_SHARE = 0.085
"""As in Willmes et al."""
_EARLY_ESCAPEES = 5
"""One farmed fish in this many."""
_SEEDS_A_SPLIT = 100_000


def simulate(
    split: str, folder: Path, *, scales: Mapping[str, int], width: int, height: int
) -> Dataset:
    """Each split has the farmed share exactly, as far as its size allows."""
    first, count = (SPLITS.index(split) + 1) * _SEEDS_A_SPLIT, scales[split]
    lives = [
        "early escapee" if fish % _EARLY_ESCAPEES == _EARLY_ESCAPEES - 1 else "farmed"
        for fish in range(round(FARMED_SHARE * count))
    ]
    lives += ["wild"] * (count - len(lives))
    lives = np.random.default_rng(first).permutation(lives).tolist()
    samples = []
    for seed, life in track(list(enumerate(lives, first)), f"Simulating {split} scales"):
        rng = np.random.default_rng([seed, 3])
        scale = simulate_scale(seed, size=(width, height), growth=growth_of(life, rng))
        path = folder / f"sim{seed}.jpg"
        write_file(path, scale.camera.encode(scale.render()), overwrite=True)
        # Fish taken at a farm, and those typed by their genes, are a part of each class.
        known = life != "early escapee" and rng.random() < (0.15 if life == "wild" else 0.45)
        strata = {"life": life, "look": scale.look, "known_origin": "yes" if known else "no"}
        samples.append(
            Sample(path.stem, path.name, None, scale.size, path, path.stem, split, strata)
        )
    truth = Labels.from_names(samples, ["wild" if life == "wild" else "farmed" for life in lives])
    return Dataset(name="simulated origins", truth=truth, simulated=True)


def growth_of(life: str, rng: np.random.Generator) -> LifeHistory:
    """A farmed smolt is large and evenly grown. An early escapee then meets wild winters at sea."""
    wild = wild_growth(rng)
    while not wild.river_winters:
        wild = wild_growth(rng)  # Atlantic salmon never leave as fry.
    if life == "wild":
        return wild
    smolt = _steady(rng, int(rng.integers(28, 46)), rng.uniform(10, 14.5))
    sea = wild.spacings[wild.river_circuli :]
    winters = tuple(each - wild.river_circuli + len(smolt) for each in wild.sea_winters)
    if life == "farmed":
        sea, winters = _steady(rng, len(sea), rng.uniform(17, 26)), ()
        sea += (smolt[-1] - sea[0]) * np.exp(-np.arange(len(sea)) / rng.uniform(3, 10))
    return replace(
        wild,
        spacings=np.concatenate([smolt, sea]),
        river_circuli=len(smolt),
        river_winters=(),
        sea_winters=winters,
    )


def _steady(rng: np.random.Generator, circuli: int, spacing: float) -> Floats:
    """Even spacings, but for the shallow checks that handling and cold water leave."""
    spacings, number = spacing * rng.lognormal(0, 0.07, circuli), np.arange(circuli)
    for _ in range(rng.poisson(1)):
        check = (number - rng.uniform(0, circuli)) / rng.uniform(1.5, 4)
        spacings *= 1 - rng.uniform(0.1, 0.3) * np.exp(-(check**2))
    return spacings
