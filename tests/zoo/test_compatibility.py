"""Each adjustment that OpenMMLab needs."""

import logging
import multiprocessing

import numpy as np
import pytest
import torch

import sclerobench.zoo.openmmlab  # noqa: F401
import zoo_toys as toys
from sclerobench.core.errors import InputError, SetupError
from sclerobench.zoo.openmmlab.build import read_config
from sclerobench.zoo.openmmlab.compatibility import in_scope


def test_nms_keeps_the_best_of_overlapping_boxes_and_honours_inclusive_pixels():
    from mmcv.ops import nms

    # IoU of the first two: 1/3 with exclusive corners, and 1/2 with inclusive ones.
    boxes = torch.tensor([[0.0, 0, 2, 2], [1, 0, 3, 2], [9, 9, 11, 11]])
    scores = torch.tensor([0.5, 0.9, 0.7])
    assert nms(boxes, scores, 0.3)[1].tolist() == [1, 2]
    assert nms(boxes, scores, 0.4)[1].tolist() == [1, 2, 0]
    assert nms(boxes, scores, 0.4, offset=1)[1].tolist() == [1, 2]


def test_stock_roi_align_samples_a_ramp():
    from mmcv.ops import RoIAlign

    ramp = torch.arange(8.0).expand(1, 1, 8, 8)
    pooled = RoIAlign((1, 2))(ramp, torch.tensor([[0.0, 2, 2, 6, 6]]))
    assert pooled.flatten().tolist() == pytest.approx([2.5, 4.5])


def test_another_compiled_operator_is_named():
    from mmcv.ops import soft_nms

    with pytest.raises(SetupError, match="'softnms'"):
        soft_nms(torch.ones(1, 4), torch.ones(1))


@pytest.mark.parametrize(
    ("base", "kind"),
    [
        ("mmdet::_base_/models/faster-rcnn_r50_fpn.py", "FasterRCNN"),
        ("mmdet::yolo/yolov3_d53_8xb8-320-273e_coco.py", "YOLOV3"),
        ("mmseg::_base_/models/fcn_unet_s5-d16.py", "EncoderDecoder"),
    ],
)
def test_a_config_inherits_from_an_installed_package(tmp_path, base, kind):
    (tmp_path / "mine.py").write_text(f"_base_ = {base!r}")
    assert read_config(tmp_path / "mine.py").model.type == kind


def test_mmengines_own_loaders_read_data_only(tmp_path, monkeypatch):
    from mmengine.logging import HistoryBuffer
    from mmengine.runner import CheckpointLoader

    saved = {"state_dict": {"w": torch.ones(2)}, "log": HistoryBuffer([1.0], [1])}
    torch.save(saved, tmp_path / "good.pth")
    toys.save_with_code(tmp_path / "checkpoints" / "bad.pth", tmp_path / "ran")
    with in_scope("mmdet"):
        loaded = CheckpointLoader.load_checkpoint(str(tmp_path / "good.pth"))
        assert loaded["state_dict"]["w"].tolist() == [1, 1]
        with pytest.raises(InputError, match="pickled code"):
            CheckpointLoader.load_checkpoint(str(tmp_path / "checkpoints" / "bad.pth"))
        # The file is already in the download folder, so no connection is made.
        monkeypatch.setattr(torch.hub, "get_dir", lambda: str(tmp_path))
        monkeypatch.setattr(torch.hub, "download_url_to_file", pytest.fail)
        with pytest.raises(Exception, match="Weights only load failed"):
            CheckpointLoader.load_checkpoint("https://example.invalid/bad.pth")
    assert not (tmp_path / "ran").exists()


def test_a_scope_is_silent_and_leaves_no_trace(capsys):
    from mmengine.logging import print_log
    from mmengine.registry import DefaultScope

    before = DefaultScope.get_current_instance()
    with in_scope("mmseg"):
        print_log("chatter", level=logging.WARNING)
        assert DefaultScope.get_current_instance().scope_name == "mmseg"
    after = DefaultScope.get_current_instance()
    assert (before and before.instance_name) == (after and after.instance_name)
    assert capsys.readouterr().out == ""


def test_training_leaves_the_programs_start_method_alone(cards, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.multiprocessing, "set_start_method", pytest.fail)
    before = multiprocessing.get_start_method(allow_none=True)
    card = toys.add_card(cards, "brief", toys.SEGMENTER, "train_cfg['max_iters'] = 2")
    toys.train_toy(card, toys.bar_dataset(tmp_path, masks=True), tmp_path)
    assert multiprocessing.get_start_method(allow_none=True) == before


@pytest.mark.parametrize("color_type", ["color", "grayscale", "unchanged"])
@pytest.mark.parametrize(("dtype", "channels"), [("u1", 1), ("u1", 3), ("u2", 1), ("u2", 3)])
def test_a_users_pipeline_sees_what_mmcv_would_read(tmp_path, color_type, dtype, channels):
    import mmcv

    from sclerobench.zoo.openmmlab.transforms import LoadLikeFile

    path = str(tmp_path / "image.png")
    pixels = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=(9, 7, channels))
    mmcv.imwrite(pixels.astype(dtype), path)
    expected = mmcv.imread(path, flag=color_type)
    ours = LoadLikeFile(color_type)({"img_path": path})["img"]
    assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
    # The PNG decoder and OpenCV round their greys differently.
    assert np.abs(ours.astype(int) - expected).max() <= (color_type == "grayscale")
