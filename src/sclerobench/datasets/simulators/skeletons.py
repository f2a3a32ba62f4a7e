"""The simulated data set for coral bands: one slice from each of many colonies."""

from pathlib import Path

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.files import write_file
from sclerobench.core.images import png_bytes
from sclerobench.core.progress import track
from sclerobench.datasets.simulators.skeleton import simulate_slice
from sclerobench.tasks.segmentation.annotations import Masks

_SPLITS = ("train", "val", "test")


def simulate(split: str, folder: Path, *, seed: int, size: int, slices: dict[str, int]) -> Dataset:
    """A slice depends on the seed, its split and its number alone, so the splits share none."""
    samples, truth, second = [], [], []
    for number in track(range(slices[split]), "Simulating slices"):
        made = simulate_slice(np.random.default_rng([seed, _SPLITS.index(split), number]), size)
        name = f"simulated-{split}-{number:04}"
        path = folder / f"{name}.png"
        write_file(path, png_bytes(made.image), overwrite=True)
        strata = {
            "bands": "narrow" if made.year_px < 50 else "wide",
            "contrast": "faint" if made.contrast < 0.067 else "clear",
        }
        samples.append(
            Sample(
                id=name,
                file=path.name,
                size=(size, size),
                path=path,
                specimen=name,
                split=split,
                strata=strata,
            )
        )
        truth.append(made.boundaries.astype(np.uint8) * 255)
        second.append(made.second_reading.astype(np.uint8) * 255)
    return Dataset(
        name="simulated-skeletons",
        truth=Masks(samples=tuple(samples), arrays=tuple(truth)),
        labellers={"second": Masks(samples=tuple(samples), arrays=tuple(second))},
        simulated=True,
    )
