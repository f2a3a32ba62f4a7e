"""What mmdet, mmseg, QuPath, ImageJ and Label Studio write means what they mean by it."""

from dataclasses import replace

import numpy as np
import pytest
import roifile
from label_files import (
    HEIGHT,
    WIDTH,
    WRITERS,
    coco,
    objects_of,
    picture,
    put,
    read_annotations,
    read_dataset,
    refusal,
    score,
    voc,
)

from sclerobench.core.errors import InputError
from sclerobench.datasets.adapters.imagej import roi_zip
from sclerobench.datasets.drafts import sealed_xml
from sclerobench.tasks.detection.annotations import Shape

TRUTH = {"a": [("egg", 10, 20, 50, 60), ("larva", 100, 20, 150, 60)], "b": []}


def pixels(path, **options):
    return read_dataset(path, task="segmentation", **options).truth.arrays[0]


def test_a_yolo_export_with_label_studios_notes(tmp_path):
    put(tmp_path / "notes.json", {"categories": [{"id": 0, "name": "egg"}], "info": {"year": 1}})
    assert objects_of(read_dataset(WRITERS["yolo"](tmp_path, TRUTH)).truth) == TRUTH


def test_a_yolo_set_named_by_its_yaml(tmp_path):
    WRITERS["yolo"](tmp_path, TRUTH)
    path = put(tmp_path / "data.yaml", "path: .\nval: images\nnames: [egg, larva]\n")
    assert objects_of(read_dataset(path).truth) == TRUTH


def test_what_mmdets_inferencer_saves(bench, tmp_path):
    torch = pytest.importorskip("torch")
    from sclerobench.zoo import openmmlab  # noqa: F401, I001
    from mmdet.apis import DetInferencer
    from mmdet.structures import DetDataSample
    from mmengine.structures import InstanceData

    for name, marks in TRUTH.items():
        masks = torch.zeros((len(marks), HEIGHT, WIDTH), dtype=torch.bool)
        for mask, (_, left, top, right, bottom) in zip(masks, marks, strict=True):
            mask[top:bottom, left:right] = True
        sample = DetDataSample(metainfo={"img_path": f"images/{name}.jpg"})
        sample.pred_instances = InstanceData(
            bboxes=torch.tensor([mark[1:] for mark in marks]).reshape(-1, 4).float(),
            labels=torch.arange(len(marks)),
            scores=torch.full((len(marks),), 0.75),
            masks=masks,
        )
        (tmp_path / "out" / "preds").mkdir(parents=True, exist_ok=True)
        DetInferencer.pred2dict(None, sample, str(tmp_path / "out"))
    picture(tmp_path / "out" / "vis" / "a.jpg")
    put(tmp_path / "out" / "classes.txt", "egg\nlarva\n")
    marks = read_annotations(tmp_path / "out")
    assert objects_of(marks) == {name: [(*m, 0.75) for m in own] for name, own in TRUTH.items()}
    assert marks.samples[0].size == (WIDTH, HEIGHT)
    assert score(bench, coco(tmp_path / "truth", TRUTH), tmp_path / "out")["f1"] == 1
    put(tmp_path / "out" / "classes.txt", "egg\n")
    assert "class 1 is not in" in refusal(bench, tmp_path / "truth", tmp_path / "out")


def test_run_lengths_in_a_results_list_state_the_images_size(tmp_path):
    runs = {"size": [4, 6], "counts": [5, 2, 17]}
    result = {"image_id": 3, "category_id": 1, "score": 0.5, "segmentation": runs}
    assert read_annotations(put(tmp_path / "a.segm.json", [result])).samples[0].size == (6, 4)


@pytest.mark.parametrize(("name", "remedy"), [("a.pkl", "outfile_prefix"), ("a.qpdata", "GeoJSON")])
def test_files_that_must_be_exported_first(bench, tmp_path, name, remedy):
    path = put(tmp_path / "model" / name, b"\x80\x04]\x94.")
    for given in (path, path.parent):
        assert remedy in refusal(bench, coco(tmp_path / "truth", TRUTH), given)


