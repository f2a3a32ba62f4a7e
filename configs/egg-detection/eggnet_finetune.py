"""From the shipped weights to a laboratory's own eggs."""

_base_ = ["../_base_/eggnet.py"]

train_cfg = dict(by_epoch=False, max_iters=600)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
