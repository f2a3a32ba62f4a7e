"""Ages from images: ordered folds, the regression and its ranges, and `bench measure age`."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sclerobench.api as bench
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes
from sclerobench.core.opencv import cv2
from sclerobench.datasets.readings import Marking
from sclerobench.review.archive import open_archive
from sclerobench.review.desk import Desk
from sclerobench.review.suggestions import Suggester
from sclerobench.tasks.classification.folds import age_fold_numbers
from sclerobench.zoo.ageing.regression import AgeRegression
from sclerobench.zoo.ageing.views import specimen_mask, views

AGES = [2, 3, 4, 5] * 6 + [9]


def otolith(age, seed=0):
    """A pale oval with a dark zone for each year, on black."""
    rows, columns = np.indices((120, 160))
    radius = np.hypot((columns - 80) / (30 + 4 * age), (rows - 60) / (20 + 3 * age))
    grey = (radius < 1) * (190 - 50 * np.cos(np.pi * radius * age) ** 4) + 15
    return (grey + np.random.default_rng(seed).normal(0, 2, grey.shape)).astype(np.uint8)


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_archive(folder, ages, true_ages=None):
    lines = ["Image,Length,Age"]
    for number, (age, shown) in enumerate(zip(ages, true_ages or ages, strict=True)):
        cv2.imwrite(str(folder / f"{number}.png"), otolith(shown, number))
        lines.append(f"{number}.png,{20 + number},{age}")
    (folder / "ages.csv").write_text("\n".join(lines))
    return folder / "ages.csv"


@pytest.fixture
def small_network(monkeypatch):
    """A one-block transformer with random weights stands in for the pretrained one."""
    import torch
    from timm.models.vision_transformer import VisionTransformer

    from sclerobench.zoo.backends import zones

    torch.manual_seed(0)
    network = VisionTransformer(patch_size=14, embed_dim=24, depth=1, dynamic_img_size=True).eval()
    monkeypatch.setattr(zones, "_network", lambda name: network)
    monkeypatch.setattr(zones, "_extractor", lambda config: zones.Extractor("small", (0,), 112))


@settings(max_examples=25)
@given(st.lists(st.integers(0, 30), min_size=5, max_size=40), st.integers(2, 5))
def test_folds_of_ages_are_even_keep_a_fish_whole_and_ignore_the_order(ages, folds):
    twice, fish = np.tile(ages, 2).astype(float), [f"fish {n}" for n in range(len(ages))] * 2
    numbers = age_fold_numbers(twice, fish, folds)
    assert np.array_equal(numbers[: len(ages)], numbers[len(ages) :])
    assert np.ptp(np.bincount(numbers, minlength=folds)) <= 2
    assert np.array_equal(age_fold_numbers(twice[::-1], fish[::-1], folds)[::-1], numbers)


def test_the_range_holds_nine_in_ten_new_fish():
    random = np.random.default_rng(1)
    ages = random.integers(1, 15, 2400).astype(float)
    signal = np.log1p(ages) + random.normal(0, 0.2, len(ages))
    features = np.column_stack([signal, random.normal(size=(len(ages), 5))])
    fitted = AgeRegression.fit(features[:400], ages[:400], list(map(str, range(400))), [0.01, 1])
    low, high = np.array([fitted.likely_range(x) for x in fitted.estimates(features[400:])]).T
    assert np.mean((low <= ages[400:]) & (ages[400:] <= high)) == pytest.approx(0.9, abs=0.035)


def test_images_of_one_fish_do_not_flatter_the_measured_error():
    random = np.random.default_rng(0)
    ages, features = random.integers(1, 10, 30).astype(float), random.normal(size=(30, 200))
    copies = np.repeat(np.arange(30), 3)
    fitted = AgeRegression.fit(features[copies], ages[copies], list(map(str, copies)), [0.01, 1])
    assert np.abs(fitted.held_out - fitted.ages).mean() > 1.5


def test_the_specimen_is_found_on_a_dark_or_a_light_background():
    image = otolith(4).astype(np.float32)
    share = np.pi * 46 * 32 / image.size
    for grey in (image, 255 - image):
        assert specimen_mask(grey).mean() == pytest.approx(share, rel=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (50, 60, 3)])
def test_a_blank_image_of_any_shape_has_views(shape):
    for view in views(np.zeros(shape, np.uint16), 112, 14):
        assert np.isfinite(view.pixels).all()
        assert view.pixels.shape == (*view.mask.shape, 3)


def test_the_median_is_cross_validated_though_one_fish_is_old(tmp_path):
    ages = [4, 4, 4, 4, 4, 4, 4, 3, 5, 14]
    # Otoliths drawn with one age are copies of one picture, which would share a fold.
    data = write_archive(tmp_path, ages, true_ages=range(1, 11))
    (result,) = bench.run("age", "median", data=data, specimen="image", folds=10)
    assert result.metrics["mae"].value == pytest.approx((1 + 1 + 10) / 10)


def test_an_age_comes_with_its_range_and_a_strange_image_gets_none(tmp_path, small_network):
    data = write_archive(tmp_path, AGES)
    model = bench.train("age", out=tmp_path / "models", data=data, specimen="image")
    noise = np.random.default_rng(0).integers(0, 255, (120, 160, 3), dtype=np.uint8)
    done = bench.measure_age({"a": otolith(3, 99), "b": noise}, tmp_path / "out", model=model)
    three, strange = table(tmp_path / "out/summary.csv")
    assert int(three["age_low"]) <= int(three["age"]) == 3 <= int(three["age_high"])
    assert (strange["status"], strange["age"], strange["estimate"]) == ("check", "", "")
    assert "unfamiliar" in strange["flags"]
    assert "25 fish" in str(done)


def test_a_persons_age_takes_the_place_of_the_models(tmp_path, small_network):
    model = bench.train(
        "age", out=tmp_path / "models", data=write_archive(tmp_path, AGES), specimen="image"
    )
    images, out = [tmp_path / f"{n}.png" for n in range(3)], tmp_path / "out"
    bench.measure_age(images, out, model=model)
    archive, errors = open_archive(out, None, None, None), table(out / "errors.csv")

    def read(reader, image, **marks):
        marking = Marking(checked=frozenset({"annuli"}), finished=True, **marks)
        Desk(archive, Suggester(archive), reader, "open").save(hash_bytes(image), marking, 0)

    def summary():
        names = ("age", "age_status", "read_by", "flags")
        return [tuple(map(row.get, names)) for row in table(out / "summary.csv")]

    read("first", "0", age=7)
    read("second", "0", age=6)
    read("first", "1", age=3, readability="AQ3")
    archive.write_tables()
    expected = [
        ("7", "reviewed", "first", "readers_differ"),
        ("", "", "first", "unreadable"),
        ("4", "suggested", "", ""),
    ]
    assert summary() == expected
    assert table(out / "errors.csv") == errors
    bench.measure_age(images, out, model=model)
    assert summary() == expected

    bench.measure_age(images, tmp_path / "model", model=model)
    with pytest.raises(InputError, match="nothing that a person reviewed"):
        bench.agree(out / "summary.csv", tmp_path / "model")
    both = bench.agree(out, tmp_path / "model", suggestions=True)
    assert both.metrics["agreement"].value == 0.5


def test_a_model_that_learnt_nothing_gives_no_age(tmp_path, small_network):
    data = write_archive(tmp_path, AGES, true_ages=[3] * len(AGES))
    model = bench.train(
        "age", out=tmp_path / "models", data=data, specimen="image", keep_failed=True
    )
    bench.measure_age(tmp_path / "0.png", tmp_path / "out", model=model)
    (row,) = table(tmp_path / "out/summary.csv")
    assert (row["flags"], row["age"]) == ("weak_model", "")


@pytest.mark.parametrize(
    ("ages", "message"), [([2, 3, "4+"], "'4\\+' is not an age"), ([2, 3, 4], "needs 15 fish")]
)
def test_ages_that_cannot_teach_a_model_are_refused(tmp_path, ages, message):
    data = write_archive(tmp_path, ages, true_ages=[2, 3, 4])
    with pytest.raises(InputError, match=message):
        bench.train("age", out=tmp_path / "models", data=data, specimen="image")


def test_measuring_needs_a_model_with_a_measured_error(tmp_path):
    data = write_archive(tmp_path, [2, 3, 4])
    median = bench.train("age", "median", out=tmp_path / "models", data=data, specimen="image")
    for model, message in ((None, "bench train age"), (median, "no measured error")):
        with pytest.raises(InputError, match=message):
            bench.measure_age(tmp_path / "0.png", tmp_path / "out", model=model)
