"""Eggnet on the budget and pipeline of the general detectors."""

_base_ = ["../_base_/eggs_quick.py"]

custom_imports = dict(
    imports=["sclerobench.zoo.networks.eggs", "sclerobench.zoo.networks.eggnet.training"]
)
model = dict(
    type="EggnetDetector",
    data_preprocessor=dict(type="DetDataPreprocessor", pad_size_divisor=32),
    pretrained=True,
    test_cfg=dict(score_thr=0.02),
)
# The head starts from nothing, and the backbone is easily spoilt.
optim_wrapper = dict(
    optimizer=dict(lr=8e-3), paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.025)))
)
bfloat16 = ["network.backbone"]
