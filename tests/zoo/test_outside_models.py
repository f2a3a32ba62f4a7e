"""Other people's configs and weights."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import zoo_toys as toys
from sclerobench.core.errors import InputError
from sclerobench.core.images import read_image
from sclerobench.zoo.checkpoints import read_tensors
from sclerobench.zoo.model import Detections
from sclerobench.zoo.sources import checkpoint_source, file_source, object_source

IMAGE = toys.bars(99)[0]

# A stock Faster R-CNN, shrunk, with the stock data set, hooks and checkpoint writer.
STOCK_DETECTOR = """
_base_ = ["mmdet::_base_/models/faster-rcnn_r50_fpn.py", "mmdet::_base_/default_runtime.py"]
model = dict(
    backbone=dict(depth=18, stem_channels=4, base_channels=4, init_cfg=None, frozen_stages=-1),
    neck=dict(in_channels=[4, 8, 16, 32], out_channels=4),
    rpn_head=dict(in_channels=4, feat_channels=4),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=4),
        bbox_head=dict(in_channels=4, fc_out_channels=8, num_classes=1),
    ),
    test_cfg=dict(rcnn=dict(max_per_img=5)),
)
_load, _resize = dict(type="LoadImageFromFile"), dict(type="Resize", scale=(192, 32))
_marks, _pack = dict(type="LoadAnnotations"), dict(type="PackDetInputs")
_data = dict(
    type="CocoDataset", data_root=FOLDER, ann_file="truth.json", data_prefix=dict(img=""),
    metainfo=dict(classes=("bar",)),
)
_loader = dict(batch_size=1, sampler=dict(type="DefaultSampler", shuffle=False))
train_dataloader = dict(_loader, dataset=dict(_data, pipeline=[_load, _marks, _resize, _pack]))
val_dataloader = dict(_loader, dataset=dict(_data, pipeline=[_load, _resize, _marks, _pack]))
val_evaluator += [dict(type="BenchMetric", data=FOLDER + "/truth.json", iou=0.1, threshold=0.1)]
"""
STOCK_SEGMENTER = """
_base_ = ["mmseg::_base_/models/fcn_unet_s5-d16.py", "mmseg::_base_/default_runtime.py"]
model = dict(
    data_preprocessor=dict(size_divisor=16),
    backbone=dict(base_channels=2),
    decode_head=dict(in_channels=2, channels=2),
    auxiliary_head=dict(in_channels=4, channels=2),
    test_cfg=dict(mode="whole"),
)
_load, _resize = dict(type="LoadImageFromFile"), dict(type="Resize", scale=(192, 32))
_marks, _pack = dict(type="LoadAnnotations"), dict(type="PackSegInputs")
_data = dict(
    type="BaseSegDataset", data_root=FOLDER,
    data_prefix=dict(img_path=".", seg_map_path="../masks"),
    img_suffix=".png", metainfo=dict(classes=("background", "bar")),
)
_loader = dict(batch_size=1, sampler=dict(type="DefaultSampler", shuffle=False))
train_dataloader = dict(_loader, dataset=dict(_data, pipeline=[_load, _marks, _resize, _pack]))
val_dataloader = dict(_loader, dataset=dict(_data, pipeline=[_load, _resize, _marks, _pack]))
val_evaluator += [dict(type="BenchMetric", data=FOLDER + "/../masks")]
"""
SCHEDULE = """
custom_imports = dict(imports=["sclerobench.benchmarks.mmengine_metric"])
val_evaluator = [dict(type="DumpResults", out_file_path=FOLDER + "/found.pkl")]
train_cfg = dict(by_epoch=True, max_epochs=1)
val_cfg = dict()
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.001, momentum=0.9))
param_scheduler = [dict(type="MultiStepLR", milestones=[8, 11])]
log_processor = dict(by_epoch=True)
randomness = dict(seed=0)
"""


def write_truth(folder: Path, dataset):
    """The data set as COCO JSON, and as mmseg's folder of masks."""
    from PIL import Image

    toys.write_coco(dataset)
    (folder.parent / "masks").mkdir()
    for seed, sample in enumerate(dataset.samples):
        Image.fromarray(toys.bars(seed)[2] // 255).save(folder.parent / "masks" / sample.file)


def run_stock_runner(folder: Path, config: str):
    """Train as mmdet's tools/train.py does. Returns the config, the images and the log."""
    from mmengine.runner import Runner

    from sclerobench.zoo.openmmlab.build import read_config
    from sclerobench.zoo.openmmlab.compatibility import in_scope

    dataset = toys.bar_dataset(folder / "images", seeds=range(3))
    write_truth(folder / "images", dataset)
    path = folder / "mine.py"
    path.write_text(f"FOLDER = {(folder / 'images').as_posix()!r}\n{SCHEDULE}{config}")
    settings = read_config(path)
    settings.work_dir = str(folder)
    with in_scope("mmengine"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.multiprocessing, "set_start_method", lambda *_, **__: None)
        runner = Runner.from_cfg(settings)
        runner.train()
    logged = {name: log.current() for name, log in runner.message_hub.log_scalars.items()}
    return path, [read_image(sample.path) for sample in dataset.samples], logged


def assert_logged(logged, outcome):
    """Our metric, inside the stock Runner, reported what the command reports afterwards."""
    assert outcome.status == 0, outcome.err
    metrics = outcome.json["results"][0]["metrics"]
    assert len(metrics) > 3
    for name, found in metrics.items():
        expected = np.nan if found["value"] is None else found["value"]
        assert logged[f"val/bench/{name}"] == pytest.approx(expected, abs=1e-4, nan_ok=True)


def stock_results(folder):
    import mmengine

    return mmengine.load(folder / "images" / "found.pkl")


def test_a_detector_from_the_stock_runner_finds_what_it_found_there(tmp_path, caplog, bench):
    config, images, logged = run_stock_runner(tmp_path, STOCK_DETECTOR)
    found = file_source(None, f"{config}::{tmp_path / 'epoch_1.pth'}").load().predict(images)
    for ours, theirs in zip(found, stock_results(tmp_path), strict=True):
        assert len(ours.scores) == 5
        assert ours.xyxy == pytest.approx(theirs["pred_instances"]["bboxes"].numpy(), abs=1e-4)
        assert ours.scores == pytest.approx(theirs["pred_instances"]["scores"].numpy(), abs=1e-6)
    assert "cap of 5 boxes" in caplog.text

    model, truth = f"{config}::{tmp_path / 'epoch_1.pth'}", tmp_path / "images" / "truth.json"
    scored = bench(
        "run", "--model", model, "--data", truth, "--iou", 0.1, "--threshold", 0.1, "--json"
    )
    assert logged["val/bench/tp"] > 0
    assert_logged(logged, scored)


def test_a_segmenter_from_the_stock_runner_gives_what_it_gave_there(tmp_path, bench):
    config, images, logged = run_stock_runner(tmp_path, STOCK_SEGMENTER)
    found = file_source(None, f"{config}::{tmp_path / 'epoch_1.pth'}").load().predict(images)
    for ours, theirs in zip(found, stock_results(tmp_path), strict=True):
        assert ours == pytest.approx(theirs["seg_logits"]["data"].softmax(0)[1].numpy(), abs=1e-6)

    model = f"{config}::{tmp_path / 'epoch_1.pth'}"
    data = ("--data", tmp_path / "masks", "--images", tmp_path / "images")
    assert_logged(logged, bench("run", "--model", model, *data, "--json"))


@pytest.fixture
def tensors(detector):
    return {name: torch.from_numpy(array) for name, array in read_tensors(detector).items()}


def load_saved(folder, saved):
    torch.save(saved, folder / "saved.pth")
    return file_source("toys", f"detector::{folder / 'saved.pth'}").load()


def test_a_zoo_model_takes_a_pth_and_never_runs_the_config_inside(detector, tensors, tmp_path):
    [expected] = checkpoint_source(detector).load().predict([IMAGE])
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    wrapped = {f"module.{name}": tensor for name, tensor in tensors.items()}
    for saved in (tensors, {"state_dict": wrapped, "meta": {"cfg": trap, "config": trap}}):
        [found] = load_saved(tmp_path, saved).predict([IMAGE])
        assert np.array_equal(found.xyxy, expected.xyxy)
    with pytest.raises(InputError, match="which network"):
        file_source("toys", str(tmp_path / "saved.pth"))
    assert not (tmp_path / "ran").exists()


def test_pickled_code_is_refused_and_does_not_run(detector, tmp_path):
    toys.save_with_code(tmp_path / "bad.pth", tmp_path / "ran")
    with pytest.raises(InputError, match=r"pickled code \(_?io.open"):
        file_source("toys", f"detector::{tmp_path / 'bad.pth'}").load()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_truncated_files_are_named(detector, tensors, tmp_path, share):
    torch.save(tensors, tmp_path / "whole.pth")
    for whole in (detector, tmp_path / "whole.pth"):
        cut, data = tmp_path / f"cut{whole.suffix}", whole.read_bytes()
        cut.write_bytes(data[: int(len(data) * share)])
        with pytest.raises(InputError, match=f"{cut.name}: it is truncated"):
            file_source("toys", f"detector::{cut}").load()


def test_weights_that_do_not_fit_are_an_error(tensors, tmp_path):
    name = "bbox_head.conv_cls.weight"
    faults = {
        rf"1 missing \({name}": {key: value for key, value in tensors.items() if key != name},
        r"1 unexpected \(extra": tensors | {"extra": torch.ones(1)},
        rf"1 of another shape \({name}": tensors | {name: torch.ones(3)},
        "no state dictionary": [1, 2],
    }
    for message, saved in faults.items():
        with pytest.raises(InputError, match=message):
            load_saved(tmp_path, saved)


@pytest.mark.parametrize("name", ["backbone.conv1.weight", "bbox_head.conv_reg.bias"])
def test_nan_is_passed_on_and_not_taken_for_an_empty_image(tensors, tmp_path, name):
    [found] = load_saved(tmp_path, tensors | {name: tensors[name] * np.nan}).predict([IMAGE])
    assert len(found.scores)
    assert np.isnan(found.scores).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model = (", "not a valid config"),
        ("_base_ = 'mine.py'", "inherits from itself"),
        ("_base_ = 'mmdet::no/such.py'", "does not load"),
        ("x = 1", "no `model`"),
        ("model = dict(type='Nonesuch')", "cannot be built.*Nonesuch"),
        (toys.DETECTOR + "del test_pipeline", "no `test_dataloader`"),
        (toys.DETECTOR + "test_pipeline = [dict(type='Nonesuch')]", "Nonesuch"),
        (toys.DETECTOR + "del test_pipeline[1]", "fails on an image of 96x16"),
    ],
    ids=range(8),
)
def test_a_faulty_config_gives_one_line(detector, tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(InputError, match=message) as caught:
        file_source(None, f"{tmp_path / 'mine.py'}::{detector}").load().predict([IMAGE])
    assert "\n" not in str(caught.value)


def test_any_object_with_predict_is_a_model():
    class Mine:
        def predict(self, images):
            return [Detections(np.zeros((0, 4)), np.zeros(0)) for _ in images]

    mine = Mine()
    source = object_source(mine)
    assert (source.load(), source.info.name, source.cache_key) == (mine, "Mine", None)
    for wrong in (Mine, object()):
        with pytest.raises(InputError, match="predict"):
            object_source(wrong)


def test_identifying_a_model_does_not_import_torch(detector):
    script = (
        "import sys; from sclerobench.zoo.sources import file_source\n"
        f"assert file_source('toys', {str(detector)!r}).cache_key\n"
        "assert not {'torch', 'mmengine', 'cv2'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
