"""The published recipe: 512 px, Adam at 0.0001, and eight images (four pairs) a step.

The paper gives no length for its training or its curriculum, so those are ours.
"""

_base_ = "../_base_/identity.py"

custom_imports = dict(
    imports=["sclerobench.zoo.networks.siamese", "sclerobench.zoo.identity.batches"]
)
size = (512, 512)
model = dict(type="TroutSiamese", size=size, backbone="efficientnet_b0.ra_in1k", pretrained=True)
train_pipeline = [
    dict(type="DrawPairs", individuals=2),
    dict(type="VaryViews", trim=0, turn=0.5),
    dict(type="PackIndividuals", size=size),
]
train_dataloader = dict(batch_size=2)
custom_hooks = [dict(type="Curriculum", share=0.5)]
train_cfg = dict(by_epoch=False, max_iters=36_000)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-4))
