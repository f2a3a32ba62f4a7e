"""The paper's recipe on 480 examples of 144 by 192 pixels, from timm's own ImageNet weights."""

_base_ = ["../_base_/resnext50.py", "../_base_/rare_class.py"]

model = dict(backbone="resnext50_32x4d.a1h_in1k")
framing = dict(size=(144, 192), fit_within=(720, 480), grey=True)
train_dataloader = dict(batch_size=12)
train_cfg = dict(by_epoch=False, max_iters=40, val_interval=20)
