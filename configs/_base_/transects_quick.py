"""The `quick` budget and pipeline that all the general detectors of circuli share."""

_base_ = ["schedule_quick.py"]

# Rings cross the whole strip, so few rows are needed. Stretching parts the tightest rings.
_size = dict(height=32, stretch=1.5)

train_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="LoadAnnotations"),
    dict(type="VaryAppearance"),
    dict(type="Standardise"),
    dict(type="RandomStripCrop", **_size, length=384, jitter=1.3, anywhere=0.25),
    dict(type="ThreeChannels"),
    dict(type="PackDetInputs"),
]
test_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="Standardise"),
    dict(type="ResizeStrip", **_size),
    dict(type="ThreeChannels"),
    dict(type="PackDetInputs"),
]

train_dataloader = dict(batch_size=6)
