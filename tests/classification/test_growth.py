"""Growth read from the waves of a scale's rings, against rings whose places are known."""

import numpy as np
import pytest

from sclerobench.datasets.simulators.origins import growth_of
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.zoo.backends.spacings import FEATURES, growth_features
from sclerobench.zoo.rings.scales import find_scales
from sclerobench.zoo.rings.spectrum import PLACES, ring_waves

USUAL = 1 / 60


def spacing_at(share, winter):
    """As a share of the radius: half as wide inside 0.3, and with a winter at 0.7."""
    dip = 1 - winter * np.exp(-(((share - 0.7) / 0.07) ** 2))
    return USUAL * np.where(share < 0.3, 0.5, 1) * dip


def rings(radius, winter=0.4):
    shares = np.linspace(0, 1, 4001)
    turns = np.cumsum(1 / spacing_at(shares, winter)) / len(shares)
    share = np.hypot(*np.mgrid[: 2.4 * radius, : 2.4 * radius] - 1.2 * radius) / radius
    ridges = (1 + np.cos(2 * np.pi * np.interp(share, shares, turns))) ** 2 * (share < 1)
    noise = np.random.default_rng(0).normal(0, 6, share.shape)
    return (190 - 25 * ridges + noise).astype(np.uint8)


@pytest.mark.parametrize("radius", [420, 1600])
def test_the_spacings_are_the_drawn_ones_at_any_magnification(radius):
    image = rings(radius)
    found = np.exp(ring_waves(image, find_scales(image)[0]).log_spacing)
    away_from_steps = (PLACES > 0.08) & (abs(PLACES - 0.3) > 0.06) & (PLACES < 0.95)
    assert found[away_from_steps] == pytest.approx(spacing_at(PLACES, 0.4)[away_from_steps], 0.16)
    features = dict(zip(FEATURES, growth_features(image), strict=True))
    assert features["inner_share"] == pytest.approx(0.3, abs=0.04)
    assert features["outer_spacing"] == pytest.approx(USUAL, 0.07)
    assert features["winter_depth"] == pytest.approx(0.4, abs=0.07)


def test_even_growth_has_no_winter():
    assert growth_features(rings(420, winter=0))[FEATURES.index("winter_depth")] < 0.07


def test_simulated_farmed_growth_is_even_and_wild_growth_is_seasonal():
    def winter_depth(life):
        lives = [growth_of(life, np.random.default_rng(seed)) for seed in range(5)]
        scales = (simulate_scale(n, size=(1024, 768), growth=x) for n, x in enumerate(lives))
        measured = [growth_features(each.render()) for each in scales]
        return np.median(measured, axis=0)[FEATURES.index("winter_depth")]

    assert winter_depth("wild") > 1.5 * winter_depth("farmed")
