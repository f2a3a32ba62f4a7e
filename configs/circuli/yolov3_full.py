"""The paper's circuli detector. It states no anchors, so these are ours."""

_base_ = ["../_base_/yolov3_full.py"]

model = dict(
    bbox_head=dict(
        anchor_generator=dict(
            base_sizes=[
                [(64, 60), (80, 60), (100, 60)],
                [(36, 60), (44, 60), (54, 60)],
                [(14, 60), (20, 60), (28, 60)],
            ]
        )
    ),
    test_cfg=dict(conf_thr=0.3),
)

_fit = [
    dict(type="Resize", scale=(3904, 64), keep_ratio=True),
    dict(type="Pad", size=(3904, 64)),
    dict(type="PackDetInputs"),
]
train_pipeline = val_pipeline = [dict(type="LoadPixels"), dict(type="LoadAnnotations"), *_fit]
test_pipeline = [dict(type="LoadPixels"), *_fit]

train_dataloader = dict(batch_size=8)
# The paper's patience of 3 is Keras's, which acts on the third bad epoch. mmengine waits one more.
param_scheduler = [dict(type="ReduceOnPlateauLR", factor=0.66, patience=2, threshold_rule="abs")]
