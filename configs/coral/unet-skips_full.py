_base_ = ["../_base_/paper_unet.py", "../_base_/bands_full.py"]
model = dict(
    type="OverlappingTiles",
    backbone=dict(skips=True),
    test_cfg=dict(_delete_=True, tile=256, margin=40, stride=56),
)
