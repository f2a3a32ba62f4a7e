from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from sclerobench import api
from sclerobench.core.errors import InputError
from sclerobench.core.evidence import Estimate, Evidence, Metric
from sclerobench.stats.estimates import Resampled, differences, estimate
from sclerobench.stats.jackknife import Grouping, Jackknife
from sclerobench.stats.proportions import PairedProportions
from sclerobench.stats.strata import kruskal_wallis
from sclerobench.stats.verdicts import judge, rank_ranges

SEEDS = st.integers(0, 2**32 - 1)


@dataclass(frozen=True, eq=False)
class Means(Evidence):
    """The mean of a value a sample, under three names that differ in which way is better."""

    METRICS: ClassVar = {
        "score": Metric("Score", "higher"),
        "error": Metric("Error", "lower", -np.inf, np.inf),
        "bias": Metric("Bias", "zero", -np.inf, np.inf),
        "count": Metric.count("Count", "higher"),
        "absent": Metric("Absent", "higher"),
    }
    values: np.ndarray

    def __len__(self):
        return len(self.values)

    def reduce(self, groups, weights):
        mean = weights[:, groups] @ self.values / weights[:, groups].sum(axis=1)
        return dict.fromkeys(("score", "error", "bias"), mean)

    def totals(self):
        return {"count": len(self)}

    def per_sample(self):
        return {}

    def select(self, samples):
        return replace(self, values=self.values[samples])

    def outcomes(self):
        return {"score": self.values} if self.values.dtype == bool else {}


def scores(seed, count, mean=0.8, spread=0.01):
    return Means(np.random.default_rng(seed).normal(mean, spread, count))


def each_its_own(count):
    return [f"fish {index}" for index in range(count)]


def outcome(baseline, candidate, **margins):
    return judge(baseline, candidate, each_its_own(len(baseline)), margins).outcome


def test_the_jackknife_of_sscds_ap_is_the_reference(shared):
    folder = shared / "data/sscd-example"
    (scored,) = api.score("circuli", data=folder, predictions=folder / "detections.csv").scored

    rows = Resampled.of(scored.evidence, scored.specimens).rows["ap50"]
    ap = scored.result.metrics["ap50"]

    assert Jackknife(rows).standard_error == pytest.approx(0.0202915706, abs=1e-10)
    assert (round(ap.low, 2), ap.high) == (0.9, 1)


@given(SEEDS, st.integers(5, 60))
def test_an_interval_is_students_but_for_its_skewed_side(seed, count):
    evidence = Means(np.random.default_rng(seed).exponential(1, count))
    low, high = stats.ttest_1samp(evidence.values, 0).confidence_interval()
    skew = stats.skew(evidence.values) if count >= 10 else 0

    found = estimate(evidence, each_its_own(count))["error"]

    assert found.low < low if skew < 0 else found.low == pytest.approx(low)
    assert found.high > high if skew > 0 else found.high == pytest.approx(high)


def test_one_rare_event_gets_about_the_score_bound_of_a_poisson_count():
    found = estimate(Means(np.eye(200)[0]), each_its_own(200))["error"]
    assert 200 * found.high == pytest.approx(5.665, rel=0.02)


@given(SEEDS)
def test_copies_of_a_specimens_image_do_not_narrow_its_interval(seed):
    evidence, names = scores(seed, 12), each_its_own(12)
    once = estimate(evidence, names)["score"]

    thrice = estimate(Means(np.tile(evidence.values, 3)), names * 3)["score"]

    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))


@given(SEEDS)
def test_many_specimens_form_200_groups_whatever_their_order(seed):
    evidence, names = scores(seed, 500), np.array(each_its_own(500))
    order = np.random.default_rng(seed).permutation(500)

    found = estimate(evidence, list(names))["score"]
    shuffled = estimate(evidence.select(order), list(names[order]))["score"]

    assert Grouping.of(list(names), 500).weights.shape == (201, 200)
    assert (shuffled.low, shuffled.high) == pytest.approx((found.low, found.high))
    assert found.high - found.low == pytest.approx(3.94 * stats.sem(evidence.values), rel=0.25)


