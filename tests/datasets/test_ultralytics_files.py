"""Files as Ultralytics writes them. scripts/check_ultralytics.py checks the real thing."""

import json

import pytest
from label_files import put, read_annotations, read_dataset, refusal, score
from PIL import Image

from sclerobench.core.errors import InputError

LINES = ["0 .1 .2 .1 .2", "1 .55 .2 .1 .2"]
BOXES = [[10, 10, 20, 20], [100, 10, 20, 20]]
TRIANGLES = ["0 .05 .1 .15 .1 .15 .3", "1 .5 .1 .6 .1 .6 .3"]


def yolo_folder(folder, names=("007", "dish"), images="images/val", settings="val: images/val"):
    for name in names:
        (folder / images).mkdir(parents=True, exist_ok=True)
        Image.new("L", (200, 100)).save(folder / images / f"{name}.jpg")
        put(folder / images.replace("images", "labels") / f"{name}.txt", "\n".join(LINES))
    return put(folder / "data.yaml", f"{settings}\nnames: [egg, larva]\n")


def val_json(path, names, *, with_file_name=True):
    results = [
        {"image_id": int(name) if name.isdecimal() else name, "category_id": label + 1}
        | {"bbox": box, "score": 0.9}
        | ({"file_name": f"{name}.jpg"} if with_file_name else {})
        for name in names
        for label, box in enumerate(BOXES)
    ]
    return put(path, json.dumps(results))


@pytest.mark.parametrize("with_file_name", [True, False])
@pytest.mark.parametrize("truth", ["set", "set/data.yaml"])
def test_val_json_against_yolo_labels(bench, tmp_path, truth, with_file_name):
    yolo_folder(tmp_path / "set")
    results = val_json(tmp_path / "p.json", ["007", "dish"], with_file_name=with_file_name)
    assert score(bench, tmp_path / truth, results, "--evaluator", "coco")["ap"] == 1


def test_a_number_that_is_a_file_name_is_not_taken_for_an_id(bench, tmp_path):
    images = [{"id": 1, "file_name": "2.jpg"}, {"id": 2, "file_name": "1.jpg"}]
    objects = [{"image_id": 1, "category_id": n + 1, "bbox": box} for n, box in enumerate(BOXES)]
    categories = [{"id": 1, "name": "egg"}, {"id": 2, "name": "larva"}]
    truth = {"images": images, "categories": categories, "annotations": objects}
    truth = put(tmp_path / "t.json", json.dumps(truth))
    assert score(bench, truth, val_json(tmp_path / "p.json", ["2"]))["f1"] == 1
    older = val_json(tmp_path / "older.json", ["2"], with_file_name=False)
    assert "file_name" in refusal(bench, truth, older)


@pytest.mark.parametrize("lines", [LINES, TRIANGLES])
@pytest.mark.parametrize("conf", ["", " 0.8"])
@pytest.mark.parametrize("untracked_frame", [False, True])
def test_a_track_id_is_neither_a_coordinate_nor_a_score(tmp_path, lines, conf, untracked_frame):
    truth = read_dataset(yolo_folder(tmp_path / "set").parent).truth
    for name in ("007", "dish"):
        ids = ["", ""] if untracked_frame and name == "007" else [" 1", " 2"]
        text = "\n".join(line + conf + track for line, track in zip(lines, ids, strict=True))
        put(tmp_path / "p" / f"{name}.txt", text)
    marks = read_annotations(tmp_path / "p", like=truth)
    assert marks.xyxy == pytest.approx(truth.xyxy)
    assert (marks.score.tolist() == [0.8] * 4) if conf else (marks.score is None)


def test_whole_numbers_that_may_be_scores_are_not_dropped_unasked(tmp_path):
    truth = read_dataset(yolo_folder(tmp_path / "set").parent).truth
    put(tmp_path / "p" / "dish.txt", f"{LINES[0]} 90\n{LINES[1]} 35")
    with pytest.raises(InputError, match="yolo-track"):
        read_annotations(tmp_path / "p", like=truth)
    marks = read_annotations(tmp_path / "p", like=truth, format="yolo-track")
    assert marks.xyxy == pytest.approx(truth.xyxy[2:])


def test_data_yaml_gives_the_splits_whatever_the_folders_are_called(tmp_path):
    yolo_folder(tmp_path, ["a", "b"], "images/spring")
    settings = "path: /content/gone\ntrain: ../images/spring\nval: [kept.txt]\ntest: none/images"
    file = yolo_folder(tmp_path, ["a", "empty", "unlisted"], "images/autumn", settings)
    (tmp_path / "labels/autumn/empty.txt").unlink()
    put(tmp_path / "kept.txt", "./images/autumn/a.jpg\nimages\\autumn\\empty.jpg\n")
    truth = read_dataset(file).truth
    splits = {"spring/a": "train", "b": "train", "autumn/a": "val", "empty": "val"}
    assert {sample.id: sample.split for sample in truth.samples} == splits
    assert truth.sample.tolist() == [0, 0, 1, 1, 2, 2]
    assert list(map(str, truth.classes)) == ["egg", "larva"]


@pytest.mark.parametrize(
    ("settings", "cause"), [("val: gone", "are not in"), ("nc: 2", "names no images")]
)
def test_a_data_yaml_that_leads_nowhere(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(yolo_folder(tmp_path, settings=settings))


def test_small_unsure_boxes_show_their_score_by_their_order(tmp_path):
    truth = read_dataset(yolo_folder(tmp_path / "set").parent).truth
    scores = [round(0.3 - 0.01 * step, 2) for step in range(12)]
    put(tmp_path / "p" / "dish.txt", "\n".join(f"0 .5 .4 .2 .2 {each}" for each in scores))
    assert read_annotations(tmp_path / "p", like=truth).score.tolist() == scores
