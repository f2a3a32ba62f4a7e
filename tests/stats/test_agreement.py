import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from sclerobench.stats import agreement as ages
from sclerobench.stats import agreement as classes
from sclerobench.stats import agreement as measurements
from sclerobench.stats.agreement import BiasTest, Items

SEEDS = st.integers(0, 2**32 - 1)


def read_ages(seed, items=40, readers=2):
    random = np.random.default_rng(seed)
    truth = random.integers(1, 6, (items, 1))
    return (truth + random.integers(-1, 2, (items, readers))).astype(float)


def measure(seed, items=12, readers=2):
    random = np.random.default_rng(seed)
    return random.normal(5, 2, (items, 1)) + random.normal(0.2, 0.5, (items, readers))


@given(SEEDS)
def test_cohens_kappa_and_its_interval_match_scikit_learn_run_without_each_specimen(seed):
    readings, fish = read_ages(seed, 24), np.arange(24) // 3
    without = [cohen_kappa_score(*readings[fish != each].T) for each in range(8)]
    value = cohen_kappa_score(*readings.T)
    reach = stats.t.ppf(0.975, 7) * np.sqrt(7 * np.var(without))

    kappa = classes.class_agreement(Items.of(readings, fish.astype(str)))["cohen_kappa"]

    assert kappa.value == pytest.approx(value)
    assert (kappa.low, kappa.high) == pytest.approx((max(-1, value - reach), min(1, value + reach)))


def test_fleiss_kappa_with_missing_readings_is_the_value_worked_by_hand():
    # Pairs agree in 1, 1/3 and 0 of cases; class 0 has shares 1, 2/3 and 1/2. Row 4 is unusable.
    readings = np.array([[0, 0, np.nan], [0, 0, 1], [np.nan, 0, 1], [1, np.nan, np.nan]])
    chance = (13 / 18) ** 2 + (5 / 18) ** 2

    found = classes.class_agreement(Items.of(readings))

    assert found["fleiss_kappa"].value == pytest.approx((4 / 9 - chance) / (1 - chance))
    assert found["pairwise_agreement"].value == pytest.approx(4 / 9)
    assert found["agreement"].value == pytest.approx(1 / 3)


def test_kappa_is_undefined_with_one_class_and_claims_no_certainty_when_perfect():
    one_class = classes.class_agreement(Items.of(np.zeros((30, 3))))
    perfect = classes.class_agreement(Items.of(np.tile([[0.0, 0], [1, 1]], (5, 1))))

    assert one_class["fleiss_kappa"].value is None
    assert (perfect["cohen_kappa"].value, perfect["cohen_kappa"].low) == (1, None)
    assert perfect["agreement"].low == pytest.approx(
        stats.binomtest(10, 10).proportion_ci(method="wilson").low
    )


@given(SEEDS)
def test_cross_table_matches_scikit_learn(seed):
    first, second = read_ages(seed).T
    assert np.array_equal(classes.cross_table(first, second)[1], confusion_matrix(first, second))


@given(SEEDS)
def test_ape_and_acv_follow_their_definitions_with_readings_missing(seed):
    readings = read_ages(seed, readers=3) + 1
    readings[::4, 1] = np.nan
    rows = [row[np.isfinite(row)] for row in readings]

    found = ages.age_precision(Items.of(readings))

    assert found["acv"].value == pytest.approx(
        100 * np.mean([stats.variation(row, ddof=1) for row in rows])
    )
    assert found["ape"].value == pytest.approx(
        100 * np.mean([np.abs(row / row.mean() - 1).mean() for row in rows])
    )


@given(SEEDS)
def test_bowkers_test_is_the_sum_over_mirrored_cells(seed):
    readings = read_ages(seed)
    table = confusion_matrix(*readings.T)
    above, below = (each[np.triu_indices(len(table), 1)] for each in (table, table.T))
    used = above + below > 0
    statistic = ((above - below)[used] ** 2 / (above + below)[used]).sum()

    test = ages.symmetry_tests(Items.of(readings))["bowker"]

    assert (test.statistic, test.df) == (pytest.approx(statistic), used.sum())
    assert test.p == pytest.approx(stats.chi2.sf(statistic, used.sum()))


@given(SEEDS)
def test_repeating_each_fish_adds_no_evidence_of_bias(seed):
    readings = read_ages(seed)
    once = Items.of(readings)
    thrice = Items.of(readings.repeat(3, axis=0), np.arange(40).repeat(3).astype(str))

    for name, test in ages.symmetry_tests(thrice).items():
        assert test.p == pytest.approx(ages.symmetry_tests(once)[name].p)
    assert measurements.paired_t(thrice).p == pytest.approx(measurements.paired_t(once).p)


def test_readers_who_never_differ_leave_the_tests_undefined():
    same = np.arange(10.0).repeat(2).reshape(10, 2)

    assert set(ages.symmetry_tests(Items.of(same)).values()) == {BiasTest()}
    assert measurements.paired_t(Items.of(same / 3 + [0, 0.1])) == BiasTest()


@given(SEEDS, st.sampled_from([0, 1e6]))
def test_measurements_match_scipy_whatever_their_offset(seed, offset):
    first, second = (measure(seed) + offset).T
    items, oracle = Items.of(np.column_stack([first, second])), stats.ttest_rel(second, first)

    test = measurements.paired_t(items)
    difference = measurements.mean_difference(items)
    limit = measurements.limits_of_agreement(items)["upper_limit"]

    assert (test.statistic, test.df, test.p) == pytest.approx((oracle[0], 11, oracle[1]))
    assert (difference.low, difference.high) == pytest.approx(tuple(oracle.confidence_interval()))
    assert limit.value == pytest.approx(difference.value + 1.96 * stats.tstd(second - first))
    assert measurements.r_squared(items).value == pytest.approx(
        stats.linregress(first, second).rvalue ** 2
    )


def test_a_reader_who_never_varies_has_no_r2():
    readings = np.column_stack([np.full(9, 0.1), np.arange(9.0)])
    assert measurements.r_squared(Items.of(readings)).value is None


def test_icc_is_that_of_shrout_and_fleiss_1979():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    icc = measurements.intraclass_correlation(Items.of(np.array(ratings, dtype=float)))
    assert icc.value == pytest.approx(0.29, abs=0.005)


def test_the_interval_of_r2_covers_with_nine_items():
    truth = (4 / 4.25) ** 2
    found = [measurements.r_squared(Items.of(measure(seed, 9))) for seed in range(600)]
    assert 0.92 <= np.mean([each.low <= truth <= each.high for each in found]) <= 0.98