def square(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def feature(geometry, coordinates, name="egg", **properties):
    return {
        "type": "Feature",
        "geometry": {"type": geometry, "coordinates": coordinates},
        "properties": {"objectType": "annotation", "classification": {"name": name}} | properties,
    }


def collection(*features):
    return {"type": "FeatureCollection", "features": features}


def test_qupaths_shapes(tmp_path):
    features = [
        feature("Polygon", [square(10, 20, 50, 60)], isLocked=True),
        feature("MultiPoint", [[1.5, 2], [3, 4]], classification={"names": ["egg", "dead"]}),
        feature("LineString", [[0, 0], [9, 5]]),
        feature("Polygon", [[[0, 0], [8, 0], [4, 4], [0, 0]]]),
        feature("Polygon", [square(0, 0, 99, 99)], "Region*"),
    ]
    for name, document in (("a.tif.geojson", collection(*features)), ("a.json", features)):
        truth = read_dataset(put(tmp_path / name, document)).truth
        assert objects_of(truth)["a"] == [
            ("egg", 10, 20, 50, 60),
            ("egg: dead", 1.5, 2, 1.5, 2),
            ("egg: dead", 3, 4, 3, 4),
            ("egg", 0, 0, 9, 5),
            ("egg", 0, 0, 8, 4),
        ]
        assert truth.shape.tolist() == [Shape.BOX, *[Shape.POINT] * 2, Shape.LINE, Shape.REGION]
        assert ["Region*" in each for each in truth.notices] == [True]


def test_qupaths_detections_inside_an_annotation(tmp_path):
    measured = [{"name": "Detection probability", "value": 0.8}, {"name": "Area", "value": np.nan}]
    cell = feature("Polygon", [square(1, 2, 3, 4)], objectType="cell", measurements=measured)
    dish = feature("Polygon", [square(0, 0, 99, 99)], "dish", childObjects=[cell])
    path = put(tmp_path / "a.geojson", dish)
    with pytest.raises(InputError, match="--format qupath-detections"):
        read_annotations(path)
    found = read_annotations(path, format="qupath-detections")
    assert objects_of(found) == {"a": [("egg", 1, 2, 3, 4, 0.8)]}


def test_qupaths_ignored_area_hides_detections(bench, tmp_path):
    egg, area = [square(10, 20, 50, 60)], [square(90, 0, 300, 200)]
    truth = collection(feature("Polygon", egg), feature("Polygon", area, "Ignore*"))
    found = {"a": [("egg", x, 20, x + 40, 60, 0.9) for x in (10, 100, 200)]}
    assert score(bench, put(tmp_path / "a.geojson", truth), coco(tmp_path / "m", found))["f1"] == 1


def composite(*segments):
    numbers = np.concatenate(segments, dtype=np.float32)
    return roifile.ImagejRoi(
        roitype=roifile.ROI_TYPE.RECT, shape_roi_size=len(numbers), multi_coordinates=numbers
    )


def test_holes_and_islands_in_them(bench, tmp_path):
    rings = [square(10, 10, 50, 50), square(20, 20, 40, 40), square(25, 25, 30, 30)]
    expected = np.zeros((HEIGHT, WIDTH), np.uint8)
    expected[10:50, 10:50], expected[20:40, 20:40], expected[25:30, 25:30] = 1, 0, 1
    paths = [[0, *ring[0], *(n for xy in ring[1:4] for n in (1, *xy)), 4] for ring in rings]
    put(tmp_path / "imagej" / "a.roi", composite(*paths).tobytes())
    put(tmp_path / "qupath" / "a.geojson", feature("MultiPolygon", [rings[:2], rings[2:]]))
    for folder in (tmp_path / "imagej", tmp_path / "qupath"):
        picture(folder / "a.png")
        assert np.array_equal(pixels(folder), expected)
        assert bench("data", "convert", folder, "--out", folder.with_suffix(".json")).status == 0
        assert np.array_equal(pixels(folder.with_suffix(".json")), expected)
        assert read_dataset(folder.with_suffix(".json")).truth.area.tolist() == [expected.sum()]


def test_a_curved_composite(tmp_path):
    picture(tmp_path / "a.png")
    put(tmp_path / "a.roi", composite([0, 0, 0], [2, 60, 180, 120, 0], [4]).tobytes())
    # A parabola covers two thirds of its bounding box.
    assert pixels(tmp_path).sum() == pytest.approx(120 * 90 * 2 / 3, rel=0.01)


@pytest.mark.parametrize(
    ("kind", "shift"), [("POINT", 0.5), ("POLYLINE", 0.5), ("FREELINE", 0.5), ("POLYGON", 0)]
)
def test_imagej_counts_points_and_lines_from_pixel_centres(tmp_path, kind, shift):
    drawn = np.array([[4, 6], [20, 9], [12, 30]])
    roi = replace(roifile.ImagejRoi.frompoints(drawn), roitype=roifile.ROI_TYPE[kind])
    truth = read_dataset(put(tmp_path / "a.roi", roi.tobytes())).truth
    assert truth.xyxy[:, :2].min(axis=0).tolist() == [4 + shift, 6 + shift]
    written = put(tmp_path / "out.zip", roi_zip(truth))
    assert np.vstack([x.coordinates() for x in roifile.roiread(written)]).tolist() == drawn.tolist()


def test_clicks_on_a_stack_stay_on_their_slices(tmp_path):
    roi = replace(
        roifile.ImagejRoi.frompoints([[1, 2], [3, 4], [5, 6]]),
        roitype=roifile.ROI_TYPE.POINT,
        counters=np.zeros(3, np.uint8),
        counter_positions=np.array([7, 2, 7], np.uint32),
    )
    truth = read_dataset(put(tmp_path / "core.roi", roi.tobytes())).truth
    found = {name: [mark[1] for mark in marks] for name, marks in objects_of(truth).items()}
    assert found == {"core_slice2": [3.5], "core_slice7": [1.5, 5.5]}


def test_marks_that_nobody_reviewed_are_not_a_persons(tmp_path):
    voc(tmp_path, TRUTH)
    put(tmp_path / "b.xml", sealed_xml((tmp_path / "b.xml").read_bytes()))
    assert objects_of(read_annotations(tmp_path)) == TRUTH
    assert objects_of(read_annotations(tmp_path, by_person=True)) == {"a": TRUTH["a"]}
    with pytest.raises(InputError, match="nobody has reviewed"):
        read_dataset(tmp_path / "b.xml")


def lines(*rows, ignored=0, value=1):
    mask = np.zeros((60, 80), np.uint8)
    mask[:ignored], mask[list(rows), 10:70] = 255, value
    return mask


@pytest.mark.parametrize(
    ("predicted", "f"),
    [
        (lines(30), 1),
        (lines(5, 30, value=200), 1),
        (lines(30, ignored=20), 1),
        (lines(30, value=40) | lines(5, 7, 9, 11, value=250), 1),
        (lines(30, 50, value=255), 2 / 3),
    ],
)
def test_mmsegs_ignored_area_is_neither_hit_nor_miss(bench, tmp_path, predicted, f):
    picture(tmp_path / "t" / "ann_dir" / "a.png", lines(30, ignored=20))
    picture(tmp_path / "t" / "ann_dir" / "b.png", lines(ignored=60))
    picture(tmp_path / "p" / "a.png", predicted), picture(tmp_path / "p" / "b.png", predicted)
    assert score(bench, tmp_path / "t", tmp_path / "p")["boundary_f"] == pytest.approx(f)
    for to in ("mmseg", "coco"):
        out = tmp_path / to
        assert bench("data", "convert", tmp_path / "t", "--to", to, "--out", out).status == 0
        assert np.array_equal(pixels(out), lines(30, ignored=20))


def test_255_is_white_unless_it_stands_beside_class_numbers(tmp_path):
    speckled = lines(30, value=255)
    speckled[::7, ::9] = 1
    picture(tmp_path / "masks" / "a.png", speckled)
    assert read_dataset(tmp_path).truth.ignore_value is None
    picture(tmp_path / "masks" / "b.png", lines(30))
    with pytest.raises(InputError, match="--format mmseg"):
        read_dataset(tmp_path)
    assert read_dataset(tmp_path, format="mmseg").truth.ignore_value == 255
