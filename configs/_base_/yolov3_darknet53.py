"""YOLOv3 on Darknet-53 for one class. Each config adds anchors that suit its objects."""

default_scope = "mmdet"
_summed = dict(type="CrossEntropyLoss", use_sigmoid=True, reduction="sum")

model = dict(
    type="YOLOV3",
    data_preprocessor=dict(type="DetDataPreprocessor", pad_size_divisor=32),
    backbone=dict(type="Darknet", depth=53, out_indices=(3, 4, 5), norm_eval=False),
    neck=dict(
        type="YOLOV3Neck", num_scales=3, in_channels=[1024, 512, 256], out_channels=[512, 256, 128]
    ),
    bbox_head=dict(
        type="YOLOV3Head",
        num_classes=1,
        in_channels=[512, 256, 128],
        out_channels=[1024, 512, 256],
        featmap_strides=[32, 16, 8],
        anchor_generator=dict(type="YOLOAnchorGenerator", strides=[32, 16, 8]),
        loss_cls=dict(_summed),
        loss_conf=dict(_summed),
        loss_xy=dict(_summed, loss_weight=2.0),
        loss_wh=dict(type="MSELoss", loss_weight=2.0, reduction="sum"),
    ),
    train_cfg=dict(
        assigner=dict(type="GridAssigner", pos_iou_thr=0.5, neg_iou_thr=0.5, min_pos_iou=0)
    ),
    # A transect can hold far more than mmdet's usual cap of 100 boxes.
    test_cfg=dict(
        # Not -1, which mmdet takes as the end of a slice, and so drops a box.
        nms_pre=1_000_000,
        min_bbox_size=0,
        conf_thr=0.01,
        score_thr=0.01,
        nms=dict(type="nms", iou_threshold=0.45),
        max_per_img=10_000,
    ),
)
bfloat16 = ["backbone", "neck", "bbox_head"]
