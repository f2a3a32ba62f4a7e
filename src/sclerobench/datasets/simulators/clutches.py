"""The eggs of one simulated photograph: how they look, how they lie, and their drawing.

No clutch imitates one species. Colour, shape and light are drawn so widely that only what eggs have
in common is left to learn. Scenes and places are as in `tray_things`.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from sclerobench.core.arrays import Array, Floats
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.noise import log_uniform, ramp
from sclerobench.datasets.simulators.tray_things import any_colour, direction, mottle, paint, window

_SLIVER = 2
_LEAST_SEEN = 0.45
"""An egg that shows less of itself from under the others is neither wanted nor a false one."""


class Clutch(NamedTuple):
    """What the eggs of one photograph share. Lengths are shares of an egg's radius."""

    elongation: float
    taper: float
    dents: float
    colour: Array
    odd_colour: Array
    odd_share: float
    """Dead eggs are often opaque, and of another colour."""
    variety: float
    opacity: float
    rim: float
    """How much lighter, or if negative darker, the yolk is at its edge."""
    yolk: float
    clear_space: float
    """The opacity between the yolk and the shell, as a share of the yolk's."""
    shell: float
    shell_width: float
    spots: float
    spot_size: float
    droplets: float
    embryo: float
    grain: float
    light: complex
    gloss: float
    ring_light: bool
    shadow: float
    depth: float
    """How far out of focus an egg may be."""


def any_clutch(rng: Generator) -> Clutch:
    def sometimes(share: float, low: float, high: float) -> float:
        return rng.uniform(low, high) * (rng.random() < share)

    clear, plain = rng.random() < 0.33, rng.random() < 0.12
    clutch = Clutch(
        elongation=rng.uniform(1, 1.12) if rng.random() < 0.72 else rng.uniform(1.15, 3.4),
        taper=sometimes(0.3, 0, 0.2),
        dents=log_uniform(rng, 0.005, 0.05),
        colour=0.04 + 0.94 * any_colour(rng, 3 if clear else 1) ** 0.7,
        odd_colour=0.1 + 0.9 * any_colour(rng, 2) ** 0.4,
        odd_share=sometimes(0.55, 0, 0.35),
        variety=log_uniform(rng, 0.015, 0.25),
        opacity=rng.uniform(0.1, 0.9) if clear else min(1, rng.uniform(0.75, 1.5)),
        rim=rng.uniform(-0.7, 0.35),
        yolk=1 - sometimes(0.65 if clear else 0.2, 0.05, 0.5),
        clear_space=rng.uniform(0, 0.4) if clear else rng.uniform(0.4, 1),
        shell=rng.choice([-1, -1, 1])
        * (rng.uniform(0.3, 0.8) if clear else sometimes(0.4, 0, 0.5)),
        shell_width=log_uniform(rng, 0.02, 0.14),
        spots=sometimes(0.7, 0, 4),
        spot_size=rng.uniform(0.2, 0.6),
        droplets=sometimes(0.7 if clear else 0.2, 0.5, 1.5) * rng.choice([1, 1, 5]),
        embryo=sometimes(0.5 if clear else 0.15, 0.3, 0.9),
        grain=log_uniform(rng, 0.01, 0.25),
        light=rng.uniform(0, 0.7) * direction(rng),
        gloss=sometimes(0.45, 0.1, 1),
        ring_light=rng.random() < 0.25,
        shadow=sometimes(0.45, 0, 0.5),
        depth=sometimes(0.2, 0.03, 0.15),
    )
    if plain and not clear:
        # As against the light, where an egg is no more than its outline.
        return clutch._replace(rim=clutch.rim / 5, yolk=1, spots=0, droplets=0, embryo=0, light=0)
    return clutch


