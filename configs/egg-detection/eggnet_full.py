"""The quick recipe, with twelve times the steps and larger batches."""

_base_ = ["eggnet_quick.py"]

train_dataloader = dict(batch_size=8)
train_cfg = dict(max_iters=3000)
