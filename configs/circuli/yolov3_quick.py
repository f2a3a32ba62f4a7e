"""YOLOv3 from scratch, in minutes on a CPU."""

_base_ = ["../_base_/yolov3_darknet53.py", "../_base_/transects_quick.py"]

# Nearly every ring falls to the finest level. On the coarser ones neighbouring rings share a cell.
model = dict(
    bbox_head=dict(anchor_generator=dict(base_sizes=[[(140, 32)], [(64, 32)], [(18, 32)]])),
)
