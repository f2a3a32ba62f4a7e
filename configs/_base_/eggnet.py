"""Eggnet learns from small crops, each zoomed to suit its photograph's eggs."""

default_scope = "mmdet"
custom_imports = dict(
    imports=["sclerobench.zoo.networks.eggs", "sclerobench.zoo.networks.eggnet.training"]
)

model = dict(
    type="EggnetDetector",
    data_preprocessor=dict(type="DetDataPreprocessor", pad_size_divisor=16),
    pretrained=False,
    test_cfg=dict(score_thr=0.02),
)

records = "sized_records"
train_pipeline = [
    dict(type="LoadAnnotations"),
    dict(type="CropEggs", side=128, anywhere=0.2, any_zoom=0.15),
    dict(type="VaryColours", exposure=1.5, balance=1.15, grey=0.1),
    dict(type="VaryAppearance", gamma=1.4, blur=1.0, noise=0.08),
    dict(type="LocalContrast"),
    dict(type="RandomTranspose"),
    dict(type="RandomFlip", prob=0.75, direction=["horizontal", "vertical", "diagonal"]),
    dict(type="PackDetInputs"),
]

train_dataloader = dict(batch_size=8)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=8e-3, betas=(0.9, 0.99), weight_decay=0.02, foreach=True),
    clip_grad=dict(max_norm=2),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=40, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=40, eta_min_ratio=0.01, by_epoch=False),
]
bfloat16 = ["network.backbone"]
