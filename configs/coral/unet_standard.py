"""The paper's 10,000 batches, on patches of half its side: a quarter of the work."""

_base_ = "unet_full.py"

model = dict(test_cfg=dict(tile=128, margin=20, stride=28))

_load = [dict(type="LoadPixels", grey=True), dict(type="StandardiseSkeleton")]
train_pipeline = [*_load, dict(type="CropBands", size=128, zoom=1.02), dict(type="PackSegInputs")]
