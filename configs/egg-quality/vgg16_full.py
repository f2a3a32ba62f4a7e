"""Ienaga et al. 2021, with its whole grid: 24 trainings a fold."""

_base_ = ["../_base_/classifier.py"]

framing = dict(size=(224, 224), subject="egg", z_score=True)
model = dict(
    type="TimmClassifier",
    backbone="vgg16.tv_in1k",
    pretrained=True,
    num_classes=2,
    size=framing["size"],
    trained_blocks=3,
    hidden=1024,
    dropout=0.5,
)
grid = {
    "model.trained_blocks": [11, 9, 6, 3],
    "model.hidden": [1024, 2048, 4096],
    "model.dropout": [0.2, 0.5],
}

train_pipeline = [
    dict(type="LoadFramed", **framing),
    dict(type="FlipAndRotate", degrees=180),
    dict(type="PackLabelled"),
]
# The paper augments its validation images too.
val_pipeline = train_pipeline
train_dataloader = dict(batch_size=10)
# It names no momentum and no last epoch.
optim_wrapper = dict(optimizer=dict(type="SGD", lr=1e-4))
train_cfg = dict(by_epoch=True, max_epochs=1000)
early_stopping = dict(patience=10)
