"""RTMDet's head and losses. A config adds the backbone, the neck, the sizes and the strides."""

model = dict(
    type="RTMDet",
    data_preprocessor=dict(type="DetDataPreprocessor", pad_size_divisor=32),
    bbox_head=dict(
        type="RTMDetSepBNHead",
        num_classes=1,
        stacked_convs=2,
        with_objectness=False,
        exp_on_reg=True,
        anchor_generator=dict(type="MlvlPointGenerator", offset=0),
        bbox_coder=dict(type="DistancePointBBoxCoder"),
        loss_cls=dict(type="QualityFocalLoss", use_sigmoid=True, beta=2.0),
        loss_bbox=dict(type="GIoULoss", loss_weight=2.0),
        act_cfg=dict(type="SiLU", inplace=True),
    ),
    train_cfg=dict(
        assigner=dict(type="DynamicSoftLabelAssigner"), allowed_border=-1, pos_weight=-1
    ),
    # Not -1, which mmdet takes as the end of a slice, and so drops a box.
    test_cfg=dict(nms_pre=1_000_000, min_bbox_size=0, nms=dict(type="nms", iou_threshold=0.45)),
)
