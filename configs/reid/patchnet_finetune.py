"""From the shipped weights to a laboratory's own recaptures."""

_base_ = "../_base_/patchnet.py"

train_pipeline = [dict(type="DrawSkin", recaptures=0.8)]
train_cfg = dict(max_iters=1500)
