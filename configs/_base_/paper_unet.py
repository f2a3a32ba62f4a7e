_base_ = "bands.py"
model = dict(
    backbone=dict(type="PaperUNet", skips=False),
    decode_head=dict(type="FCNHead", in_channels=64, channels=64, num_convs=0, concat_input=False),
    test_cfg=dict(tile=768, halo=128),
)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-4, fused=True))
