"""YOLOv3 from scratch on small pieces of each scale, in minutes on a CPU."""

_base_ = ["../_base_/yolov3_darknet53.py", "../_base_/schedule_quick.py"]

model = dict(
    bbox_head=dict(anchor_generator=dict(base_sizes=[[(96, 96)], [(48, 48)], [(16, 16)]])),
    test_cfg=dict(nms=dict(iou_threshold=0.1)),
)

_fit = [dict(type="Resize", scale=(896, 896), keep_ratio=True), dict(type="Standardise")]
_pack = [dict(type="ThreeChannels"), dict(type="PackDetInputs")]
train_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="LoadAnnotations"),
    *_fit,
    dict(type="RandomCropNearObject", side=128, anywhere=0.3),
    dict(type="RandomFlip", prob=0.75, direction=["horizontal", "vertical", "diagonal"]),
    *_pack,
]
test_pipeline = [dict(type="LoadPixels", grey=True), *_fit, *_pack]

train_dataloader = dict(batch_size=6)
