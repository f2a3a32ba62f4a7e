"""ConvNeXt-Atto on ResNeXt's quick budget: 480 examples of 144 by 192 pixels."""

_base_ = ["../_base_/convnext.py", "../_base_/rare_class.py"]

framing = dict(size=(144, 192), grey=True, z_score=True)
augmentation = [dict(type="FlipAndRotate", degrees=15)]
train_dataloader = dict(batch_size=12)
train_cfg = dict(by_epoch=False, max_iters=40, val_interval=20)
