"""Ienaga et al. 2021, with its whole grid: 24 trainings a fold."""

_base_ = ["../_base_/vgg16.py"]

framing = dict(size=(224, 224))
model = dict(size=framing["size"])
grid = {
    "model.trained_blocks": [11, 9, 6, 3],
    "model.hidden": [1024, 2048, 4096],
    "model.dropout": [0.2, 0.5],
}
augmentation = [dict(type="FlipAndRotate", degrees=180)]
augment_validation = True
# The paper names no momentum and no last epoch.
optim_wrapper = dict(optimizer=dict(type="SGD", lr=1e-4))
train_cfg = dict(by_epoch=True, max_epochs=1000)
