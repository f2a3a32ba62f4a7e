"""Eggs adrift in a dish, among the things that a detector may take for them."""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.egg.life import Egg, simulate_egg
from sclerobench.datasets.simulators.egg.photograph import (
    FOCUS_TYPES,
    RADIUS,
    SIZE,
    Photograph,
    add_egg,
    exposed,
)

_MOST_ZOOM_OUT = 3.2
_KINDS = {"egg": 0.62, "sunken egg": 0.13, "empty shell": 0.15, "air bubble": 0.1}
_TRIES = 30


def photograph_dish(egg: Egg, focus: str) -> Photograph:
    """`egg` lies near the centre. From one egg at the paper's magnification to a raft of thirty."""
    rng = np.random.default_rng([egg.seed, 5])
    usual = RADIUS / _MOST_ZOOM_OUT ** rng.random()
    absorbance, eggs = np.zeros(SIZE[::-1], np.float32), []
    for number, (centre, radius) in enumerate(_raft(rng, usual)):
        kind = rng.choice(list(_KINDS), p=list(_KINDS.values())) if number else "egg"
        layer = np.zeros_like(absorbance)
        if kind in ("egg", "sunken egg"):
            neighbour = simulate_egg(egg.seed + number * 10**6)
            add_egg(layer, neighbour, centre, radius, FOCUS_TYPES.index(focus))
            eggs.append((centre, radius))
        else:
            _add_hollow(layer, rng, centre, radius, torn=kind == "empty shell")
        blur = rng.uniform(0.06, 0.14) * radius if kind == "sunken egg" else 0.7
        absorbance += cv2.GaussianBlur(layer, (0, 0), blur)
    return exposed(absorbance + _debris(rng, usual), eggs, egg, focus, rng)


def _raft(rng: np.random.Generator, usual: float) -> list[tuple[complex, float]]:
    """Floating things cling together, and one may ride over another."""
    placed = [(complex(*(np.divide(SIZE, 2) + rng.normal(0, 22, 2))), usual)]
    for _ in range(round(rng.uniform(0.05, 0.55) * np.prod(SIZE) / (4 * usual**2))):
        radius, closeness = usual * rng.lognormal(0, 0.1), rng.uniform(0.68, 1.15)
        for _ in range(_TRIES):
            beside, reach = placed[rng.integers(len(placed))]
            centre = beside + closeness * (reach + radius) * np.exp(2j * np.pi * rng.random())
            if all(abs(centre - c) > 0.99 * min(closeness, 1) * (radius + r) for c, r in placed):
                placed.append((centre, radius))
                break
    return placed


def _add_hollow(
    layer: Array, rng: np.random.Generator, centre: complex, radius: float, *, torn: bool
) -> None:
    """The shell that a larva has left, or else a bubble of air with its broad, dark rim."""
    angles = rng.uniform(0, 7) + np.linspace(0, rng.uniform(5.2, 6.3) if torn else 2 * np.pi, 60)
    dents = 1 + torn * rng.uniform(0, 0.05) * np.cos(rng.integers(2, 5) * angles)
    rim = centre + radius * dents * np.exp(1j * angles) * (1 if torn else rng.uniform(0.5, 0.95))
    points = np.column_stack([rim.real, rim.imag]).round().astype(np.int32)
    width = 1 + round(radius * (0.02 if torn else rng.uniform(0.05, 0.25)))
    cv2.polylines(layer, [points], False, (rng.uniform(0.4, 0.8) if torn else 1.3,), width)


def _debris(rng: np.random.Generator, radius: float) -> Array:
    """Fibres and clumps of algae, which lie over the eggs as well as between them."""
    ink = np.zeros(SIZE[::-1], np.float32)
    for _ in range(rng.poisson(7)):
        steps = rng.normal(rng.normal(0, 5, 2), 4, (rng.integers(2, 14), 2))
        path = (rng.uniform(0, SIZE) + np.cumsum(steps, axis=0)).astype(np.int32)
        width = 2 if rng.random() < 0.7 else round(radius * rng.uniform(0.3, 0.9))
        cv2.polylines(ink, [path], False, (rng.uniform(0.2, 1.0),), width)
    return cv2.GaussianBlur(ink, (0, 0), rng.uniform(1, 2.5))
