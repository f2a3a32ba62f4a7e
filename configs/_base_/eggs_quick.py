"""The `quick` budget and pipeline that the egg detectors share: 500 photographs of 320 pixels."""

default_scope = "mmdet"
custom_imports = dict(imports=["sclerobench.zoo.networks.eggs"])

train_pipeline = [
    dict(type="LoadAnnotations"),
    dict(type="LoadShrunk", side=320),
    dict(type="VaryAppearance", blur=0.8, noise=0.05),
    dict(type="Standardise"),
    dict(type="RandomTranspose"),
    dict(type="RandomResize", scale=(320, 320), ratio_range=(0.85, 1.15), keep_ratio=True),
    dict(type="RandomCrop", crop_size=(256, 256), allow_negative_crop=True),
    dict(type="FilterAnnotations", min_gt_bbox_wh=(4, 4), keep_empty=False),
    dict(type="RandomFlip", prob=0.75, direction=["horizontal", "vertical", "diagonal"]),
    dict(type="PackDetInputs"),
]
test_pipeline = [
    dict(type="LoadShrunk", side=320),
    dict(type="Standardise"),
    dict(type="PackDetInputs"),
]

train_dataloader = dict(batch_size=2)
train_cfg = dict(by_epoch=False, max_iters=250)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=1.5e-3, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.2)), bypass_duplicate=True),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=20, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=20, eta_min_ratio=0.01, by_epoch=False),
]
bfloat16 = ["backbone", "neck"]
