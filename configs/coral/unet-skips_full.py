_base_ = "unet_full.py"
model = dict(backbone=dict(skips=True))
