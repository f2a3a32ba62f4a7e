_base_ = "bands.py"
model = dict(
    backbone=dict(type="BandNet"),
    decode_head=dict(
        type="FCNHead",
        in_channels=4,
        channels=4,
        num_convs=0,
        concat_input=False,
        loss_decode=dict(_delete_=True, type="SoftBoundaryLoss"),
        init_cfg=dict(std=0.5, bias=-1.5),
    ),
    test_cfg=dict(tile=1024, halo=192),
)
test_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="LevelBands"),
    dict(type="PackSegInputs"),
]
