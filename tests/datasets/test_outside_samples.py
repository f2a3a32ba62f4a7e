"""Files that other tools wrote. The counts are those in their SOURCES.tsv."""

import numpy as np
import pytest
from label_files import objects_of, read_annotations, read_dataset, score

from sclerobench.tasks.detection.annotations import Shape

SIZES = "cvat/voc100_images.xml"
# Images; then boxes, points, lines and regions; then what a notice must say was passed over.
FILES = {
    "padilla-sample/groundtruths": (7, [15, 0, 0, 0], None),
    "padilla-sample/detections": (7, [24, 0, 0, 0], None),
    "padilla-toy/gts_vocpascal_format": (10, [12, 0, 0, 0], None),
    "padilla-toy/gts_coco_format": (10, [12, 0, 0, 0], None),
    "padilla-toy/dets_coco_format": (10, [12, 0, 0, 0], None),
    "coco/voc100_dets.json": (98, [452, 0, 0, 0], None),
    "coco/val2014-100/gts.json": (100, [830, 0, 0, 0], None),
    "coco/val2014-100/results.json": (99, [734, 0, 0, 0], None),
    "voc/OSBS_029.xml": (1, [61, 0, 0, 0], None),
    "voc/2019_YELL_2_541000_4977000_image_crop.xml": (1, [279, 0, 0, 0], None),
    "cvat/video_tracks.xml": (4, [1, 3, 1, 0], "3 'skeleton' shapes"),
    "cvat/images_mixed.xml": (2, [1, 3, 1, 1], "2 'skeleton' shapes"),
    "labelme/labelme_test.json": (1, [2, 0, 0, 0], None),
    "label-studio/rotated.json": (3, [0, 0, 0, 25], None),
    "via/via1.json": (3, [2, 5, 0, 5], None),
    "via/via2_bbox.json": (2, [1, 0, 0, 9], None),
    "imagej/test-rois.zip": (1, [1, 10, 3, 5], None),
    "imagej/multipoint.roi": (1, [0, 14, 0, 0], None),
}


@pytest.fixture
def samples(shared):
    return shared / "formats"


@pytest.mark.parametrize("name", FILES)
def test_every_shape_is_read_or_named(samples, name):
    images, shapes, passed_over = FILES[name]
    marks = read_annotations(samples / name)
    kinds = np.zeros(len(marks), int) if marks.shape is None else marks.shape
    assert (len(marks.samples), np.bincount(kinds, minlength=4).tolist()) == (images, shapes)
    about_shapes = [each for each in marks.notices if "attributes" not in each]
    assert [passed_over in each for each in about_shapes] == [True] * bool(passed_over)


@pytest.mark.parametrize(
    "name", [SIZES, "coco/voc100_cvat_export.json", "yolo/voc100", "csv/voc100_openimages.csv"]
)
def test_voc100_is_the_same_in_each_format(bench, samples, name):
    def in_order(path):
        truth = read_dataset(path, images=samples / SIZES).truth
        return {image: sorted(marks) for image, marks in objects_of(truth).items()}

    expected = in_order(samples / "voc/voc100")
    assert (len(expected), sum(map(len, expected.values()))) == (100, 273)
    assert in_order(samples / name) == expected
    # Only VOC carries the 38 `difficult` flags.
    options = samples / "coco/voc100_dets.json", "--images", samples / SIZES, "--difficult", "count"
    reference = score(bench, samples / "voc/voc100", *options)
    assert score(bench, samples / name, *options) == pytest.approx(reference)
    assert read_dataset(samples / "voc/voc100").truth.ignore.sum() == 38


@pytest.mark.parametrize("truth", ["gts_vocpascal_format", "gts_coco_format"])
@pytest.mark.parametrize(
    "layout", ["coco_format", "classname_abs_xywh", "classname_abs_xyx2y2", "classid_rel_xcycwh"]
)
def test_padillas_layouts_are_recognised(bench, samples, truth, layout):
    toy = samples / "padilla-toy"
    assert score(bench, toy / truth, toy / f"dets_{layout}")["ap50"] == pytest.approx(0.8958, 1e-4)


def test_deepforests_table_equals_its_xml(samples):
    table, xml = (
        read_dataset(samples / f"{kind}/OSBS_029.{suffix}")
        for kind, suffix in [("csv", "csv"), ("voc", "xml")]
    )
    assert objects_of(table.truth) == objects_of(xml.truth)


def test_label_studios_two_labellers(samples):
    dataset = read_dataset(samples / "label-studio/rectangles.json")
    assert (len(dataset.truth), {k: len(v) for k, v in dataset.labellers.items()}) == (4, {"1": 2})
    assert dataset.truth.xyxy[0, :2] == pytest.approx([0.3715847 * 2800, 0.7067395 * 2800])


def test_cvat_video_keeps_source_frames(samples):
    truth = read_dataset(samples / "cvat/video_tracks.xml").truth
    assert [sample.id[-2:] for sample in truth.samples] == ["10", "13", "16", "19"]
    assert truth.sample[truth.shape == Shape.BOX].tolist() == [0]


@pytest.mark.parametrize(
    ("name", "bounds"), [("polygon-left", [-2, 2, 2, 6]), ("subpixel_rectangle", [4, 5, 8, 10])]
)
def test_single_rois(samples, name, bounds):
    assert read_annotations(samples / f"imagej/{name}.roi").xyxy.tolist() == [bounds]


@pytest.mark.parametrize(
    ("name", "shape", "values"),
    [("2007_000032", (281, 500), [0, 1, 15, 255]), ("instanceIds", (1, 5), [3, 27001, 27002])],
)
def test_masks_keep_their_values(samples, name, shape, values):
    (mask,) = read_dataset(samples / f"png-masks/{name}.png").truth.arrays
    assert (mask.shape, np.unique(mask).tolist()) == (shape, values)


def test_the_audit_finds_the_shared_coral_slices(bench, shared):
    outcome = bench("data", "audit", shared / "data/coral-porites/patches", "--json")
    found = {each["check"]: each["items"] for each in outcome.json["findings"]}
    assert outcome.status == 1
    assert found["shared-names"] == [f"RS0030_yz_{n} (val and test)" for n in ("0625", "0642")]
    for check in ("duplicate-images", "overlapping-crops"):
        slices = {frozenset(side[:14] for side in pair.split(" and ")) for pair in found[check]}
        assert slices == {frozenset({"RS0030_yz_0625"}), frozenset({"RS0030_yz_0642"})}


@pytest.mark.parametrize(
    ("options", "check", "status"),
    [((), "shared-names", 0), (("--specimen", "([^-]+)-"), "shared-specimens", 1)],
)
def test_the_audit_finds_the_embryo_groups(bench, shared, options, check, status):
    folder = shared / "data/embryos-coco"
    by_split = [
        {f.name[:4] for f in (folder / s).glob("*.jpg")} for s in ("train", "valid", "test")
    ]
    expected = sorted(
        {g for groups in by_split for g in groups if sum(g in s for s in by_split) > 1}
    )
    outcome = bench("data", "audit", folder, "--json", *options)
    found = {each["check"]: each["items"] for each in outcome.json["findings"]}
    assert (outcome.status, [item[:4] for item in found[check]]) == (status, expected)
    assert "duplicate-images" not in found


def test_real_transects_of_one_scale_are_no_duplicates(bench, shared):
    outcome = bench("data", "audit", shared / "data/sscd-example", "--specimen", "image", "--json")
    assert (outcome.status, outcome.json["findings"]) == (0, [])
