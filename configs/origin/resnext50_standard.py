"""The paper's recipe on smaller images and for 100 epochs, from timm's own ImageNet weights."""

_base_ = ["../_base_/resnext50.py", "../_base_/rare_class.py"]

model = dict(backbone="resnext50_32x4d.a1h_in1k")
framing = dict(size=(144, 192), fit_within=(720, 480), grey=True)
# With the paper's 64, an epoch of a small set would be a single step.
train_dataloader = dict(batch_size=16)
train_cfg = dict(by_epoch=True, max_epochs=100)
