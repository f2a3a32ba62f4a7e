"""Ringnet, its data and its optimiser. A schedule adds the number of steps."""

default_scope = "mmdet"
custom_imports = dict(
    imports=["sclerobench.zoo.networks.ringnet.training", "sclerobench.zoo.openmmlab.strips"]
)
model = dict(
    type="RingnetDetector",
    data_preprocessor=dict(type="DetDataPreprocessor"),
    test_cfg=dict(score_thr=0.02),
)
bfloat16 = ["network.stem", "network.body"]

train_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="LoadAnnotations"),
    dict(type="StripToInk"),
    dict(type="RandomStripCrop", height=32, length=512, stretch=1, jitter=1.35, anywhere=0.25),
    dict(type="RandomApply", transforms=dict(type="SpoilInk"), prob=0.7),
    dict(type="VaryInk"),
    dict(type="RandomFlip", prob=0.2, direction="horizontal"),
    dict(type="PackDetInputs"),
]
test_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="StripToInk"),
    dict(type="PackDetInputs"),
]
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=6e-3, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(norm_decay_mult=0, bias_decay_mult=0),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=30),
    dict(type="CosineAnnealingLR", by_epoch=False, begin=30),
]
