"""Searching a gallery: answers, the threshold for strangers, the cache and the files."""

import csv

import numpy as np
import pytest
from PIL import Image

from fish import Blocks, folders, pattern, save
from sclerobench.api import measure_identity
from sclerobench.core.errors import InputError
from sclerobench.core.images import image_hashes
from sclerobench.core.provenance import ModelInfo, TrainingData
from sclerobench.measure.identity.catalogue import Catalogue
from sclerobench.measure.identity.decisions import Cutoff
from sclerobench.measure.identity.features import Encoder
from sclerobench.tasks.identity.annotations import cosine
from sclerobench.zoo.model import ModelSource


def encoder(model, key="blocks", threshold=None):
    return Encoder(ModelSource(ModelInfo(name="blocks", threshold=threshold), lambda: model, key))


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_known_new_doubtful_and_damaged_queries(tmp_path):
    gallery = folders(tmp_path / "known", 6)
    save(gallery / "=Bjørn/twin.png", pattern(4, 8))
    for name, owner in (("again", 2), ("stranger", 77), ("twin", 4)):
        save(tmp_path / f"catch/{name}.png", pattern(owner, 9))
    (tmp_path / "catch/torn.png").write_bytes(b"not an image")
    out = tmp_path / "out"
    found = measure_identity(
        tmp_path / "catch", out, gallery=gallery, model=Blocks(), threshold=0.9
    )
    answers = {row["query"]: row for row in table(out / "matches.csv")}
    assert [x["decision"] for x in answers.values()] == [
        "match",
        "undecided",
        "failed",
        "several fit",
    ]
    assert (answers["again"]["individual"], answers["stranger"]["individual"]) == ("fish2", "")
    assert (found.failed, "not a readable image" in answers["torn"]["error"]) == (1, True)
    twin = [row for row in table(out / "candidates.csv") if row["query"] == "twin"]
    assert {row["individual"] for row in twin[:2]} == {"fish4", "'=Bjørn"}
    assert len({row["individual"] for row in twin}) == 5
    assert [x["score"] for x in twin] == sorted((x["score"] for x in twin), key=float, reverse=True)
    with Image.open(out / "contact-sheets/001.png") as sheet:
        assert sheet.size == (6 * 336, 3 * 316)

    measure_identity(
        tmp_path / "catch/again.png", out, gallery=gallery, model=Blocks(), pictures=False
    )
    assert not list(out.glob("contact-sheets/*.png"))
    assert len(table(next(out.glob("previous/*/matches.csv")))) == 4


def test_few_strangers_pass_the_default_threshold_even_where_the_models_own_lets_most(tmp_path):
    catalogue = Catalogue(folders(tmp_path, 150, images=1), encoder(Blocks(), threshold=0.35))
    strangers = np.array([catalogue.search(pattern(x))[0].score for x in range(1000, 1400)])
    assert (strangers >= 0.35).mean() > 0.9
    assert (strangers >= catalogue.threshold.value).mean() < 0.06
    assert catalogue.threshold[1:] == (2, 150)
    assert catalogue.search(pattern(7, 5))[0].score > catalogue.threshold.value


@pytest.mark.parametrize("trials", [19, 60, 150])
def test_the_stated_rates_are_the_true_ones_on_average(trials):
    """With uniform scores, the true share of errors at a cutoff is known exactly."""
    drawn = np.random.default_rng(0).random((3000, trials)).tolist()
    matches = [Cutoff.for_matches(each, 0.02, None) for each in drawn]
    new = [Cutoff.for_new(each, 0.05, 1) for each in drawn]
    assert np.mean([1 - x.value for x in matches]) == pytest.approx(matches[0].rate, rel=0.06)
    assert np.mean([x.value for x in new]) == pytest.approx(new[0].rate, rel=0.06)
    assert max(matches[0].rate, new[0].rate) <= 0.05


def look_up(tmp_path, photographs, gallery, **keywords):
    for name, pixels in photographs.items():
        save(tmp_path / f"catch/{name}.png", pixels)
    keywords = {"gallery": gallery, "model": Blocks(), "pictures": False} | keywords
    found = measure_identity(tmp_path / "catch", tmp_path / "out", **keywords)
    return {row["query"]: row for row in found}, " ".join(repr(found).split())


def dated_gallery(tmp_path, individuals, occasions, sides=("",)):
    rows = ["image,individual,occasion,side"]
    for owner in range(individuals):
        for number, occasion in enumerate(occasions):
            save(tmp_path / f"known/{owner}-{number}.png", pattern(owner, number))
            rows.append(f"{owner}-{number}.png,fish{owner},{occasion},{sides[owner % len(sides)]}")
    (tmp_path / "known/fish.csv").write_text("\n".join(rows))
    return tmp_path / "known/fish.csv"


CATCH = {"known": pattern(3, 9), "stranger": pattern(500)}


def test_a_gallery_too_small_to_measure_errors_decides_nothing(tmp_path):
    rows, text = look_up(tmp_path, CATCH, folders(tmp_path / "known", 18))
    assert [(x["decision"], x["individual"]) for x in rows.values()] == [("undecided", None)] * 2
    assert (rows["known"]["candidate"], "No match is declared" in text) == ("fish3", True)


