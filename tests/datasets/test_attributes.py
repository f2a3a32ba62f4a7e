"""An attribute that could change a result is used, or named."""

import json

import pytest
import roifile
from label_files import (
    WRITERS,
    coco,
    coco_document,
    objects_of,
    put,
    read_annotations,
    read_dataset,
    refusal,
    score,
    studio_box,
    via_images,
    voc_text,
)

from sclerobench.core.errors import InputError

TRUTH = {"a": [("cod", 10, 20, 50, 60)]}
SCORED = {"a": [("cod", 10, 20, 50, 60, 0.9), ("cod", 100, 20, 150, 60, 0.05)]}
FORMATS = ["coco", "voc", "cvat", "labelme", "label_studio", "via", "imagej"]


def with_score_called(folder, name, key):
    path = WRITERS[name](folder, SCORED)
    for file in folder.iterdir():
        if name == "imagej":
            rois = roifile.roiread(file)
            for roi in rois:
                roi.props = roi.props.replace("score", key)
            roifile.roiwrite(file, rois, mode="w")
        else:
            file.write_text(file.read_text().replace("score", key))
    return path


@pytest.mark.parametrize("key", ["confidence", "Conf", "probability"])
@pytest.mark.parametrize("name", FORMATS)
def test_documented_score_keys_are_read(tmp_path, name, key):
    assert objects_of(read_annotations(with_score_called(tmp_path, name, key))) == SCORED


@pytest.mark.parametrize("name", FORMATS)
def test_a_number_that_may_be_the_score_must_be_named(bench, tmp_path, name):
    path = with_score_called(tmp_path / "model", name, "det_p")
    assert "score=det_p" in refusal(bench, coco(tmp_path / "truth", TRUTH), path)
    assert objects_of(read_annotations(path, columns={"score": "det_p"})) == SCORED
    assert read_annotations(path, columns={"score": "none"}).score is None
    with pytest.raises(InputError, match=r"no object has the score .* det_p"):
        read_annotations(path, columns={"score": "typo"})


@pytest.mark.parametrize("name", FORMATS)
def test_a_persons_measurement_is_only_named(tmp_path, name):
    path = with_score_called(tmp_path, name, "length")
    for marks in (read_dataset(path).truth, read_annotations(path, by_person=True)):
        assert marks.score is None
        assert "not used: length" in " ".join(marks.notices)


def test_a_key_on_only_the_last_of_many_objects_is_seen(tmp_path):
    document = coco_document({"a": TRUTH["a"] * 5000})
    document["annotations"][-1] |= {"difficult": 1, "checked by": "Kari"}
    truth = read_dataset(put(tmp_path / "a.json", document)).truth
    assert truth.ignore.nonzero()[0].tolist() == [4999]
    assert "not used: checked by" in truth.notices[0]


def test_scores_that_tools_keep_in_odd_places(tmp_path):
    shape = {"label": "cod", "shape_type": "rectangle", "points": [[10, 20], [50, 60]]}
    labelme = {"shapes": [shape | {"description": json.dumps({"score": 0.9, "text": "cod"})}]}
    number = {"id": "r", "type": "number", "from_name": "score", "value": {"number": 0.9}}
    results = [number, studio_box(TRUTH["a"][0]) | {"id": "r"}]
    studio = [{"data": {"image": "a.jpg"}, "predictions": [{"result": results}]}]
    inner = voc_text("a.jpg", TRUTH["a"]).replace("</bndbox>", "<score>0.9</score></bndbox>")
    for name, content in (("a.json", labelme), ("studio.json", studio), ("a.xml", inner)):
        assert objects_of(read_annotations(put(tmp_path / name, content))) == {"a": SCORED["a"][:1]}


def test_a_person_may_keep_some_suggestions_scores(tmp_path):
    path = coco(tmp_path, {"a": [SCORED["a"][0], SCORED["a"][1][:5]]})
    assert read_dataset(path).truth.score is None
    with pytest.raises(InputError, match="has no score, though others do"):
        read_annotations(path)


def test_vias_class_is_never_a_measurement(tmp_path):
    images = via_images(TRUTH)
    attributes = images["a.jpg1234"]["regions"][0]["region_attributes"]
    attributes["stage"] = "eyed"
    with pytest.raises(InputError, match="--column 'class=kind of mark'"):
        read_dataset(path := put(tmp_path / "via.json", images))
    assert objects_of(read_dataset(path, columns={"class": "stage"}).truth)["a"][0][0] == "eyed"
    attributes.clear(), attributes.update(p="0.93")
    with pytest.raises(InputError, match="score=p"):
        read_annotations(put(path, images))


@pytest.mark.parametrize(("flag", "crowd"), [(0.0, None), ("0", None), (1.0, [1]), ("true", [1])])
def test_iscrowd_in_any_spelling(tmp_path, flag, crowd):
    document = coco_document(TRUTH)
    document["annotations"][0]["iscrowd"] = flag
    truth = read_dataset(put(tmp_path / "a.json", document)).truth
    assert (None if truth.crowd is None else truth.crowd.tolist()) == crowd
    assert ("iscrowd" in " ".join(truth.notices)) == bool(crowd)


def test_a_rotated_box_is_the_same_in_every_export(tmp_path):
    upright = {"a": [("ring", 70, 45, 130, 55)]}
    document = coco_document(upright)
    document["annotations"][0] |= {"segmentation": [], "attributes": {"rotation": 90.0}}
    attribute = (
        "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
    )
    sides = "<cx>100</cx><cy>50</cy><w>60</w><h>10</h><angle>1.5707963267948966</angle>"
    files = {
        "coco.json": document,
        "cvat/a.xml": voc_text("a.jpg", upright["a"], extra=attribute),
        "ro/a.xml": f"<annotation><object><name>ring</name><robndbox>{sides}</robndbox></object>"
        "</annotation>",
    }
    for name, content in files.items():
        truth = read_dataset(put(tmp_path / name, content)).truth
        assert truth.xyxy.ravel().tolist() == pytest.approx([95, 20, 105, 80])


@pytest.mark.parametrize(
    ("attributes", "crowds", "recall"),
    [({"occluded": False}, (0, 1, 1), 1 / 3), (None, (1, 1, 1), 1 / 3), (None, (0, 1, 1), 1)],
)
def test_brush_masks_are_not_crowds(bench, tmp_path, attributes, crowds, recall):
    scene = {"a": [("cod", x, 0, x + 20, 200) for x in (0, 100, 200)]}
    document = coco_document(scene)
    for mark, crowd in zip(document["annotations"], crowds, strict=True):
        before = mark["bbox"][0] * 200
        runs = {"size": [200, 640], "counts": [before, 4000, 128_000 - 4000 - before]}
        mark |= {"iscrowd": crowd, "segmentation": runs if crowd else [], "attributes": attributes}
    found = coco(tmp_path / "model", {"a": [(*scene["a"][0], 0.9)]})
    assert score(bench, put(tmp_path / "a.json", document), found)["recall"] == pytest.approx(
        recall
    )
