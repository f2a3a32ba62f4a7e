"""An image as described patches of skin, and laying the patches of one image over another's.

Places and directions are complex numbers, x + iy, so multiplying one turns and scales it.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sclerobench.core.arrays import Array, Bools, Ints
from sclerobench.core.opencv import cv2

STRIDE, TERMS, WIDTH = 8, 4, 64
"""The pixels between patches, and the Fourier terms and real numbers of a descriptor."""
SIDE = 224
"""Places are in pixels of the image when it is scaled to this many pixels squared."""
STORED = np.dtype(
    [
        ("descriptor", "i1", WIDTH),
        ("place", "<f2", 2),
        ("frame", "<f2", 2),
        ("weight", "<f2"),
    ]
)
"""An image's features are the bytes of `PATCHES` of these. Spare ones have no weight."""
PATCHES, COHORT = 1000, 8
"""The patches kept of an image, and the training images whose features a checkpoint keeps."""
LEVELS = 200
"""A stored descriptor is the unit vector times this."""

_SIDES = (95, 135, 190, 270, 380)
_MOST_ZOOM = 2
_LOG = np.log(np.arange(256, dtype=np.float32) + 16)
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]])
_NOISE = np.array([0.012, 0.008, 0.012], dtype=np.float32)
_HYPOTHESES = 32
_SMOOTHING_PX = 20


def sides_for(image: Array) -> tuple[int, ...]:
    """Three sizes to describe an image at, each as the side of a square with its area.

    A small image gets small ones, since enlarging it much would show only its noise.
    """
    most = _MOST_ZOOM * np.sqrt(image.shape[0] * image.shape[1])
    return _SIDES[: max(3, sum(side <= most for side in _SIDES))][-3:]


def local_contrast(image: Array) -> Array:
    """Lightness and two hues of 8-bit RGB, each against its surroundings, which undoes light."""
    channels = cv2.transform(cv2.LUT(image, _LOG), _OPPONENTS)
    detail = channels - _smoothed(channels, 13)
    contrast: Array = 0.7 * detail / (_smoothed(np.abs(detail), 17) + _NOISE)
    return contrast


def _smoothed(maps: Array, width: int) -> Array:
    return cv2.blur(cv2.blur(maps, (width, width)), (width, width))


class Fit(NamedTuple):
    """For each patch of one image: the place of its match in another, and how alike they are."""

    place: Array
    likeness: Array


