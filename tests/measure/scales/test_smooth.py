"""The hierarchical smooth, and the rule that reads winters in it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sclerobench.measure.scales.annuli import smooth_spacings
from sclerobench.measure.scales.reading import Line, Transect
from sclerobench.stats.gam import hierarchical_smooth
from sclerobench.tasks.series.annotations import Circuli
from sclerobench.zoo.backends.dips import Dips

INDEX = np.arange(180)
GROUP, X = INDEX % 3, (INDEX + 0.5) / 180
GRID = np.array([0.05, 0.3, 0.5, 0.72, 0.95])


def test_the_fit_and_its_errors_are_those_of_mgcv():
    """The values are printed by scripts/smooth_in_mgcv.R, with mgcv 1.9.4."""
    departure = np.take([0, 0.3, -0.2], GROUP) + np.take([0.2, -0.3, 0.1], GROUP) * X
    y = 0.4 * np.sin(17 * X) + departure + 0.15 * np.sin(INDEX**2)
    curve = hierarchical_smooth(X, y, GROUP, GRID, robust=False)
    assert curve.fit == pytest.approx([0.29628, -0.29772, 0.35493, -0.12197, -0.16595], abs=2e-5)
    assert curve.error == pytest.approx([0.03359, 0.03239, 0.03224, 0.03225, 0.03359], abs=2e-5)


def test_the_band_covers_the_true_curve_despite_missed_rings():
    rng, grid, covered = np.random.default_rng(0), np.linspace(0.02, 0.98, 50), []
    for _ in range(60):
        noise = rng.normal(0, 0.15, len(X)) + np.log(2) * (rng.random(len(X)) < 0.04)
        curve = hierarchical_smooth(X, 0.4 * np.sin(17 * X) + noise, GROUP, grid)
        covered.append(np.abs(curve.fit - 0.4 * np.sin(17 * grid)) < 1.96 * curve.error)
    assert 0.93 < np.mean(covered) < 0.98


@settings(max_examples=15)
@given(winters=st.integers(0, 4), river=st.sampled_from([0, 20]), seed=st.integers(0, 99))
def test_each_winter_at_sea_is_one_annulus(winters, river, seed):
    number = np.arange(25 * winters + 15 + 15 * (winters == 0))
    bands = sum(np.exp(-(((number - 25 * year) / 4) ** 2)) for year in range(1, winters + 1))
    spacings = np.concatenate([np.full(river, 6.0), 22 * (1 - 0.45 * bands) * np.ones(len(number))])
    at = 30 + np.cumsum(spacings * np.random.default_rng(seed).lognormal(0, 0.03, len(spacings)))
    (ageing,) = Dips().predict([Circuli(at)])
    assert ageing.annuli == pytest.approx(at[river + 25 :: 25][:winters], abs=0.03 * at[-1])
    assert (ageing.first_marine is None) == (river == 0)


def test_even_rings_are_smooth_and_too_few_have_no_smooth():
    boxes = [(10.0 * ring, 0, 10.0 * ring + 4, 9) for ring in range(1, 40)]
    line = Line("0", (0, 0), 0, 9, 400)
    assert set(smooth_spacings([Transect(line, boxes, None, 400)] * 2).fit) == {1.0}
    assert (
        smooth_spacings([Transect(line, boxes[:5], None, 400), Transect(line, [], [], 9)]) is None
    )
