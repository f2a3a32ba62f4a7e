# The paper's schedule: 20 epochs of 500 batches of two 256 px patches.
train_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="Standardise"),
    dict(type="CropBands", size=256, zoom=1.02),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=2)
train_cfg = dict(by_epoch=False, max_iters=10_000)
