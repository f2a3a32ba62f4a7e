"""The network, loss, sampler and optimiser of Willmes et al."""

_base_ = ["classifier.py"]

model = dict(
    type="TimmClassifier",
    backbone="resnext50_32x4d.tv2_in1k",
    pretrained=True,
    num_classes=2,
    focal_gamma=2,
    focal_alpha=0.5,
)
augmentation = [dict(type="GreyAutoAugment")]
records = "balanced_draws"
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=6e-4, weight_decay=1e-3, fused=True))
param_scheduler = [
    dict(type="OneCycleLR", eta_max=6e-4, div_factor=1.25, final_div_factor=40, by_epoch=False)
]
# It never stops early, and keeps the checkpoint that did best on the validation images.
early_stopping = dict(patience=150)
