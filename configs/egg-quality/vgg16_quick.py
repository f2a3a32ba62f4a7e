"""The paper's network at one point of its grid, on 2,400 examples of 128 pixels."""

_base_ = ["../_base_/vgg16.py"]

framing = dict(size=(128, 128))
model = dict(size=framing["size"], reuse_frozen=True)
augmentation = []
# The paper's plain SGD at 1e-4 hardly moves in so few steps.
optim_wrapper = dict(optimizer=dict(type="SGD", lr=3e-3, momentum=0.9, fused=True))
param_scheduler = [dict(type="CosineAnnealingLR", by_epoch=False)]
train_cfg = dict(by_epoch=False, max_iters=240, val_interval=80)