def test_new_fish_are_declared_only_where_recaptures_show_the_miss_rate(tmp_path):
    rows, text = look_up(tmp_path, CATCH, dated_gallery(tmp_path, 39, ["2025", "2026"]))
    assert (rows["known"]["individual"], rows["known"]["false_match_rate"]) == ("fish3", 1 / 40)
    assert (rows["stranger"]["decision"], rows["stranger"]["miss_rate"]) == (
        "new individual",
        0.025,
    )
    rows, text = look_up(tmp_path, CATCH, dated_gallery(tmp_path, 39, ["2025", "2025"]))
    assert [x["decision"] for x in rows.values()] == ["match", "undecided"]
    assert "No fish is declared new" in text


def test_photographs_that_a_model_was_trained_on_do_not_measure_its_misses(tmp_path):
    gallery = dated_gallery(tmp_path, 5, ["1", "2"])
    seen = tuple(x for file in gallery.parent.glob("[012]-*.png") for x in image_hashes(file))
    info = ModelInfo(name="blocks", trained_on=(TrainingData("known", images=seen),))
    trials = Catalogue(gallery, Encoder(ModelSource(info, Blocks, None))).trials()
    assert (len(trials.strangers), len(trials.recaptures)) == (5, 2)


@pytest.mark.parametrize(("noise", "decision"), [(0, "new individual"), (60, "undecided")])
def test_undated_pairs_count_only_if_they_are_as_hard_as_the_catch(tmp_path, noise, decision):
    random = np.random.default_rng(0)
    catch = {
        f"again{x}": (pattern(x, 9) + random.normal(0, noise, (24, 48, 3))).clip(0, 255).astype("B")
        for x in range(20)
    }
    rows, _ = look_up(tmp_path, catch | CATCH, dated_gallery(tmp_path, 39, ["", ""]))
    assert (rows["again0"]["decision"], rows["stranger"]["decision"]) == ("match", decision)


def test_sides_are_kept_apart_and_a_fish_known_from_the_other_is_not_new(tmp_path):
    gallery = dated_gallery(tmp_path, 40, ["1", "2"], sides=("left", "R"))
    catch = {"a_L": pattern(2, 9), "b_right": pattern(2, 8), "left/c_r": pattern(2, 7)}
    rows, _ = look_up(tmp_path, catch, gallery)
    assert [(x["side"], x["individual"]) for x in rows.values()] == [
        ("left", "fish2"),
        ("right", None),
        ("left", "fish2"),
    ]
    assert (rows["b_right"]["decision"], rows["b_right"]["flags"]) == ("undecided", "other_side")


def test_each_side_must_show_its_own_error_rate(tmp_path):
    gallery = dated_gallery(tmp_path, 30, ["1"], sides=("left", *["right"] * 9))
    rows, _ = look_up(tmp_path, {"a_L": pattern(10, 9), "b_R": pattern(11, 9)}, gallery)
    assert [(x["candidate"], x["decision"]) for x in rows.values()] == [
        ("fish10", "undecided"),
        ("fish11", "match"),
    ]


class Unbounded(Blocks):
    def compare(self, one, many):
        return -np.log(1.001 - cosine(one, many))


@pytest.mark.parametrize("known", [0, 25])
def test_repeats_within_a_catch_are_grouped(tmp_path, known):
    catch = {f"{x}-0": pattern(x) for x in range(100, 125)}
    catch |= {"100-1": pattern(100, 1), "100-2": pattern(100, 2), "107-1": pattern(107, 1)}
    gallery = folders(tmp_path / "known", known) if known else None
    rows, _ = look_up(tmp_path, catch, gallery, model=Unbounded(), threshold=3 if known else None)
    assert {name: row["group"] for name, row in rows.items() if row["group"]} == {
        **dict.fromkeys(["100-0", "100-1", "100-2"], "group 1"),
        **dict.fromkeys(["107-0", "107-1"], "group 2"),
    }


def test_only_new_or_changed_images_are_encoded(tmp_path):
    def encoded(key="blocks"):
        catalogue = Catalogue(tmp_path, encoder(model := Blocks(), key))
        return model.seen, catalogue.search(pattern(50))[0].individual

    folders(tmp_path, 4)
    assert [encoded()[0], encoded()[0], encoded("another model")[0]] == [12, 0, 12]
    save(tmp_path / "fish1/frame_000.png", pattern(50))
    save(tmp_path / "fish0/extra.png", pattern(0, 7))
    assert encoded() == (2, "fish1")
    (tmp_path / "fish1").rename(tmp_path / "Ada")
    assert encoded() == (0, "Ada")


def test_a_damaged_gallery_image_shifts_no_name(tmp_path):
    (folders(tmp_path, 4, images=1) / "fish1/frame_000.png").write_bytes(b"")
    for _ in range(2):
        catalogue = Catalogue(tmp_path, encoder(Blocks()))
        assert list(catalogue.failures) == ["fish1/frame_000.png"]
        assert catalogue.search(pattern(2, 5))[0].individual == "fish2"


def test_a_flat_gallery_names_individuals_by_file(tmp_path):
    for owner in range(3):
        save(tmp_path / f"tag{owner}.png", pattern(owner))
    assert Catalogue(tmp_path, Blocks()).search(pattern(1, 4))[0].individual == "tag1"
    with pytest.raises(InputError, match="3 images not directly in an individual's folder"):
        Catalogue(folders(tmp_path, 2), Blocks())


def test_bad_requests_say_why(bench, tmp_path):
    query, gallery = save(tmp_path / "query.png", pattern(1)), tmp_path / "known"
    gallery.mkdir()
    for out, cause in ((tmp_path / "out", "no images"), (gallery / "out", "inside the gallery")):
        outcome = bench("measure", "identity", query, "--gallery", gallery, "--out", out)
        assert (outcome.status, cause in outcome.err, out.exists()) == (2, True, False)
