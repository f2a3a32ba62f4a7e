"""The zoo's general detectors, and the pipeline steps that they share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo_toys as toys
from sclerobench.catalog.lookup import model_card
from sclerobench.zoo.checkpoints import read_info, read_tensors
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.networks.yolov3 import BatchAsMosaic, LocalContrast, RandomViewOfOval
from sclerobench.zoo.openmmlab.build import build_network, read_config, reporting_settings
from sclerobench.zoo.openmmlab.strips import RandomStripCrop, ResizeStrip
from sclerobench.zoo.openmmlab.transforms import RandomCropNearObject
from sclerobench.zoo.sources import checkpoint_source

DETECTORS = ("yolov3", "rtmdet", "faster-rcnn")


def config_of(benchmark, name, schedule):
    return read_config(config_path(model_card(benchmark, name), schedule))


def shortened(cards, benchmark, name, schedule, changes):
    base = config_path(model_card(benchmark, name), schedule).as_posix()
    return toys.add_card(cards, f"{benchmark}-{name}-{schedule}", f"_base_ = {base!r}\n", changes)


def test_ranked_detectors_share_a_budget_and_have_no_practical_cap():
    first, *others = configs = [config_of("circuli", name, "quick") for name in DETECTORS]
    for key in ("train_cfg", "train_dataloader", "train_pipeline", "test_pipeline"):
        assert all(config[key] == first[key] for config in others)
    assert all(reporting_settings(config)["max_per_img"] >= 1000 for config in configs)


@pytest.mark.parametrize("name", ["yolov3", "rtmdet"])
def test_an_images_only_likely_box_is_reported(name):
    import torch

    head = build_network(config_of("circuli", name, "quick")).bbox_head
    cells = [(64 // down, 64 // across) for across, down in head.prior_generator.strides]
    # YOLOv3 gives a box, its objectness and its class together. RTMDet gives the box apart.
    scores = [torch.full((1, 6 if name == "yolov3" else 1, *each), -20.0) for each in cells]
    scores[-1][0, :, 0, 1] = 2
    boxes = [] if name == "yolov3" else [[torch.ones(1, 4, *each) for each in cells]]
    (found,) = head.predict_by_feat(scores, *boxes, batch_img_metas=[{"img_shape": (64, 64)}])
    assert len(found) == 1


@pytest.mark.parametrize(
    ("benchmark", "size", "batch", "floor", "factors"),
    [("focus", (1376, 1376), 6, 0.5, []), ("circuli", (3904, 64), 8, 0.3, [0.66])],
)
def test_the_full_schedules_are_the_papers_table_1(benchmark, size, batch, floor, factors):
    config = config_of(benchmark, "yolov3", "full")
    assert [step.size for step in config.test_pipeline if step.type == "Pad"] == [size]
    assert config.train_dataloader.batch_size == batch
    assert (config.train_cfg.max_epochs, config.early_stopping.patience) == (250, 8)
    assert config.optim_wrapper.optimizer == {"type": "Adam", "lr": 0.001}
    assert [each.factor for each in config.get("param_scheduler", [])] == factors
    assert config.model.test_cfg.conf_thr == floor


@pytest.mark.parametrize("name", ["rtmdet", "faster-rcnn"])
def test_a_long_schedule_keeps_the_network_so_that_quick_weights_can_start_it(name):
    quick, full = (config_of("circuli", name, schedule) for schedule in ("quick", "full"))
    assert (full.model, full.test_pipeline) == (quick.model, quick.test_pipeline)
    assert full.train_cfg.max_iters > quick.train_cfg.max_iters


def test_the_full_schedule_trains_the_head_on_a_frozen_pretrained_backbone(cards, tmp_path):
    import torch
    from mmdet.models import Darknet

    pretrained = Darknet().state_dict()
    torch.save(pretrained, tmp_path / "darknet.pth")
    changes = f"""
model = dict(backbone=dict(init_cfg=dict(checkpoint={(tmp_path / "darknet.pth").as_posix()!r})))
train_cfg = dict(max_epochs=2)
for _steps in (_base_.train_pipeline, _base_.val_pipeline):
    _steps[2].scale = _steps[3].size = (128, 64)
