"""Searches by occasion and by side, and the share of recaptures found among strangers."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from fish import pattern, save, shoal
from sclerobench.tasks.identity.annotations import SEARCH, STRANGER, Features
from sclerobench.tasks.identity.pairing import draw_pairs
from sclerobench.tasks.identity.pairs import evaluate
from sclerobench.tasks.identity.readers import read_identities, side_in
from sclerobench.tasks.identity.task import TASK


def captures(sizes, **stated):
    truth = shoal(sizes, frames=False)
    numbers = (int(sample.id.rpartition("_")[2]) for sample in truth.samples)
    sightings = (
        each._replace(**{name: values[n] for name, values in stated.items()})
        for each, n in zip(truth.sightings, numbers, strict=True)
    )
    return replace(truth, sightings=tuple(sightings))


def metrics(truth, pairs):
    evidence = evaluate(truth, pairs, threshold=0)
    found = evidence.reduce(np.zeros(len(evidence), int), np.ones((1, 1)))
    return {name: values[0] for name, values in found.items()}


def test_later_captures_are_looked_up_among_one_first_image_of_every_fish():
    truth = captures([4] * 130, occasion=["10", "9", "9", "11"])
    pairs = draw_pairs(truth)
    searches = pairs.rows(pairs.gap == SEARCH)
    assert (len(searches.gap), set(searches.first % 4)) == (2 * 130 * 130, {0, 3})
    assert set(searches.second % 4) == {1}


def test_no_pair_joins_a_left_side_to_a_right():
    pairs = draw_pairs(captures([4] * 6, side=["left", "right"] * 2))
    assert (pairs.first % 2 == pairs.second % 2).all()
    assert len(set(pairs.first)) == 24


@pytest.mark.parametrize("fish", [60, 230])
def test_found_at_is_a_point_of_the_open_set_roc_curve(fish):
    truth = captures([2] * fish, occasion=["1", "2"])
    pairs = draw_pairs(truth)
    same = pairs.first // 2 == pairs.second // 2
    pairs = replace(pairs, score=np.random.default_rng(0).normal(3.5 * same).round(1))
    table = np.full((fish, fish), np.nan)
    rows = pairs.rows(pairs.gap == SEARCH)
    table[rows.first // 2, rows.second // 2] = rows.score
    own = table.diagonal().copy()
    np.fill_diagonal(table, -99)
    scores = [*np.where(own > table.max(axis=1), own, -99), *table.max(axis=1)]
    false, true, _ = roc_curve([1] * fish + [0] * fish, scores, drop_intermediate=False)
    found = metrics(truth, pairs)
    assert found["found_at_5"] == pytest.approx(true[false <= 0.05].max())
    wanted = true[false <= 0.01].max() if fish >= 100 else np.nan
    assert found["found_at_1"] == pytest.approx(wanted, nan_ok=True)


class Winner:
    """Gives 1 to the best allowed image whatever it is, so strangers pass as often as any."""

    def index(self, gallery, individual):
        self.gallery = gallery
        return self

    def search(self, features, allowed):
        likeness = np.where(allowed, self.gallery @ features, -np.inf)
        return (likeness == likeness.max()).astype(float)


def test_strangers_are_really_searched_for_where_scores_depend_on_the_gallery():
    truth = captures([2] * 30, occasion=["1", "2"])
    vectors = tuple(np.repeat(np.eye(30, dtype=np.float32), 2, axis=0))
    pairs = TASK.gather(Winner(), Features(samples=truth.samples, vectors=vectors), truth)
    found = metrics(truth, pairs)
    assert ((pairs.gap == STRANGER).sum(), found["top1"], found["found_at_5"]) == (30, 1, 0)


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("421753_r_1", "right"),
        ("Left flank 7", "left"),
        ("7-L", "left"),
        ("R_12", ""),
        ("bright_cleft", ""),
        ("7_l_r", ""),
    ],
)
def test_a_name_gives_a_side_only_as_a_word_of_its_own(name, side):
    assert side_in(name) == side


@pytest.mark.parametrize("names", [("Ada", "Bo"), ("fish_01", "fish_02")])
def test_a_users_folders_outrank_the_names_of_the_files(tmp_path, names):
    for track in range(4):
        save(tmp_path / names[track % 2] / f"fish_{track:012}_00001.png", pattern(track))
    assert set(read_identities(tmp_path, None, None).truth.individuals()) == set(names)
