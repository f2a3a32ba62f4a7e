_base_ = ["../_base_/paper_unet.py", "../_base_/bands_standard.py"]
model = dict(
    type="OverlappingTiles",
    test_cfg=dict(_delete_=True, tile=128, margin=20, stride=28),
)
