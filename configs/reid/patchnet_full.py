"""Five times the steps of the shipped weights, with four times the batch, for a GPU."""

_base_ = "../_base_/patchnet.py"

train_pipeline = [dict(type="DrawSkin", recaptures=0.25)]
train_dataloader = dict(batch_size=32)
train_cfg = dict(max_iters=5000)
pretraining = {"train_cfg.max_iters": 20_000}