def add_clutch(scene: Array, rng: Generator, radius: float) -> tuple[Floats, list[bool]]:
    """Returns a box about the part of each egg that is in the frame, and which eggs are hidden."""
    clutch, side = any_clutch(rng), len(scene)
    crowded = rng.random() < 0.6
    cover = rng.uniform(0.68, 0.92) if crowded else 0.6 * rng.random() ** 2
    layers = [_layer(rng, side, radius, clutch.elongation, cover)]
    if crowded and rng.random() < 0.25:
        layers.append(_layer(rng, side, radius, clutch.elongation, rng.uniform(0.03, 0.4)))
    on_top, boxes, areas = np.zeros((side, side), np.int32), [], []
    for egg in (egg for layer in layers for egg in zip(*layer, strict=True)):
        where, inside = _add_egg(scene, rng, clutch, *egg)
        left, top, width, height = cv2.boundingRect(inside.astype(np.uint8))
        if min(width, height) > _SLIVER:
            left, top = left + where[1].start, top + where[0].start
            boxes.append([left, top, left + width, top + height])
            areas.append(inside.sum())
            on_top[where][inside] = len(boxes)
    seen = np.bincount(on_top.ravel(), minlength=len(boxes) + 1)[1:] / areas
    return np.reshape(boxes, (-1, 4)).astype(float), (seen < _LEAST_SEEN).tolist()


def _layer(
    rng: Generator, side: int, radius: float, elongation: float, cover: float
) -> tuple[list[complex], list[float], list[complex]]:
    """The centres, radii and directions of eggs that have pushed each other apart."""
    reach = side + 2 * radius
    count = 1 + round(cover / elongation**0.2 * reach**2 / np.pi / radius**2)
    radii = radius * rng.lognormal(0, log_uniform(rng, 0.02, 0.22), count).clip(0.55, 1.6)
    centres = rng.uniform(0, reach, (count, 2)) @ np.array([1, 1j])
    axes = np.exp(2j * np.pi * rng.random(count))
    # For pushing, a long egg is a row of beads.
    beads = max(1, round(1.3 * elongation))
    egg = np.repeat(np.arange(count), beads)
    widths = radii[egg] / elongation**0.5
    along = np.tile(np.linspace(-1, 1, beads), count) * widths * (elongation - 1) * (beads > 1)
    widths *= rng.uniform(0.9, 1.04)
    for _ in range(25):
        places = centres[egg] + along * axes[egg]
        tree = KDTree(np.column_stack([places.real, places.imag]))
        pairs = tree.query_pairs(2 * widths.max(), output_type="ndarray")
        one, other = np.vstack([pairs, pairs[:, ::-1]]).T
        gaps = places[one] - places[other] + 1e-6
        push = gaps * ((widths[one] + widths[other]) / np.abs(gaps) - 1).clip(0)
        push *= 0.45 / beads**0.7 * (egg[one] != egg[other])
        np.add.at(centres, egg[one], push)
        twist = (push / axes[egg[one]]).imag * along[one] / radius**2
        axes *= np.exp(1j * np.bincount(egg[one], twist, count))
    centres -= radius * (1 + 1j)
    columns, rows = (each.astype(int).clip(0, side - 1) for each in (centres.real, centres.imag))
    kept = mottle(rng, side, 7 * radius)[rows, columns] > rng.uniform(-2, 0.7)
    return centres[kept].tolist(), radii[kept].tolist(), axes[kept].tolist()


