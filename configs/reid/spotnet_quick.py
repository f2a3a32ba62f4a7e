"""From scratch, in about the time that the paper's network takes for its 300 steps."""

_base_ = "../_base_/spotnet.py"

train_cfg = dict(max_iters=1000)
