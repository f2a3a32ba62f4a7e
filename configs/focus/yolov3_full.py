"""The paper's focus detector. It states no anchors, so these are YOLOv3's usual nine."""

_base_ = ["../_base_/yolov3_full.py"]

model = dict(
    bbox_head=dict(
        anchor_generator=dict(
            base_sizes=[
                [(116, 90), (156, 198), (373, 326)],
                [(30, 61), (62, 45), (59, 119)],
                [(10, 13), (16, 30), (33, 23)],
            ]
        )
    ),
    test_cfg=dict(conf_thr=0.5),
)

_fit = [
    dict(type="Resize", scale=(1376, 1376), keep_ratio=True),
    dict(type="Pad", size=(1376, 1376)),
    dict(type="PackDetInputs"),
]
train_pipeline = val_pipeline = [dict(type="LoadPixels"), dict(type="LoadAnnotations"), *_fit]
test_pipeline = [dict(type="LoadPixels"), *_fit]

train_dataloader = dict(batch_size=6)
