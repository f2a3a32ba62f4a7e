# The paper's 10,000 batches of two, on patches of half its side: a quarter of the work.
train_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="Standardise"),
    dict(type="CropBands", size=128, zoom=1.02),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=2)
train_cfg = dict(by_epoch=False, max_iters=10_000)
