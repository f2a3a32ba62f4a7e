"""Searching a gallery: answers, the threshold for strangers, the cache and the files."""

import csv

import numpy as np
import pytest
from PIL import Image

from fish import Blocks, folders, pattern, save
from sclerobench.core.errors import InputError
from sclerobench.core.provenance import ModelInfo
from sclerobench.measure.identity.catalogue import Catalogue
from sclerobench.measure.identity.features import Encoder
from sclerobench.measure.identity.run import measure_identity
from sclerobench.reports.identity import draw_sheet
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
        [tmp_path / "catch"], gallery, out, model=Blocks(), threshold=0.9, sheet=draw_sheet
    )
    answers = {row["query"]: row for row in table(out / "matches.csv")}
    assert [x["decision"] for x in answers.values()] == [
        "match",
        "new individual",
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
        assert sheet.size == (6 * 336, 3 * 206)

    measure_identity([tmp_path / "catch/again.png"], gallery, out, model=Blocks(), threshold=0.9)
    assert not list(out.glob("contact-sheets/*.png"))
    assert len(table(next(out.glob("previous/*/matches.csv")))) == 4


def test_few_strangers_pass_the_default_threshold_even_where_the_models_own_lets_most(tmp_path):
    catalogue = Catalogue(folders(tmp_path, 150, images=1), encoder(Blocks(), threshold=0.35))
    strangers = np.array([catalogue.search(pattern(x))[0].score for x in range(1000, 1400)])
    assert (strangers >= 0.35).mean() > 0.9
    assert 0.01 < (strangers >= catalogue.threshold.value).mean() < 0.11
    assert catalogue.search(pattern(7, 5))[0].score > catalogue.threshold.value


def test_a_small_gallery_takes_the_stricter_threshold(tmp_path):
    folders(tmp_path / "four", 4)
    assert Catalogue(tmp_path / "four", encoder(Blocks(), threshold=0.9)).threshold.value == 0.9
    assert (
        -0.5 < Catalogue(tmp_path / "four", encoder(Blocks(), threshold=-1)).threshold.value < 0.9
    )
    with pytest.raises(InputError, match="give --threshold"):
        _ = Catalogue(folders(tmp_path / "one", 1), Blocks()).threshold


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
    with pytest.raises(InputError, match="3 images not straight in an individual's folder"):
        Catalogue(folders(tmp_path, 2), Blocks())


def test_bad_requests_say_why(bench, tmp_path):
    query, gallery = save(tmp_path / "query.png", pattern(1)), tmp_path / "known"
    gallery.mkdir()
    for out, cause in ((tmp_path / "out", "no images"), (gallery / "out", "inside the gallery")):
        outcome = bench("measure", "identity", query, "--gallery", gallery, "--out", out)
        assert (outcome.status, cause in outcome.err, out.exists()) == (2, True, False)
