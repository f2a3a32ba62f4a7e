"""From ImageNet, on as many pixels as the general detectors' quick schedules see."""

_base_ = ["../_base_/eggnet.py"]

model = dict(pretrained=True, keep_statistics="network.backbone")
train_cfg = dict(by_epoch=False, max_iters=200)
# The head starts from nothing, and the backbone is easily spoilt.
optim_wrapper = dict(
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.025)), bypass_duplicate=True),
)
