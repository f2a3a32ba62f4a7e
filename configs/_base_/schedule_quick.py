"""A few hundred steps from scratch: a short warm-up, then a cosine decay."""

train_cfg = dict(by_epoch=False, max_iters=300)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.05, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=30, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=30, eta_min_ratio=0.01, by_epoch=False),
]
