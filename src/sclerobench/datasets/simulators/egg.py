"""A seeded model of a pelagic fish egg at its first cleavage: its fate, and its photographs.

Places are complex numbers in egg radii from the egg's centre, with the imaginary part down.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array, Floats
from sclerobench.core.opencv import cv2

SPAWNING_EVENTS = 7
READERS = 4

FOCUS_TYPES = ("cytoplasm", "contour", "droplet")
"""From the bottom of a floating egg to its top."""
SIZE = (480, 360)
"""Three tenths of the paper's photographs, in which an egg is about 450 pixels across."""
RADIUS = 67.5
_WINDOW = 1.45
_BLUR_A_DEPTH = 1.3

_MOST_ZOOM_OUT = 3.2
_IN_A_DISH = {"egg": 0.62, "sunken egg": 0.13, "empty shell": 0.15, "air bubble": 0.1}
_TRIES = 30


class _DefectKind(NamedTuple):
    chance: float
    harm: float
    """To the log odds of hatching, at full severity."""
    alarm: float
    """How much a reader makes of it."""
    distance: tuple[float, float]
    radius: float


# Ienaga et al. 2021 name peeling, dust and loose cytoplasm, and bubbles that misled their readers.
_DEFECTS = {
    "peeling": _DefectKind(0.10, 7.5, 2.4, (0.97, 1.0), 0.30),
    "dust": _DefectKind(0.10, 4.0, 1.4, (0.85, 0.98), 0.16),
    "inclusion": _DefectKind(0.08, 6.5, 1.4, (0.3, 0.7), 0.20),
    "bubble": _DefectKind(0.18, 0.0, 1.6, (0.35, 0.75), 0.11),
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
        for name, kind in _DEFECTS.items()
        if rng.random() < kind.chance * frailty
    )
    looseness = rng.uniform(0.4, 1) if rng.random() < 0.09 * frailty else rng.uniform(0, 0.3)
    droplet = rng.normal(0.25, 0.03)
    harm = sum(_DEFECTS[each.kind].harm * each.severity for each in defects) + 7 * looseness**2
    hatches = rng.logistic() < 3.5 - harm
    vigour = 3.2 + 55 * (droplet - 0.25) - 0.3 * harm
    survives = hatches and rng.logistic() < vigour
    alarm = sum(_DEFECTS[each.kind].alarm * each.severity for each in defects) + 2 * looseness**2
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


class Photograph(NamedTuple):
    image: Array
    """8-bit RGB."""
    boxes: Floats
    """Shape (n, 4). The first is that of the egg near the centre."""
    cut: list[bool]
    """Whether the frame cuts each box."""


def photograph(egg: Egg, focus: str) -> Photograph:
    """An egg's three photographs differ only in focus and noise."""
    rng = np.random.default_rng([egg.seed, 1])
    width, height = SIZE
    radius = RADIUS * _setting(egg.event)[0] * rng.normal(1, 0.03)
    centre = complex(*(np.divide(SIZE, 2) + rng.normal(0, 22, 2).clip(-55, 55)))
    placed = [(egg, centre, radius)]
    if rng.random() < 0.3:
        stray = complex(rng.choice([0, width]) + rng.uniform(-75, 75), rng.uniform(0, height))
        if abs(stray - centre) > 2.1 * radius:
            placed.append((simulate_egg(egg.seed + 10**6), stray, radius))
    absorbance = _water(rng, centre, radius)
    for each in placed:
        _add_egg(absorbance, *each, FOCUS_TYPES.index(focus))
    return _exposed(absorbance, [each[1:] for each in placed], egg, focus, rng)