@pytest.mark.parametrize("specimens", [None, list("aabbccdd")])
def test_there_is_no_interval_rank_or_verdict_without_five_specimens(specimens):
    good, bad = scores(0, 8), scores(1, 8, mean=0.1)

    assert estimate(good, specimens)["score"] == Estimate(pytest.approx(good.values.mean()))
    assert rank_ranges([good, bad], specimens, "score") == [None, None]
    assert judge(good, bad, specimens, {"score": 0.02}).outcome == "INCONCLUSIVE"


def test_a_perfect_score_is_not_claimed_as_certain():
    found = estimate(Means(np.ones(10)), each_its_own(10))["score"]
    assert (found.low, found.high) == pytest.approx((10 / (10 + 1.959964**2), 1))


@given(st.integers(0, 30))
def test_one_outcome_a_specimen_takes_wilsons_interval(successes):
    found = estimate(Means(np.arange(30) < successes), each_its_own(30))["score"]
    oracle = stats.binomtest(successes, 30).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(oracle), abs=1e-12)


@given(st.integers(0, 12), st.integers(0, 12))
def test_tangos_bounds_are_where_a_numerical_score_test_rejects(gained, lost):
    place = np.arange(40)
    first, second = place >= gained, (place < gained) | (place >= gained + lost)
    found = differences(Means(first), Means(second), each_its_own(40))["score"]

    for bound in (found.low, found.high):

        def misfit(share, bound=bound):
            shares = [share + bound, share, 1 - 2 * share - bound]
            return -np.dot([gained, lost, 40 - gained - lost], np.log(shares))

        limits = (max(0, -bound), (1 - bound) / 2)
        share = optimize.minimize_scalar(misfit, bounds=limits, options={"xatol": 1e-10}).x
        z = (gained - lost - 40 * bound) / np.sqrt(40 * (2 * share + bound * (1 - bound)))
        assert abs(z) == pytest.approx(1.959964, abs=1e-4)


def test_many_images_of_few_fish_with_no_failure_are_worth_only_the_fish():
    same = np.ones(200, dtype=bool)
    images = PairedProportions.of(same, same, np.arange(200) // 10)
    fish = PairedProportions.of(same[:20], same[:20], np.arange(20))
    assert images.bounds(0.05) == pytest.approx(fish.bounds(0.05))


@given(SEEDS, st.sampled_from([20, 40, 300]), st.sampled_from([0, 0.02]))
def test_a_model_passes_against_itself(seed, count, margin):
    model = scores(seed, count, mean=0, spread=0.3)
    assert outcome(model, model, score=margin, error=margin, bias=margin) == "PASS"


def test_equal_answers_pass_on_few_fish_only_if_the_model_is_the_same():
    answers, fish = Means(np.arange(20) > 2), each_its_own(20)

    unknown = judge(answers, answers, fish, {"score": 0.02})

    assert unknown.outcome == "INCONCLUSIVE"
    assert judge(answers, answers, fish, {"score": 0.02}, same_model=True).outcome == "PASS"
    more = Means(np.ones(unknown.checks[0].specimens_needed, dtype=bool))
    assert outcome(more, more, score=0.02) == "PASS"


def test_a_pass_needs_twenty_specimens_and_states_what_could_go_unseen():
    few, enough = (
        judge(scores(0, n), scores(1, n), each_its_own(n), {"score": 0.1}) for n in (19, 20)
    )

    assert (few.outcome, few.checks[0].specimens_needed) == ("INCONCLUSIVE", 20)
    assert enough.outcome == "PASS"
    assert stats.binom.pmf(0, 20, enough.unseen_share) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("metric", "before", "after", "expected"),
    [
        ("score", 0.8, 0.7, "FAIL"),
        ("score", 0.7, 0.8, "PASS"),
        ("error", 0.8, 0.7, "PASS"),
        ("error", 0.7, 0.8, "FAIL"),
        ("bias", 0.5, -0.3, "PASS"),
        ("bias", 0.3, -0.5, "FAIL"),
        ("bias", 0.0, -0.1, "FAIL"),
        ("bias", -0.1, 0.0, "PASS"),
    ],
)
def test_a_verdict_follows_the_way_that_is_better(metric, before, after, expected):
    assert outcome(scores(0, 30, before), scores(1, 30, after), **{metric: 0.02}) == expected


