"""What every classifier that goes through the training loop has."""

default_scope = "mmengine"
custom_imports = dict(
    imports=["sclerobench.zoo.classifiers.network", "sclerobench.zoo.classifiers.pipeline"]
)
records = "weighted_images"
train_dataloader = dict(collate_fn=dict(type="default_collate"))
bfloat16 = ["trained"]
