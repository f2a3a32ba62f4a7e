# The shipped weights: those of the full schedule, trained further on simulated-colonies.
_base_ = "bandnet_full.py"
train_cfg = dict(max_iters=9000)
optim_wrapper = dict(optimizer=dict(lr=2e-3))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.04, end=200, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=200, end=9000, by_epoch=False),
]
