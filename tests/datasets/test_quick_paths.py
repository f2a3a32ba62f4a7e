"""The quick ways to read and check boxes give what the plain ways give."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sclerobench.core.errors import InputError
from sclerobench.datasets.reader import read_dataset
from sclerobench.tasks.detection.fit import without_repeats

IDS = st.sampled_from([0, 1, 2, 3, 2.5, 581_929, 2**53 + 1])
SIDES = st.sampled_from([1, 2, 3.25])
OBJECTS = st.lists(
    st.fixed_dictionaries(
        {
            "image_id": IDS,
            "category_id": st.sampled_from([1, 2, 90]),
            "bbox": st.lists(SIDES, min_size=4, max_size=4),
            "iscrowd": st.sampled_from([0, 0, 1]),
        },
        optional={"segmentation": st.sampled_from([[], [[1, 1, 2, 1, 2, 3]]])},
    ),
    min_size=1,
    max_size=30,
)


def read(objects, **more):
    images = sorted({each["image_id"] for each in objects}, reverse=True)
    document = {
        "images": [{"id": each, "file_name": f"{n}.jpg"} for n, each in enumerate(images)],
        "categories": [{"id": each, "name": f"class {each}"} for each in (90, 1, 2)],
        "annotations": [each | more | {"id": n, "area": n} for n, each in enumerate(objects)],
    }
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "truth.json")).write_text(json.dumps(document))
        return read_dataset(file).truth


@settings(deadline=None, derandomize=True)
@given(OBJECTS)
def test_a_further_key_changes_nothing_that_is_read(objects):
    boxes = read(objects)
    assert boxes.fingerprint() == read(objects, ignore=0).fingerprint()
    assert [boxes.samples[n].key for n in boxes.sample] == [str(x["image_id"]) for x in objects]
    assert boxes.uncounted.tolist() == [each["iscrowd"] for each in objects]


@settings(deadline=None, derandomize=True)
@given(OBJECTS, st.integers(0, 5))
def test_only_the_first_of_equal_rows_is_kept(objects, again):
    objects, first = objects + objects[:again], {}
    for row, each in enumerate(objects):
        whole = each | {"segmentation": each.get("segmentation") or None}
        first.setdefault(json.dumps(whole, sort_keys=True), row)
    assert np.array_equal(without_repeats(read(objects), "the truth").area, list(first.values()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_are_refused_in_any_encoding(tmp_path, encoding):
    text = '<!DOCTYPE a [<!ENTITY e "x">]><annotation><filename>&e;</filename></annotation>'
    (tmp_path / "a.xml").write_text(text, encoding)
    with pytest.raises(InputError, match="entities"):
        read_dataset(tmp_path / "a.xml", format="voc")
