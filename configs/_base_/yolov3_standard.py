"""The paper's YOLOv3 and optimiser. With no ImageNet weights, every layer has to learn."""

_base_ = ["yolov3_darknet53.py"]

train_dataloader = dict(batch_size=8)
train_cfg = dict(by_epoch=False, max_iters=2600, val_interval=200)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-3, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=100, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=100, eta_min_ratio=0.01, by_epoch=False),
]
early_stopping = dict(patience=8)