def _exposed(
    absorbance: Array,
    eggs: list[tuple[complex, float]],
    egg: Egg,
    focus: str,
    rng: np.random.Generator,
) -> Photograph:
    """In the light of `egg`'s spawning event, with a box for each centre and radius."""
    (width, height), (_, lamp) = SIZE, _setting(egg.event)
    x, y = np.linspace(-1, 1, width, dtype=np.float32), np.linspace(-1, 1, height)[:, None]
    light = 1 - rng.uniform(0, 0.2) * (x**2 + y**2) + rng.normal(0, 0.05) * x
    tint = lamp * rng.uniform(0.9, 1.1)
    colour = np.exp(-absorbance[..., None] * np.array([0.9, 1, 1.25], np.float32))
    noise = np.random.default_rng([egg.seed, 3, FOCUS_TYPES.index(focus)])
    grain = noise.standard_normal((height, width, 1), np.float32) * rng.uniform(1.5, 4)
    image = colour * light[..., None].astype(np.float32) * tint.astype(np.float32) + grain

    whole = np.array([[c.real - r, c.imag - r, c.real + r, c.imag + r] for c, r in eggs])
    boxes = whole.clip(0, [*SIZE, *SIZE])
    seen = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) > 2
    cut = (boxes != whole).any(axis=1)
    return Photograph(image.clip(0, 255).astype(np.uint8), boxes[seen].round(1), cut[seen].tolist())


def _setting(event: int) -> tuple[float, Floats]:
    """A spawning event's size of egg, and its lamp's colour."""
    rng = np.random.default_rng([event, 2])
    return rng.uniform(0.9, 1.1), rng.uniform(150, 210) * rng.uniform(0.85, 1.1, 3)


def _water(rng: np.random.Generator, centre: complex, radius: float) -> Array:
    """Specks, fibres and air bubbles, which a detector must ignore."""
    ink = np.zeros(SIZE[::-1], np.float32)
    for _ in range(rng.poisson(6)):
        place = rng.uniform(0, SIZE)
        path = place + np.cumsum(rng.normal(rng.normal(0, 3, 2), 2, (rng.integers(2, 9), 2)), 0)
        if abs(complex(*place) - centre) > 1.6 * radius:
            cv2.polylines(ink, [path.astype(np.int32)], False, (rng.uniform(0.2, 0.9),), 2)
    for _ in range(rng.poisson(0.5)):
        place, size = rng.uniform(0, SIZE), rng.uniform(0.15, 0.7) * radius
        if abs(complex(*place) - centre) > 1.3 * radius + size:
            cv2.circle(ink, place.astype(int).tolist(), int(size), (1.5,), int(size / 3) + 1)
    return cv2.GaussianBlur(ink, (0, 0), rng.uniform(1, 2.5))


def _add_egg(absorbance: Array, egg: Egg, centre: complex, radius: float, focus: int) -> None:
    reach = _WINDOW * radius
    columns, rows = (
        np.arange(max(0, int(middle - reach)), min(limit, int(middle + reach)))
        for middle, limit in zip((centre.real, centre.imag), SIZE, strict=True)
    )
    if min(len(columns), len(rows)) < 2:
        return
    places = ((columns + 0.5 + 1j * (rows[:, None] + 0.5) - centre) / radius).astype(np.complex64)
    for depth, layer in enumerate(_layers(egg, places)):
        blur = 0.6 + _BLUR_A_DEPTH * abs(depth - focus)
        absorbance[np.ix_(rows, columns)] += cv2.GaussianBlur(layer.astype("f4"), (0, 0), blur)


