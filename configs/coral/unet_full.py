"""The paper's 20 epochs of 500 batches of two 256 px patches, and its overlapping tiles."""

_base_ = ["../_base_/paper_unet.py", "../_base_/bands_full.py"]

model = dict(type="OverlappingTiles", test_cfg=dict(_delete_=True, tile=256, margin=40, stride=56))

_load = [dict(type="LoadPixels", grey=True), dict(type="StandardiseSkeleton")]
train_pipeline = [*_load, dict(type="CropBands", size=256, zoom=1.02), dict(type="PackSegInputs")]
test_pipeline = [*_load, dict(type="PackSegInputs")]
