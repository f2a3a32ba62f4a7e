"""Faster R-CNN with ResNet-18 and a feature pyramid, from scratch, on the same budget as YOLOv3."""

_base_ = ["../_base_/transects_quick.py", "../_base_/faster_rcnn.py"]

default_scope = "mmdet"
_strides = [4, 8, 16, 32]

model = dict(
    backbone=dict(type="ResNet", depth=18, norm_eval=False),
    neck=dict(
        in_channels=[64, 128, 256, 512], out_channels=128, num_outs=4, norm_cfg=dict(type="BN")
    ),
    rpn_head=dict(
        in_channels=128,
        feat_channels=128,
        anchor_generator=dict(
            type="YOLOAnchorGenerator",
            strides=_strides,
            base_sizes=[
                [(10, 32), (16, 32)],
                [(22, 32), (30, 32)],
                [(42, 32), (56, 32)],
                [(76, 32), (104, 32)],
            ],
        ),
    ),
    roi_head=dict(
        bbox_roi_extractor=dict(
            # Rings vary along the strip only, so a region needs columns more than rows.
            roi_layer=dict(output_size=(2, 7), sampling_ratio=2),
            out_channels=128,
            featmap_strides=_strides,
        ),
        bbox_head=dict(in_channels=128, roi_feat_size=(2, 7)),
    ),
    train_cfg=dict(rpn_proposal=dict(nms_pre=1000), rcnn=dict(sampler=dict(pos_fraction=0.5))),
    test_cfg=dict(
        rpn=dict(nms_pre=5000, max_per_img=2000),
        rcnn=dict(score_thr=0.01, nms=dict(type="nms", iou_threshold=0.45), max_per_img=10_000),
    ),
)
bfloat16 = ["backbone", "neck"]
