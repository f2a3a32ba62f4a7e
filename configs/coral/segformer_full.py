_base_ = ["../_base_/segformer_b0.py", "../_base_/bands_full.py"]
optim_wrapper = dict(optimizer=dict(lr=4e-4))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, end=500, by_epoch=False),
    dict(type="PolyLR", begin=500, end=10_000, by_epoch=False),
]
