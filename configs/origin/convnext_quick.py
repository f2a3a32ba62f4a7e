"""ConvNeXt-Atto on ResNeXt's quick budget: 480 examples of 144 by 192 pixels."""

_base_ = ["../_base_/convnext.py"]

framing = dict(size=(144, 192), grey=True, z_score=True)
train_pipeline = [
    dict(type="LoadFramed", **framing),
    dict(type="FlipAndRotate", degrees=15),
    dict(type="PackLabelled"),
]
val_pipeline = [dict(type="LoadFramed", **framing), dict(type="PackLabelled")]
train_dataloader = dict(batch_size=12)
train_cfg = dict(by_epoch=False, max_iters=40, val_interval=20)
