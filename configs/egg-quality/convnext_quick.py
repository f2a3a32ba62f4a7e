"""ConvNeXt-Atto on VGG16's quick budget: 800 examples of 128 pixels."""

_base_ = ["../_base_/convnext.py"]

framing = dict(size=(128, 128), subject="egg", z_score=True)
train_pipeline = [
    dict(type="LoadFramed", **framing),
    dict(type="FlipAndRotate", degrees=180),
    dict(type="PackLabelled"),
]
val_pipeline = [dict(type="LoadFramed", **framing), dict(type="PackLabelled")]
train_dataloader = dict(batch_size=10)
train_cfg = dict(by_epoch=False, max_iters=80, val_interval=40)
