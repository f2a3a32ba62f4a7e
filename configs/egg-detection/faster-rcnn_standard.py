"""The usual Faster R-CNN with ResNet-50. From ImageNet alone, it needs more than ten epochs."""

_base_ = ["mmdet::_base_/models/faster-rcnn_r50_fpn.py"]

default_scope = "mmdet"
custom_imports = dict(imports=["sclerobench.zoo.networks.eggs"])
model = dict(
    data_preprocessor=dict(_delete_=True, type="DetDataPreprocessor", pad_size_divisor=32),
    backbone=dict(
        _delete_=True,
        type="TimmStages",
        name="resnet50.a1_in1k",
        stages=[1, 2, 3, 4],
        pretrained=True,
    ),
    neck=dict(norm_cfg=dict(type="GN", num_groups=32)),
    roi_head=dict(bbox_roi_extractor=dict(roi_layer=dict(sampling_ratio=2))),
    train_cfg=dict(rpn_proposal=dict(nms_pre=1000), rcnn=dict(sampler=dict(num=128))),
    test_cfg=dict(rcnn=dict(score_thr=0.02, max_per_img=1000)),
)

_load = [dict(type="LoadShrunk", side=384), dict(type="Standardise")]
val_pipeline = [dict(type="LoadAnnotations"), *_load, dict(type="PackDetInputs")]
train_pipeline = [
    dict(type="LoadAnnotations"),
    *_load,
    dict(type="RandomFlip", prob=0.75, direction=["horizontal", "vertical", "diagonal"]),
    dict(type="PackDetInputs"),
]
test_pipeline = [*_load, dict(type="PackDetInputs")]

train_dataloader = dict(batch_size=1)
train_cfg = dict(by_epoch=False, max_iters=800, val_interval=100)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1.5e-4, weight_decay=0.05, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=50, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=50, eta_min_ratio=0.01, by_epoch=False),
]
early_stopping = dict(patience=5)
bfloat16 = ["backbone", "neck", "rpn_head", "roi_head.bbox_head"]
