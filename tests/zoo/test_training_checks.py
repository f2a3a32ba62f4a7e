"""Training that checks itself: curves, thresholds, and the trivial answer."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec import structs
from scipy.special import softmax
from sklearn.metrics import f1_score, roc_auc_score

import zoo_toys as toys
from sclerobench import api
from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.task import TASK
from sclerobench.zoo import checks
from sclerobench.zoo.checkpoints import read_info, read_tensors
from sclerobench.zoo.classifiers.linear_head import fit_head
from sclerobench.zoo.training.dataloader import with_few_empty

EACH = ("--specimen", "image")


@pytest.fixture
def bars(cards, tmp_path):
    toys.add_benchmark(cards)
    toys.add_card(cards, "detector", toys.DETECTOR)
    return toys.write_coco(toys.bar_dataset(tmp_path / "bars", seeds=range(40)))


def test_a_detector_that_works_is_written_with_its_curves(bench, bars, tmp_path):
    run = bench("train", "toys", "--data", bars, *EACH, "--out", tmp_path / "out", "--json")
    check = run.json["results"][0]["check"]
    assert (run.status, check["outcome"]) == (0, "passed")
    assert check["value"] > 0.9 > 0.6 > check["trivial"]
    with (tmp_path / "out" / "detector.curves.csv").open() as file:
        rows = list(csv.DictReader(file))
    for column, count in (("training_loss", 50), ("validation_loss", 10)):
        losses = [float(row[column]) for row in rows if row[column]]
        assert len(losses) == count
        assert losses[-1] < losses[0]
    assert (tmp_path / "out" / "detector.curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_detector_of_shuffled_labels_fails_and_is_not_written(bench, bars, tmp_path):
    labels = json.loads(bars.read_text())
    elsewhere = np.random.default_rng(0).permutation(len(labels["images"])).tolist()
    for mark in labels["annotations"]:
        mark["image_id"] = elsewhere[mark["image_id"]]
    bars.write_text(json.dumps(labels))
    line = ("train", "toys", "--data", bars, *EACH, "--out", tmp_path / "out")
    run = bench(*line, "--json")
    assert (run.status, run.json["results"][0]["checkpoint"]) == (1, None)
    assert "no better than the trivial answer" in " ".join(run.err.split())
    written = sorted(each.name for each in (tmp_path / "out").iterdir())
    assert written == ["detector.failed.curves.csv", "detector.failed.curves.png"]
    with pytest.raises(api.TrainingFailedError):
        api.train("toys", data=bars, specimen="image", out=tmp_path / "out")

    assert bench(*line, "--keep-failed").status == 0
    (result,) = api.run("toys", tmp_path / "out" / "detector.safetensors", data=bars)
    assert any("The training of detector failed" in each for each in result.notices)


def test_watching_the_validation_loss_leaves_the_weights_as_they_were(cards, tmp_path):
    card = toys.add_card(cards, "watched", toys.DETECTOR, "train_cfg['max_iters'] = 12")
    training, validation = (
        toys.bar_dataset(tmp_path / x, seeds=range(n, n + 4)) for x, n in (("a", 0), ("b", 9))
    )
    alone = read_tensors(toys.train_toy(card, training, tmp_path / "a"))
    watched = read_tensors(toys.train_toy(card, training, tmp_path / "b", validation))
    assert all(np.array_equal(alone[name], watched[name]) for name in alone)


def test_every_fold_has_its_own_threshold_from_validation_data(bars, cards, monkeypatch, tmp_path):
    monkeypatch.setenv("SCLEROBENCH_CACHE", str(tmp_path / "cache"))
    (result,) = api.run("toys", "detector", data=bars, specimen="image", folds=2)
    own = [read_info(x).threshold for x in (tmp_path / "cache").rglob("*.safetensors")]
    assert len(set(own) - {None}) == 2
    assert (result.threshold, result.threshold_source) == (min(own), "model")


@pytest.mark.parametrize(("own", "common"), [(0.3, 0.6), (0.6, 0.3), (0.05, 0.9), (0.95, 0.02)])
def test_a_common_threshold_keeps_what_a_folds_own_kept(own, common):
    scores = np.append(np.linspace(0.05, 0.95, 30), own)
    marks = Boxes.from_images([Sample("a")], [np.ones((31, 4))], "egg", [scores])
    moved = TASK.moved_threshold(marks, own, common).score
    assert ((moved >= common) == (scores >= own)).all()
    assert (np.diff(moved[:30]) > 0).all()


def tiles(marked, empty):
    samples = [Sample(f"tile{n}", specimen=f"tile{n}") for n in range(marked + empty)]
    boxes = [[[0, 0, 9, 9]]] * marked + [[]] * empty
    return Dataset(name="tiles", truth=Boxes.from_images(samples, boxes, "egg"))


@pytest.mark.parametrize("in_fold", [False, True])
@pytest.mark.parametrize(("marked", "empty"), [(2, 0), (2, 90), (3, 1), (12, 40)])
def test_training_and_validation_both_get_boxes(marked, empty, in_fold):
    split = TASK.for_training(tiles(marked, empty), in_fold=in_fold)
    assert {each.split for each in split.samples[:marked]} == {"train", "val"}


def test_the_test_split_never_becomes_validation():
    dataset = tiles(8, 0)
    splits = ["test"] * 4 + ["train"] * 4
    samples = [structs.replace(x, split=y) for x, y in zip(dataset.samples, splits, strict=True)]
    split = TASK.for_training(dataset.with_samples(samples), in_fold=False)
    assert sorted(each.split for each in split.samples) == [*["test"] * 4, *["train"] * 3, "val"]


def test_empty_images_are_at_most_a_third_of_those_drawn():
    marked, empty = {"instances": [1]}, {"instances": []}
    assert with_few_empty([marked] * 2 + [empty] * 50).count(marked) == 100
    assert with_few_empty(balanced := [marked, empty, marked]) == balanced


def test_classes_that_the_scores_know_nothing_of_seldom_pass():
    rng, truth = np.random.default_rng(0), np.arange(60) % 3
    found = [
        checks.check_classes(rng.dirichlet(np.ones(3), 60), truth, np.arange(60), in_folds=False)
        for _ in range(30)
    ]
    assert sum(each.outcome != "failed" for each in found) <= 1


def test_the_best_of_many_linear_heads_seldom_passes_on_meaningless_classes():
    rng, fish, passed = np.random.default_rng(0), np.arange(60), 0
    for _ in range(40):
        examples = SimpleNamespace(truth=rng.permutation(fish % 2), specimen=fish)
        candidates = dict(enumerate(rng.normal(size=(8, 60, 20))))
        scores = softmax(fit_head(candidates, examples, [1]).held_out, axis=1)
        check = checks.check_classes(scores, examples.truth, fish, in_folds=True)
        passed += check.outcome != "failed"
    assert passed <= 1


def test_the_check_of_classes_gives_the_mean_auc_and_counts_fish_not_images():
    rng, truth = np.random.default_rng(0), np.arange(60) % 3
    scores = rng.dirichlet(np.ones(3), 60) / 1.4 + np.eye(3)[truth] * 0.4 / 1.4
    check = checks.check_classes(scores, truth, np.arange(60), in_folds=False)
    assert check.value == pytest.approx(roc_auc_score(truth, scores, multi_class="ovr"), abs=1e-4)
    assert check.outcome == "passed"
    assert checks.check_classes(scores, truth, specimen=truth, in_folds=False).outcome == "unproven"


def test_eggs_are_compared_within_their_clutch():
    rng, clutch = np.random.default_rng(0), np.arange(200) % 4
    hatched = (rng.random(200) < 0.2 + 0.2 * clutch).astype(int)

    def check(score):
        return checks.check_classes(np.c_[-score, score], hatched, clutch, in_folds=True)

    # One order of four clutches in 24 is the right one by luck, however many eggs they hold.
    by_clutch = clutch + rng.random(200)
    assert roc_auc_score(hatched, by_clutch) > 0.7
    assert check(by_clutch).outcome == "failed"
    by_egg = hatched + rng.normal(0, 0.5, 200) - 3 * clutch
    own = [clutch == each for each in range(4)]
    aucs = [roc_auc_score(hatched[each], by_egg[each]) for each in own]
    pairs = [hatched[each].sum() * (1 - hatched[each]).sum() for each in own]
    assert check(by_egg).value == pytest.approx(np.average(aucs, weights=pairs), abs=1e-4)
    assert check(by_egg).outcome == "passed"


def outcome_of_pairs(matched, unmatched):
    scores, same = np.r_[matched, unmatched], np.arange(2 * len(matched)) < len(matched)
    f1 = max(f1_score(same, scores >= threshold) for threshold in scores)
    by_truth = (matched, unmatched)
    return checks.check_score("F1", f1, 2 / 3, "", held_out=True, scores_by_truth=by_truth).outcome


def test_a_lucky_f1_on_a_few_pairs_does_not_pass():
    rng = np.random.default_rng(0)
    outcomes = [outcome_of_pairs(*rng.random((2, 6))) for _ in range(60)]
    assert outcomes.count("passed") <= 1
    assert outcomes.count("failed") >= 54
    # Chance parts 6 pairs from 6 once in 924 times, and 3 from 3 once in 20.
    assert outcome_of_pairs(np.arange(6) + 9, np.arange(6)) == "passed"
    assert outcome_of_pairs(np.arange(3) + 9, np.arange(3)) == "unproven"


def test_ages_must_beat_the_median_or_the_commonest():
    ages, fish = np.tile([1, 2, 2, 2, 5.0], 10), np.arange(50)
    assert checks.check_estimated_ages(ages + 0.3, ages, fish).outcome == "passed"
    assert checks.check_estimated_ages(ages[:5], ages[:5], fish[:5]).outcome == "unproven"
    assert checks.check_estimated_ages(ages + 0.8, ages, fish).trivial == 0.8
    assert checks.check_estimated_ages(ages + 0.8, ages, fish).outcome == "failed"
    assert checks.check_counted_ages(0.9, [1] * 9 + [2]).outcome == "failed"
    assert checks.check_counted_ages(1, [1] * 9 + [2]).outcome == "unproven"
    assert checks.check_counted_ages(0.95, [1] * 270 + [2] * 30).outcome == "passed"
