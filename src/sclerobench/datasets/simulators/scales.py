"""Whole simulated scales, each with a box round its focus."""

from pathlib import Path

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import UnknownNameError
from sclerobench.core.files import write_file
from sclerobench.core.progress import track
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.tasks.detection.annotations import Boxes

_TENTHS = {"train": (0, 7), "val": (7, 9), "test": (9, 10)}


def simulate(
    split: str, folder: Path, *, scales: int, width: int, height: int, first_seed: int
) -> Dataset:
    """Write one split's photographs into `folder`. `scales` counts all three splits."""
    samples, boxes = [], []
    for seed in track(scale_seeds(split, scales, first_seed), f"Simulating {split} scales"):
        scale = simulate_scale(seed, size=(width, height))
        path = folder / f"sim{seed}.jpg"
        write_file(path, scale.camera.encode(scale.render()), overwrite=True)
        samples.append(
            Sample(
                id=path.stem,
                file=path.name,
                size=scale.size,
                path=path,
                specimen=path.stem,
                split=split,
                strata={"look": scale.look, "winters_at_sea": str(scale.winters_at_sea)},
            )
        )
        boxes.append(scale.focus_box.round(1))
    return Dataset(
        name="simulated-scales", truth=Boxes.from_images(samples, boxes, "focus"), simulated=True
    )


def scale_seeds(split: str, scales: int, first_seed: int) -> range:
    """One split's share of consecutive seeds, 70:20:10."""
    if split not in _TENTHS:
        raise UnknownNameError("split", split, _TENTHS)
    start, stop = (first_seed + scales * tenths // 10 for tenths in _TENTHS[split])
    return range(start, stop)
