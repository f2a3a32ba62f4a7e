"""The shipped weights: simulated skin, and then a few whole simulated trout among it."""

_base_ = "../_base_/patchnet.py"

train_pipeline = [dict(type="DrawSkin", recaptures=0.25)]
train_cfg = dict(max_iters=1000)
