"""ConvNeXt-Tiny at the paper's input size."""

_base_ = ["../_base_/convnext.py", "../_base_/rare_class.py"]

model = dict(backbone="convnext_tiny.fb_in1k")
framing = dict(size=(384, 512), grey=True, z_score=True)
augmentation = [dict(type="FlipAndRotate", degrees=180)]
train_dataloader = dict(batch_size=32)
train_cfg = dict(by_epoch=False, max_iters=10000, val_interval=250)
