"""Transects of simulated scales, boxed by two simulated labellers."""

from pathlib import Path

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.files import write_file
from sclerobench.core.progress import track
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.simulators.scales import scale_seeds
from sclerobench.datasets.transects import SSCD_ANGLES
from sclerobench.tasks.detection.annotations import Boxes


def simulate(
    split: str, folder: Path, *, scales: int, transects_per_scale: int, first_seed: int
) -> Dataset:
    """Write one split's strips into `folder`. `scales` counts all three splits."""
    samples, first, second = [], [], []
    for seed in track(scale_seeds(split, scales, first_seed), f"Simulating {split} transects"):
        scale = simulate_scale(seed)
        angles = np.random.default_rng(seed).choice(SSCD_ANGLES, transects_per_scale, replace=False)
        for angle in sorted(angles.tolist()):
            transect = scale.transect(angle)
            path = folder / f"sim{seed}_{angle}.jpg"
            write_file(path, scale.camera.encode(transect.image), overwrite=True)
            height, width = transect.image.shape[:2]
            samples.append(
                Sample(
                    id=path.stem,
                    file=path.name,
                    size=(width, height),
                    path=path,
                    specimen=f"sim{seed}",
                    split=split,
                    strata={"angle": str(angle), "look": scale.look},
                )
            )
            first.append(transect.boxes)
            second.append(transect.second_boxes)
    return Dataset(
        name="simulated-transects",
        truth=Boxes.from_images(samples, first, "circulus"),
        labellers={"second": Boxes.from_images(samples, second, "circulus")},
        simulated=True,
    )
