"""Density from grey values, through standards that were scanned with the colony."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError

_DENSEST = 4.0
"""In g/cm3. Solid aragonite is 2.94, so more than this is in another unit."""
_OVERREACH = 0.25
_TOLERATED, _NEVER_TOLERATED = 0.035, 0.1
"""In g/cm3: how far a standard may lie off the curve, and how far even where all are noisy."""
_TIMES_THE_NOISE = 6
_DEEPEST_BEND = 0.1
"""Of three standards, how far the middle one may lie off the line, as a share of their range."""


class OffCurve(msgspec.Struct, frozen=True):
    """A standard that the others contradict, so that no density can be given."""

    grey: float
    density: float
    expected: float

    def __str__(self) -> str:
        return (
            f"The standard with grey {self.grey:.10g} and density {self.density:g} is off the "
            f"curve of the others, which gives {self.expected:.3f} there."
        )


class DensityCurve(msgspec.Struct, frozen=True):
    """A quadratic in the grey value, or a straight line where there are two standards."""

    coefficients: tuple[float, ...]
    darkest: float
    brightest: float

    @classmethod
    def fit(
        cls, greys: Sequence[float], densities: Sequence[float], source: Path
    ) -> "DensityCurve | OffCurve":
        levels = len(set(greys))
        if levels < 2:
            raise InputError(f"{source}: a calibration needs two standards or more.")
        if not all(0 <= density <= _DENSEST for density in densities):
            raise InputError(f"{source}: densities must be in g/cm3, from 0 to {_DENSEST:g}.")
        coefficients = np.polyfit(greys, densities, min(levels - 1, 2))
        slopes = np.polyval(np.polyder(coefficients), [min(greys), max(greys)])
        turns = slopes[0] * slopes[1] <= 0
        if levels > 3 and (outlier := _outlier(np.array(greys), np.array(densities), turns)):
            return outlier
        off_line = np.polyval(np.polyfit(greys, densities, 1), greys) - densities
        bent = levels == 3 and np.ptp(off_line) > _DEEPEST_BEND * np.ptp(densities)
        if turns or bent:
            raise InputError(
                f"{source}: density does not follow grey steadily. Look for a mistyped standard."
            )
        return cls(tuple(coefficients.tolist()), min(greys), max(greys))

    def density(self, grey: float) -> float | None:
        """In g/cm3. None far outside the standards, as with an image at another bit depth."""
        margin = _OVERREACH * (self.brightest - self.darkest)
        if not self.darkest - margin <= grey <= self.brightest + margin:
            return None
        return float(np.polyval(self.coefficients, grey))


def _outlier(greys: Floats, densities: Floats, turns: bool) -> OffCurve | None:
    """Leave each standard out in turn: without a mistyped one, the rest fit far better."""

    def fit(kept: Floats, degree: int) -> tuple[np.polynomial.Polynomial, float]:
        rows = kept.astype(bool)
        curve = np.polynomial.Polynomial.fit(greys[rows], densities[rows], degree)
        return curve, float(np.sum((curve(greys[rows]) - densities[rows]) ** 2))

    count = len(greys)
    # Three points lie on some parabola, so among four standards the others must form a line.
    degree = 2 if len(set(greys)) > 4 else 1
    fits = [fit(kept, degree) for kept in 1 - np.eye(count)]
    worst = min(range(count), key=lambda index: fits[index][1])
    curve, rest = fits[worst]
    departure = np.sqrt(max(fit(np.ones(count), 2)[1] - rest, 0))
    noise = np.sqrt(rest / (count - degree - 2))
    if turns:
        # A grey with a digit too many bends the whole curve to itself, and so lies on it.
        departure = abs(curve(greys[worst]) - densities[worst])
    if departure < np.clip(_TIMES_THE_NOISE * noise, _TOLERATED, _NEVER_TOLERATED):
        return None
    return OffCurve(float(greys[worst]), float(densities[worst]), float(curve(greys[worst])))
