"""ConvNeXt-Atto on VGG16's quick budget: 2,400 examples of 128 pixels."""

_base_ = ["../_base_/convnext.py"]

framing = dict(size=(128, 128), subject="egg", z_score=True)
augmentation = [dict(type="FlipAndRotate", degrees=180)]
train_dataloader = dict(batch_size=10)
train_cfg = dict(by_epoch=False, max_iters=240, val_interval=80)
