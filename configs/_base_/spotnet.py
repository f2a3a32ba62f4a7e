"""Spotnet and its data. A schedule adds the number of steps."""

_base_ = ["identity.py", "schedule_quick.py"]

custom_imports = dict(
    imports=["sclerobench.zoo.networks.spotnet", "sclerobench.zoo.identity.batches"]
)
size = (160, 64)
model = dict(type="Spotnet", size=size, patches=80)
train_pipeline = [
    dict(type="DrawIndividuals", individuals=8, images=4),
    dict(type="VaryViews", trim=0.06, turn=0.2, straighten=True),
    dict(type="PackIndividuals", size=size),
]
optim_wrapper = dict(optimizer=dict(lr=4e-3))
