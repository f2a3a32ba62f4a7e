"""Patchnet and its data: eight pairs of views a step. A schedule says how many are recaptures."""

_base_ = ["identity.py", "schedule_quick.py"]

custom_imports = dict(imports=["sclerobench.zoo.identity.patch_training"])
model = dict(type="TrainablePatchnet")
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(optimizer=dict(lr=3e-3, weight_decay=0.02, betas=(0.9, 0.98)))
# What differs in the first stage, which runs where there are no weights to start from.
pretraining = {
    "train_pipeline.0.recaptures": 0,
    "train_cfg.max_iters": 4000,
    "optim_wrapper.optimizer.lr": 8e-3,
}
