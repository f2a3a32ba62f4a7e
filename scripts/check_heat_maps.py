"""How often a heat map's peak lies on the defect that was planted in a simulated egg.

    python scripts/check_heat_maps.py linear vgg16

Each model trains on the train split of simulated-hatch, unless a checkpoint is named. It is shown
the test eggs that have exactly one harmful defect, whatever it predicts for them.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from sclerobench import api
from sclerobench.datasets.simulators.egg import photograph
from sclerobench.datasets.simulators.eggs import split_eggs
from sclerobench.measure.classes import draw_heat_map
from sclerobench.tasks.classification.crops import crop_bounds
from sclerobench.zoo.classifiers.frames import central_egg
from sclerobench.zoo.sources import checkpoint_source

# In egg radii: about half a cell of the coarsest feature map, beyond the defect's own edge.
LEEWAY = 0.15


def cases(split):
    """Each egg's photograph, and the defect's centre and reach in its pixels."""
    for egg in split_eggs(split, 290):
        harmful = [each for each in egg.defects if each.kind != "bubble"]
        if len(harmful) == 1:
            taken = photograph(egg, "contour")
            left, top, right, bottom = taken.boxes[0]
            radius, defect = (right - left) / 2, harmful[0]
            centre = complex(left + right, top + bottom) / 2 + defect.place * radius
            yield taken.image, centre, (defect.radius + LEEWAY) * radius


def on_defect(image, centre, reach, shape):
    """Which pixels of the model's frame lie on the defect."""
    left, top, right, bottom = crop_bounds(central_egg(image), image.shape)
    x, y = np.meshgrid(np.linspace(left, right, shape[1]), np.linspace(top, bottom, shape[0]))
    return abs(x + 1j * y - centre) <= reach


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="Zoo names or checkpoints.")
    parser.add_argument("--split", default="test")
    parser.add_argument("--pictures", type=Path, help="A folder for the heat maps.")
    given = parser.parse_args()
    eggs = list(cases(given.split))
    for name in given.models:
        with tempfile.TemporaryDirectory() as out:
            weights = Path(name) if Path(name).is_file() else api.train("egg-hatch", name, out=out)
            model = checkpoint_source(weights).load()
        hits, chances = [], []
        for number, (image, centre, reach) in enumerate(eggs):
            heat_map = model.inspect(image).heat_map(model.classes.index("not hatched"))
            mask = on_defect(image, centre, reach, heat_map.heat.shape)
            hits.append(heat_map.heat.any() and mask.flat[heat_map.heat.argmax()])
            chances.append(mask.mean())
            if given.pictures:
                given.pictures.mkdir(parents=True, exist_ok=True)
                picture = draw_heat_map(heat_map, "hit" if hits[-1] else "miss")
                (given.pictures / f"{weights.stem}-{number:02}.jpg").write_bytes(picture)
        share, chance = np.mean(hits), np.mean(chances)
        print(f"{name}: {sum(hits)} of {len(hits)} ({share:.0%}), where chance gives {chance:.0%}")


if __name__ == "__main__":
    main()