def _layers(egg: Egg, z: Array) -> list[Array]:
    """The absorbance at each depth, in the order of FOCUS_TYPES."""
    rng = np.random.default_rng([egg.seed, 4])
    pole = np.exp(2j * np.pi * rng.random())
    wobble = 1 + 0.012 * np.cos(2 * np.angle(z) + rng.uniform(0, 7))
    distance = np.abs(z) * wobble
    coarse, fine = (_texture(rng, z.shape, sigma) for sigma in (5, 1.2))

    cytoplasm = np.zeros(z.shape)
    disc, edge = pole * rng.uniform(0.1, 0.45), 0.02 + 0.2 * egg.looseness
    for side in rng.choice([0, 0.17]) * np.array([1j, -1j]) * pole:
        cell = np.abs(z - disc - side) + 0.12 * egg.looseness * coarse
        size = 0.36 + 0.3 * egg.looseness
        cytoplasm += _inside(cell, size, edge) * (0.09 + 0.02 * fine) * (1 - 0.4 * egg.looseness)
        cytoplasm += 0.2 * (1 - egg.looseness) ** 2 * _ring(cell, size, edge)
    cytoplasm *= _inside(distance, 0.93, 0.02)

    shell = rng.uniform(0.5, 0.9) * _ring(distance, 0.98, 0.022)
    yolk = _inside(distance, 0.92, 0.01) * (0.05 + 0.13 * distance**4 + 0.008 * coarse)
    contour = shell + yolk + 0.12 * _ring(distance, 0.92, 0.012)

    oil = np.abs(z - rng.uniform(0, 0.35) * np.exp(2j * np.pi * rng.random())) / egg.droplet_radius
    droplet = _inside(oil, 1, 0.04) * (1.1 * oil**5 - 0.12)
    layers = [cytoplasm, contour, droplet]
    for defect in egg.defects:
        depth, mark = _defect(defect, z, shell, coarse, fine)
        layers[depth] += mark
    return layers


def _defect(
    defect: Defect, z: Array, shell: Array, coarse: Array, fine: Array
) -> tuple[int, Array]:
    """The depth at which it lies, and its absorbance."""
    near, severity = np.abs(z - defect.place) / defect.radius, defect.severity
    patch = _inside(near, 0.8, 0.12)
    if defect.kind == "peeling":
        lifted = _ring(np.abs(z), 0.98 + (0.11 * severity + 0.015 * coarse) * patch, 0.018)
        return 1, patch * (0.75 * lifted * (1 + 0.3 * fine) - 0.6 * severity * shell)
    if defect.kind == "dust":
        return 1, 0.9 * _inside(near + 0.18 * fine, 0.25 + 0.4 * severity, 0.08)
    if defect.kind == "inclusion":
        return 0, 0.55 * severity * patch * (1 + 0.6 * fine).clip(0)
    return 2, 0.8 * _ring(near, 0.5 + 0.4 * severity, 0.16)


def _inside(distance: Array, radius: float, softness: float) -> Array:
    inside: Array = 0.5 - 0.5 * np.tanh((distance - radius) / softness)
    return inside


def _ring(distance: Array, radius: float | Array, width: float) -> Array:
    ring: Array = np.exp(-np.minimum(((distance - radius) / width) ** 2, 30))
    return ring


def _texture(rng: np.random.Generator, shape: tuple[int, ...], sigma: float) -> Array:
    """Smooth noise with a spread of about 1."""
    noise = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), sigma)
    return noise * np.float32(2 * np.sqrt(np.pi) * sigma)


def photograph_dish(egg: Egg, focus: str) -> Photograph:
    """`egg` lies near the centre. From one egg at the paper's magnification to a raft of thirty."""
    rng = np.random.default_rng([egg.seed, 5])
    usual = RADIUS / _MOST_ZOOM_OUT ** rng.random()
    absorbance, eggs = np.zeros(SIZE[::-1], np.float32), []
    for number, (centre, radius) in enumerate(_raft(rng, usual)):
        kind = rng.choice(list(_IN_A_DISH), p=list(_IN_A_DISH.values())) if number else "egg"
        layer = np.zeros_like(absorbance)
        if kind in ("egg", "sunken egg"):
            neighbour = simulate_egg(egg.seed + number * 10**6)
            _add_egg(layer, neighbour, centre, radius, FOCUS_TYPES.index(focus))
            eggs.append((centre, radius))
        else:
            _add_hollow(layer, rng, centre, radius, torn=kind == "empty shell")
        blur = rng.uniform(0.06, 0.14) * radius if kind == "sunken egg" else 0.7
        absorbance += cv2.GaussianBlur(layer, (0, 0), blur)
    return _exposed(absorbance + _debris(rng, usual), eggs, egg, focus, rng)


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
