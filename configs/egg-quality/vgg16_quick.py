"""The paper's network at one point of its grid, on 800 examples of 128 pixels."""

_base_ = ["../_base_/classifier.py"]

framing = dict(size=(128, 128), subject="egg", z_score=True)
model = dict(
    type="TimmClassifier",
    backbone="vgg16.tv_in1k",
    pretrained=True,
    num_classes=2,
    size=framing["size"],
    trained_blocks=3,
    hidden=1024,
    dropout=0.2,
    reuse_frozen=True,
)

train_pipeline = [dict(type="LoadFramed", **framing), dict(type="PackLabelled")]
val_pipeline = train_pipeline
train_dataloader = dict(batch_size=10)
# The paper's plain SGD at 1e-4 hardly moves in so few steps.
optim_wrapper = dict(optimizer=dict(type="SGD", lr=1e-3, momentum=0.9, fused=True))
param_scheduler = [dict(type="CosineAnnealingLR", by_epoch=False)]
train_cfg = dict(by_epoch=False, max_iters=80, val_interval=40)
early_stopping = dict(patience=10)
