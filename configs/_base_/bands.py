# What every coral model shares: grey slices in, one channel of boundary out.
default_scope = "mmseg"
custom_imports = dict(
    imports=["sclerobench.zoo.networks.bands", "sclerobench.zoo.networks.paper_unet"]
)
model = dict(
    type="TiledSegmenter",
    data_preprocessor=dict(type="SegDataPreProcessor", size_divisor=32),
    decode_head=dict(
        num_classes=2,
        out_channels=1,
        threshold=0.5,
        dropout_ratio=0,
        loss_decode=dict(type="CrossEntropyLoss", use_sigmoid=True),
        # Starting at the share of pixels that are boundary spares the first steps from finding it.
        init_cfg=dict(type="Normal", std=0.01, bias=-3.3, override=dict(name="conv_seg")),
    ),
)
bfloat16 = ["backbone"]
test_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="Standardise"),
    dict(type="PackSegInputs"),
]
