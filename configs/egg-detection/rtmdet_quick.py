"""RTMDet's one-stage head on an ImageNet ConvNeXt-Atto."""

_base_ = ["../_base_/eggs_quick.py"]

_norm = dict(type="GN", num_groups=8)

model = dict(
    type="RTMDet",
    data_preprocessor=dict(type="DetDataPreprocessor", pad_size_divisor=32),
    backbone=dict(type="TimmStages", name="convnext_atto.d2_in1k", stages=[1, 2], pretrained=True),
    neck=dict(type="FPN", in_channels=[80, 160], out_channels=64, num_outs=3, norm_cfg=_norm),
    bbox_head=dict(
        type="RTMDetSepBNHead",
        num_classes=1,
        in_channels=64,
        feat_channels=64,
        stacked_convs=2,
        with_objectness=False,
        exp_on_reg=True,
        anchor_generator=dict(type="MlvlPointGenerator", offset=0, strides=[8, 16, 32]),
        bbox_coder=dict(type="DistancePointBBoxCoder"),
        loss_cls=dict(type="QualityFocalLoss", use_sigmoid=True, beta=2.0),
        loss_bbox=dict(type="GIoULoss", loss_weight=2.0),
        norm_cfg=_norm,
        act_cfg=dict(type="SiLU", inplace=True),
    ),
    train_cfg=dict(
        assigner=dict(type="DynamicSoftLabelAssigner", topk=5), allowed_border=-1, pos_weight=-1
    ),
    test_cfg=dict(
        nms_pre=-1,
        min_bbox_size=0,
        score_thr=0.02,
        nms=dict(type="nms", iou_threshold=0.45),
        max_per_img=1000,
    ),
)
