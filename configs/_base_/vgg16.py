"""The network of Ienaga et al. 2021, at one point of its grid."""

_base_ = ["classifier.py"]

framing = dict(subject="egg", z_score=True)
model = dict(
    type="TimmClassifier",
    backbone="vgg16.tv_in1k",
    pretrained=True,
    num_classes=2,
    trained_blocks=3,
    hidden=1024,
    dropout=0.2,
)
train_dataloader = dict(batch_size=10)
early_stopping = dict(patience=10)
