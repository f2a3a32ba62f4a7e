"""Outlines, painted regions and masks."""

import base64
from dataclasses import replace

import numpy as np
import pytest
import roifile
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from label_files import (
    objects_of,
    picture,
    put,
    read_annotations,
    read_dataset,
    refusal,
    score,
    studio_box,
    studio_result,
)
from PIL import Image
from pycocotools.coco import COCO

from sclerobench.core.errors import InputError
from sclerobench.core.images import png_bytes
from sclerobench.core.opencv import cv2
from sclerobench.datasets import rle
from sclerobench.tasks.detection.annotations import Shape

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

LINES = np.zeros((40, 60), np.uint8)
LINES[[10, 25], 5:55] = 1
PATCH = np.array([[0, 1, 1], [1, 1, 0]], np.uint8)
PAINTED = np.pad(PATCH, ((2, 1), (4, 1)))


def mask_of(path):
    return read_dataset(path, task="segmentation").truth.arrays[0]


def palette(path):
    image = Image.fromarray(LINES).convert("P")
    image.putpalette([9, 9, 9, 128, 0, 0])
    image.save(path)


SAVERS = {
    "palette.png": (palette, 1),
    "16-bit.png": (lambda path: picture(path, LINES * np.uint16(65_535)), 65_535),
    "1-bit.png": (lambda path: picture(path, LINES > 0), 1),
    "opaque.png": (lambda path: picture(path, np.dstack([LINES * 255] * 3 + [LINES | 255])), 255),
    "clear-layer.png": (
        lambda path: picture(path, np.dstack([LINES * 0] * 3 + [LINES * 255])),
        255,
    ),
    "red.png": (
        lambda path: picture(path, np.dstack([LINES * 255, LINES * 0, LINES * 0])),
        0xFF0000,
    ),
    "16-bit-rgb.png": (lambda path: cv2.imwrite(path, np.dstack([LINES.astype("u2")] * 3)), 1),
    "imagej.tif": (lambda path: tifffile.imwrite(path, LINES * 255, photometric="miniswhite"), 255),
    "big-endian.tif": (lambda path: tifffile.imwrite(path, LINES.astype("u2"), byteorder=">"), 1),
    "float.tif": (lambda path: tifffile.imwrite(path, LINES * np.float32(0.8)), 204),
}


@pytest.mark.parametrize("name", SAVERS)
def test_masks_keep_their_stored_values(bench, tmp_path, name):
    save, value = SAVERS[name]
    truth = tmp_path / "truth" / f"a.{name[-3:]}"
    truth.parent.mkdir()
    save(truth)
    assert np.array_equal(mask_of(truth), LINES.astype(int) * value)
    predicted = picture(tmp_path / "model" / "a_pred.png", LINES * 255).parent
    assert score(bench, truth.parent, predicted)["boundary_f"] == 1


def test_a_thousand_instances_survive_coco(bench, tmp_path):
    instances = np.arange(1024, dtype=np.uint16).reshape(32, 32).repeat(2, 0).repeat(3, 1)
    picture(tmp_path / "masks" / "a.png", instances)
    assert bench("data", "convert", tmp_path / "masks", "--out", tmp_path / "a.json").status == 0
    oracle = COCO(tmp_path / "a.json")
    painted = sum(
        oracle.annToMask(each) * np.uint16(each["category_id"]) for each in oracle.anns.values()
    )
    assert np.array_equal(painted, instances)
    assert np.array_equal(mask_of(tmp_path / "a.json"), instances)


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.integers(0, 3))
)
def test_run_lengths_equal_pycocotools(mask):
    encoded = {value: runs["counts"].encode() for value, runs in rle.of_values(mask)}
    oracle = {
        value: rle.coco_mask.encode(np.asfortranarray(mask == value, np.uint8))["counts"]
        for value in set(mask.ravel().tolist()) - {0}
    }
    assert encoded == oracle


