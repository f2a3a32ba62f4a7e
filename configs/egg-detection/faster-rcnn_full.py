"""Ten epochs from COCO weights, as in Ienaga et al. 2021. They name no backbone or rate."""

_base_ = ["mmdet::_base_/models/faster-rcnn_r50_fpn.py"]

default_scope = "mmdet"
_coco = (
    "https://download.openmmlab.com/mmdetection/v2.0/faster_rcnn/faster_rcnn_r50_fpn_1x_coco/"
    "faster_rcnn_r50_fpn_1x_coco_20200130-047c8118.pth"
)
model = dict(
    init_cfg=dict(type="Pretrained", checkpoint=_coco),
    backbone=dict(init_cfg=None),
    test_cfg=dict(rcnn=dict(max_per_img=1000)),
)

_fit = dict(type="Resize", scale=(1024, 1024), keep_ratio=True)
train_pipeline = [
    dict(type="LoadPixels"),
    dict(type="LoadAnnotations"),
    _fit,
    dict(type="RandomFlip", prob=0.5),
    dict(type="PackDetInputs"),
]
test_pipeline = [dict(type="LoadPixels"), _fit, dict(type="PackDetInputs")]

train_dataloader = dict(batch_size=2)
train_cfg = dict(by_epoch=True, max_epochs=10)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=1e-3, momentum=0.9, weight_decay=1e-4))