def test_a_bias_at_the_margin_seldom_passes_where_the_baseline_has_none():
    studies = ((scores([0, i], 40, 0, 0.03), scores([1, i], 40, 0.02, 0.03)) for i in range(500))
    assert np.mean([outcome(*each, bias=0.02) == "PASS" for each in studies]) <= 0.08


def test_a_gate_expects_a_score_near_one_to_vary_more_at_the_margin():
    def bound(level):
        candidate = Means(level + np.resize([-0.02, 0.02], 20))
        verdict = judge(Means(np.full(20, level)), candidate, each_its_own(20), {"score": 0.02})
        return verdict.checks[0].bound

    students = stats.t.ppf(0.95, 19) * 0.02 / np.sqrt(19)
    growth = (2 * 0.97 - 1) / (0.97 * 0.03)

    assert bound(0.5) == pytest.approx(students)
    assert bound(0.97) == pytest.approx(students * np.sqrt(1 + growth * bound(0.97)))


def test_the_specimens_needed_give_a_decision_about_four_times_in_five():
    spread = np.resize([-0.04, 0.04], 20)
    baseline = Means(np.full(20, 0.8))
    verdict = judge(baseline, Means(0.79 + spread), each_its_own(20), {"score": 0.02})
    count = verdict.checks[0].specimens_needed

    passes = [
        outcome(Means(np.full(count, 0.8)), scores(seed, count, 0.79, 0.04), score=0.02) == "PASS"
        for seed in range(200)
    ]

    assert np.mean(passes) == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("fixed_set", [False, True])
def test_an_undefined_or_absent_metric_never_passes(fixed_set):
    good, fish = scores(0, 30), each_its_own(30)
    broken = Means(np.append(good.values[1:], np.nan))

    for candidate, name in ((broken, "score"), (good, "absent")):
        verdict = judge(good, candidate, fish, {"error": 1, name: 0.5}, fixed_set=fixed_set)
        assert verdict.outcome == "INCONCLUSIVE"


def test_a_fixed_set_compares_plain_values_on_any_number_of_images():
    def fixed(value):
        pair = Means(np.array([0.95])), Means(np.array([value]))
        return judge(*pair, None, {"score": 0.02, "count": 0}, fixed_set=True).outcome

    assert (fixed(0.93), fixed(0.929)) == ("PASS", "FAIL")


@pytest.mark.parametrize(
    "margins", [{}, {"scor": 0.1}, {"score": -0.1}, {"score": 2}, {"error": np.nan}, {"count": 1}]
)
def test_a_margin_that_cannot_be_tested_is_refused(margins):
    with pytest.raises(InputError):
        outcome(scores(0, 30), scores(1, 30), **margins)


def test_ranks_part_only_what_the_paired_interval_parts():
    middle = scores(0, 30, 0.7)
    near = Means(middle.values + np.resize([-0.01, 0.011], 30))
    models = [middle, scores(2, 30, 0.9), near, scores(3, 30, 0.5), Means(np.full(30, np.nan))]

    assert rank_ranges(models, each_its_own(30), "score") == [(2, 3), (1, 1), (2, 3), (4, 4), None]
    assert rank_ranges(models, each_its_own(30), "error") == [(2, 3), (4, 4), (2, 3), (1, 1), None]


@given(SEEDS)
def test_kruskal_wallis_matches_scipy_with_ties_and_gaps(seed):
    values = np.random.default_rng(seed).integers(0, 5, 30).astype(float)
    values[::7] = np.nan
    oracle = stats.kruskal(*values.reshape(10, 3).T, nan_policy="omit")

    assert kruskal_wallis(values, list("abc") * 10) == pytest.approx(tuple(oracle), abs=1e-12)


def test_kruskal_wallis_is_undefined_with_one_stratum_or_one_value():
    assert kruskal_wallis(np.arange(4.0), list("aaaa")) is None
    assert kruskal_wallis(np.ones(4), list("aabb")) is None
