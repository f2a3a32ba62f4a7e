"""The paper's network and curriculum, on a short schedule with small images."""

_base_ = ["../_base_/identity.py", "../_base_/schedule_quick.py"]

custom_imports = dict(
    imports=["sclerobench.zoo.networks.siamese", "sclerobench.zoo.identity.batches"]
)
size = (160, 64)
model = dict(type="TroutSiamese", size=size, backbone="efficientnet_b0.ra_in1k", pretrained=True)
train_pipeline = [
    dict(type="DrawPairs", individuals=16),
    dict(type="VaryViews", trim=0.06, turn=0.2),
    dict(type="PackIndividuals", size=size),
]
custom_hooks = [dict(type="Curriculum", share=0.3)]
optim_wrapper = dict(
    optimizer=dict(lr=3e-3, weight_decay=0.01),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.1))),
)
# On a CPU, depthwise convolutions are slower in bfloat16.
bfloat16 = []
