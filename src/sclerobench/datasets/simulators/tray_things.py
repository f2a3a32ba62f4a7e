"""What eggs are photographed on and among: surfaces, dishes, rulers, coins, bubbles and dirt.

A scene is a square of float32 RGB from 0 to 1. `radius` is that of its eggs, in pixels. Places are
complex numbers, with the imaginary part down.
"""

from string import ascii_letters, digits

import numpy as np
from numpy.random import Generator

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.noise import log_uniform, ramp


def any_colour(rng: Generator, paleness: float = 1.0) -> Array:
    """Any hue. The higher `paleness`, the nearer to grey it usually is."""
    hsv = np.array([[[rng.uniform(0, 360), rng.random() ** paleness, rng.random()]]], np.float32)
    return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0])


def mottle(rng: Generator, side: int, feature: float) -> Array:
    """Smooth noise with a spread of about 1, and features this many pixels across."""
    cells = 2 + int(side / max(feature, 1))
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def direction(rng: Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def window(scene: Array, centre: complex, reach: float) -> tuple[tuple[slice, slice], Array]:
    """The rows and columns within reach of a place, and each pixel's offset from that place."""
    rows, columns = (
        slice(*(min(max(0, int(end)), len(scene)) for end in (x - reach, x + reach + 1)))
        for x in (centre.imag, centre.real)
    )
    y, x = (np.arange(each.start, each.stop, dtype=np.float32) for each in (rows, columns))
    return (rows, columns), x + 1j * y[:, None] - complex(centre - 0.5 - 0.5j)


def paint(pixels: Array, cover: Array, colour: Array | float) -> None:
    pixels += cover[..., None] * (colour - pixels)


def tray(rng: Generator, side: int, radius: float, *, littered: bool) -> Array:
    """One to three surfaces that meet along straight or round edges, with things lying on them."""
    scene = _surface(rng, side, radius)
    if littered:
        scene = _littered(scene, rng, radius)
    for _ in range(rng.choice(3, p=[0.5, 0.35, 0.15])):
        region = np.zeros((side, side), np.uint8)
        centre, sides = rng.uniform(0, side, 2).tolist(), rng.uniform(0.3, 2, 2) * side
        if rng.random() < 0.3:
            cv2.ellipse(region, (centre, (sides + 8 * radius).tolist(), 0), (1,), cv2.FILLED)
        else:
            corners = cv2.boxPoints((centre, sides.tolist(), _angle(rng)))
            cv2.fillConvexPoly(region, corners.astype(np.int32), (1,))
        if rng.random() < 0.4:
            corner = 2 + int(radius * rng.uniform(0.5, 3))
            region = (cv2.blur(255 * region, (corner, corner)) > 127).astype(np.uint8)
        cv2.copyTo(_surface(rng, side, radius), region, scene)
    for _ in range(rng.poisson(rng.choice([0.5, 3, 5]))):
        _THINGS[rng.integers(len(_THINGS))](scene, rng, _somewhere(rng, side), radius)
    return scene


def add_foreground(scene: Array, rng: Generator, radius: float) -> None:
    """What may lie over the eggs without hiding them."""
    for _ in range(rng.poisson(0.5)):
        thing = (_glare, _glare, _specks, _hair)[rng.integers(4)]
        thing(scene, rng, _somewhere(rng, len(scene)), radius)


def _somewhere(rng: Generator, side: int) -> complex:
    return complex(*rng.uniform(0, side, 2))


def _points(places: Array) -> Array:
    return np.stack([places.real, places.imag], axis=-1).astype(np.int32)


def _scatter(rng: Generator, count: int | np.integer) -> Array:
    return np.asarray(rng.standard_normal((int(count), 2)) @ np.array([1, 1j]))


def _angle(rng: Generator) -> float:
    """In degrees. What people make usually lies square to the camera."""
    return rng.normal(90 * rng.integers(2), 3) if rng.random() < 0.6 else rng.uniform(0, 180)


def _surface(rng: Generator, side: int, radius: float) -> Array:
    """Plain, mottled, or a mesh; often the white of a light table or the black of a dark field."""
    brightness = (rng.uniform(0.8, 1.1), rng.uniform(0, 0.12), None)[rng.choice([0, 1, 2, 2])]
    colour = any_colour(rng, 2) if brightness is None else brightness + rng.normal(0, 0.02, 3)
    shade = np.ones((side, side), np.float32)
    for _ in range(rng.poisson(0.9)):
        pattern = mottle(rng, side, log_uniform(rng, 1.5, 60))
        # Folded, it looks like ripples or cells; cut off, like stains or gravel.
        pattern = (pattern, pattern, np.abs(pattern), np.tanh(4 * pattern))[rng.integers(4)]
        shade *= 1 + log_uniform(rng, 0.02, 0.3) * pattern
    surface = cv2.merge([shade * float(each) for each in colour])
    if rng.random() < 0.35:
        period, thread = max(3, radius * log_uniform(rng, 0.25, 5)), log_uniform(rng, 0.04, 0.45)
        places = window(surface, 0, side)[1] * complex(np.exp(1j * np.radians(_angle(rng))))
        x, y = (
            np.abs(each - np.rint(each)) for each in (places.real / period, places.imag / period)
        )
        # A woven net's holes have round corners.
        rounded = 0.5 - np.sqrt(np.hypot(np.square(0.5 - x), np.square(0.5 - y)))
        nearest = (np.minimum(x, y), rounded, x)[rng.choice(3, p=[0.6, 0.25, 0.15])]
        threads = ramp(nearest, thread / 2 + 0.6 / period, thread / 2 - 0.6 / period)
        paint(surface, threads, any_colour(rng, 3) ** 2)
    return surface


def _littered(surface: Array, rng: Generator, radius: float) -> Array:
    """Under gravel, weed or tissue: many blobs of an egg's size, but none with its smooth rim."""
    side, size, spread = len(surface), radius * log_uniform(rng, 0.4, 2.2), rng.uniform(0.1, 0.8)
    stretch = rng.uniform(1, 1.3) if rng.random() < 0.6 else rng.uniform(1.3, 4)
    count = 1 + int(log_uniform(rng, 0.15, 2) * (side / size) ** 2 / np.exp(2 * spread**2))
    corners = int(rng.integers(4, 8))
    turns = np.arange(corners) + rng.uniform(-0.45, 0.45, (count, corners))
    shapes = np.exp(2j * np.pi * turns / corners) * rng.uniform(0.6, 1.15, turns.shape)
    shapes = shapes.real * stretch + 1j * shapes.imag / stretch
    headings = rng.normal(rng.uniform(0, 7), rng.choice([0.3, 9, 9]), (count, 1))
    sizes = size * rng.lognormal(0, spread, (count, 1))
    shapes *= sizes * np.exp(1j * headings)
    centres = rng.uniform(0, side, (count, 2)) @ np.array([[1], [1j]])
    variety = log_uniform(rng, 0.05, 0.5)
    colours = (0.1 + 0.8 * any_colour(rng, 2)) * rng.lognormal(0, variety, (count, 1))
    colours *= rng.lognormal(0, variety * rng.random() ** 3, (count, 3))
    light, edge = rng.uniform(0, 0.3) * direction(rng) * sizes, log_uniform(rng, 0.2, 1.5)
    pieces = _points(centres + shapes)
    shadows = _points(centres + shapes * rng.uniform(1, 1.25) - light)
    facets = _points(centres + shapes * rng.uniform(0, 0.8, turns.shape) + light)
    for colour, *outlines in zip(colours, shadows, pieces, facets, strict=True):
        for outline, shade in zip(outlines, (edge, 1, 1 + variety * rng.normal()), strict=True):
            cv2.fillPoly(surface, [outline], (colour * shade).tolist())
    bends = [mottle(rng, side, size * rng.uniform(0.6, 2)) for _ in "xy"]
    places = np.indices((side, side))[::-1] + size * rng.uniform(0, 0.3) * np.array(bends)
    across, down = places.astype(np.float32)
    bent = cv2.remap(surface, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    grain = sum(mottle(rng, side, feature) for feature in (2, size / 2, 2 * size))
    return np.asarray(bent * (1 + log_uniform(rng, 0.02, 0.15) * np.asarray(grain)[..., None]))


def _colour_chart(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    angle, shape = _angle(rng), radius * log_uniform(rng, 0.8, 8) * rng.uniform(0.7, 1.2, 2)
    for row, column in np.ndindex(*rng.integers(1, 5, 2)):
        step = complex(*(1.25 * shape * (column, row))) * np.exp(1j * np.radians(angle))
        corners = cv2.boxPoints(([(place + step).real, (place + step).imag], shape.tolist(), angle))
        cv2.fillConvexPoly(scene, corners.astype(np.int32), any_colour(rng).tolist())


def _ink(rng: Generator, side: int, place: complex, height: float) -> Array:
    """A word, from 0 to 1. Round letters are the ones that look like eggs, so are common."""
    ink = np.zeros((side, side), np.uint8)
    text = "".join(rng.choice([*ascii_letters, *digits, *"0O689o" * 4], rng.integers(2, 10)))
    origin, weight = (int(place.real - side / 4), int(place.imag)), 1 + int(height / 12)
    cv2.putText(ink, text, origin, int(rng.integers(5)), height / 22, (255,), weight)
    return np.rot90(ink, int(rng.integers(4))) / np.float32(255)


def _lettering(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    paint(
        scene, _ink(rng, len(scene), place, radius * log_uniform(rng, 0.6, 6)), any_colour(rng, 2)
    )


def _ruler(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    along, step = np.exp(1j * np.radians(_angle(rng))), max(3, radius * log_uniform(rng, 0.3, 3))
    corners = place + along * step * np.array([-99, 99, 99 + 8j, -99 + 8j])
    body = any_colour(rng, 3) ** 0.4
    cv2.fillConvexPoly(scene, _points(corners), body.tolist())
    marks = np.arange(-60, 60)
    ticks = place + along * step * np.column_stack([marks, marks + 2j + 2j * (marks % 5 == 0)])
    cv2.polylines(scene, list(_points(ticks)), False, (0.2 * body).tolist(), 1 + int(step / 5))


def _hair(scene: Array, rng: Generator, place: complex, radius: float, width: float = 0.1) -> None:
    turns = rng.normal(rng.normal(0, 0.15), rng.uniform(0, 0.4), rng.integers(4, 30)).cumsum()
    path = place + (0.5 * radius * direction(rng) * np.exp(1j * turns)).cumsum()
    weight = 1 + int(radius * width * rng.random())
    cv2.polylines(scene, [_points(path)], False, any_colour(rng, 2).tolist(), weight)


def _worm(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    _hair(scene, rng, place, radius, width=0.8)


def _specks(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    colour = any_colour(rng, 2).tolist()
    for speck in place + len(scene) / 3 * _scatter(rng, rng.integers(1, 40)):
        corners = speck + 0.12 * radius * rng.random() * _scatter(rng, 4)
        cv2.fillPoly(scene, [_points(corners)], colour)


def _shard(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    corners = place + radius * log_uniform(rng, 0.4, 4) * _scatter(rng, rng.integers(3, 8))
    cv2.fillPoly(scene, [_points(corners)], any_colour(rng, 2).tolist())


def _debris(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    """Ragged lumps, some of an egg's size."""
    colour = any_colour(rng, 2)
    for centre in place + 4 * radius * _scatter(rng, rng.integers(1, 6)):
        size = radius * log_uniform(rng, 0.3, 2)
        where, offsets = window(scene, centre, 2 * size)
        rough = sum(mottle(rng, int(4 * size) + 3, size / x) / x for x in (1.5, 4))
        depth = np.abs(offsets) / size + 0.5 * np.asarray(rough)[: len(offsets), : offsets.shape[1]]
        paint(scene[where], ramp(depth, 0.9, 0.7) * rng.uniform(0.5, 1), colour)


def _rims(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    """Of a dish, a well or a drop."""
    colour = any_colour(rng, 2).tolist()
    for ring in (
        radius * log_uniform(rng, 2, 14) * rng.uniform(1.03, 1.3, rng.integers(1, 4)).cumprod()
    ):
        weight = 1 + int(ring * rng.uniform(0, 0.08))
        cv2.circle(scene, (int(place.real), int(place.imag)), int(ring), colour, weight)


def _bubbles(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    """Air in water: a clear middle in a broad dark ring, or a bright ring if lit from the side."""
    clear, light = rng.uniform(0.3, 0.8), 0.6 * direction(rng)
    rim = rng.uniform(0, 0.15) if rng.random() < 0.75 else rng.uniform(0.7, 1)
    for centre in place + 3 * radius * _scatter(rng, rng.integers(1, 9)):
        size = radius * log_uniform(rng, 0.15, 1.8)
        where, offsets = window(scene, centre, size + 1)
        distance = np.abs(offsets) / size
        ring = ramp(distance, 1 + 0.7 / size, 1 - 0.7 / size) * ramp(distance, clear, clear + 0.15)
        paint(scene[where], 0.9 * ring, rim)
        paint(scene[where], ramp(np.abs(offsets / size - light), 0.15, 0.05) * rng.random(), 1)


def _glare(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    """A lamp, mirrored in the water."""
    size, turn = radius * log_uniform(rng, 0.3, 4), direction(rng)
    where, offsets = window(scene, place, 2 * size)
    turned = offsets * turn / size
    distance = np.hypot(turned.real / 2, turned.imag / rng.uniform(0.2, 1.5))
    paint(scene[where], ramp(distance, 1, rng.uniform(0, 0.6)) * rng.uniform(0.3, 0.75), 1.1)


def _coin(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    """Flat metal with a raised rim, a ring of lettering and a figure."""
    size = radius * log_uniform(rng, 1.3, 7)
    where, offsets = window(scene, place, size + 1)
    if min(offsets.shape) < 2:
        return
    distance, side = np.abs(offsets) / size, max(offsets.shape)
    figure, letters = (
        mottle(rng, side, size / x)[: len(offsets), : offsets.shape[1]] > 0.3 for x in (4, 12)
    )
    raised = np.select([distance > 0.92, distance > 0.85, distance > 0.62], [1, 0, letters], figure)
    relief = cv2.GaussianBlur(raised.astype(np.float32), (0, 0), 0.4 + size / 80)
    shade = 1 + rng.uniform(0.3, 1.2) * np.gradient(relief, axis=int(rng.integers(2)))
    shade += rng.normal(0, 0.15) * relief + 0.15 * (offsets * direction(rng)).real / size
    metal = rng.uniform(0.25, 0.85) * np.array([1, 0.8, 0.35]) ** rng.uniform(0, 1.3)
    paint(scene[where], ramp(distance, 1 + 0.7 / size, 1 - 0.7 / size), shade[..., None] * metal)


def _distant_dish(scene: Array, rng: Generator, place: complex, radius: float) -> None:
    """A dish or heap of eggs that are too small to see, which must not pass for one large egg."""
    size, grain = radius * log_uniform(rng, 1, 5), radius * rng.uniform(0.04, 0.09)
    centre, eggs = (int(place.real), int(place.imag)), any_colour(rng) ** 0.6
    if rng.random() < 0.7:
        cv2.circle(scene, centre, int(size), (any_colour(rng, 3) ** 0.5).tolist(), cv2.FILLED)
        cv2.circle(scene, centre, int(size), any_colour(rng, 3).tolist(), 1 + int(size / 25))
    places = _scatter(rng, min(500, int(rng.uniform(0.2, 1) * (size / grain) ** 2)))
    places = rng.uniform(0.3, 0.7) * (places + 0.4 * _scatter(rng, 1))
    for point in _points(place + size * places[np.abs(places) < 0.92]).tolist():
        cv2.circle(scene, point, round(grain), (eggs * rng.uniform(0.6, 1.2)).tolist(), cv2.FILLED)


_THINGS = (
    *(_colour_chart, _lettering, _ruler, _hair, _worm, _specks, _shard),
    *(_debris, _rims, _bubbles, _bubbles, _glare, _coin, _distant_dish),
)
