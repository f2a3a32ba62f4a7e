"""Tiny networks and data sets of bright bars, which train in a second or two."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from sclerobench.catalog.lookup import model_card
from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.provenance import ModelInfo
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.segmentation.annotations import Masks
from sclerobench.zoo.model import TrainingJob

DETECTOR = """
default_scope = "mmdet"
model = dict(
    type="FCOS",
    data_preprocessor=dict(type="DetDataPreprocessor", mean=[100] * 3, std=[60] * 3),
    backbone=dict(
        type="ResNet", depth=18, stem_channels=8, base_channels=8, num_stages=1,
        strides=(1,), dilations=(1,), out_indices=(0,), norm_eval=False,
    ),
    neck=None,
    bbox_head=dict(
        type="FCOSHead", num_classes=1, in_channels=8, feat_channels=8, stacked_convs=1,
        strides=[4], regress_ranges=[(-1, 99)], norm_cfg=None, center_sampling=True,
    ),
    test_cfg=dict(
        nms_pre=500, score_thr=0.05, nms=dict(type="nms", iou_threshold=0.3), max_per_img=50
    ),
)
train_pipeline = val_pipeline = [
    dict(type="LoadPixels"),
    dict(type="LoadAnnotations"),
    dict(type="RandomFlip", prob=0.5),
    dict(type="PackDetInputs"),
]
test_pipeline = [
    dict(type="LoadPixels"),
    dict(type="Resize", scale_factor=1.0),
    dict(type="PackDetInputs"),
]
train_dataloader = dict(batch_size=2)
train_cfg = dict(by_epoch=False, max_iters=100)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.02))
param_scheduler = [dict(type="CosineAnnealingLR", by_epoch=False)]
custom_hooks = [dict(type="EMAHook", momentum=0.3)]
"""

SEGMENTER = """
default_scope = "mmseg"
model = dict(
    type="EncoderDecoder",
    data_preprocessor=dict(type="SegDataPreProcessor", size_divisor=1),
    backbone=dict(
        type="UNet", in_channels=1, base_channels=4, num_stages=1, strides=(1,),
        enc_num_convs=(1,), dec_num_convs=(), downsamples=(), enc_dilations=(1,), dec_dilations=(),
    ),
    decode_head=dict(
        type="FCNHead", in_channels=4, channels=4, num_convs=0, concat_input=False, num_classes=2,
        out_channels=1, threshold=0.5, loss_decode=dict(type="CrossEntropyLoss", use_sigmoid=True),
    ),
    test_cfg=dict(mode="whole"),
)
test_pipeline = val_pipeline = [
    dict(type="LoadPixels", grey=True), dict(type="Standardise"), dict(type="PackSegInputs")
]
train_pipeline = [test_pipeline[0], dict(type="VaryAppearance"), *test_pipeline[1:]]
train_dataloader = dict(batch_size=2)
train_cfg = dict(by_epoch=False, max_iters=40)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.05))
param_scheduler = [dict(type="CosineAnnealingLR", by_epoch=False)]
custom_hooks = [dict(type="EMAHook", momentum=0.3)]
"""


def add_card(cards: Path, name, config, extra=""):
    """Write a model of the benchmark 'toys' into a folder that SCLEROBENCH_CARDS names."""
    folder = cards / "zoo" / "toys"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.py").write_text(config + extra)
    backend = "mmseg" if config is SEGMENTER else "mmdet"
    (folder / f"{name}.yaml").write_text(
        f"{{name: {name}, version: 1, title: Toy, benchmark: toys, backend: {backend},"
        f" origin: ours, schedules: {{quick: {name}.py}}}}"
    )
    return model_card("toys", name)


def add_benchmark(cards: Path):
    """The benchmark 'toys', for commands that are given --data."""
    (cards / "benchmarks").mkdir(exist_ok=True)
    (cards / "benchmarks" / "toys.yaml").write_text(
        "{name: toys, version: 1, title: Bars, task: detection, classes: [bar], evaluator: voc50,"
        " datasets: [], training_data: simulated-transects, recommended: detector, citation: None,"
        " metrics: [ap50], margins: {ap50: 0.02}, threshold: 0.3}"
    )


def bars(seed):
    """A grey image of three bright bars, their boxes and their mask."""
    generator = np.random.default_rng(seed)
    mask = np.zeros((16, 96), dtype=np.uint8)
    boxes = [[x, 0, x + 8, 16] for x in np.array([2, 34, 66]) + generator.integers(18, size=3)]
    for left, _, right, _ in boxes:
        mask[:, left:right] = 255
    image = np.where(mask, 190, 60) + generator.integers(20, size=mask.shape)
    return image.astype(np.uint8), np.array(boxes, dtype=float), mask


def bar_dataset(folder: Path, *, masks=False, seeds=range(6)):
    """The files are in turn grey, colour and 16-bit."""
    folder.mkdir(parents=True, exist_ok=True)
    drawn = [bars(seed) for seed in seeds]
    samples = []
    for seed, (image, _, _) in zip(seeds, drawn, strict=True):
        path = folder / f"bars{seed}.png"
        kinds = [image, np.dstack([image] * 3), image.astype(np.uint16) * 257]
        Image.fromarray(kinds[seed % 3]).save(path)
        samples.append(Sample(path.stem, path.name, size=(96, 16), path=path, specimen=path.stem))
    if masks:
        truth = Masks(samples=tuple(samples), arrays=tuple(each[2] for each in drawn))
    else:
        truth = Boxes.from_images(samples, [each[1] for each in drawn], "bar")
    return Dataset(name="bars", truth=truth, simulated=True)


def write_coco(dataset) -> Path:
    """Write the boxes of a `bar_dataset` beside its images."""
    truth, path = dataset.truth, dataset.samples[0].path.with_name("truth.json")
    images = [
        {"id": index, "file_name": sample.file, "width": 96, "height": 16}
        for index, sample in enumerate(truth.samples)
    ]
    marks = [
        {"id": i + 1, "image_id": int(s), "category_id": 1, "bbox": [x, 0, 8, 16], "area": 128}
        for i, (s, x) in enumerate(zip(truth.sample, truth.xyxy[:, 0], strict=True))
    ]
    categories = [{"id": 1, "name": "bar"}]
    path.write_text(json.dumps({"images": images, "annotations": marks, "categories": categories}))
    return path


def train_toy(card, dataset, folder: Path, validation=None, **options):
    from sclerobench.zoo.training import train

    out = folder / "toy.safetensors"
    defaults = {"classes": ["bar"], "schedule": "quick", "seed": 0, "info": ModelInfo("toy")}
    data = {"card": card, "training": dataset, "validation": validation}
    train(TrainingJob(work_dir=folder / "work", out=out, **data | defaults | options))
    return out


class _Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def save_with_code(path: Path, marker: Path):
    """A checkpoint that creates the file `marker` if it is unpickled."""
    import torch

    path.parent.mkdir(exist_ok=True)
    torch.save({"state_dict": {}, "extra": _Touch(marker)}, path)
