"""The paper's circuli detector at its own resolution, trained on pieces of each transect."""

_base_ = ["../_base_/yolov3_standard.py"]

model = dict(
    bbox_head=dict(anchor_generator=dict(base_sizes=[[(200, 64)], [(90, 64)], [(24, 64)]])),
)

_size = dict(height=64, stretch=2)
_pack = [dict(type="ThreeChannels"), dict(type="PackDetInputs")]
train_pipeline = val_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="LoadAnnotations"),
    dict(type="VaryAppearance"),
    dict(type="Standardise"),
    dict(type="RandomStripCrop", **_size, length=384, jitter=1.3, anywhere=0.25),
    *_pack,
]
test_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="Standardise"),
    dict(type="ResizeStrip", **_size),
    *_pack,
]

train_dataloader = dict(batch_size=6)
train_cfg = dict(max_iters=1400)
