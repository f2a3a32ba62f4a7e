"""Names are joined to images, and class ids to classes, rightly or not at all."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sclerobench import api
from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError
from sclerobench.core.join import align, find_samples, rows_of
from sclerobench.core.names import one_spelling, sample_ids
from sclerobench.datasets.image_finder import ImageFinder
from sclerobench.datasets.metadata import with_metadata
from sclerobench.measure.inputs import read_pixel_sizes
from sclerobench.tasks.detection.annotations import Boxes, Category


def named(*files):
    return [Sample(name, file) for name, file in zip(sample_ids(files), files, strict=True)]


def on_disk(*paths):
    return [
        Sample(name, Path(path).name, path=Path(path))
        for name, path in zip(sample_ids(paths), paths, strict=True)
    ]


def one_box_each(files):
    return Boxes.from_images(named(*files), [[0, 0, 9, 9]] * len(files), "ring")


RESPELLINGS = [
    lambda path: path,
    str.upper,
    lambda path: path.removesuffix(".jpg"),
    lambda path: path.replace(".jpg", ".png"),
    lambda path: path.rpartition("/")[2],
    lambda path: f"./images/{path}",
    lambda path: "D:\\archive\\" + path.replace("/", "\\"),
    lambda path: f"  {path} ",
]
PATHS = st.from_regex(r"(201[89]|tank[12])/(1|2|a|b 1\.5|c_90)\.jpg", fullmatch=True)


@settings(max_examples=300)
@given(st.lists(PATHS, min_size=1, unique=True), st.sampled_from(RESPELLINGS), st.randoms())
def test_a_respelt_list_joins_to_the_same_images_or_is_refused(paths, respell, chance):
    listed = chance.sample(paths, chance.randint(1, len(paths)))
    names = list(map(respell, listed))
    stems = [Path(path).name for path in paths]
    doubtful = any(
        "/" not in respell(x).replace("\\", "/") and stems.count(Path(x).name) > 1 for x in listed
    )
    if doubtful:
        with pytest.raises(InputError, match="Cannot tell"):
            rows_of(named(*paths), names)
        return
    expected = [listed.index(path) if path in listed else -1 for path in paths]
    assert find_samples(named(*paths), named(*names)) == expected
    assert rows_of(named(*paths), names) == [[row] if row >= 0 else [] for row in expected]


@settings(max_examples=300)
@given(st.lists(PATHS, min_size=1, unique=True), st.lists(PATHS, min_size=1, unique=True))
def test_a_row_never_serves_a_namesake_in_another_folder(images, rows):
    try:
        found = rows_of(on_disk(*(f"/scans/{path}" for path in images)), rows, by_start=True)
    except InputError:
        return
    assert found == [[rows.index(path)] if path in rows else [] for path in images]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (["2019/1.jpg"], ["2018/1.jpg"], [-1]),
        (["val/images/1.jpg"], ["/content/train/images/1.jpg"], [-1]),
        (["valid/1.jpg"], ["/content/images/val/1.jpg"], [0]),
        (["esk/1.jpg", "dee/2.jpg"], ["dee/1.jpg", "dee/2.jpg"], [-1, 1]),
        (["2018/esk/1.jpg", "2019/esk/1.jpg"], ["/d/2019/esk/1.png"], [-1, 0]),
        (["esk/1.jpg", "dee/2.jpg"], ["output/2.png", "output/1.png"], [1, 0]),
        (["a.png", "a.tif"], ["a.tif"], [-1, 0]),
        (["A1.jpg", "a1.jpg"], ["a1", "A1"], [1, 0]),
        (["a.tif"], ["a.tif.png"], [0]),
        (["007.jpg", "12.jpg"], ["12.0", "7"], [1, 0]),
        (["007.jpg", "7.jpg"], ["7"], [-1, 0]),
        (["dish a.jpg"], ["0a1b2c3d-dish_a.jpg"], [0]),
        (["0a1b2c3d-a.jpg", "12345678-b.jpg"], ["b.jpg", "a.jpg"], [1, 0]),
        (["0a1b2c3d-a.jpg"], ["9f8e7d6c-a.jpg"], [-1]),
        (["20190612-1.jpg"], ["1.jpg"], [-1]),
    ],
)
def test_which_names_are_one_image_whichever_side_has_them(ours, theirs, expected):
    assert find_samples(named(*ours), named(*theirs)) == expected
    back = [expected.index(index) if index in expected else -1 for index in range(len(theirs))]
    assert find_samples(named(*theirs), named(*ours)) == back


def as_recorded(samples):
    return [Sample(each.id, each.id) for each in samples]


@settings(max_examples=300)
@given(
    st.lists(
        st.from_regex(r"((2019|train|val|images|labels)/){0,2}[aA1]\.(jpg|png)", fullmatch=True),
        min_size=1,
        unique=True,
    )
)
def test_a_record_joins_to_the_images_that_its_ids_came_from(paths):
    truth = named(*paths)
    assert find_samples(truth, as_recorded(truth)[::-1]) == list(range(len(truth)))[::-1]
    assert find_samples(truth, as_recorded(truth[:1])) == [0] + [-1] * (len(truth) - 1)


def test_a_record_joins_by_ids_that_are_not_the_files_names():
    truth = [
        Sample("1d30-1", "1d30-1_jpg.rf.0f.jpg", key="0", path=Path("/d/1d30-1_jpg.rf.0f.jpg")),
        Sample("dish_1", "dish.jpg"),
        Sample("dish_2", "dish.jpg"),
    ]
    assert find_samples(truth, as_recorded(truth)[::-1]) == [2, 1, 0]
    assert find_samples(as_recorded(truth[1:]), truth) == [1, 2]
    assert find_samples(truth[:1], named("other.jpg", "1d30-1_jpg.rf.0f.jpg")) == [1]


def test_two_spellings_in_one_file_are_one_image():
    marks = one_box_each(["a", "a.jpg", "A.JPG", "images/a.jpg", "C:\\scans\\a.jpg", "b"])
    aligned = align(one_box_each(["b", "a"]), marks)
    assert aligned.other.sample.tolist() == [1, 1, 1, 1, 1, 0]
    assert (aligned.sources.tolist(), aligned.other.notices) == ([5, 0], ())
    assert one_spelling(["a", "A.jpg", "b", "b.jpg", "b.tif", "x/a"]) == [
        *("A.jpg", "A.jpg", "b", "b.jpg", "b.tif", "x/a")
    ]


@pytest.mark.parametrize("theirs", [["a.jpg", "a.tif"], ["x/a.jpg", "y/a.jpg"], ["a", "sub/a"]])
def test_names_that_may_be_two_images_are_never_pooled(theirs):
    with pytest.raises(InputError, match="Cannot tell"):
        align(one_box_each(["a"]), one_box_each(theirs))


def test_an_image_cannot_have_two_classes_under_two_spellings():
    truth = api.labels({"a": "wild"})
    other = replace(api.labels({"a": "wild", "b": "farmed"}), samples=tuple(named("a", "a.jpg")))
    with pytest.raises(InputError, match="more than once"):
        align(truth, other)


@pytest.mark.parametrize("row", ["2018/1.jpg", "dee/1.jpg", "/scans/dee/1.jpg", "D:\\2018\\1.jpg"])
def test_tables_about_another_folder_are_refused(tmp_path, row):
    table = tmp_path / "table.csv"
    table.write_text(f"image,um_per_pixel,fish\n{row},2.7,1\n")
    samples = on_disk("/scans/2019/1.jpg")
    for join in (lambda: with_metadata(samples, table), lambda: read_pixel_sizes(table, samples)):
        with pytest.raises(InputError, match="only to that folder"):
            join()


def test_each_folder_gets_its_own_row(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("image,um_per_pixel\n2018/1.jpg,2\n2019/1,3\n2018/2.jpg,4\n")
    samples = on_disk("/scans/2019/1.jpg", "/scans/2019/2.jpg")
    assert read_pixel_sizes(table, samples) == {"1": pytest.approx(0.003)}
    joined, _ = with_metadata(on_disk("/s/2019/1_90.jpg", "/s/2018/1_0.jpg"), table)
    assert [each.strata["um_per_pixel"] for each in joined] == ["3", "2"]


def test_a_row_whose_zeros_a_spreadsheet_dropped_serves_transects_in_any_folder():
    transects = on_disk("/s/up/007_90.jpg", "/s/right/007_0.jpg", "/s/up/8_90.jpg")
    assert rows_of(transects, ["9", "7"], by_start=True) == [[1], [1], []]


def test_two_columns_of_numbers_are_not_chosen_between(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("fish,scan,age\n1,2,1\n2,3,1\n3,1,1\n")
    with pytest.raises(InputError, match="both 'fish' and 'scan'"):
        with_metadata(named("1.jpg", "2.jpg", "3.jpg"), table)


def test_the_image_of_a_label_is_not_taken_from_another_folder(tmp_path):
    for name in ("2019/1.jpg", "2019/007.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    finder, labels = ImageFinder(tmp_path, tmp_path), tmp_path / "labels.csv"
    assert finder.find("2018/1.jpg", labels) is None
    assert finder.find("C:\\old\\1.JPG", labels) == tmp_path / "2019/1.jpg"
    assert finder.find("7", labels) == tmp_path / "2019/007.jpg"


def test_ids_that_repeat_across_splits_are_refused():
    truth = [Sample("a", "a.jpg", key="1"), Sample("b", "b.jpg", key="1")]
    with pytest.raises(InputError, match="which image has the id 1"):
        find_samples(truth, [Sample("1", key="1")])


def test_stems_written_as_ids_are_refused_where_they_fit_the_ids_too():
    boxes = [[[0, 0, 9, 9]], [[50, 0, 59, 9]]]
    truth = [Sample("2", "2.jpg", key="1"), Sample("1", "1.jpg", key="2")]
    truth = Boxes.from_images(truth, boxes, "ring")

    def results(*ids):
        return Boxes.from_images([Sample(each, key=each) for each in ids], boxes, "ring")

    assert align(truth, results("1", "2")).other.sample.tolist() == [0, 1]
    with pytest.raises(InputError, match="file_name"):
        align(truth, results("2", "1"))


NAMES = ("egg", "larva", "debris")
KEYS = {"coco": "123", "from zero": "012", "gaps": "137", "yolo": ["#0", "#1", "#2"]}


def objects(labels, classes):
    """One box for each label, side by side."""
    boxes = [[20 * place, 0, 20 * place + 9, 9] for place in range(len(labels))]
    made = Boxes.from_images(named("a.jpg"), [boxes], "")
    return replace(made, classes=tuple(classes), label=np.array(labels))


def classes_read(keys, labels, ids, first=None, names=NAMES):
    truth = objects(labels, map(Category, names, keys))
    distinct = sorted(set(ids))
    marks = objects(list(map(distinct.index, ids)), (Category(key=str(x)) for x in distinct))
    marks = align(truth, marks, first_class_id=first).other
    return [str(marks.classes[label]) for label in marks.label]


@settings(max_examples=300)
@given(st.sampled_from(list(KEYS)), st.sampled_from([0, 1]), st.integers(0, 10**6))
def test_shifted_class_ids_are_read_rightly_or_refused(kind, first, seed):
    chance = random.Random(seed)
    labels = chance.choices(chance.sample(range(3), chance.randint(1, 3)), k=chance.randint(2, 9))
    ids, expected = [label + first for label in labels], [NAMES[label] for label in labels]
    assert classes_read(KEYS[kind], labels, ids, first) == expected
    try:
        outcome = classes_read(KEYS[kind], labels, ids)
    except InputError as error:
        outcome = expected if "--first-class-id" in str(error) else error
    assert outcome == expected


def test_the_truths_own_ids_need_no_flag_even_with_mistakes():
    assert classes_read("123", [0, 0, 1, 1], [1, 2, 2, 2]) == ["egg", "larva", "larva", "larva"]
    assert classes_read("137", [0, 1, 2], [1, 3, 9]) == ["egg", "larva", "9"]


def test_yolo_classes_are_settled_only_by_an_id_at_either_end():
    assert classes_read(KEYS["yolo"], [1, 2], [2, 3]) == ["larva", "debris"]
    assert classes_read(KEYS["yolo"], [0, 1], [0, 1]) == ["egg", "larva"]
    with pytest.raises(InputError, match="--first-class-id 0 or --first-class-id 1"):
        classes_read(KEYS["yolo"], [0, 1], [1, 2])


def test_classes_in_another_order_are_refused():
    with pytest.raises(InputError, match="--first-class-id"):
        classes_read("123", [0, 1, 2, 2], [2, 0, 1, 1])


def test_a_parent_category_with_the_name_of_a_class_is_that_class():
    names = ("egg", "egg", "larva")
    for ids in ([1, 2], [0, 2]):
        assert classes_read("012", [1, 2], ids, names=names) == ["egg", "larva"]
    assert classes_read("012", [1, 2], [0, 1], 0, names) == ["egg", "larva"]
