"""Density from grey values, through standards that were scanned with the colony."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from sclerobench.core.errors import InputError

_DENSEST = 4.0
"""In g/cm3. Solid aragonite is 2.94, so more than this is in another unit."""
_OVERREACH = 0.25


class DensityCurve(msgspec.Struct, frozen=True):
    """A quadratic in the grey value, or a straight line where there are two standards."""

    coefficients: tuple[float, ...]
    darkest: float
    brightest: float

    @classmethod
    def fit(
        cls, greys: Sequence[float], densities: Sequence[float], source: Path
    ) -> "DensityCurve":
        levels = len(set(greys))
        if levels < 2:
            raise InputError(f"{source}: a calibration needs two standards or more.")
        if not all(0 <= density <= _DENSEST for density in densities):
            raise InputError(f"{source}: densities must be in g/cm3, from 0 to {_DENSEST:g}.")
        coefficients = np.polyfit(greys, densities, min(levels - 1, 2))
        slopes = np.polyval(np.polyder(coefficients), [min(greys), max(greys)])
        if slopes[0] * slopes[1] <= 0:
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
