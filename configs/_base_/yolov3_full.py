"""What Table 1 of Hanson et al. (2024) gives for both of its detectors."""

_base_ = ["yolov3_darknet53.py"]

model = dict(
    data_preprocessor=dict(mean=[0, 0, 0], std=[255, 255, 255], bgr_to_rgb=True),
    backbone=dict(
        init_cfg=dict(type="Pretrained", checkpoint="open-mmlab://darknet53"),
        frozen_stages=6,
        norm_eval=True,
    ),
    test_cfg=dict(nms=dict(iou_threshold=0.5)),
)

train_cfg = dict(by_epoch=True, max_epochs=250)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-3))
early_stopping = dict(patience=8)