def _add_egg(
    scene: Array, rng: Generator, clutch: Clutch, centre: complex, radius: float, axis: complex
) -> tuple[tuple[slice, slice], Array]:
    """Returns its rows and columns, and which of those pixels it covers."""
    stretch = (clutch.elongation * rng.uniform(0.95, 1.08)) ** 0.5
    where, offsets = window(scene, centre, radius * (stretch + 0.25) + 1)
    if min(offsets.shape) <= _SLIVER:
        return where, np.zeros((1, 1), bool)
    pixels, upright = scene[where], offsets / radius
    turned = upright / axis
    z = turned.real / stretch + 1j * stretch * turned.imag * (
        1 + clutch.taper * turned.real / stretch
    )
    waves = np.cos(int(rng.integers(3, 7)) * np.angle(z) + rng.uniform(0, 7))
    distance = np.abs(z) * (1 + clutch.dents * rng.random() * waves)
    blur = radius * clutch.depth * rng.random() ** 2
    soft = (0.7 + blur) / radius

    odd = rng.random() < clutch.odd_share
    colour = (clutch.odd_colour if odd else clutch.colour) * rng.lognormal(0, clutch.variety)
    colour = (colour * rng.lognormal(0, clutch.variety / 2, 3)).astype(np.float32)
    within = (z - (1 - clutch.yolk) * rng.uniform(0, 0.8) * direction(rng)) / clutch.yolk
    depth = np.abs(within) if clutch.yolk < 1 else distance
    grain = mottle(rng, max(z.shape), radius * log_uniform(rng, 0.1, 0.9))
    shade = 1 + clutch.rim * np.minimum(depth, 1) ** rng.uniform(2, 6)
    shade += 0.5 * (upright * clutch.light).real + clutch.grain * grain[: len(z), : z.shape[1]]
    # An egg is a lens, which blurs what lies behind it.
    egg: Array = cv2.blur(pixels, (1 + 2 * int(radius * rng.uniform(0, 0.3)),) * 2)
    cover = np.maximum(ramp(depth, 1 + soft, 1 - soft), clutch.clear_space)
    paint(egg, cover * (0.95 if odd else clutch.opacity), shade[..., None] * colour)
    _add_contents(egg, rng, clutch, within, colour, soft)

    edge = ramp(distance, 1 - clutch.shell_width - 2 * soft, 1 - clutch.shell_width)
    # A clear shell shows only by being unlike what is behind it.
    bright = clutch.shell > 0 if 0.25 < (behind := pixels.mean()) < 0.7 else behind < 0.5
    paint(egg, edge * float(abs(clutch.shell) * rng.uniform(0.7, 1.1)), float(bright))
    if clutch.gloss:
        lamp = np.abs(upright - clutch.light.conjugate() / stretch)
        lamp = 2 * np.abs(lamp - 0.3) if clutch.ring_light else lamp
        egg += clutch.gloss * ramp(lamp, 0.2, 0.05)[..., None]
    if blur > 0.5:
        egg = cv2.GaussianBlur(egg, (0, 0), blur)
    if clutch.shadow:
        pixels *= 1 - clutch.shadow * ramp(distance, 1.25, 0.9)[..., None]
    paint(pixels, ramp(distance, 1 + soft, 1 - soft), egg)
    return where, distance < 1


def _add_contents(
    egg: Array, rng: Generator, clutch: Clutch, places: Array, colour: Array, soft: float
) -> None:
    """Patches of colour, oil droplets, and an embryo that curls about the yolk of radius 1."""
    for _ in range(rng.poisson(clutch.spots)):
        near = np.abs(places - rng.uniform(0, 0.7) * direction(rng))
        size = log_uniform(rng, 0.07, clutch.spot_size)
        tint = colour * rng.uniform(0.1, 1.6) * rng.lognormal(0, 0.2, 3).astype(np.float32)
        paint(egg, ramp(near, size + soft, size * rng.uniform(0.2, 1)), tint)
    for _ in range(round(clutch.droplets * rng.uniform(0.7, 1.3))):
        size = rng.uniform(0.18, 0.34) / clutch.droplets**0.4
        near = np.abs(np.abs(places - rng.uniform(0, 0.7) * direction(rng)) - size)
        paint(egg, ramp(near, 0.04 + soft, 0) * rng.uniform(0.3, 0.9), float(clutch.shell > 0))
    if clutch.embryo:
        turned, length = places * direction(rng), rng.uniform(1.5, 5.5)
        girth = 0.22 * ramp(np.angle(turned), length - np.pi, -np.pi) ** 0.5
        body = ramp(np.abs(np.abs(turned) - 0.72) - girth, 0, -0.05 - soft)
        paint(egg, clutch.embryo * body, colour * (1.5 if clutch.shell > 0 else 0.45))
        if clutch.embryo > 0.6:
            eyes = np.minimum(*(np.abs(turned + x + 0.15j) for x in (0.55, 0.85)))
            paint(egg, ramp(eyes, 0.1 + soft, 0.07), 0.05)
