"""Larger images and a longer schedule, for a GPU."""

_base_ = "../_base_/spotnet.py"

size = (256, 96)
model = dict(size=size, patches=96)
train_pipeline = [
    dict(type="DrawIndividuals", individuals=12, images=4),
    dict(type="VaryViews", trim=0.08, turn=0.2, straighten=True),
    dict(type="PackIndividuals", size=size),
]
train_dataloader = dict(batch_size=2)
train_cfg = dict(max_iters=3000)
