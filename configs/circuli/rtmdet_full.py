"""The network and pipeline of `quick`, trained for far longer."""

_base_ = ["rtmdet_quick.py"]

train_dataloader = dict(batch_size=16)
train_cfg = dict(max_iters=20_000)
custom_hooks = [dict(type="EMAHook", momentum=0.001)]
