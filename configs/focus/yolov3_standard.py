"""The paper's focus detector at its own resolution, trained on pieces of each scale."""

_base_ = ["../_base_/yolov3_standard.py"]

model = dict(
    bbox_head=dict(anchor_generator=dict(base_sizes=[[(160, 160)], [(80, 80)], [(20, 20)]])),
    test_cfg=dict(nms=dict(iou_threshold=0.1)),
)

_fit = [dict(type="Standardise"), dict(type="Resize", scale=(1376, 1376), keep_ratio=True)]
_pack = [dict(type="ThreeChannels"), dict(type="PackDetInputs")]
train_pipeline = val_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="LoadAnnotations"),
    *_fit,
    dict(type="RandomCropNearObject", side=256, anywhere=0.25),
    dict(type="RandomFlip", prob=0.75, direction=["horizontal", "vertical", "diagonal"]),
    *_pack,
]
test_pipeline = [dict(type="LoadPixels", grey=True), *_fit, *_pack]
