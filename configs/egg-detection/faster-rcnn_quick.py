"""Faster R-CNN with an ImageNet ResNet-18 and a narrow feature pyramid."""

_base_ = ["../_base_/eggs_quick.py"]

_strides = [8, 16, 32]
_matching = dict(type="MaxIoUAssigner", ignore_iof_thr=-1)
_proposals = dict(nms_pre=600, nms=dict(type="nms", iou_threshold=0.7), min_bbox_size=0)

model = dict(
    type="FasterRCNN",
    data_preprocessor=dict(type="DetDataPreprocessor", pad_size_divisor=32),
    backbone=dict(type="TimmStages", name="resnet18.a1_in1k", stages=[2, 3, 4], pretrained=True),
    neck=dict(
        type="FPN",
        in_channels=[128, 256, 512],
        out_channels=96,
        num_outs=3,
        norm_cfg=dict(type="GN", num_groups=8),
    ),
    rpn_head=dict(
        type="RPNHead",
        in_channels=96,
        feat_channels=96,
        anchor_generator=dict(
            type="AnchorGenerator", scales=[4.5], ratios=[0.5, 1, 2], strides=_strides
        ),
        loss_cls=dict(type="CrossEntropyLoss", use_sigmoid=True),
        loss_bbox=dict(type="L1Loss"),
    ),
    roi_head=dict(
        type="StandardRoIHead",
        bbox_roi_extractor=dict(
            type="SingleRoIExtractor",
            roi_layer=dict(type="RoIAlign", output_size=5, sampling_ratio=1),
            out_channels=96,
            featmap_strides=_strides,
        ),
        bbox_head=dict(
            type="Shared2FCBBoxHead",
            in_channels=96,
            fc_out_channels=512,
            roi_feat_size=5,
            num_classes=1,
            bbox_coder=dict(type="DeltaXYWHBBoxCoder", target_stds=[0.1, 0.1, 0.2, 0.2]),
            loss_bbox=dict(type="L1Loss"),
        ),
    ),
    train_cfg=dict(
        rpn=dict(
            assigner=dict(_matching, pos_iou_thr=0.7, neg_iou_thr=0.3, min_pos_iou=0.3),
            sampler=dict(
                type="RandomSampler", num=256, pos_fraction=0.5, add_gt_as_proposals=False
            ),
            allowed_border=-1,
            pos_weight=-1,
        ),
        rpn_proposal=dict(_proposals, max_per_img=300),
        rcnn=dict(
            assigner=dict(_matching, pos_iou_thr=0.5, neg_iou_thr=0.5, match_low_quality=False),
            sampler=dict(type="RandomSampler", num=128, pos_fraction=0.35),
            pos_weight=-1,
        ),
    ),
    test_cfg=dict(
        rpn=dict(_proposals, max_per_img=500),
        rcnn=dict(score_thr=0.02, nms=dict(type="nms", iou_threshold=0.5), max_per_img=1000),
    ),
)
