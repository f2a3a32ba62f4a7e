"""As many steps, pieces and transect pixels as the general detectors get in `quick`."""

_base_ = "../_base_/ringnet.py"

train_cfg = dict(by_epoch=False, max_iters=300)
train_dataloader = dict(batch_size=6)
train_pipeline = _base_.train_pipeline
train_pipeline[3]["length"] = 288
