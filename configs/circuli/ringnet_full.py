"""The schedule of the shipped weights: about five minutes on one CPU core."""

_base_ = "../_base_/ringnet.py"

train_cfg = dict(by_epoch=False, max_iters=5000)
