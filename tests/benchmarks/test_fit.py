"""Predictions that do not fit their truth give the clean result or a refusal."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from rings import BarFinder, found, ring_truth, write_coco, write_images
from sclerobench import api

CORNERS = ["xmin", "ymin", "xmax", "ymax"]
IMAGES = 22


def scene(seed, is_strip):
    """Truth, a good model's predictions and a worse one's, as tables."""
    rng = np.random.default_rng(seed)
    rows = []
    for image in range(IMAGES):
        if is_strip:
            size = (700, 30)
            boxes = [[x, 2, x + 12, 28] for x in np.cumsum(rng.integers(16, 40, 14))]
        else:
            size = (900, 600)
            cells = rng.choice(54, 12, replace=False)
            corner = np.column_stack([cells % 9, cells // 9]) * 100 + rng.integers(2, 30, (12, 2))
            boxes = np.hstack([corner, corner + rng.integers(40, 65, (12, 2))]).tolist()
        rows += [[f"fish{image}_0.jpg", *box, *size] for box in boxes]
    truth = pd.DataFrame(rows, columns=["image", *CORNERS, "image_width", "image_height"])
    good = truth[["image", *CORNERS]].astype(dict.fromkeys(CORNERS, float))
    good[CORNERS] += rng.uniform(-0.7, 0.7, (len(good), 4)).round(2)
    good["score"] = rng.uniform(0.5, 1, len(good)).round(4)
    doubtful = good.sample(frac=0.2, random_state=seed).assign(score=0.1)
    doubtful[["xmin", "xmax"]] += 7
    good = pd.concat([good, doubtful], ignore_index=True)
    return truth, good, good[rng.random(len(good)) > 0.3], size


def _with_corners(change):
    def damage(table, rows, size):
        table.loc[rows, CORNERS] = change(table.loc[rows, CORNERS].to_numpy(), np.tile(size, 2))
        return table

    return damage


def _percent(table, rows, size):
    table.loc[rows, "score"] *= 100
    return table


def _respelt(table, rows, size):
    table.loc[rows, "image"] = table.loc[rows, "image"].str.upper().str.removesuffix(".JPG")
    return table


def _renamed(pattern):
    def damage(table, rows, size):
        table.loc[rows, "image"] = table.loc[rows, "image"].str.replace(*pattern)
        return table

    return damage


DAMAGE = {
    "names extended": _renamed((".jpg", "_pred.png")),
    "names with dashes": _renamed(("_", "-")),
    "run twice": lambda table, rows, size: pd.concat(
        [table, table.assign(score=table.score * 0.9)]
    ),
    "doubled": _with_corners(lambda box, size: box * 2),
    "halved": _with_corners(lambda box, size: box / 2),
    "larger": _with_corners(lambda box, size: box * 1.6),
    "at 640 px": _with_corners(lambda box, size: box / size * 640),
    "fractions": _with_corners(lambda box, size: box / size),
    "percentages of the image": _with_corners(lambda box, size: box / size * 100),
    "width and height": _with_corners(lambda box, size: box - np.pad(box[:, :2], [(0, 0), (2, 0)])),
    "corners added": _with_corners(lambda box, size: box + np.pad(box[:, :2], [(0, 0), (2, 0)])),
    "x and y exchanged": _with_corners(lambda box, size: box[:, [1, 0, 3, 2]]),
    "another order": _with_corners(lambda box, size: box[:, [0, 2, 1, 3]]),
    "percent scores": _percent,
    "respelt names": _respelt,
    "rows repeated": lambda table, rows, size: pd.concat([table, table[rows]]),
    "one row repeated": lambda table, rows, size: pd.concat([table, table[rows][:1]]),
    "rows reordered": lambda table, rows, size: table.sample(frac=1, random_state=0),
    "columns reordered": lambda table, rows, size: table[table.columns[::-1]],
    "score renamed": lambda table, rows, size: table.rename(columns={"score": "det_value"}),
    "score repeated": lambda table, rows, size: table.assign(confidence=1 - table["score"]),
    "corner renamed": lambda table, rows, size: table.rename(columns={"xmax": "w"}),
    "corner dropped": lambda table, rows, size: table.drop(columns="ymax"),
    "image dropped": lambda table, rows, size: table.drop(columns="image"),
}
LOSSES = {
    "images dropped": lambda table, rows, size: table[~rows],
    "score dropped": lambda table, rows, size: table.drop(columns="score"),
}


def damaged(how, table, count, size):
    rows = table["image"].isin([f"fish{image}_0.jpg" for image in range(count)])
    return (DAMAGE | LOSSES)[how](table.copy(), rows, size).reset_index(drop=True)


SCENES = {
    "seed": st.integers(0, 999),
    "is_strip": st.booleans(),
    "count": st.sampled_from([1, 3, 11, IMAGES]),
}


@pytest.mark.parametrize("how", DAMAGE)
@settings(max_examples=6)
@given(**SCENES)
def test_a_damaged_table_gives_the_clean_result_or_a_refusal(how, seed, is_strip, count):
    truth, good, _, size = scene(seed, is_strip)
    clean = api.score("circuli", data=truth, predictions=good).metrics
    try:
        metrics = api.score(
            "circuli", data=truth, predictions=damaged(how, good, count, size)
        ).metrics
    except api.BenchError:
        assert how not in ("rows reordered", "columns reordered", "rows repeated", "respelt names")
        return
    for name in ("tp", "fp", "fn", "ap50"):
        assert metrics[name].value == pytest.approx(clean[name].value), name


@pytest.mark.parametrize("how", DAMAGE | LOSSES)
@settings(max_examples=4)
@given(**SCENES, in_baseline=st.booleans())
def test_a_worse_candidate_never_passes(how, seed, is_strip, count, in_baseline):
    truth, good, worse, size = scene(seed, is_strip)
    sides = {"baseline": good, "candidate": worse}
    side = "baseline" if in_baseline else "candidate"
    sides[side] = damaged(how, sides[side], count, size)
    try:
        assert not api.gate("circuli", data=truth, specimen="(.+)_", fixed_set=True, **sides)
    except api.BenchError:
        assert how not in ("rows reordered", "columns reordered")


@settings(max_examples=15)
@given(seed=st.integers(0, 999), is_strip=st.booleans(), jitter=st.floats(8, 60))
def test_a_poor_model_is_scored_and_not_refused(seed, is_strip, jitter):
    truth, good, _, size = scene(seed, is_strip)
    shift = np.random.default_rng(seed).normal(0, jitter, (len(good), 2))
    low, high = -good[["xmin", "ymin"]].to_numpy(), size - good[["xmax", "ymax"]].to_numpy()
    good[CORNERS] += np.tile(shift.clip(low, high), 2)
    assert api.score("circuli", data=truth, predictions=good).metrics["f1"].value < 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.assign(score=0.1), "below the threshold, 0.3"),
        (lambda table: table.assign(xmax=table["xmin"] + 2), "the truth's are 12x26"),
    ],
)
def test_no_hits_come_with_the_likeliest_cause(change, cause):
    truth, good, _, _ = scene(0, is_strip=True)
    results = api.score("circuli", data=truth, predictions=change(good))
    assert results.metrics["tp"].value == 0
    assert any(cause in notice for notice in results.notices)


def test_a_stretch_is_seen_with_one_object_an_image():
    truth, good, _, _ = scene(0, is_strip=False)
    truth, good = (x.drop_duplicates("image")[["image", *CORNERS]] for x in (truth, good))
    good[CORNERS] *= 0.7
    with pytest.raises(api.BenchError, match="an image of another size"):
        api.score("focus", data=truth, predictions=good.assign(score=0.9))


def test_stated_sizes_must_agree():
    truth, good, _, _ = scene(0, is_strip=True)
    with pytest.raises(api.BenchError, match="700x30 px for the truth, but 350x15"):
        api.score("circuli", data=truth, predictions=good.assign(image_width=350, image_height=15))
    one_off = good.assign(image_width=701, image_height=30)
    assert api.score("circuli", data=truth, predictions=one_off).metrics["recall"].value == 1


def test_a_model_is_not_run_on_images_of_another_size_than_the_labels(tmp_path):
    truth = ring_truth(2)
    labels = write_coco(write_images(tmp_path, truth) / "labels.json", truth)
    labels.write_text(labels.read_text().replace('"width": 400', '"width": 800'))
    with pytest.raises(api.BenchError, match="different sizes"):
        api.run("circuli", BarFinder(), data=labels)


def test_swapped_arguments_are_refused():
    truth, good, _, _ = scene(0, is_strip=False)
    with pytest.raises(api.BenchError, match="swapped"):
        api.score("circuli", data=good, predictions=truth)


def test_a_models_doubtful_marks_are_not_truth():
    _, good, worse, _ = scene(0, is_strip=True)
    with pytest.raises(api.BenchError, match="a model's output"):
        api.score("circuli", data=good, predictions=worse)
    checked = api.score("circuli", data=good, predictions=good, columns={"score": "none"})
    assert checked.metrics["precision"].value == 1


def test_swapped_tables_of_classes_are_refused():
    truth = pd.DataFrame({"image": list("abcd"), "label": ["wild", "wild", "farmed", "farmed"]})
    model = truth.assign(label=["wild", "wild", "wild", "farmed"], p_farmed=[0.1, 0.2, 0.4, 0.9])
    with pytest.raises(api.BenchError, match="swapped"):
        api.score("origin", data=model, predictions=truth)


def test_classes_that_are_all_wrong_come_with_a_cause():
    truth, wrong = (
        api.labels({"a": "wild", "b": "farmed"}),
        api.labels({"a": "farmed", "b": "wild"}),
    )
    assert any(
        "another order" in x for x in api.score("origin", data=truth, predictions=wrong).notices
    )


def test_masks_that_are_inverted_or_elsewhere():
    lines = np.zeros((64, 64), bool)
    lines[8::16] = True
    truth = api.masks({"a": lines})
    with pytest.raises(api.BenchError, match="invert"):
        api.score("coral", data=truth, predictions=api.masks({"a": ~lines}))
    elsewhere = api.score("coral", data=truth, predictions=api.masks({"a": np.roll(lines, 8, 0)}))
    assert any("not turned" in notice for notice in elsewhere.notices)


def test_percent_scores_need_a_threshold_on_their_scale():
    truth, good, _, _ = scene(0, is_strip=False)
    percent = good.assign(score=good["score"] * 100)
    assert (
        api.score("circuli", data=truth, predictions=percent, threshold=30).metrics["f1"].value == 1
    )
    for table, threshold in ((percent, None), (percent, 0.3), (good, 30)):
        with pytest.raises(api.BenchError, match="--threshold"):
            api.score("circuli", data=truth, predictions=table, threshold=threshold)


def test_classes_in_another_order_are_refused():
    truth, good, _, _ = scene(0, is_strip=False)
    truth["label"] = np.where(truth["xmin"] < 400, "alive", "dead")
    good["label"] = np.where(good["xmin"] < 400, "dead", "alive")
    with pytest.raises(api.BenchError, match="other classes"):
        api.score(evaluator="voc50", data=truth, predictions=good)


def test_a_floor_is_not_shared_between_scores_of_two_scales():
    truth, good, worse, _ = scene(0, is_strip=False)
    for other in (worse.assign(score=worse["score"] * 100), worse.assign(score=0.99)):
        (comparison,) = api.compare(None, good, other, data=truth, specimen="image")
        assert comparison.common_floor is None


def test_marks_with_no_scores_are_a_models_unless_stated(bench, tmp_path):
    truth = ring_truth(11)
    labels = write_coco(tmp_path / "labels.json", truth)
    half = write_coco(tmp_path / "half.json", dict(list(truth.items())[:11]))
    scored = write_coco(tmp_path / "scored.json", found(truth))
    data = ("--data", labels, "--specimen", "(.+)_", "--json")
    (result,) = bench("run", "circuli", "--model", half, *data).json["results"]
    assert (result["metrics"]["recall"]["value"], result["leakage"]["status"]) == (
        0.5,
        "not checked",
    )
    refusal = bench("compare", "circuli", scored, half, *data)
    assert (refusal.status, f"labeller:{half}" in refusal.err) == (2, True)
    (result,) = bench("compare", "circuli", scored, f"model:{half}", *data).json["results"]
    assert result["metrics"]["recall"]["value"] == 0.5
    assert "person" not in result["conclusion"]
    (result,) = bench("compare", "circuli", scored, f"labeller:{half}", *data).json["results"]
    assert (result["metrics"]["recall"]["value"], result["samples"]) == (1, 11)
    assert (
        "a person gives none"
        in bench("compare", "circuli", scored, f"labeller:{scored}", *data).err
    )


def test_roles_in_python():
    truth = ring_truth(3)
    data = {"data": api.boxes(truth), "specimen": "(.+)_"}
    model, person = api.boxes(found(truth)), api.boxes(truth)
    with pytest.raises(api.BenchError, match=r"bench\.labeller"):
        api.compare("circuli", model, person, **data)
    assert api.compare("circuli", model, api.labeller(person), **data)[0].against_person
    assert not api.compare("circuli", model, api.model(person), **data)[0].against_person


def test_a_record_is_refused_once_an_image_has_changed(tmp_path):
    truth, record = ring_truth(3), tmp_path / "baseline.json"
    labels = write_coco(write_images(tmp_path / "lab", truth) / "labels.json", truth)
    api.run("circuli", BarFinder(), data=labels, save=record)
    sides = {"data": labels, "baseline": record, "candidate": BarFinder(), "fixed_set": True}
    Image.open(image := tmp_path / "lab" / "fish1_0.png").save(image, compress_level=1)
    assert api.gate("circuli", **sides), "the same pixels in another file are the same image"
    write_images(tmp_path / "lab", {"fish1_0": truth["fish0_0"]})
    with pytest.raises(api.BenchError, match=r"changed after .*fish1_0"):
        api.gate("circuli", **sides)


def test_a_record_remembers_the_images_that_its_file_lacked(tmp_path):
    truth, record = ring_truth(40), tmp_path / "baseline.json"
    data = {"data": api.boxes(truth), "specimen": "(.+)_"}
    stale = api.boxes(dict(list(found(truth).items())[:44]))
    api.score("circuli", predictions=stale, save=record, **data)
    assert json.loads(record.read_text())["version"] == 2
    worse = api.boxes(found(truth, 0.2))
    assert api.gate("circuli", baseline=record, candidate=worse, **data).verdict == "FAIL"
