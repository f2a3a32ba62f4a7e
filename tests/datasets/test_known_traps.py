"""Faults that users of other evaluators have reported, each through `bench score`."""

import math

import numpy as np
import pytest
import roifile
from label_files import (
    WRITERS,
    coco,
    coco_document,
    objects_of,
    picture,
    put,
    read_dataset,
    refusal,
    score,
    studio_box,
    studio_result,
    via_images,
    voc,
    voc_text,
)
from PIL import Image

from sclerobench.core.images import read_image

SCENE = {"a": [("cod", 10, 20, 50, 60)], "b": [("ling", 100, 20, 150, 60)]}
PERFECT = {image: [(*mark, 0.9) for mark in marks] for image, marks in SCENE.items()}


def exact(bench, tmp_path, truth, scene, *options):
    """Whether `truth` holds just these boxes, as far as a score can tell."""
    metrics = score(bench, truth, WRITERS["csv"](tmp_path / "expected", scene), *options)
    return metrics["f1"] == 1 and metrics["mce"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("evaluator", ["voc50", "coco"])
@pytest.mark.parametrize("spell", [int, str, float])
def test_ids_are_opaque(bench, tmp_path, evaluator, spell):
    truth = coco_document(SCENE)
    assert [each["id"] for each in truth["annotations"]] == [0, 0]
    results = [
        each | {name: spell(each[name]) for name in ("image_id", "category_id")} | {"score": 0.9}
        for each in truth["annotations"]
    ]
    files = put(tmp_path / "truth.json", truth), put(tmp_path / "results.json", results)
    assert score(bench, *files, "--evaluator", evaluator)["ap50"] == 1


def test_ids_that_are_words(bench, tmp_path):
    truth = coco_document(SCENE)
    for image, mark, key in zip(truth["images"], truth["annotations"], ["007", "7"], strict=True):
        image["id"] = mark["image_id"] = key
    results = put(tmp_path / "results.json", [m | {"score": 1} for m in truth["annotations"]])
    assert score(bench, put(tmp_path / "truth.json", truth), results)["ap50"] == 1


def test_other_numbering_joins_by_name(bench, tmp_path):
    renumbered = coco(tmp_path / "model", {"0": [("bass", 1, 1, 5, 5, 0.1)], **PERFECT})
    assert score(bench, coco(tmp_path, SCENE), renumbered)["ap50"] == 1


def test_ids_that_do_not_match_are_named(bench, tmp_path):
    mark = {"image_id": 0, "category_id": 41, "bbox": [1, 1, 5, 5], "score": 0.5}
    line = refusal(bench, coco(tmp_path, SCENE), put(tmp_path / "results.json", [mark]))
    assert "41" in line
    assert "cod (id 0)" in line


def test_predictions_with_no_truth(bench, tmp_path):
    truth, stray = voc(tmp_path / "truth", SCENE), {"z": PERFECT["a"]}
    outcome = bench("score", "--data", truth, "--predictions", coco(tmp_path, PERFECT | stray))
    assert "1 image had no truth" in outcome.err
    assert score(bench, truth, tmp_path / "labels.json")["fp"] == 0
    line = refusal(bench, truth, coco(tmp_path, stray))
    assert "a, b" in line
    assert "on z" in line


@pytest.mark.parametrize(
    ("name", "content"), [("none.json", "[]"), ("none.csv", "image,xmin,ymin,xmax,ymax,score")]
)
def test_no_predictions(bench, tmp_path, name, content):
    metrics = score(bench, coco(tmp_path, SCENE), put(tmp_path / name, content))
    assert (metrics["ap50"], metrics["recall"], metrics["precision"]) == (0, 0, None)


def test_voc_decimals_and_unknown_size(bench, tmp_path):
    scene = {"a": [("cod", 10.25, 20.75, 50.5, 60.125)]}
    truth = put(tmp_path / "a.xml", voc_text("a.jpg", scene["a"], size=(0, 0)))
    assert read_dataset(truth).samples[0].size is None
    assert exact(bench, tmp_path, truth, scene)


@pytest.mark.parametrize(
    "points",
    [[[50, 60], [10, 20]], [[10, 60], [50, 20]], [[10, 60], [50, 60], [50, 20], [10, 20]]],
)
def test_corners_in_any_order(bench, tmp_path, points):
    shape = {"label": "cod", "shape_type": "Rectangle", "points": points}
    truth = put(tmp_path / "a.json", {"shapes": [shape], "imagePath": "a.jpg"})
    assert objects_of(read_dataset(truth).truth) == {"a": SCENE["a"]}
    assert exact(bench, tmp_path, truth, {"a": SCENE["a"]})


def turned_photograph(path):
    """Stored 200 wide and 100 high with a bright top left, and shown 100 wide and 200 high."""
    pixels, exif = np.zeros((100, 200), np.uint8), Image.Exif()
    pixels[:20, :40], exif[0x0112] = 255, 6
    return picture(path, pixels, exif=exif)


def test_exif_rotation_gives_the_frame_shown(bench, tmp_path):
    photograph = turned_photograph(tmp_path / "truth" / "a.jpg")
    put(tmp_path / "truth" / "a.txt", "0 0.9 0.1 0.2 0.2")
    assert read_image(photograph)[:40, 80:].min() > 200
    assert exact(bench, tmp_path, tmp_path / "truth", {"a": [("cod", 80, 0, 100, 40)]})


def test_a_tool_that_ignored_exif_keeps_its_frame(bench, tmp_path):
    turned_photograph(tmp_path / "a.jpg")
    put(tmp_path / "a.xml", voc_text("a.jpg", [("cod", 0, 0, 140, 20)], size=(200, 100)))
    (sample,) = read_dataset(tmp_path).samples
    assert read_image(sample.path, labelled_as=sample.size)[:20, :40].min() > 200
    assert bench("data", "audit", tmp_path).status == 0


def video(tmp_path, frames):
    boxes = "".join(
        f'<box frame="{frame}" outside="{outside}" xtl="10" ytl="20" xbr="50" ybr="60"/>'
        for frame, outside in frames
    )
    return put(
        tmp_path / "video.xml",
        "<annotations><meta><task><start_frame>10</start_frame><stop_frame>25</stop_frame>"
        "<frame_filter>step=5</frame_filter></task></meta>"
        f'<track id="0" label="cod">{boxes}</track></annotations>',
    )


def test_cvat_tracks(bench, tmp_path):
    truth = video(tmp_path, [(10, 0), (15, 1), (25, 0)])
    expected = {f"frame_0000{n}": SCENE["a"] if n in (10, 25) else [] for n in (10, 15, 20, 25)}
    assert objects_of(read_dataset(truth).truth) == expected
    assert exact(bench, tmp_path, truth, expected)


def test_cvat_key_frames_alone_are_refused(bench, tmp_path):
    line = refusal(bench, video(tmp_path, [(10, 0), (25, 0)]), coco(tmp_path, PERFECT))
    assert "frame 15 is missing" in line


def test_label_studio_rotates_in_pixels(bench, tmp_path):
    # 300 by 100 pixels from (200, 100), turned a quarter clockwise about that corner.
    value = {"x": 20, "y": 20, "width": 30, "height": 20, "rotation": 90}
    result = studio_result("rectanglelabels", (1000, 500), rectanglelabels=["cod"], **value)
    task = {"data": {"image": "a.jpg"}, "annotations": [{"result": [result]}]}
    truth = put(tmp_path / "export.json", [task])
    assert read_dataset(truth).truth.xyxy[0] == pytest.approx([100, 100, 200, 400])
    assert exact(bench, tmp_path, truth, {"a": [("cod", 100, 100, 200, 400)]})


def test_label_studio_keeps_two_labellers_apart(bench, tmp_path):
    def task(image, *order):
        marks = {1: SCENE[image], 2: [*SCENE[image], ("cod", 300, 10, 340, 50)]}
        done = [{"completed_by": who, "result": list(map(studio_box, marks[who]))} for who in order]
        return {"data": {"image": f"{image}.jpg"}, "annotations": done}

    truth = put(tmp_path / "export.json", [task("a", 1, 2), task("b", 2, 1)])
    assert objects_of(read_dataset(truth).truth) == SCENE
    metrics = score(bench, truth, "labeller:2")
    assert (metrics["tp"], metrics["fp"], metrics["fn"]) == (2, 2, 0)


@pytest.mark.parametrize("line", ["0 0.98 0.25 0.5 0.125 0.2", "0 0.25 0.5 0.125 0.2 0.99"])
def test_yolo_score_where_one_layout_fits(bench, tmp_path, line):
    truth = voc(tmp_path / "truth", {"a": [("cod", 120, 80, 200, 120)]})
    # The second box lies by the corner, and would leave the image if read the other way.
    corner = "0 0.98 0.02 0.05 0.02 0.1" if line.startswith("0 0.98") else "0 .02 .05 .02 .1 .9"
    metrics = score(bench, truth, put(tmp_path / "model" / "a.txt", f"{line}\n{corner}").parent)
    assert (metrics["ap50"], metrics["mce"]) == (1, 0)


def test_yolo_score_in_doubt_asks(bench, tmp_path):
    truth = voc(tmp_path / "truth", {"a": [("cod", 256, 80, 384, 120)]})
    model = put(tmp_path / "model" / "a.txt", "0 0.5 0.5 0.2 0.2 0.3").parent
    assert "--format yolo-score-second or yolo-score-last" in refusal(bench, truth, model)
    assert score(bench, truth, model, "--format", "yolo-score-last")["ap50"] == 1
    assert score(bench, truth, model, "--format", "yolo-score-second")["ap50"] == 0


def test_yolo_class_beyond_the_list(bench, tmp_path):
    put(tmp_path / "model" / "classes.txt", "cod\nling\n")
    put(tmp_path / "model" / "a.txt", "0 .5 .5 .1 .1\n\n2 .5 .5 .1 .1\n")
    line = refusal(bench, voc(tmp_path / "truth", SCENE), tmp_path / "model")
    assert "a.txt, line 3: class 2 is beyond" in line


def test_yolo_numbers_are_never_taken_for_coco_ids(bench, tmp_path):
    put(tmp_path / "model" / "a.txt", "1 .5 .5 .1 .1\n")
    assert "classes.txt" in refusal(bench, coco(tmp_path / "truth", SCENE), tmp_path / "model")


def test_imagej_negative_and_sub_pixel(bench, tmp_path):
    roifile.ImagejRoi.frompoints([[-2.5, 3.25], [20.75, -1.5], [9, 30]]).tofile(tmp_path / "a.roi")
    scene = {"a": [("object", -2.5, -1.5, 20.75, 30)]}
    assert objects_of(read_dataset(tmp_path / "a.roi").truth) == scene
    assert exact(bench, tmp_path, tmp_path / "a.roi", scene)


@pytest.mark.parametrize("form", ["list", "dict", "project"])
def test_via_forms(bench, tmp_path, form):
    images = via_images(SCENE)
    for image in images.values() if form == "dict" else ():
        image["regions"] = dict(enumerate(image["regions"]))
    project = {"_via_settings": {}, "_via_img_metadata": images}
    truth = put(tmp_path / "via.json", project if form == "project" else images)
    assert exact(bench, tmp_path, truth, SCENE)


@pytest.mark.parametrize(
    "fault",
    [
        {"bbox": [math.nan, 1, 2, 3]},
        {"bbox": [1, 1, math.inf, 3]},
        {"bbox": [1, 1, "nan", 3]},
        {"score": math.nan},
        {"score": "nan"},
        {"score": -math.inf},
        {"bbox": [9, 9, -2, 3]},
        {"bbox": [1, 2, 3]},
        {"image_id": 99},
    ],
)
def test_coco_faults_name_the_object(bench, tmp_path, fault):
    document = coco_document(PERFECT)
    document["annotations"][1] |= fault
    line = refusal(bench, coco(tmp_path, SCENE), put(tmp_path / "bad.json", document))
    assert "bad.json" in line
    assert any(place in line for place in ("annotations[1]", "annotation 2", "on 'b'"))


@pytest.mark.parametrize("value", ["nan", "inf", "1e999", "twelve"])
@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.xml", voc_text("a.jpg", [SCENE["a"][0], ("cod", 1, 2, "@", 4)]), "object 2"),
        ("a.csv", "image,xmin,ymin,xmax,ymax\na,1,2,3,4\na,1,2,@,4", "line 3"),
        ("a.csv", "image,xmin,ymin,xmax,ymax,score\na,1,2,3,4,.5\na,1,2,3,4,@", "line 3"),
        ("a.txt", "cod 1 2 30 40\ncod 1 2 @ 40", "line 2"),
    ],
)
def test_other_formats_name_a_bad_number(bench, tmp_path, name, content, place, value):
    bad = put(tmp_path / name, content.replace("@", value))
    assert f"{name}, {place}" in refusal(bench, coco(tmp_path, SCENE), bad)


def test_an_image_with_no_name_is_refused(bench, tmp_path):
    images = via_images(SCENE)
    images["a.jpg1234"]["filename"] = ""
    line = refusal(bench, put(tmp_path / "via.json", images), coco(tmp_path, PERFECT))
    assert "via.json: an image has no name" in line