class Patches:
    def __init__(self, stored: Array) -> None:
        self.descriptor: Array = stored["descriptor"] * np.float32(1 / LEVELS)
        """Each as seen along the patch's own direction."""
        self.place, self.frame = as_complex(stored["place"]), as_complex(stored["frame"])
        """The frame has the patch's direction, and a length in proportion to its size."""
        self.weight: Array = stored["weight"].astype(np.float32)
        """The chance that it can be found again. The highest come first."""

    @classmethod
    def of(cls, features: Array) -> Self:
        stored = np.ascontiguousarray(features).view(STORED)
        return cls(stored[stored["weight"] > 0])

    def __len__(self) -> int:
        return len(self.weight)

    def fit(self, other: Self, usual: Array) -> Fit:
        """Find the turn and stretch between two images, then the bend, then each patch's match.

        `usual` is the likeness that each patch reaches by chance.
        """
        if min(len(self), len(other)) < 2:
            return Fit(self.place, np.zeros(len(self), np.float32))
        expected, turn = self._pose(other, usual)
        ours, theirs, size = self._turned(turn), other._turned(1), np.abs(self.frame)
        rough = _best_near(ours[::2], expected[::2], theirs, other.place, 29 * size[::2])
        shift, trust = rough.place - expected[::2], self._trust(rough.likeness, usual, np.s_[::2])
        bend = self._spread(shift, trust / (1 + _squared(shift) / 200))
        bend = self._spread(shift, trust / (1 + _squared(shift - bend[::2]) / 36))
        return _best_near(ours, expected + bend, theirs, other.place, 12 * size)

    def _pose(self, other: Self, usual: Array) -> tuple[Array, complex]:
        """Where an affine map puts each patch, and the map's turn. The surest half find it."""
        surest = np.s_[: len(self) // 2]
        likeness, match = _best(self.descriptor[surest], other.descriptor)
        trust, place = self._trust(likeness, usual, surest), self.place[surest]
        target, turn = other.place[match], other.frame[match] / self.frame[surest]
        agreed = consensus(place, target, turn, trust)
        for _ in range(2):
            start = np.average(turn, weights=trust * agreed + 1e-9)
            expected, mean_turn = affine(place, target, trust * agreed, start, self.place)
            agreed = (np.abs(expected[surest] - target) < 16) & (np.abs(turn / mean_turn - 1) < 1)
        return expected, mean_turn

    def _trust(self, likeness: Array, usual: Array, rows: slice) -> Array:
        trust: Array = np.exp(10 * np.minimum(likeness - usual[rows], 0.2)) * self.weight[rows]
        return trust

    def _turned(self, turn: complex) -> Array:
        """The descriptors as seen along the image's axes, once the image is turned by `turn`."""
        unit = self.frame * np.complex64(turn)
        unit /= np.abs(unit)
        powers = np.column_stack([np.ones_like(unit), unit, unit * unit, unit * unit * unit])
        terms = self.descriptor.view(np.complex64).reshape(len(self), TERMS, -1)
        turned: Array = (terms * powers[..., None]).reshape(len(self), -1).view(np.float32)
        return turned

    def _spread(self, shift: Array, trust: Array) -> Array:
        """For every patch, the weighted mean of the shifts of every second patch near it."""
        sums = self._nearness @ np.column_stack([shift.real * trust, shift.imag * trust, trust])
        spread: Array = (sums[:, 0] + 1j * sums[:, 1]) / (sums[:, 2] + 0.15)
        return spread

    @cached_property
    def _nearness(self) -> Array:
        # Past this limit the exponential is denormal, which is very slow to multiply.
        distance = _squared(self.place[:, None] - self.place[::2]) / (2 * _SMOOTHING_PX**2)
        nearness: Array = np.exp(-np.minimum(distance, 30))
        return nearness


def consensus(place: Array, target: Array, turn: Array, trust: Array) -> Bools:
    """The weightiest set of matches that agree. One match implies a shift, a turn and a scale."""
    lead = np.argsort(-trust)[:_HYPOTHESES, None]
    offset = place - place[lead]
    error = _squared(target - target[lead] - turn[lead] * offset)
    # An error in the turn grows with the distance from the leading match.
    agree = error < 100 + 0.09 * _squared(offset)
    agree &= _squared(turn - turn[lead]) < 0.4 * _squared(turn[lead])
    agreed: Bools = agree[np.argmax(agree @ trust)]
    return agreed


def affine(
    place: Array, target: Array, trust: Array, turn: complex, wanted: Array
) -> tuple[Array, complex]:
    """The places `wanted` under the least-squares affine map, and that map's turn.

    Where the matches are too close together to tell, the map stays near the plain `turn`.
    """
    share = (trust + 1e-9) / (trust + 1e-9).sum()
    origin, destination = share @ place, share @ target
    x, y = place - origin, target - destination
    spread, skew = share @ _squared(x), share @ (x * x)
    straight, mirrored = np.linalg.solve(
        [[spread + 50, np.conj(skew)], [skew, spread + 200]],
        [share @ (y * x.conj()) + 50 * turn, share @ (y * x)],
    )
    moved = straight * (wanted - origin) + mirrored * (wanted - origin).conj() + destination
    return moved.astype(np.complex64), complex(straight) or 1


def as_complex(pairs: Array) -> Array:
    return pairs.astype(np.float32).view(np.complex64)[..., 0]


def _best(ours: Array, theirs: Array) -> tuple[Array, Ints]:
    likeness = ours @ theirs.T
    match = likeness.argmax(axis=1)
    return likeness[np.arange(len(match)), match], match


def _best_near(ours: Array, expected: Array, theirs: Array, place: Array, radius: Array) -> Fit:
    """A match loses 0.1 at `radius` pixels from its expected place, and more further off."""
    cost = 0.1 / radius**2
    # The squared distance is a dot product too, so one matrix product does it all.
    likeness, match = _best(
        np.column_stack([ours, 2 * cost * expected.real, 2 * cost * expected.imag, cost]),
        np.column_stack([theirs, place.real, place.imag, -_squared(place)]),
    )
    return Fit(place[match], likeness - cost * _squared(expected))


def _squared(numbers: Array) -> Array:
    squared: Array = numbers.real**2 + numbers.imag**2
    return squared
