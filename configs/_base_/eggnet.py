"""Eggnet learns from small crops, each zoomed to suit its photograph's eggs."""

default_scope = "mmengine"
custom_imports = dict(
    imports=["sclerobench.zoo.networks.eggnet.crops", "sclerobench.zoo.networks.eggnet.training"]
)

model = dict(
    type="TrainableEggnet", pretrained=False, keep_statistics=None, test_cfg=dict(score_thr=0.02)
)

records = "sized_records"
train_pipeline = [
    dict(type="CropEggs", side=128, anywhere=0.2, any_zoom=0.15, cut_eggs=False),
    dict(type="TurnEggs"),
    dict(type="VaryCamera", exposure=1.5, gamma=1.4, noise=6, grey=0.1, any_hue=0),
]

train_dataloader = dict(batch_size=8, collate_fn=dict(type="batch_of_eggs"))
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=8e-3, betas=(0.9, 0.99), weight_decay=0.02, foreach=True),
    clip_grad=dict(max_norm=2),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=40, by_epoch=False),
    dict(type="CosineAnnealingLR", begin=40, eta_min_ratio=0.01, by_epoch=False),
]
bfloat16 = ["network.backbone", "network.fine", "network.coarse", "network.merged"]
