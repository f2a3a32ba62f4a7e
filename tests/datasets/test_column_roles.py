"""A column has a role by its heading or by name, and one that could matter is never skipped."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_files import objects_of, put, read_annotations, read_dataset
from PIL import Image

from sclerobench.core.errors import InputError
from sclerobench.datasets.tables import read_table
from sclerobench.tasks.detection.annotations import Shape

BOXES = "image,class,xmin,ymin,xmax,ymax\na.jpg,egg,10,10,30,30\na.jpg,larva,100,10,120,30\n"
OBJECTS = {"a": [("egg", 10, 10, 30, 30), ("larva", 100, 10, 120, 30)]}
CLASSES = "image,label\na.jpg,farmed\nb.jpg,wild\nc.jpg,wild\n"


def truth(folder, text, task=None, **columns):
    return read_dataset(put(folder / "t.csv", text), task=task, columns=columns).truth


def boxes(folder, text, **columns):
    return read_annotations(put(folder / "p.csv", text), like=truth(folder, BOXES), columns=columns)


def classes(folder, text, **columns):
    like = truth(folder, CLASSES, "classification")
    return read_annotations(put(folder / "p.csv", text), like=like, columns=columns)


@pytest.mark.parametrize("score", ["0.9", "87"])
def test_a_number_that_could_be_the_score_must_be_named(tmp_path, score):
    text = f"image,det_score,x,y\na,{score},5,5\na,0.2,9,5"
    with pytest.raises(InputError, match=r"'det_score' could be.*--predictions-column score="):
        boxes(tmp_path, text)
    assert boxes(tmp_path, text, score="Det Score").score.tolist() == [float(score), 0.2]
    assert boxes(tmp_path, text, score=["other", "det_score"]).has_scores
    unscored = boxes(tmp_path, text, score="none")
    assert not unscored.has_scores
    assert "not used: 'det_score'" in unscored.notices[0]


@pytest.mark.parametrize(
    ("text", "role"),
    [
        ("image,score,confidence,x,y\na,.9,.1,5,5", "score"),
        ("image,file,x,y\na,b,5,5", "image"),
        ("image,label,predicted_class,score,x,y\na,egg,larva,.9,5,5", "class"),
        ("image,kind,score,x,y\na,egg,.9,5,5\na,egg,.9,6,5\na,larva,.9,7,5", "class"),
        ("image,class,name,score,x,y\na,0,p1,.9,5,5\na,0,p2,.9,6,5", "class"),
        ("scale,score,x,y\n1,.9,5,5\n2,.9,6,5", "image"),
    ],
)
def test_a_role_in_doubt_is_asked_for(tmp_path, text, role):
    with pytest.raises(InputError, match=f"--predictions-column {role}=HEADING"):
        boxes(tmp_path, text)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [({"scor": "score"}, "Did you mean 'score'"), ({"score": "p"}, "must be headed .p.")],
)
def test_a_slip_in_naming_is_never_skipped(tmp_path, columns, cause):
    with pytest.raises(InputError, match=cause):
        boxes(tmp_path, "image,score,p2,x,y\na,.9,.1,5,5", **columns)


def test_a_name_for_one_contender_leaves_a_clean_one_as_it_is(bench, tmp_path):
    rows = [(f"s{n}", *(("wild", "farmed") if n % 3 else ("farmed", "wild"))) for n in range(30)]
    tables = {
        "data": ["image,label", *(f"{name},{true}" for name, true, _ in rows)],
        "baseline": ["image,prediction", *(f"{name},{true}" for name, true, _ in rows)],
        "candidate": ["image,label,answer", *map(",".join, rows)],
    }
    files = [f"--{k}={put(tmp_path / f'{k}.csv', chr(10).join(v))}" for k, v in tables.items()]
    gate = ("gate", "origin", *files, "--specimen", "image")
    assert bench(*gate).status == 2
    assert bench(*gate, "--predictions-column", "prediction=answer").status == 1


def test_an_unknown_split_is_refused(tmp_path):
    text = "image,x,y,split\na,5,5,train\nb,5,5,holdout"
    with pytest.raises(InputError, match="line 3: its split is not train, val or test"):
        truth(tmp_path, text)
    assert [each.split for each in truth(tmp_path, text, split="none").samples] == [None, None]


def test_spellings_of_a_class_are_one_class(tmp_path):
    found = truth(tmp_path, "image,class,x,y\na,egg,5,5\na,Egg.,6,5\na,1.0,7,5\na,1,8,5")
    assert (list(map(str, found.classes)), found.label.tolist()) == (["egg", "1"], [0, 0, 1, 1])


def test_every_column_can_be_named(tmp_path):
    text = BOXES.replace("image,class,xmin,ymin,xmax,ymax", "bilde,art,v,o,h,n")
    named = {"image": "bilde", "class": "art", "xmin": "v", "ymin": "o", "xmax": "h", "ymax": "n"}
    assert objects_of(truth(tmp_path, text, **named)) == OBJECTS


def test_yolo_data_frames_give_their_classes_by_name(tmp_path):
    text = (
        ",xmin,ymin,xmax,ymax,confidence,class,name,image\n"
        "0,10,10,30,30,0.9,0,egg,a.jpg\n1,100,10,120,30,0.8,1,larva,a.jpg"
    )
    found = boxes(tmp_path, text)
    assert [str(found.classes[each]) for each in found.label] == ["egg", "larva"]
    assert not found.notices


@pytest.mark.parametrize(
    "text",
    [
        "image,Confidence (%),x,y\na,90,5,5",
        "image,score,x,y\n,%,px,px\na,90,5,5",
        "image;score;x (px);y_px\na;90,0 %;5;5",
        "image,score,x_mm,y_mm,x_px,y_px\na,.9,2,2,5,5",
    ],
)
def test_stated_units_are_used(tmp_path, text):
    found = boxes(tmp_path, text)
    assert (found.score.tolist(), found.xyxy.tolist()) == ([0.9], [[5, 5, 5, 5]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,x,y\n,mm,mm\na,5,5", "'x' is in mm"),
        ("image,x,y\n-,(\u00b5m),(\u00b5m)\na,5,5", "'x' is in um"),
        ("image,X [mm],Y [mm]\na,5,5", "is in mm"),
        ("image,xmin,ymin,xmax,ymax\na,1,2,12,26\na,20,2,12,26", "line 3: its box ends before"),
        ("image,x,y,image_width,image_height\na,5,5,40,30\na,6,5,80,60", "line 3: .* another size"),
        (" ,Label,BX,BY,Width,Height\n1,a.tif,2.027,3.054,4.108,4.162", "not in pixels"),
    ],
)
def test_coordinates_that_are_not_pixels_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        truth(tmp_path, text)


def test_a_row_of_units_is_told_from_data(tmp_path):
    table = read_table(put(tmp_path / "t.csv", "fish,length,age\n,(cm),years\n7,31,2"))
    assert (table.rows, table.lines) == ([("7", "31", "2")], [3])
    assert list(map(table.unit, range(3))) == ["", "cm", "years"]
    assert len(read_table(put(tmp_path / "t.csv", "reader,sex\nMM,M\nAB,F"))) == 2
    with pytest.raises(InputError, match="'voxel_mm' has the unit 'um'"):
        read_table(put(tmp_path / "t.csv", "image,voxel_mm\n,um\na,97"))


def test_a_size_on_any_row_is_the_images(tmp_path):
    text = "image,x,y,image_width,image_height\na,5,5,,\na,6,5,40,30\nb,5,5,,"
    assert [each.size for each in truth(tmp_path, text).samples] == [(40, 30), None]


def test_imagej_counts_clicks_from_pixel_centres_but_not_centroids(tmp_path):
    rows = "1,a.tif:p,0,90,10,20\n2,a.tif:r,12,80,30,40\n"
    summary = "3,Mean,6,85,20,30\n4,SD,8,7,14,14\n5,Min,0,80,10,20\n6,Max,12,90,30,40"
    found = boxes(tmp_path, " ,Label,Area,Mean,X,Y\n" + rows + summary)
    assert found.centres.tolist() == [[10.5, 20.5], [30, 40]]
    assert [each.id for each in found.samples] == ["a"]


@pytest.mark.parametrize("role", ["slice", "frame"])
def test_marks_on_other_slices_or_frames_stay_apart(tmp_path, role):
    found = truth(tmp_path, f"file,{role},x,y\na.tif,1,5,5\na.tif,2,5,5\nb.tif,1,5,5")
    assert [each.id for each in found.samples] == [f"a_{role}1", f"a_{role}2", "b"]


def test_napari_points_give_the_row_first(tmp_path):
    text = "index,axis-0,axis-1,label,confidence\n0,10.0,200.0,egg,0.9\n1,0.25,0.0,larva,0.8"
    found = read_annotations(put(tmp_path / "scale7.csv", text))
    assert found.centres.tolist() == [[200.5, 10.5], [0.5, 0.75]]
    assert (found.samples[0].id, found.score.tolist()) == ("scale7", [0.9, 0.8])
    assert list(map(str, found.classes)) == ["egg", "larva"]
    stack = truth(tmp_path, "index,axis-0,axis-1,axis-2\n0,0,5,6\n1,2,5,6")
    assert [each.id for each in stack.samples] == ["t_slice1", "t_slice3"]
    assert [each.id for each in truth(tmp_path, "index,axis-0,axis-1").samples] == ["t"]


def test_napari_shapes(tmp_path):
    corners = [(9.5, 19.5), (9.5, 59.5), (29.5, 59.5), (29.5, 19.5)]
    shapes = {
        "rectangle": corners,
        "ellipse": corners,
        "polygon": corners[:3],
        "line": corners[::2],
    }
    rows = [
        f"{index},{kind},{vertex},{row},{column}"
        for index, (kind, vertices) in enumerate(shapes.items())
        for vertex, (row, column) in enumerate(vertices)
    ]
    header = "index,shape-type,vertex-index,axis-0,axis-1\n"
    found = truth(tmp_path, header + "\n".join(reversed(rows)))
    np.testing.assert_allclose(found.xyxy, [[20, 10, 60, 30]] * 4)
    assert found.shape.tolist() == [Shape.BOX, Shape.REGION, Shape.REGION, Shape.LINE]
    with pytest.raises(InputError, match="missing or repeated"):
        truth(tmp_path, header + "\n".join(rows[1:]))


@pytest.mark.parametrize(
    "text",
    [
        "image,label,y_score\na,farmed,.1\nb,wild,.9\nc,wild,.9",
        "image,label,model\na,farmed,W\nb,wild,F\nc,farmed,F",
        "image,label,score\na,farmed,.9\nb,wild,.6\nc,wild,.7",
        "image,y_true\na,wild\nb,wild\nc,wild",
        "image,label\nb,Wild\na,farmed",
        "image,prediction,y_pred\na,farmed,wild\nb,wild,wild",
    ],
)
def test_the_truths_column_is_never_the_prediction(tmp_path, text):
    with pytest.raises(InputError, match="--predictions-column prediction=HEADING"):
        classes(tmp_path, text)


def test_named_predictions_and_probabilities(tmp_path):
    text = "pic,label,answer,y_score\na,farmed,wild,.1\nb,wild,farmed,.9\nc,wild,farmed,.8"
    wrong = ["wild", "farmed", "farmed"]
    assert classes(tmp_path, text, image="pic", p_farmed="y_score").names == wrong
    found = classes(tmp_path, text, image="pic", prediction="answer")
    assert found.names == wrong
    assert "'y_score'" in found.notices[0]


def test_a_probability_of_another_class_is_refused_by_its_name(tmp_path):
    with pytest.raises(InputError, match="class 'escapee', but the true classes are farmed, wild"):
        classes(tmp_path, "image,p_escapee\na,0.0\nb,0.1\nc,0.2")


def test_predictions_are_not_taken_for_the_truth(tmp_path):
    with pytest.raises(InputError, match="swapped"):
        truth(tmp_path, "image,prediction\na,wild", "classification")


WILDLIFE = "image_id,identity,path,bbox\n" + "".join(
    f"{number},f{number // 2},images/f{number // 2}/{number % 2}.png,\n" for number in range(6)
)


def test_a_path_ranks_above_an_id(tmp_path):
    for number in range(6):
        (folder := tmp_path / "images" / f"f{number // 2}").mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4)).save(folder / f"{number % 2}.png")
    samples = truth(tmp_path, WILDLIFE, "identity").samples
    assert [each.path.parent.name for each in samples] == [each.specimen for each in samples]
    with pytest.raises(InputError, match="has boxes"):
        truth(tmp_path, WILDLIFE.replace(",\n", ',"[0, 0, 2, 2]"\n'), "identity")


def test_true_identities_are_never_the_answer(tmp_path):
    text = "image,identity,cluster\n" + "".join(f"{n},f{n // 2},k{n % 2}\n" for n in range(6))
    like = truth(tmp_path, text, "identity")
    with pytest.raises(InputError, match="copy of the truth"):
        read_annotations(tmp_path / "t.csv", like=like)
    pairs = read_annotations(tmp_path / "t.csv", like=like, columns={"individual": "cluster"})
    assert pairs.score.tolist() == (pairs.first % 2 == pairs.second % 2).tolist()


def damaged(data, columns, kept=()):
    """The table with its columns in any order, and any of them renamed or, unless kept, dropped."""
    fates = st.sampled_from(["keep", "keep", "keep", "capitals", "rename", "drop"])
    written = {}
    for name in data.draw(st.permutations(list(columns))):
        if (fate := data.draw(fates)) != "drop" or name in kept:
            written[{"capitals": name.upper(), "rename": f"my_{name}"}.get(fate, name)] = columns[
                name
            ]
    separator = data.draw(st.sampled_from(",;\t"))
    rows = [written, *zip(*written.values(), strict=True)]
    return "\n".join(separator.join(map(str, row)) for row in rows)


@given(st.data())
def test_a_damaged_table_of_boxes_reads_as_the_clean_one_or_is_refused(tmp_path_factory, data):
    columns = {
        "image": ["a", "a", "a", "b"],
        "class": ["egg", "larva", "egg", "egg"],
        "score": [0.9, 0.8, 0.3, 0.7],
        "xmin": [10, 50, 90, 10],
        "ymin": [5] * 4,
        "xmax": [30, 70, 110, 30],
        "ymax": [25] * 4,
    }
    text = damaged(data, columns, kept=("image", "class", "score"))
    with contextlib.suppress(InputError):
        found = boxes(tmp_path_factory.mktemp("boxes"), text)
        assert [found.samples[each].id for each in found.sample] == columns["image"]
        assert [str(found.classes[each]) for each in found.label] == columns["class"]
        assert found.score.tolist() == columns["score"]
        assert found.xyxy[:, 2].tolist() == columns["xmax"]


@given(st.data())
def test_a_damaged_table_of_classes_reads_as_the_clean_one_or_is_refused(tmp_path_factory, data):
    columns = {
        "image": ["a.jpg", "b.jpg", "c.jpg"],
        "label": ["farmed", "wild", "wild"],
        "prediction": ["wild", "farmed", "wild"],
        "p_farmed": [0.2, 0.7, 0.4],
    }
    with contextlib.suppress(InputError):
        found = classes(tmp_path_factory.mktemp("classes"), damaged(data, columns))
        assert [name.lower() for name in found.names] == columns["prediction"]


@pytest.mark.parametrize("heading", ["rotation", "Angle (deg)", "theta_rad", "r"])
def test_turned_boxes_are_not_scored_as_upright(tmp_path, heading):
    text = f"image,score,cx,cy,w,h,{heading}\na,.9,20,20,20,8,0\na,.9,110,20,20,8,{{}}"
    with pytest.raises(InputError, match="seems to turn the boxes"):
        boxes(tmp_path, text.format(45))
    assert len(boxes(tmp_path, text.format(45), rotation="none")) == 2
    assert len(boxes(tmp_path, text.format(0))) == 2


def test_the_angle_of_a_transect_turns_no_box(tmp_path):
    assert (
        len(boxes(tmp_path, "image,score,cx,cy,w,h,angle\na,.9,9,9,4,8,90\na,.9,19,9,4,8,90")) == 2
    )


@pytest.mark.parametrize(
    ("heading", "shift", "refused"), [("model", 50, True), ("who", 1, True), ("tank", 50, False)]
)
def test_two_models_in_one_table_are_not_scored_as_one(tmp_path, heading, shift, refused):
    rows = [
        f"a,egg,.9,{x + moved},10,{x + moved + 20},30,{name}"
        for name, moved in (("old", 0), ("new", shift))
        for x in (10, 100)
    ]
    text = "\n".join([f"image,class,score,xmin,ymin,xmax,ymax,{heading}", *rows])
    with pytest.raises(InputError, match="by model") if refused else contextlib.nullcontext():
        boxes(tmp_path, text)
    assert len(boxes(tmp_path, text, model="none")) == 4
