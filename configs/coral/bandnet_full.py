# The start of the shipped weights: from random ones, on simulated skeletons alone.
_base_ = "../_base_/bandnet.py"
train_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="CropBands", size=224, zoom=1.28),
    dict(type="LevelBands"),
    dict(type="SoftenBoundaries", sigma=2),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=4)
train_cfg = dict(by_epoch=False, max_iters=12000)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=4e-3, weight_decay=0.05, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.04, end=600, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=600, end=12000, by_epoch=False),
]
