"""The circuli of simulated salmon that grow as the tagged ones did, with no images."""

from pathlib import Path

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.datasets.simulators.scale.growth import BEYOND_THE_NARROWEST, tagged_growth
from sclerobench.datasets.simulators.scales import scale_seeds
from sclerobench.tasks.series.annotations import Ageing, Circuli, Series

_SEA_AGES = 5


def simulate(split: str, folder: Path, *, scales: int, first_seed: int) -> Dataset:
    """Equal numbers of each sea age from 0 to 4. `scales` counts all three splits."""
    samples, ageings, circuli = [], [], []
    for seed in scale_seeds(split, scales, first_seed):
        growth = tagged_growth(np.random.default_rng(seed), seed % _SEA_AGES)
        positions = (growth.focus_radius + np.cumsum(growth.spacings) - growth.spacings[0]).round(2)
        annuli = positions[[winter + BEYOND_THE_NARROWEST for winter in growth.sea_winters]]
        name, marine = f"sim{seed}", float(positions[growth.river_circuli - 1])
        samples.append(Sample(name, name, specimen=name, split=split))
        ageings.append(
            Ageing(annuli=tuple(annuli.tolist()), first_marine=marine, sea_age=len(annuli))
        )
        circuli.append(Circuli(positions))
    truth = Series.of(samples, ageings, circuli)
    return Dataset(name="simulated-circuli", truth=truth, simulated=True)
