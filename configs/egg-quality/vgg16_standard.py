"""The paper's recipe at one point of its grid, on smaller images, until validation stalls."""

_base_ = ["../_base_/vgg16.py"]

framing = dict(size=(128, 128))
model = dict(size=framing["size"], trained_blocks=9, dropout=0.5)
augmentation = [dict(type="FlipAndRotate", degrees=180)]
# The paper names no momentum and no last epoch.
optim_wrapper = dict(optimizer=dict(type="SGD", lr=1e-4, momentum=0.9, fused=True))
train_cfg = dict(by_epoch=True, max_epochs=100)
