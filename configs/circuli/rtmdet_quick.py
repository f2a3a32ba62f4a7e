"""RTMDet-s from scratch, on the same budget as YOLOv3.

Rings are narrow, so its three levels are one stage finer than usual, and the last stage is dropped.
"""

_base_ = ["../_base_/transects_quick.py", "../_base_/rtmdet.py"]

default_scope = "mmdet"
_layers = dict(norm_cfg=dict(type="BN"), act_cfg=dict(type="SiLU", inplace=True))

model = dict(
    backbone=dict(
        type="CSPNeXt",
        arch_ovewrite=[
            [64, 128, 3, True, False],
            [128, 256, 6, True, False],
            [256, 512, 6, True, False],
        ],
        out_indices=(1, 2, 3),
        deepen_factor=0.33,
        widen_factor=0.5,
        # It pools over the image, so would treat a crop and a whole transect differently.
        channel_attention=False,
        **_layers,
    ),
    neck=dict(
        type="CSPNeXtPAFPN",
        in_channels=[64, 128, 256],
        out_channels=128,
        num_csp_blocks=1,
        **_layers,
    ),
    bbox_head=dict(
        in_channels=128, feat_channels=128, anchor_generator=dict(strides=[4, 8, 16]), **_layers
    ),
    train_cfg=dict(assigner=dict(topk=13)),
    test_cfg=dict(score_thr=0.01, max_per_img=10_000),
)
optim_wrapper = dict(optimizer=dict(lr=4e-3, betas=(0.9, 0.95)))
# Not the head, whose output is distances in pixels.
bfloat16 = ["backbone", "neck"]
