"""Ids, joining, the array codec and safe writing."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sclerobench import api
from sclerobench.core.annotations import Sample
from sclerobench.core.codec import decode_annotations, encode
from sclerobench.core.errors import InputError
from sclerobench.core.files import list_files, replacing, write_file
from sclerobench.core.join import align, find_samples
from sclerobench.core.names import sample_ids
from sclerobench.tasks.detection.annotations import Category
from sclerobench.tasks.segmentation.annotations import Masks

BOX = [0, 0, 9, 9]


def named(*files):
    return [Sample(name, file) for name, file in zip(sample_ids(files), files, strict=True)]


@given(st.sets(st.from_regex(r"([ab]/){0,3}[xy]\.(jpg|png)", fullmatch=True)))
def test_different_paths_get_different_ids(paths):
    assert len(set(sample_ids(list(paths)))) == len(paths)


def test_ids_keep_only_what_tells_them_apart():
    files = ["C:\\scans\\Esk 1.5_90.JPG", "a/x.png", "b/x.png", "y.png", "y.tif"]
    assert sample_ids(files) == ["Esk 1.5_90", "a/x", "b/x", "y.png", "y.tif"]


def test_images_join_whatever_their_case_folder_or_accents():
    assert find_samples(named("\u00c5.jpg", "b.jpg"), named("x/B.PNG", "x/A\u030a.JPG")) == [1, 0]


def test_namesakes_are_never_mixed_up():
    assert find_samples(named("a/1.jpg", "b/1.jpg"), named("c/1.jpg", "a/1.jpg")) == [1, -1]
    assert find_samples(named("a/1.jpg", "b/1.jpg"), named("b/1.jpg")) == [-1, 0]
    with pytest.raises(InputError, match="Cannot tell"):
        find_samples(named("a/1.jpg", "b/1.jpg"), named("1.jpg"))


def test_a_results_list_joins_by_id_and_not_by_a_name_that_looks_like_one():
    truth = [Sample("1", "1.jpg", key="2"), Sample("2", "2.jpg", key="3")]
    assert find_samples(truth, [Sample("2", key="2")]) == [0, -1]


def test_classes_join_by_name_and_strangers_are_named():
    truth = api.boxes({"a": ([BOX, BOX], None, ["ring", "focus"])})
    marks = api.boxes({"a": ([BOX, BOX], [1, 1], ["Ring", "debris"])})
    truth, marks, _ = align(truth, marks)
    assert [str(truth.classes[label]) for label in marks.label] == ["ring", "debris"]
    assert "debris" in marks.notices[0]
    numbered = [replace(api.boxes({"a": [BOX]}), classes=(Category(key=key),)) for key in "10"]
    with pytest.raises(InputError, match="--first-class-id 0"):
        align(*numbered)


@given(
    arrays.arrays(
        arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes(),
        arrays.array_shapes(min_dims=2, max_dims=2, min_side=0),
    )
)
def test_arrays_survive_json(array):
    masks = Masks(samples=(Sample("a"), Sample("b")), arrays=(array, None))
    again = decode_annotations(json.loads(json.dumps(encode(masks))))
    np.testing.assert_array_equal(again.arrays[0], array)
    assert (again.samples, again.arrays[1]) == (masks.samples, None)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "table.csv"
    write_file(path, "old")
    with pytest.raises(InputError, match="already exists"):
        write_file(path, "new")

    def interrupted():
        with replacing(path) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("table.csv", "old")]


def test_a_linked_folder_is_listed_once_and_a_loop_ends(tmp_path):
    archive, other_disk = tmp_path / "archive", tmp_path / "disk"
    for file in (archive / "2019/a.jpg", other_disk / "b.jpg"):
        file.parent.mkdir(parents=True)
        file.touch()
    links = {"2020": other_disk, "again": other_disk, "latest": archive / "2019", "up": tmp_path}
    for name, target in links.items():
        (archive / name).symlink_to(target)
    (other_disk / "back").symlink_to(archive)
    assert list_files(archive) == [archive / "2019/a.jpg", archive / "2020/b.jpg"]
