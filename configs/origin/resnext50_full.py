"""Willmes et al. as published."""

_base_ = ["../_base_/resnext50.py", "../_base_/rare_class.py"]

framing = dict(size=(384, 512), fit_within=(720, 480), grey=True)
train_dataloader = dict(batch_size=64)
train_cfg = dict(by_epoch=True, max_epochs=150)
