"""The paper's network on a fifth of its pixels, with aids to training that make up for that.

The aids were chosen with a narrow copy of the network, on a training colony that was held out.
"""

_base_ = "unet_full.py"

model = dict(
    backbone=dict(batch_norm=True),
    decode_head=dict(
        loss_decode=dict(_delete_=True, type="SoftBoundaryLoss"), init_cfg=dict(bias=-2.2)
    ),
    auxiliary_head=[
        dict(
            type="SideOutput",
            in_index=index,
            in_channels=64 * stride,
            stride=stride,
            out_channels=1,
            threshold=0.5,
            loss_decode=dict(type="SoftBoundaryLoss", loss_weight=0.5),
            init_cfg=dict(type="Normal", layer="Conv2d", std=0.01, bias=-2.2),
        )
        for index, stride in enumerate([8, 16, 8, 4, 2])
    ],
    test_cfg=dict(tile=128, margin=20, stride=36),
)

_load = [dict(type="LoadPixels", grey=True), dict(type="LevelBands", contrast_only=True)]
train_pipeline = [
    *_load,
    dict(type="CropBands", size=128, zoom=1.28),
    dict(type="RandomNegative"),
    dict(type="SoftenBoundaries", sigma=1.5),
    dict(type="PackSegInputs"),
]
test_pipeline = [*_load, dict(type="PackSegInputs")]

train_cfg = dict(max_iters=8000)
optim_wrapper = dict(optimizer=dict(lr=6e-4))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=100, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=100, eta_min_ratio=0.01, by_epoch=False),
]
