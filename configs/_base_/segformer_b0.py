_base_ = "bands.py"
model = dict(
    backbone=dict(
        type="MixVisionTransformer",
        in_channels=1,
        embed_dims=32,
        num_layers=[2, 2, 2, 2],
        num_heads=[1, 2, 5, 8],
        drop_path_rate=0.1,
    ),
    decode_head=dict(
        type="SegformerHead",
        in_channels=[32, 64, 160, 256],
        in_index=[0, 1, 2, 3],
        channels=256,
        norm_cfg=dict(type="BN"),
    ),
    # Attention spans whatever it is given, so tiles stay near the size of the training crops.
    test_cfg=dict(tile=192, halo=32),
)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.01, fused=True))