@pytest.mark.parametrize(
    "segmentation",
    [
        [[1.5, 1, 7, 1.2, 4, 4.6], [0, 3, 2, 3, 2, 5, 0, 5]],
        {"size": [5, 8], "counts": [6, 3, 2, 4, 25]},
        {"size": [5, 8], "counts": rle.from_counts([6, 3, 2, 4, 25], 8, 5)["counts"]},
    ],
)
def test_coco_regions_paint_as_pycocotools_does(tmp_path, segmentation):
    mark = {"id": 1, "image_id": 1, "category_id": 3, "segmentation": segmentation}
    images = [{"id": 1, "file_name": "a.png", "width": 8, "height": 5}]
    categories = [{"id": 3, "name": "band"}]
    path = put(
        tmp_path / "a.json", {"images": images, "categories": categories, "annotations": [mark]}
    )
    assert np.array_equal(mask_of(path), COCO(path).annToMask(mark))
    assert read_dataset(path).truth.shape.tolist() == [Shape.REGION]


def brush(mask):
    """Label Studio's packing, with every pixel a run of four."""
    runs = "".join(f"100011{255 * pixel:08b}" for pixel in mask.ravel().tolist())
    bits = f"{mask.size * 4:032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}{runs}"
    return [int(bits[start : start + 8].ljust(8, "0"), 2) for start in range(0, len(bits), 8)]


def test_painted_regions_from_each_tool(tmp_path):
    cvat = put(
        tmp_path / "cvat.xml",
        '<annotations><image name="a.png" width="8" height="5"><mask label="band" '
        'rle="1, 4, 1" left="4" top="2" width="3" height="2"/></image></annotations>',
    )
    shape = {"label": "band", "shape_type": "mask", "points": [[4, 2], [6, 3]]}
    shape["mask"] = base64.b64encode(png_bytes(PATCH)).decode()
    labelme = put(tmp_path / "a.json", {"shapes": [shape], "imageWidth": 8, "imageHeight": 5})
    result = studio_result("brushlabels", (8, 5), rle=brush(PAINTED), brushlabels=["band"])
    task = {"data": {"image": "a.png"}, "annotations": [{"result": [result]}]}
    for path in (cvat, labelme, put(tmp_path / "studio.json", [task])):
        assert np.array_equal(mask_of(path), PAINTED)
        assert objects_of(read_dataset(path).truth) == {"a": [("band", 4, 2, 7, 4)]}


def test_boundaries_traced_in_imagej_score_against_masks(bench, tmp_path):
    traced = [roifile.ImagejRoi.frompoints([[5, y], [30, y], [54, y]]) for y in (10, 25)]
    for roi in traced:
        roi.roitype = roifile.ROI_TYPE.POLYLINE
    roifile.roiwrite(tmp_path / "a.zip", traced)
    truth = picture(tmp_path / "masks" / "a.png", LINES).parent
    assert np.array_equal(
        read_annotations(tmp_path / "a.zip", like=read_dataset(truth).truth).arrays[0], LINES
    )
    assert score(bench, truth, tmp_path / "a.zip")["boundary_f"] == 1


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/a.png", "masks/a.png"),
        ("img_dir/val/a.png", "ann_dir/val/a.png"),
        ("a.tif", "a_label.tif"),
        ("a.jpg", "a.png"),
    ],
)
def test_masks_find_their_images(tmp_path, image, mask):
    picture(tmp_path / image, LINES * 0), picture(tmp_path / mask, LINES)
    dataset = read_dataset(tmp_path)
    assert [(each.id, each.path) for each in dataset.samples] == [("a", tmp_path / image)]
    assert np.array_equal(dataset.truth.arrays[0], LINES)
    picture(tmp_path / image, LINES[1:])
    with pytest.raises(InputError, match=r"is 60x40, but its image .* is 60x39"):
        read_dataset(tmp_path)


def test_photographs_are_not_masks(bench, tmp_path):
    picture(tmp_path / "a.png", np.random.default_rng(0).integers(0, 255, (80, 80), np.uint8))
    assert "images, but no labels" in refusal(bench, tmp_path, tmp_path)


