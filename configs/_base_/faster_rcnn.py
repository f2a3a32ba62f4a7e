"""Faster R-CNN's two stages. A config adds the backbone, the sizes and the anchors."""

_matching = dict(type="MaxIoUAssigner", ignore_iof_thr=-1)
_proposals = dict(nms=dict(type="nms", iou_threshold=0.7), min_bbox_size=0)

model = dict(
    type="FasterRCNN",
    data_preprocessor=dict(type="DetDataPreprocessor", pad_size_divisor=32),
    neck=dict(type="FPN"),
    rpn_head=dict(
        type="RPNHead",
        loss_cls=dict(type="CrossEntropyLoss", use_sigmoid=True),
        loss_bbox=dict(type="L1Loss"),
    ),
    roi_head=dict(
        type="StandardRoIHead",
        bbox_roi_extractor=dict(type="SingleRoIExtractor", roi_layer=dict(type="RoIAlign")),
        bbox_head=dict(
            type="Shared2FCBBoxHead",
            fc_out_channels=512,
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
            sampler=dict(type="RandomSampler", num=128),
            pos_weight=-1,
        ),
    ),
    test_cfg=dict(rpn=_proposals),
)
