"""The paper's network, optimiser and curriculum on small images, until validation stalls."""

_base_ = "../_base_/identity.py"

custom_imports = dict(
    imports=["sclerobench.zoo.networks.siamese", "sclerobench.zoo.identity.batches"]
)
size = (128, 128)
model = dict(type="TroutSiamese", size=size, backbone="efficientnet_b0.ra_in1k", pretrained=True)
train_pipeline = val_pipeline = [
    dict(type="DrawPairs", individuals=8),
    dict(type="VaryViews", trim=0.06, turn=0.2),
    dict(type="PackIndividuals", size=size),
]
custom_hooks = [dict(type="Curriculum", share=0.3)]
train_cfg = dict(by_epoch=False, max_iters=2000, val_interval=100)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-4, fused=True))
early_stopping = dict(patience=6)
# On a CPU, depthwise convolutions are slower in bfloat16.
bfloat16 = []
