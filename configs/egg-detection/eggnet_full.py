"""From nothing. On simulated-trays, this makes the shipped weights."""

_base_ = ["../_base_/eggnet.py"]

train_cfg = dict(by_epoch=False, max_iters=2500)
