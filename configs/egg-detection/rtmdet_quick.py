"""RTMDet's one-stage head on an ImageNet ConvNeXt-Atto."""

_base_ = ["../_base_/eggs_quick.py", "../_base_/rtmdet.py"]

_norm = dict(type="GN", num_groups=8)

model = dict(
    backbone=dict(type="TimmStages", name="convnext_atto.d2_in1k", stages=[1, 2], pretrained=True),
    neck=dict(type="FPN", in_channels=[80, 160], out_channels=64, num_outs=3, norm_cfg=_norm),
    bbox_head=dict(
        in_channels=64, feat_channels=64, anchor_generator=dict(strides=[8, 16, 32]), norm_cfg=_norm
    ),
    train_cfg=dict(assigner=dict(topk=5)),
    test_cfg=dict(score_thr=0.02, max_per_img=1000),
)