"""
    card = shortened(cards, "circuli", "yolov3", "full", changes)
    bars = toys.bar_dataset(tmp_path, seeds=range(2))
    out = toys.train_toy(card, bars, tmp_path, bars)
    trained = read_tensors(out)
    assert all(np.array_equal(trained[f"backbone.{n}"], t) for n, t in pretrained.items())
    assert trained["bbox_head.convs_pred.2.bias"][0] != 0
    # YOLOv3 has 61.9 million for COCO's 80 classes, and 61.5 million for one.
    assert round(read_info(out).parameters / 1e6, 1) == 61.5


@pytest.mark.parametrize(
    ("benchmark", "name", "schedule"),
    [
        *(("circuli", name, "quick") for name in DETECTORS),
        ("focus", "yolov3", "quick"),
        ("focus", "yolov3", "standard"),
    ],
)
def test_a_schedule_trains_and_predicts_with_no_download(
    cards, tmp_path, benchmark, name, schedule
):
    changes = "train_cfg = dict(max_iters=1)\ntrain_dataloader = dict(batch_size=2)\n"
    card = shortened(cards, benchmark, name, schedule, changes + "param_scheduler = []")
    out = toys.train_toy(card, toys.bar_dataset(tmp_path), tmp_path)
    [found] = checkpoint_source(out).load().predict([toys.bars(0)[0]])
    assert found.xyxy.shape == (len(found.scores), 4)
    assert ((found.scores >= 0) & (found.scores <= 1)).all()
    out.unlink()


def marked(image, boxes):
    from mmdet.structures.bbox import HorizontalBoxes

    count = len(boxes)
    return {
        "img": image.astype(np.float32),
        "gt_bboxes": HorizontalBoxes(np.float32(boxes)),
        "gt_bboxes_labels": np.arange(count),
        "gt_ignore_flags": np.zeros(count, dtype=bool),
    }


@given(st.integers(0, 999), st.integers(40, 400), st.floats(1, 3))
def test_a_strips_boxes_stay_on_their_rings(seed, length, stretch):
    np.random.seed(seed)
    _, boxes, mask = toys.bars(seed)
    piece = RandomStripCrop(32, length, stretch, jitter=1.3, anywhere=0)(marked(mask, boxes))
    assert len(piece["gt_bboxes"]) == len(piece["gt_bboxes_labels"]) > 0
    assert piece["img"].shape[1] <= length
    for left, top, right, bottom in piece["gt_bboxes"].tensor.tolist():
        assert (top, bottom) == (0, 32)
        ink = piece["img"][0, max(0, int(left) - 3) : int(right) + 4].sum() / 255
        assert ink == pytest.approx(right - left, abs=1)


@given(st.integers(0, 999), st.integers(0, 90), st.integers(0, 50))
def test_a_square_crop_holds_its_object(seed, x, y):
    np.random.seed(seed)
    image = np.zeros((60, 100))
    image[y : y + 10, x : x + 10] = 1
    piece = RandomCropNearObject(32, anywhere=0)(marked(image, [[x, y, x + 10, y + 10]]))
    [[left, top, right, bottom]] = piece["gt_bboxes"].tensor.int().tolist()
    assert piece["img"].shape == (32, 32)
    assert piece["img"][top:bottom, left:right].all()
    assert piece["img"].sum() == (right - left) * (bottom - top)


@given(st.integers(0, 999), st.integers(4, 12), st.integers(4, 12))
def test_a_turned_ovals_box_still_fits_it(seed, half_width, half_height):
    np.random.seed(seed)
    y, x = np.mgrid[:90, :120] + 0.5
    distance = np.hypot((x - 70) / half_width, (y - 40) / half_height)
    box = [70 - half_width, 40 - half_height, 70 + half_width, 40 + half_height]
    view = RandomViewOfOval(64, zoom=1.25, anywhere=0)(marked(distance, [box]))
    rows, columns = np.nonzero(view["img"] <= 1)
    drawn = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert view["gt_bboxes"].numpy()[0] == pytest.approx(drawn, abs=0.8)


@given(st.integers(1, 16))
def test_each_box_of_a_mosaic_stays_on_its_own_piece(count):
    import torch
    from mmdet.structures import DetDataSample
    from mmengine.structures import InstanceData

    pieces, samples = torch.zeros(count, 3, 8, 12), []
    for number, piece in enumerate(pieces):
        # Every third piece is empty.
        boxes = torch.tensor([[1.0, 2, 7, 5]] * (number % 3 > 0)).reshape(-1, 4)
        piece[:, 2:5, 1:7] = number * len(boxes)
        marks = InstanceData(bboxes=boxes, labels=torch.full((len(boxes),), number))
        samples.append(DetDataSample(gt_instances=marks))
    (mosaic,), (whole,) = BatchAsMosaic()(pieces, samples)
    assert (mosaic.numel(), whole.img_shape) == (pieces.numel(), mosaic.shape[1:])
    assert whole.gt_instances.labels.tolist() == [each for each in range(count) if each % 3]
    for (left, top, right, bottom), number in zip(
        whole.gt_instances.bboxes.int().tolist(), whole.gt_instances.labels, strict=True
    ):
        assert mosaic[0, top:bottom, left:right].sum() == 18 * number


def test_a_piece_has_the_local_contrast_of_the_whole():
    image = np.random.default_rng(0).normal(100, 20, (90, 90)) * np.linspace(0.2, 2, 90)
    whole, piece = (LocalContrast(9, 2)({"img": x})["img"] for x in (image, image[20:70, 30:80]))
    np.testing.assert_allclose(piece[8:-8, 8:-8], whole[28:62, 38:72], atol=1e-4)
    assert whole[:, :30].std() == pytest.approx(whole[:, 60:].std(), abs=0.1)


def test_a_resized_strip_says_how_to_map_boxes_back():
    resized = ResizeStrip(32, 1.5)({"img": np.zeros((20, 101), dtype=np.float32)})
    assert resized["img"].shape == (32, 152)
    assert resized["scale_factor"] == (152 / 101, 1.6)
