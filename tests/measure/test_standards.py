"""One mistyped standard is found, and standards that are only noisy or curved pass."""

from pathlib import Path

import numpy as np
import pytest

from sclerobench.core.errors import InputError
from sclerobench.measure.coral.standards import DensityCurve, OffCurve

GREYS = np.linspace(20_000, 50_000, 6)


def true_density(greys):
    return 0.6 + 2.4e-5 * greys + 6e-11 * greys**2


@pytest.mark.parametrize("count", [4, 5, 6])
@pytest.mark.parametrize("slip", [-0.2, 0.2, 0.9])
@pytest.mark.parametrize("place", [1, -2])
def test_a_mistyped_density_is_named(count, slip, place):
    greys = GREYS[:count]
    densities = true_density(greys).round(3)
    densities[place] += slip
    found = DensityCurve.fit(greys.tolist(), densities.tolist(), Path("t.csv"))
    assert isinstance(found, OffCurve)
    assert found.grey == greys[place]
    assert found.expected == pytest.approx(true_density(greys[place]), abs=0.01)


@pytest.mark.parametrize("place", range(6))
@pytest.mark.parametrize("factor", [0.1, 10])
def test_a_mistyped_grey_is_named(place, factor):
    greys = GREYS.copy()
    greys[place] *= factor
    found = DensityCurve.fit(greys.tolist(), true_density(GREYS).tolist(), Path("t.csv"))
    assert isinstance(found, OffCurve)
    assert found.grey == greys[place]


def test_three_standards_cannot_say_which_is_wrong():
    with pytest.raises(InputError, match="mistyped"):
        DensityCurve.fit([20_000, 30_000, 40_000], [1, 1.7, 2], Path("t.csv"))


@pytest.mark.parametrize("count", [3, 4, 5, 6])
def test_noisy_standards_pass(count):
    random, greys = np.random.default_rng(count), GREYS[:count]
    for _ in range(100):
        densities = true_density(greys) + random.uniform(-0.012, 0.012, count)
        curve = DensityCurve.fit(greys.tolist(), densities.tolist(), Path("t.csv"))
        assert curve.density(26_000) == pytest.approx(true_density(26_000), abs=0.02)
