_base_ = ["../_base_/bandnet.py", "../_base_/bands_quick.py"]
# Levelled before the crop, which is too small to show the skeleton's own greys.
train_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="LevelBands"),
    dict(type="CropBands", size=128, zoom=1.28),
    dict(type="SoftenBoundaries", sigma=2),
    dict(type="PackSegInputs"),
]
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=4e-3, weight_decay=0.05, fused=True))
