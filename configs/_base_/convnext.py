"""ConvNeXt, trained whole."""

_base_ = ["classifier.py"]

model = dict(
    type="TimmClassifier",
    backbone="convnext_atto.d2_in1k",
    pretrained=True,
    num_classes=2,
    normalise=True,
)
records = "balanced_draws"
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.05, fused=True))
param_scheduler = [dict(type="OneCycleLR", eta_max=1e-4, pct_start=0.15, by_epoch=False)]
early_stopping = dict(patience=10)
