"""What is wrong with an egg, what becomes of it, and what four simulated readers make of it.

Places are complex numbers in egg radii from the egg's centre, with the imaginary part down.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

SPAWNING_EVENTS = 7
READERS = 4


class _Kind(NamedTuple):
    chance: float
    harm: float
    """To the log odds of hatching, at full severity."""
    alarm: float
    """How much a reader makes of it."""
    distance: tuple[float, float]
    radius: float


# Ienaga et al. 2021 name peeling, dust and loose cytoplasm, and bubbles that misled their readers.
_KINDS = {
    "peeling": _Kind(0.10, 7.5, 2.4, (0.97, 1.0), 0.30),
    "dust": _Kind(0.10, 4.0, 1.4, (0.85, 0.98), 0.16),
    "inclusion": _Kind(0.08, 6.5, 1.4, (0.3, 0.7), 0.20),
    "bubble": _Kind(0.18, 0.0, 1.6, (0.35, 0.75), 0.11),
}


class Defect(NamedTuple):
    kind: str
    place: complex
    radius: float
    severity: float
    """From 0 to 1. A slight defect is both faint and seldom fatal."""


@dataclass(frozen=True)
class Egg:
    seed: int
    event: int
    defects: tuple[Defect, ...]
    looseness: float
    """From 0, for cytoplasm gathered at the pole, to 1."""
    droplet_radius: float
    """The oil droplet feeds the larva, so a small one shortens its life."""
    hatches: bool
    survives: bool
    """For more than four days unfed. An egg that does not hatch normally never does."""
    readings: tuple[bool, ...]
    """Whether each simulated reader expects it to hatch."""


def simulate_egg(seed: int) -> Egg:
    """Fate is partly chance, so no model can be always right."""
    rng = np.random.default_rng([seed, 0])
    event = int(rng.integers(SPAWNING_EVENTS))
    frailty = 0.55 + 0.9 * event / (SPAWNING_EVENTS - 1)
    defects = tuple(
        Defect(
            name,
            rng.uniform(*kind.distance) * np.exp(2j * np.pi * rng.random()),
            kind.radius,
            rng.uniform(0.3, 1),
        )
        for name, kind in _KINDS.items()
        if rng.random() < kind.chance * frailty
    )
    looseness = rng.uniform(0.4, 1) if rng.random() < 0.09 * frailty else rng.uniform(0, 0.3)
    droplet = rng.normal(0.25, 0.03)
    harm = sum(_KINDS[each.kind].harm * each.severity for each in defects) + 7 * looseness**2
    hatches = rng.logistic() < 3.5 - harm
    vigour = 3.2 + 55 * (droplet - 0.25) - 0.3 * harm
    survives = hatches and rng.logistic() < vigour
    alarm = sum(_KINDS[each.kind].alarm * each.severity for each in defects) + 2 * looseness**2
    patience = np.array([1.5, 0.8, 1.05, 0.95])
    readings = alarm + rng.normal(0, 0.5) + rng.normal(0, 0.75, READERS) < patience
    return Egg(
        seed=seed,
        event=event,
        defects=defects,
        looseness=looseness,
        droplet_radius=droplet,
        hatches=bool(hatches),
        survives=bool(survives),
        readings=tuple(readings.tolist()),
    )
