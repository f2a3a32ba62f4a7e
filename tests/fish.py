"""Small sets of individuals for the tests of identity."""

import numpy as np
import yaml
from PIL import Image

from sclerobench.core.annotations import Sample
from sclerobench.core.settings import shipped_folder
from sclerobench.tasks.identity.annotations import NO_FRAME, Identities, Sighting


def shoal(sizes, pools=1, frames=True):
    """One individual for each size, with that many images."""
    rows = [
        (f"fish{owner}", number, f"species{owner % pools}")
        for owner, size in enumerate(sizes)
        for number in range(size)
    ]
    return Identities(
        samples=tuple(
            Sample(f"{name}_{n}", f"{name}_{n}.png", specimen=name) for name, n, _ in rows
        ),
        sightings=tuple(
            Sighting(name, "", n if frames else NO_FRAME, pool) for name, n, pool in rows
        ),
    )


def pattern(owner, number=0):
    """Blocks of colour that belong to one individual, under noise that belongs to one image."""
    blocks = np.random.default_rng(owner).integers(40, 215, (2, 4, 3))
    noise = np.random.default_rng([owner, number]).normal(0, 4, (24, 48, 3))
    return (np.kron(blocks, np.ones((12, 12, 1))) + noise).astype(np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def folders(root, individuals, images=3, first=0):
    for owner in range(first, first + individuals):
        for number in range(images):
            save(root / f"fish{owner}" / f"frame_{number:03}.png", pattern(owner, number))
    return root


def add_card(root, kind, card):
    (root / kind).mkdir(parents=True, exist_ok=True)
    (root / kind / f"{card['name']}.yaml").write_text(yaml.safe_dump(card))


def shipped_card(path, **changes):
    return yaml.safe_load(shipped_folder(path).read_text(encoding="utf-8")) | changes


class Blocks:
    """A model that reads `pattern` back, and counts the images that it is shown."""

    seen = 0

    def predict(self, images):
        self.seen += len(images)
        return [
            np.asarray(Image.fromarray(x).resize((4, 2), Image.BOX)).ravel() - 128.0 for x in images
        ]
