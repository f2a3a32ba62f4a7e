"""`bench data convert`: round trips, other tools' readers, and the user's files."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from label_files import (
    HEIGHT,
    WIDTH,
    coco,
    coco_document,
    objects_of,
    picture,
    put,
    read_dataset,
    score,
    voc,
)
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from sclerobench.benchmarks.curation import convert
from sclerobench.tasks.detection.annotations import Shape

SCENE = {"a": [("cod", 10, 20, 50, 60)], "b": [("ling", 100, 20, 150, 60)], "c": []}
NAMES = st.text("abÅø 07._&'", min_size=1, max_size=6).map(lambda name: f"x{name}y")


@st.composite
def scenes(draw):
    # Eighths of a pixel are exact in every format, ImageJ's single precision included.
    def span(limit):
        ends = st.lists(st.integers(0, limit * 8), min_size=2, max_size=2, unique=True)
        return sorted(each / 8 for each in draw(ends))

    def mark():
        (left, right), (top, bottom) = span(WIDTH), span(HEIGHT)
        scores = [draw(st.floats(0, 1))] if scored else []
        return (draw(st.sampled_from(classes)), left, top, right, bottom, *scores)

    names = st.lists(
        NAMES.map(lambda name: " ".join(name.split())), min_size=1, max_size=3, unique=True
    )
    scored, classes = draw(st.booleans()), draw(names)
    return {name: [mark() for _ in range(draw(st.integers(0, 3)))] for name in draw(names)}


@settings(max_examples=30)
@given(scenes(), st.permutations(["coco", "voc", "yolo", "imagej"]))
def test_a_round_trip_loses_nothing(tmp_path_factory, scene, route):
    folder = tmp_path_factory.mktemp("trip")
    path = coco(folder / "start", scene)
    for to in route:
        path = convert(path, folder / to, to=to)
        dataset = read_dataset(path)
        assert objects_of(dataset.truth) == scene
        assert {sample.size for sample in dataset.samples} == {(WIDTH, HEIGHT)}


def test_coco_keeps_every_shape_and_flag(tmp_path):
    shapes = [
        {"label": "a", "shape_type": "point", "points": [[1.5, 2]]},
        {"label": "a", "shape_type": "line", "points": [[9, 1], [3, 8]]},
        {"label": "b", "shape_type": "polygon", "points": [[0, 0], [4, 0], [0, 3]]},
        {"label": "b", "shape_type": "rectangle", "points": [[0, 0], [4, 5]], "difficult": True},
    ]
    first = read_dataset(put(tmp_path / "a.json", {"shapes": shapes})).truth
    assert first.shape.tolist() == [Shape.POINT, Shape.LINE, Shape.REGION, Shape.BOX]
    for out, to in (("out.json", "coco"), ("rois", "imagej")):
        again = read_dataset(convert(tmp_path / "a.json", tmp_path / out, to=to)).truth
        assert objects_of(again) == objects_of(first)
        for column in ("shape", "outline", "ignore"):
            assert getattr(again, column).tolist() == getattr(first, column).tolist()
    assert read_dataset(tmp_path / "out.json").truth.area.tolist() == [0, 42, 6, 20]


def test_pycocotools_scores_our_files_as_we_do(bench, tmp_path):
    truth = voc(tmp_path / "truth", SCENE)
    table = put(
        tmp_path / "model.csv",
        "image,class,xmin,ymin,xmax,ymax,score\nb,ling,104,20,150,66,.8\na,cod,11,20,50,60,.7",
    )
    assert bench("data", "convert", truth, "--out", tmp_path / "t.json").status == 0
    assert (
        bench("data", "convert", table, "--truth", truth, "--out", tmp_path / "r.json").status == 0
    )
    ground = COCO(tmp_path / "t.json")
    oracle = COCOeval(ground, ground.loadRes(str(tmp_path / "r.json")), "bbox")
    oracle.evaluate(), oracle.accumulate(), oracle.summarize()
    bench("--version")
    ours = score(bench, truth, table, "--evaluator", "coco")["ap"]
    assert 0.5 < ours == pytest.approx(oracle.stats[0])


def test_mmseg_gets_class_indices(bench, tmp_path):
    label = np.zeros((30, 30), np.uint8)
    label[10], label[0, 0] = 255, 3
    picture(tmp_path / "in" / "val" / "label" / "a_label.png", label)
    picture(tmp_path / "in" / "val" / "image" / "a.png", label // 2)
    outcome = bench("data", "convert", tmp_path / "in", "--to", "mmseg", "--out", tmp_path / "out")
    assert "written as class 1" in outcome.err
    assert np.array_equal(Image.open(tmp_path / "out/ann_dir/val/a.png"), label == 255)
    assert read_dataset(tmp_path / "out").samples[0].path == tmp_path / "out/img_dir/val/a.png"


def test_labellers_specimens_and_strata_travel(tmp_path):
    table = put(tmp_path / "t.csv", "image,reader,x,y\na,A,5,5\na,B/2,6,5")
    metadata = put(tmp_path / "m.csv", "image,fish,river\na,F1,Esk")
    dataset = read_dataset(convert(table, tmp_path / "out", metadata=metadata, specimen="fish"))
    assert [(s.specimen, s.strata["river"]) for s in dataset.samples] == [("F1", "Esk")]
    assert objects_of(dataset.labellers["B/2"]) == {"a": [("object", 6, 5, 6, 5)]}


def test_losses_are_told_or_refused(bench, tmp_path):
    document = coco_document(SCENE)
    document["annotations"][0] |= {"iscrowd": 1, "segmentation": [[10, 20, 50, 20, 50, 60]]}
    labels = put(tmp_path / "a.json", document)
    told = bench("data", "convert", labels, "--to", "yolo", "--out", tmp_path / "yolo").err
    assert "1 outline became" in told
    assert "1 difficult or crowd object will count like any other" in told
    points = put(tmp_path / "p.csv", "image,x,y\na,5,5")
    outcome = bench("data", "convert", points, "--to", "voc", "--out", tmp_path / "voc")
    assert (outcome.status, "only boxes" in outcome.err) == (2, True)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.json", "p.csv", "yolo"]


def test_only_our_own_files_are_ever_replaced(bench, tmp_path):
    labels, out = coco(tmp_path, SCENE), tmp_path / "out"
    command = ("data", "convert", labels, "--out", out, "--to")
    assert bench(*command, "voc").status == 0
    assert "--overwrite" in bench(*command, "yolo").err
    assert bench(*command, "yolo", "--overwrite").status == 0
    assert not list(out.rglob("*.xml"))
    notes = put(out / "notes.md", "mine")
    assert "notes.md" in bench(*command, "voc", "--overwrite").err
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("to", ["coco", "voc", "yolo", "mmseg", "masks", "imagej"])
def test_no_name_leads_out_of_the_folder(bench, tmp_path, to):
    work = tmp_path / "a" / "b"
    names = ["../../x", "../x", f"{tmp_path}/x", "..\\..\\y", "C:\\y", "..", "NUL", "z" * 300]
    labels = coco(work / "in", dict.fromkeys(names, (("../../cod", 1, 2, 30, 40),)))
    picture(work / "x.jpg")
    before = set(tmp_path.rglob("*"))
    assert bench("data", "convert", labels, "--to", to, "--out", work / "out").status == 0
    assert all(each.is_relative_to(work / "out") for each in set(tmp_path.rglob("*")) - before)
    assert len(read_dataset(work / "out").samples) == len(names)
