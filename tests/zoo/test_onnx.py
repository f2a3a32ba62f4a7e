"""ONNX files in each layout, built so that the right answer is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclerobench.core.errors import InputError
from sclerobench.zoo.sources import file_source

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

FREE = [1, 3, "height", "width"]
IMAGE = np.zeros((40, 200), dtype=np.uint8)
CORNERS = np.float32([[10, 2, 20, 30], [50, 4, 70, 38]])
SCORES = np.float32([0.9, 0.6])
# Centre and size of the two boxes, a near copy of the first, and many anchors that find nothing.
ANCHORS = np.float32([[15, 16, 10, 28], [60, 21, 20, 34], [16, 16, 10, 28], *[[90, 9, 4, 4]] * 9])
ANCHOR_SCORES = np.float32([0.9, 0.6, 0.8, *[0.001] * 9])
LAYOUTS = {
    "torchvision": {"boxes": CORNERS, "labels": np.int64([1, 1]), "scores": SCORES},
    "unnamed, batched": {"a": SCORES[None], "b": CORNERS[None]},
    "mmdeploy, padded": {
        "dets": np.float32([[*np.c_[CORNERS, SCORES], *np.zeros((3, 5))]]),
        "labels": np.int64([[0, 0, -1, -1, -1]]),
    },
    "end to end": {"output0": np.float32([np.c_[CORNERS, SCORES, [0, 0]]])},
    "YOLOv8": {"output0": np.c_[ANCHORS, ANCHOR_SCORES].T[None]},
    "YOLOv5": {"output0": np.float32([np.c_[ANCHORS, ANCHOR_SCORES, np.ones(12)]])},
}


def load(folder, outputs=None, shape=FREE, settings=None, metadata=None, dtype=np.float32):
    """A model that gives constant outputs, or else returns its input."""
    helper, path = onnx.helper, folder / "model.onnx"
    nodes = [
        helper.make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(value))
        for name, value in (outputs or {}).items()
    ] or [helper.make_node("Identity", ["image"], ["map"])]
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        nodes,
        "toy",
        [helper.make_tensor_value_info("image", kind, shape)],
        [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    if settings:
        (folder / "model.onnx.yaml").write_text(settings)
    return file_source(None, str(path)).load()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_boxes(tmp_path, layout):
    [found] = load(tmp_path, LAYOUTS[layout]).predict([IMAGE])
    assert found.xyxy == pytest.approx(CORNERS)
    assert found.scores == pytest.approx(SCORES)
    assert found.labels is None


def test_boxes_come_back_from_a_stretched_or_letterboxed_input(tmp_path):
    outputs = {"dets": np.float32([[10, 45, 20, 55, 0.5, 1]])}
    [stretched] = load(tmp_path, outputs, [1, 3, 100, 100]).predict([IMAGE])
    assert stretched.xyxy[0] == pytest.approx([20, 18, 40, 22])
    # Halved to 100x20, with 40 rows of padding above it.
    ultralytics = {"names": "{0: 'egg', 1: 'ring'}", "stride": "32", "task": "detect"}
    [boxed] = load(tmp_path, outputs, [1, 3, 100, 100], metadata=ultralytics).predict([IMAGE])
    assert boxed.xyxy[0] == pytest.approx([20, 10, 40, 30])
    assert boxed.labels == ["ring"]


def test_no_boxes_and_nan_are_told_apart(tmp_path):
    empty = {"boxes": np.zeros((0, 4), np.float32), "scores": np.zeros(0, np.float32)}
    assert load(tmp_path, empty).predict([IMAGE])[0].xyxy.shape == (0, 4)
    broken = {"output0": np.full((1, 5, 99), np.nan, np.float32)}
    assert np.isnan(load(tmp_path, broken).predict([IMAGE])[0].scores).all()


@given(
    height=st.integers(4, 70),
    width=st.integers(4, 70),
    shape=st.sampled_from([[1, 1, "h", "w"], ["n", "h", "w", 1], [2, 1, "h", "w"], [1, "h", "w"]]),
    settings=st.sampled_from(["multiple: 32", "{multiple: 16, fit: letterbox}", "version: 1"]),
    dtype=st.sampled_from([np.uint8, np.uint16]),
)
def test_a_map_lands_on_the_pixels_it_came_from(toy_folder, height, width, shape, settings, dtype):
    white = np.iinfo(dtype).max
    image = np.random.default_rng(0).integers(white, size=(height, width)).astype(dtype)
    [found] = load(toy_folder, shape=shape, settings=settings).predict([image])
    assert found == pytest.approx(image / white, abs=1e-6)


def test_logits_channel_order_and_normalisation(tmp_path):
    image = np.full((8, 8, 3), [10, 20, 40], dtype=np.uint8)
    [found] = load(tmp_path, settings="{colour: bgr, mean: [10], std: [10]}").predict([image])
    logits = np.array([3, 1, 0])
    assert found == pytest.approx(np.full((8, 8), 1 - np.exp(3) / np.exp(logits).sum()), abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": {"logits": np.float32([[0.2, 3]])}}, "no layout"),
        ({"outputs": {"dets": np.float32([[0.1, 0.1, 0.5, 0.5, 0.9]])}}, "fractions"),
        ({"outputs": {"dets": np.float32([[1, 1, 5, 5, 1, 0], [1, 1, 5, 5, 1, 1]])}}, "Name them"),
        ({"shape": [1, 10]}, "one image"),
        ({"settings": "meen: [1]"}, "meen"),
        ({"settings": "mean: [1, 2]"}, "each channel"),
        ({"metadata": {"task": "pose", "stride": "32"}}, "not a detector"),
    ],
)
def test_what_cannot_be_understood_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, **options).predict([IMAGE])


def test_a_truncated_file_and_an_assumed_scale_are_reported(tmp_path, caplog):
    load(tmp_path, LAYOUTS["YOLOv8"])
    assert "from 0 to 1" in caplog.text
    path = tmp_path / "model.onnx"
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="truncated"):
        file_source(None, str(path)).load()


ULTRALYTICS = {"names": "{0: 'egg', 1: 'ring'}", "stride": "32", "imgsz": "[64, 64]"}
QUERIES = np.float32([[0.25, 0.5, 0.1, 0.5], *[[0.5, 0.5, 0.2, 0.2]] * 9])


@pytest.mark.parametrize("shape", [[1, 3, 64, 64], FREE])
@pytest.mark.parametrize(
    ("columns", "metadata"),
    [
        ([[0.9, 1], *[[0.001, 0]] * 9], {"head": "RTDETRDecoder"}),
        ([[0.1, 0.9], *[[0.001, 0.002]] * 9], {"description": "Ultralytics rtdetr-l model"}),
    ],
)
def test_rtdetr_gives_fractions_of_a_stretched_image(tmp_path, shape, columns, metadata):
    outputs = {"output0": np.float32([np.c_[QUERIES, columns]])}
    [found] = load(tmp_path, outputs, shape, metadata=ULTRALYTICS | metadata).predict([IMAGE])
    assert found.xyxy[0] == pytest.approx([40, 10, 60, 30])
    assert (found.scores[0], found.labels[0]) == (pytest.approx(0.9), "ring")
    with pytest.raises(InputError, match="head: rtdetr"):
        load(tmp_path, outputs, shape).predict([IMAGE])


@pytest.mark.parametrize("metadata", [{}, {"end2end": "True", "names": "['a']", "stride": "8"}])
def test_one_inverted_box_is_one_false_box(tmp_path, metadata):
    rows = np.float32([[[10, 2, 20, 30, 0.9, 0]] * 20 + [[70, 30, 50, 4, 0.1, 0]]])
    [found] = load(tmp_path, {"output0": rows}, metadata=metadata).predict([IMAGE])
    assert found.xyxy == pytest.approx(np.array([[10, 2, 20, 30]] * 20 + [[70, 30, 70, 30]]))


def test_a_device_that_onnxruntime_lacks_is_named(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setenv("SCLEROBENCH_DEVICE", "cuda:1")
    load(tmp_path, LAYOUTS["YOLOv8"])
    assert "runs on the CPU" in caplog.text
