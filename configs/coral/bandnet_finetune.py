# Adapting the shipped weights, on crops that are large enough to show several bands.
_base_ = "../_base_/bandnet.py"
model = dict(backbone=dict(norm_eval=True))
train_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="LevelBands"),
    dict(type="CropBands", size=192, zoom=1.28),
    dict(type="SoftenBoundaries", sigma=2),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=3)
train_cfg = dict(by_epoch=False, max_iters=200)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1.5e-4, weight_decay=0.05, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.04, end=20, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=20, end=200, by_epoch=False),
]
