"""YOLOv3 from scratch, in minutes on a CPU."""

_base_ = ["../_base_/yolov3_darknet53.py", "../_base_/transects_quick.py"]

model = dict(
    bbox_head=dict(anchor_generator=dict(base_sizes=[[(56, 32)], [(36, 32)], [(18, 32)]])),
)