def test_turned_boxes_and_ellipses_have_exact_bounds(tmp_path):
    path = put(
        tmp_path / "cvat.xml",
        '<annotations><image name="a.png"><box label="x" xtl="0" ytl="10" xbr="40" ybr="30" '
        'rotation="90"/><ellipse label="x" cx="0" cy="0" rx="5" ry="3" rotation="30"/>'
        '<tag label="blurred"/></image></annotations>',
    )
    truth = read_dataset(path).truth
    across, down = np.sqrt([25 * 0.75 + 9 * 0.25, 25 * 0.25 + 9 * 0.75])
    assert truth.xyxy == pytest.approx(np.array([[10, 0, 30, 40], [-across, -down, across, down]]))
    assert "1 'tag' shape was skipped" in truth.notices[0]


def test_yolo_outlines_and_backgrounds(tmp_path):
    put(tmp_path / "data.yaml", "names:\n  0: no\n  1: 007\n")
    (tmp_path / "labels" / "old.yaml").mkdir(parents=True)
    put(tmp_path / "labels" / "a.txt", "1 .1 .1 .5 .1 .3 .9\n0 .5 .5 .5 .5\n")
    picture(tmp_path / "images" / "a.jpg"), picture(tmp_path / "images" / "b.jpg")
    expected = {"a": [("007", 64, 20, 320, 180), ("no", 160, 50, 480, 150)], "b": []}
    assert objects_of(read_dataset(tmp_path).truth) == expected


def test_label_studio_leaves_out_what_nobody_labelled(tmp_path):
    done, guess = studio_box(("cod", 1, 2, 30, 40)), studio_box(("cod", 5, 6, 70, 80, 0.5))
    tasks = [
        {
            "data": {"image": "/data/local-files/?d=scans/a%20b.jpg"},
            "annotations": [{"result": [done]}],
        },
        {"data": {"image": "c.jpg"}, "annotations": [{"was_cancelled": True}]},
        {"data": {"image": "d.jpg"}, "predictions": [{"result": [guess]}]},
    ]
    path = put(tmp_path / "export.json", tasks)
    truth = read_dataset(path).truth
    assert objects_of(truth) == {"a b": [("cod", 1, 2, 30, 40)]}
    assert "2 tasks were skipped or not yet labelled" in " ".join(truth.notices)
    assert objects_of(read_annotations(path)) == {"d": [("cod", 5, 6, 70, 80, 0.5)]}


def test_label_studios_short_export(tmp_path):
    result = studio_box(("cod", 1, 2, 30, 40))
    row = {"image": "a.jpg", "annotator": 1, "label": [result.pop("value") | result]}
    truth = read_dataset(put(tmp_path / "min.json", [row])).truth
    assert objects_of(truth) == {"a": [("cod", 1, 2, 30, 40)]}


def test_vias_table(tmp_path):
    path = put(
        tmp_path / "via.csv",
        "filename,file_size,region_shape_attributes,region_attributes\n"
        'a.jpg,1,"{""name"":""circle"",""cx"":9,""cy"":8,""r"":2}","{""type"":""egg""}"\n'
        'b.jpg,1,"{}","{}"\n',
    )
    assert objects_of(read_dataset(path).truth) == {"a": [("egg", 7, 6, 11, 10)], "b": []}


def test_imagej_names_slices_and_counters(tmp_path):
    def clicks(name, **fields):
        roi = roifile.ImagejRoi.frompoints([[1, 2], [3, 4]], name=name)
        return replace(roi, roitype=roifile.ROI_TYPE.POINT, version=228, **fields)

    picture(tmp_path / "day 1" / "scale7.tif")
    counted = clicks("a", counters=np.array([0, 1], np.uint8), counter_positions=np.zeros(2, "u4"))
    roifile.roiwrite(tmp_path / "day 1" / "RoiSet.zip", [counted])
    roifile.roiwrite(tmp_path / "core.zip", [clicks("a", position=2), clicks("b", position=5)])
    plain = [("counter 0", 1.5, 2.5, 1.5, 2.5), ("counter 0", 3.5, 4.5, 3.5, 4.5)]
    assert objects_of(read_dataset(tmp_path).truth) == {
        "core_slice2": plain,
        "core_slice5": plain,
        "scale7": [plain[0], ("counter 1", 3.5, 4.5, 3.5, 4.5)],
    }
