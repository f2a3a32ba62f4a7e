"""From nothing. On simulated-trays, this makes the shipped weights."""

_base_ = ["../_base_/eggnet.py"]

train_pipeline = [
    dict(type="CropEggs", side=128, anywhere=0.3, any_zoom=0.2, cut_eggs=True),
    dict(type="TurnEggs"),
    dict(type="VaryCamera", exposure=2.2, gamma=1.6, noise=12, grey=0.2, any_hue=0.7),
]
train_dataloader = dict(batch_size=16)
train_cfg = dict(by_epoch=False, max_iters=16000)
optim_wrapper = dict(optimizer=dict(lr=4e-3, weight_decay=0.05))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=40, by_epoch=False),
    dict(type="LinearLR", start_factor=1, end_factor=0.01, begin=10000, end=16000, by_epoch=False),
]
