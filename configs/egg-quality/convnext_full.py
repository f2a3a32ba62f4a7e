"""ConvNeXt-Tiny at the paper's input size."""

_base_ = ["../_base_/convnext.py"]

model = dict(backbone="convnext_tiny.fb_in1k")
framing = dict(size=(224, 224), subject="egg", z_score=True)
augmentation = [dict(type="FlipAndRotate", degrees=180)]
train_dataloader = dict(batch_size=32)
train_cfg = dict(by_epoch=False, max_iters=1500, val_interval=50)
