# The shipped weights: from random ones, on simulated-colonies alone.
_base_ = "../_base_/bandnet.py"
steps = 5000
train_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="WarpBands", size=288, zoom=1.25, stretch=1.12),
    dict(type="LevelBands"),
    dict(type="SoftenBoundaries", sigma=2),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=16, num_workers=2)
train_cfg = dict(by_epoch=False, max_iters=steps)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=4e-3, weight_decay=0.05, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.04, end=200, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=200, end=steps, by_epoch=False),
]
