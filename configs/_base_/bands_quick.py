# The budget that every network gets: the same steps, on the same crops.
train_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="Standardise"),
    dict(type="CropBands", size=128, zoom=1.28),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=2)
train_cfg = dict(by_epoch=False, max_iters=200)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.04, end=20, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=20, end=200, by_epoch=False),
]
