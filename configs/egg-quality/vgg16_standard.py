"""The paper's network at one point of its grid, on smaller images and with larger steps."""

_base_ = ["../_base_/vgg16.py"]

framing = dict(size=(128, 128))
model = dict(size=framing["size"], trained_blocks=9, dropout=0.5)
augmentation = [dict(type="FlipAndRotate", degrees=180)]
# An oval egg is laid on its side, as `linear` may lay it, so that the two compare fairly.
without_round_eggs = {
    "framing.subject": "lengthwise",
    "framing.size": (64, 160),
    "model.size": (64, 160),
    "augmentation": [dict(type="FlipAndRotate", degrees=0)],
}
# On average this is the paper's weighting, and it spends no steps on images that weigh little.
records = "balanced_draws"
optim_wrapper = dict(optimizer=dict(type="SGD", lr=1e-3, momentum=0.9, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.03, end=30, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=30, by_epoch=False),
]
train_cfg = dict(by_epoch=False, max_iters=500, val_interval=125)
bfloat16 = ["frozen", "trained"]
