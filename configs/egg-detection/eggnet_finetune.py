"""From the shipped weights to a laboratory's own eggs."""

_base_ = ["../_base_/eggnet.py"]

model = dict(keep_statistics="network")
train_cfg = dict(by_epoch=False, max_iters=600)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
