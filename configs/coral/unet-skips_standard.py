_base_ = "unet_standard.py"
model = dict(backbone=dict(skips=True))
