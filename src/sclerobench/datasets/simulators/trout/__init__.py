"""Spotted trout, filmed in a fish ladder or photographed out of the water."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.names import SPLITS
from sclerobench.core.progress import track
from sclerobench.datasets.simulators.trout.scenes import Water, ladder_clip, photograph
from sclerobench.datasets.simulators.trout.skin import grow_skin
from sclerobench.tasks.identity.annotations import Identities, Sighting

_FISH_A_DAY = 12
_JPEG_QUALITY = 80


def simulate(
    split: str,
    folder: Path,
    *,
    seed: int,
    fish: dict[str, int],
    passages: dict[str, list[int]] | None = None,
    photographs: int = 0,
) -> Dataset:
    """`passages` gives the frames in each of a fish's clips, which are from different days.

    A fish depends on the seed, its split and its number alone, so the splits share none.
    """
    samples, sightings = [], []
    for number in track(range(fish[split]), "Simulating trout"):
        key = [seed, SPLITS.index(split)]
        name = f"simulated-{seed}-{split}-{number:03}"
        clips = passages[split] if passages else []
        made = _images(key, number, clips, photographs)
        for index, (image, sighting) in enumerate(made):
            path = folder / f"{name}-{index:02}.jpg"
            Image.fromarray(image).save(path, quality=_JPEG_QUALITY)
            size = (image.shape[1], image.shape[0])
            samples.append(
                Sample(path.stem, path.name, size=size, path=path, specimen=name, split=split)
            )
            sightings.append(sighting._replace(individual=name))
    truth = Identities(samples=tuple(samples), sightings=tuple(sightings))
    return Dataset(name="simulated trout", truth=truth, simulated=True)


def _images(
    key: list[int], number: int, clips: list[int], photographs: int
) -> Iterator[tuple[Array, Sighting]]:
    random = np.random.default_rng([*key, 0, number])
    skin = grow_skin(random)
    first_day = number // _FISH_A_DAY
    for passage, frames in enumerate(clips):
        day = first_day + passage * int(random.integers(1, 100))
        water = Water.on_a_day(np.random.default_rng([*key, 1, day]))
        for frame, image in enumerate(ladder_clip(random, skin, water, frames)):
            # Unmatched pairs come from one day, or the water would tell them apart.
            yield image, Sighting(track=str(passage), frame=frame, pool=f"day {first_day}")
    for _ in range(photographs):
        yield photograph(random, skin), Sighting()
