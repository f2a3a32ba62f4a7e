"""The paper's focus detector at its own resolution, trained on mosaics of small pieces."""

_base_ = ["../_base_/yolov3_standard.py"]

custom_imports = dict(imports=["sclerobench.zoo.networks.yolov3"])
model = dict(
    data_preprocessor=dict(batch_augments=[dict(type="BatchAsMosaic")]),
    bbox_head=dict(anchor_generator=dict(base_sizes=[[(160, 160)], [(80, 80)], [(20, 20)]])),
    test_cfg=dict(nms=dict(iou_threshold=0.1)),
)

_fit = dict(type="Resize", scale=(1376, 1376), keep_ratio=True)
_contrast = dict(type="LocalContrast", side=25, faintest=2)
_pack = [dict(type="ThreeChannels"), dict(type="PackDetInputs")]
train_pipeline = val_pipeline = [
    dict(type="LoadPixels", grey=True),
    dict(type="LoadAnnotations"),
    _fit,
    dict(type="RandomViewOfOval", side=96, zoom=1.25, anywhere=0.3),
    dict(type="VaryAppearance", gamma=1.3, blur=0.8, noise=0.1),
    _contrast,
    dict(type="RandomNegative"),
    *_pack,
]
test_pipeline = [dict(type="LoadPixels", grey=True), _fit, _contrast, *_pack]

train_dataloader = dict(batch_size=16)
