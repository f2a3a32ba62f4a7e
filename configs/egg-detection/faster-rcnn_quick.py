"""Faster R-CNN with an ImageNet ResNet-18 and a narrow feature pyramid."""

_base_ = ["../_base_/eggs_quick.py", "../_base_/faster_rcnn.py"]

_strides = [8, 16, 32]

model = dict(
    backbone=dict(type="TimmStages", name="resnet18.a1_in1k", stages=[2, 3, 4], pretrained=True),
    neck=dict(
        in_channels=[128, 256, 512],
        out_channels=96,
        num_outs=3,
        norm_cfg=dict(type="GN", num_groups=8),
    ),
    rpn_head=dict(
        in_channels=96,
        feat_channels=96,
        anchor_generator=dict(
            type="AnchorGenerator", scales=[4.5], ratios=[0.5, 1, 2], strides=_strides
        ),
    ),
    roi_head=dict(
        bbox_roi_extractor=dict(
            roi_layer=dict(output_size=5, sampling_ratio=1),
            out_channels=96,
            featmap_strides=_strides,
        ),
        bbox_head=dict(in_channels=96, roi_feat_size=5),
    ),
    train_cfg=dict(rpn_proposal=dict(nms_pre=600), rcnn=dict(sampler=dict(pos_fraction=0.35))),
    test_cfg=dict(
        rpn=dict(nms_pre=600, max_per_img=500),
        rcnn=dict(score_thr=0.02, nms=dict(type="nms", iou_threshold=0.5), max_per_img=1000),
    ),
)
