"""Which pairs are drawn, and their metrics against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from sklearn import metrics

from fish import Blocks, folders, pattern, shoal
from sclerobench.benchmarks.options import Options
from sclerobench.benchmarks.run import Job
from sclerobench.benchmarks.run import run as run_job
from sclerobench.core.codec import decode, decode_annotations, encode
from sclerobench.core.errors import InputError
from sclerobench.stats.estimates import estimate, jackknifed
from sclerobench.stats.jackknife import Jackknife
from sclerobench.tasks.identity.annotations import APART, COPY, SEARCH
from sclerobench.tasks.identity.pairing import MAX_GALLERY, TURNS, draw_pairs, turned
from sclerobench.tasks.identity.pairs import PairEvidence, evaluate

SIZES = st.lists(st.integers(1, 9), min_size=3, max_size=8).map(lambda sizes: [7, *sizes])


def scored(truth, seed=0, decimals=1):
    pairs, names = draw_pairs(truth), np.array(truth.individuals())
    same = names[pairs.first] == names[pairs.second]
    noise = np.random.default_rng(seed).normal(size=len(same))
    return replace(pairs, score=np.round(1.5 * same + noise, decimals)), same


def values(evidence):
    return {name: each.value for name, each in estimate(evidence, None).items()}


def named(pairs):
    ids = [sample.id for sample in pairs.samples]
    return sorted(
        zip(np.take(ids, pairs.first), np.take(ids, pairs.second), pairs.gap, strict=True)
    )


@given(SIZES, st.integers(1, 2), st.booleans())
def test_pairs_are_balanced_at_each_gap_and_stay_within_a_species(sizes, pools, frames):
    truth = shoal(sizes, pools, frames)
    pairs, same = scored(truth)
    pool, frame = (
        np.array([getattr(x, name) for x in truth.sightings]) for name in ("pool", "frame")
    )
    assert (pool[pairs.first] == pool[pairs.second]).all()
    for gap in set(pairs.gap) - {SEARCH}:
        assert same[pairs.gap == gap].mean() == 0.5
    for gap in range(1, 6):
        matched = pairs.rows(same & (pairs.gap == gap))
        assert (frame[matched.second] - frame[matched.first] == gap).all()
        assert len(matched.gap) == frames * sum(max(size - gap, 0) for size in sizes)
    assert ((pairs.first == pairs.second) == (same & (pairs.gap == COPY))).all()


@given(SIZES, st.randoms())
def test_the_order_of_the_images_does_not_matter(sizes, random):
    truth = shoal(sizes)
    order = random.sample(range(len(truth.samples)), len(truth.samples))
    assert named(draw_pairs(truth.select(order))) == named(draw_pairs(truth))


def test_frames_far_apart_count_as_separate_photographs():
    truth = shoal([3, 3])
    sparse = replace(
        truth, sightings=tuple(x._replace(frame=10 * x.frame) for x in truth.sightings)
    )
    assert set(draw_pairs(sparse).gap) == {COPY, APART, SEARCH}


def test_searches_grow_in_line_with_the_individuals():
    pairs = draw_pairs(shoal([2] * 3 * MAX_GALLERY))
    assert (pairs.gap == SEARCH).sum() == 3 * MAX_GALLERY**2


@given(SIZES, st.integers(0, 99))
def test_pair_metrics_match_scikit_learn(sizes, seed):
    truth = shoal(sizes)
    pairs, same = scored(truth, seed)
    evidence = evaluate(truth, pairs, threshold=0.5)
    parts = [(evidence, (pairs.gap > COPY) & (pairs.gap < SEARCH))]
    parts += [(part, pairs.gap == int(gap)) for gap, part in evidence.strata()["gap"].items()]
    for part, rows in parts:
        found, wanted, called = values(part), same[rows], pairs.score[rows] >= 0.5
        assert found["f1"] == pytest.approx(metrics.f1_score(wanted, called))
        assert found["accuracy"] == pytest.approx(metrics.accuracy_score(wanted, called))
        assert found["specificity"] == pytest.approx(metrics.recall_score(~wanted, ~called))
        assert found["auc"] == pytest.approx(metrics.roc_auc_score(wanted, pairs.score[rows]))


@given(st.integers(0, 99))
def test_search_metrics_match_scikit_learn(seed):
    truth = shoal([5] * 9)
    pairs, same = scored(truth, seed, decimals=9)
    queries = [(pairs.gap == SEARCH) & (pairs.first == x) for x in range(45) if x % 5 >= 3]
    precisions = [metrics.average_precision_score(same[x], pairs.score[x]) for x in queries]
    best = [[pairs.score[x & (pairs.second // 5 == k)].max() for k in range(9)] for x in queries]
    found = values(evaluate(truth, pairs, threshold=0))
    assert found["map"] == pytest.approx(np.mean(precisions))
    for k in (1, 5):
        wanted = metrics.top_k_accuracy_score(np.repeat(range(9), 2), best, k=k)
        assert found[f"top{k}"] == pytest.approx(wanted)


def test_a_model_that_cannot_tell_earns_nothing():
    truth = shoal([4] * 8)
    found = values(evaluate(truth, draw_pairs(truth), threshold=0))
    assert (found["auc"], found["top1"], found["top5"], found["specificity"]) == (0.5, 0, 0, 0)


def test_leaving_an_individual_out_takes_its_pairs_from_both_sides():
    truth = shoal([6] * 7)
    pairs, _ = scored(truth)
    owner = np.repeat(range(7), 6)
    rows = evaluate(truth, pairs, threshold=0.5).reduce(owner, 1 - np.eye(7))
    for absent in range(7):
        kept = np.flatnonzero(owner != absent).tolist()
        found = values(evaluate(truth.select(kept), pairs.select(kept), threshold=0.5))
        for name in ("f1", "auc", "lr_plus"):
            assert rows[name][absent] == pytest.approx(found[name])


def test_an_auc_near_one_gets_its_lower_bound_from_log_odds():
    rows = np.array([0.99, *np.linspace(0.988, 0.992, 10)])
    reach = 2.262157 * np.sqrt(9 * rows[1:].var()) / (0.99 * 0.01)
    found = jackknifed(Jackknife(rows), PairEvidence.METRICS["auc"], 10)
    assert found.low == pytest.approx(1 / (1 + np.exp(reach) / 99))


def test_selections_share_out_every_pair():
    truth = shoal([6] * 7)
    evidence = evaluate(truth, scored(truth)[0], threshold=0.5)
    halves = [evidence.select(x).totals() for x in np.array_split(np.arange(42)[::-1], 2)]
    assert {name: halves[0][name] + halves[1][name] for name in halves[0]} == evidence.totals()


def test_no_threshold_beats_the_best():
    truth = shoal([6] * 7)
    pairs, _ = scored(truth)
    best = evaluate(truth, pairs, threshold=None).best_threshold()
    f1 = [values(evaluate(truth, pairs, threshold=x))["f1"] for x in (best, *set(pairs.score))]
    assert f1[0] == max(f1)
    assert values(evaluate(truth, pairs, threshold=None))["f1"] is None


def test_truth_scores_and_evidence_survive_a_record():
    truth = shoal([6] * 7)
    pairs, _ = scored(truth)
    evidence = evaluate(
        decode_annotations(encode(truth)), decode_annotations(encode(pairs)), threshold=1
    )
    assert values(decode(encode(evidence), PairEvidence)) == values(
        evaluate(truth, pairs, threshold=1)
    )


def test_sets_that_cannot_be_paired_say_why():
    assert "1 individual with only one image (fish2)" in draw_pairs(shoal([3, 3, 1])).notices[0]
    assert "no other of the same species" in draw_pairs(shoal([3, 3, 3], pools=2)).notices[0]
    for sizes in ([1, 1, 1], [9]):
        with pytest.raises(InputError, match="No pairs can be made"):
            draw_pairs(shoal(sizes))
    truth = shoal([3, 3])
    by_image = tuple(structs.replace(each, specimen=each.id) for each in truth.samples)
    with pytest.raises(InputError, match="parts the images of the individual 'fish0'"):
        draw_pairs(replace(truth, samples=by_image))


def test_a_copy_keeps_the_whole_image():
    image = pattern(1)
    assert (turned(image, 90) == np.rot90(image)).all()
    for turn in TURNS:
        assert int(turned(image, turn).sum()) == pytest.approx(int(image.sum()), rel=0.02)


def test_a_run_encodes_each_image_and_its_copy_once_and_outlives_a_damaged_one(tmp_path):
    folders(tmp_path, 6, images=7)
    (tmp_path / "fish0/frame_006.png").write_bytes(b"not an image")
    (run,) = run_job(Job("reid", model := Blocks(), tmp_path, Options(threshold=0.9)))
    assert model.seen == 2 * 41
    assert list(run.result.failures) == ["fish0/frame_006"]
    assert run.result.strata["gap"]["5"]["tp"].value == 11
    assert (run.result.metrics["f1"].value, run.result.metrics["top1"].value) == (1, 1)
    assert run.result.strata["gap"]["0"]["recall"].value < 0.5, "this model is lost if turned"
