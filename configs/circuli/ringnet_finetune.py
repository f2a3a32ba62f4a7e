"""From trained weights to a laboratory's own labels, gently enough for a handful of transects."""

_base_ = "../_base_/ringnet.py"

train_cfg = dict(by_epoch=False, max_iters=300)
optim_wrapper = dict(optimizer=dict(lr=5e-4))
