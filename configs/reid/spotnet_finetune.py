"""From the shipped weights to a laboratory's own fish, in as many steps as the paper's network."""

_base_ = "../_base_/spotnet.py"

train_pipeline = [
    dict(type="DrawIndividuals", individuals=8, images=4),
    dict(type="TintClips", spread=0.15),
    dict(type="VaryViews", trim=0.06, turn=0.2, straighten=True),
    dict(type="PackIndividuals", size=(160, 64)),
]
