"""Willmes et al. as published."""

_base_ = ["../_base_/resnext50.py"]

framing = dict(size=(384, 512), fit_within=(720, 480), grey=True)
train_pipeline = [
    dict(type="LoadFramed", **framing),
    dict(type="GreyAutoAugment"),
    dict(type="PackLabelled"),
]
val_pipeline = [dict(type="LoadFramed", **framing), dict(type="PackLabelled")]
train_dataloader = dict(batch_size=64)
train_cfg = dict(by_epoch=True, max_epochs=150)
